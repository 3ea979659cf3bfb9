"""A command's long stay with one robot, which outlives unplugging."""

import threading
from collections.abc import Callable

from tropism_host.events import Sense
from tropism_host.link.connection import Connection, Transport, transport_for
from tropism_host.link.waiting import wait_until

Say = Callable[[str], None]
"""Tells the user something. It may be called from any thread, and never waits."""


class Session(Connection):
    """On leaving, a robot that is out of reach has `last_chance` seconds to come back and be stopped."""

    rejoins = True

    def __init__(self, port: str | Transport | None, baud: int = 115_200, last_chance: float = 3.0) -> None:
        super().__init__(transport_for(port, baud) if isinstance(port, str | None) else port, timeout=10.0)
        self._last_chance = last_chance

    @property
    def trouble(self) -> str | None:
        """Why there is no link at the moment."""
        failure = self.failure
        return None if failure is None else str(failure)

    def _leave(self) -> None:
        self.release(self._last_chance)
        # Sensor reports yield to the journal, so with the next one a recording has the last entries.
        reported = threading.Event()
        self.listeners.append(lambda event: reported.set() if isinstance(event, Sense) else None)
        wait_until(lambda: self.failure or reported.is_set(), self._last_chance)
