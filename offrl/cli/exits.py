"""How a command ends: with its answer, or with the reason it has none."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from offrl.errors import InputError
from offrl.signals import Stopped


def say(answer: object) -> None:
    """Print. If a reader such as `head` has left, drop this and later output, so that the work still finishes."""
    try:
        print(answer, flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def plain_exits() -> Iterator[None]:
    """Turn bad input and stop signals into a message and an exit code."""
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")
    except (Stopped, KeyboardInterrupt) as stop:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))
