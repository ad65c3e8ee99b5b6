"""How a command ends when it has no answer."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from offrl.console import remark
from offrl.errors import InputError
from offrl.signals import Stopped


@contextmanager
def plain_exits() -> Iterator[None]:
    """Turn bad input and stop signals into a message and an exit code."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except (Stopped, KeyboardInterrupt) as stop:
        remark("Stopped. The same command goes on from here.")
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))
