"""Rules about clues take long enough to work out that they must not come between a key and a stop."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from tropism_host.runs.state_history import StateHistory

Shown = TypeVar("Shown")

_worker = ThreadPoolExecutor(1, "tropism conclusions")


class Concluder(Generic[Shown]):
    """Calls `conclude` on another thread, with a copy of a state, whenever that has learned more."""

    def __init__(self, conclude: Callable[..., Shown], at_first: Shown) -> None:
        self._conclude, self._ready = conclude, at_first
        self._work: Future[Shown] | None = None
        self._subject: object = None

    def latest(self, state: StateHistory, *options: object) -> Shown:
        """Returns at once, with the last result that is ready. Hold the lock of the state's history."""
        if self._work and self._work.done():
            self._ready, self._work = self._work.result(), None
        subject = state.info, state.scored, state.recent_from, options
        if not self._work and subject != self._subject:
            self._subject, self._work = subject, _worker.submit(self._conclude, state.snapshot(), *options)
        return self._ready
