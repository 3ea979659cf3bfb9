"""A start that is sent from another thread must never undo a stop that was asked for after it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from tropism.errors import TropismError


class Startable(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...


class Starts:
    def __init__(self) -> None:
        self._stops = 0

    def plan(self) -> Callable[[Startable], None]:
        """Gives what starts a robot, unless `call_off` is called between now and its answer."""
        stops = self._stops

        def start(robot: Startable) -> None:
            if self._stops == stops:
                robot.start()
                if self._stops != stops:
                    with suppress(TropismError):  # The stop stays owed, and whoever asked for it says so.
                        robot.stop()

        return start

    def call_off(self) -> None:
        self._stops += 1
