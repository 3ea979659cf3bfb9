"""Waiting for a condition, and for the user's wish to leave."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

POLL_S = 0.02


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (holds := condition()) and time.monotonic() < deadline:
        time.sleep(POLL_S)
    return bool(holds)


def as_soon_as(condition: Callable[[], object], action: Callable[[], object]) -> None:
    """On a thread of its own, since the main one may be stuck, writing to a terminal that has stalled."""
    threading.Thread(target=lambda: wait_until(condition, math.inf) and action(), daemon=True).start()


@contextmanager
def catch_signals() -> Iterator[Callable[[], bool]]:
    """Gives a test for Ctrl-C, a kill or a closed terminal. None of them can cut a stop short."""
    caught: list[int] = []
    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in numbers
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield lambda: bool(caught)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
