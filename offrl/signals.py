"""Stopping between updates when a signal asks for it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


class Stopped(BaseException):
    """A signal stopped the work, and what could be saved is saved."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def stop_now(number: int) -> NoReturn:
    raise Stopped(number)


@contextmanager
def on_stop_signals(handle: Callable[[int], object]) -> Iterator[None]:
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: handle(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect stop signals in a list, so that the loop can save before it ends."""
    received: list[int] = []
    with on_stop_signals(received.append):
        yield received
