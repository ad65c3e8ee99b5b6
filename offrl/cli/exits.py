"""How a command ends when it cannot finish."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        sys.exit(128 + getattr(stop, "number", signal.SIGINT))
