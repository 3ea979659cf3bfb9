"""What the kinds of screen have in common."""

from collections.abc import Callable
from typing import Protocol

from tropism_host.link.session import Session
from tropism_host.rewards.teacher import Teacher


class Screen(Protocol):
    def say(self, text: str) -> None: ...

    def show(self, goes_on: Callable[[], bool]) -> None:
        """Return when the user leaves, or when `goes_on`, which is to be called often, says no."""

    def finish(self) -> None:
        """Print what must not be lost, once the robot is let go."""


def watch(
    screen: Screen, session: Session, teacher: Teacher | None, time_to_leave: Callable[[], bool]
) -> None:
    """Show the screen, and tell on it of the link coming and going, and of the end of the rewards."""
    connected = True

    def goes_on() -> bool:
        nonlocal connected, teacher
        trouble = session.trouble
        if connected != (trouble is None):
            connected = trouble is None
            screen.say("Connected again." if connected else f"Waiting for the robot: {trouble}")
        if teacher and not teacher.busy:
            screen.say(f"{teacher.error or f'{teacher.source.name} has ended'} ({teacher.counts})")
            teacher = None
        return not time_to_leave()

    screen.show(goes_on)
