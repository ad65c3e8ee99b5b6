"""The error for input that the user can mend."""


class InputError(Exception):
    """Bad settings or data. Commands print the message alone, with no traceback."""
