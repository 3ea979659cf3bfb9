"""A teaching run from start to end: its session, recorder and teacher, in the order that is safe."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Hello, Stopped
from tropism_host.link.client import RobotError
from tropism_host.link.session import Session
from tropism_host.link.waiting import POLL_S, as_soon_as, catch_signals
from tropism_host.rewards.child import Child
from tropism_host.rewards.sources import open_source
from tropism_host.rewards.teacher import Source, Teacher
from tropism_host.runs.recording import Recorder

_HINT_S = 2


def choose_source(file: str | None, command: str | None, record: Path | None) -> Source | None:
    if file is not None and command is not None:
        raise TropismError(f"give either {file} or --exec, not both")
    if file and record and record.exists() and record.resolve() == Path(file).resolve():
        raise TropismError(f"{file} holds the rewards; name another file to record to")
    return Child(command) if command is not None else open_source(file) if file else None


@contextmanager
def open_run(
    session: Session, teacher: Teacher | None, record: Path | None, overwrite: bool
) -> Iterator[Callable[[], bool]]:
    """Gives a test for whether it is time to leave. On leaving, the robot comes first."""
    with ExitStack() as stack:
        if record:
            session.listeners.append(stack.enter_context(Recorder(record, overwrite)).add)
        if teacher:
            session.listeners.append(teacher.observe)
        session.open()
        signalled = stack.enter_context(catch_signals())
        stack.callback(session.close)

        def time_to_leave() -> bool:
            return signalled() or session.error is not None

        if teacher:
            teacher.begin()
            stack.callback(teacher.finish)
            stack.callback(session.release)
        as_soon_as(lambda: time_to_leave() or session.closed, session.release)
        yield time_to_leave


def run(teacher: Teacher, start: bool | None, interrupted: Callable[[], bool]) -> None:
    """Returns when the source ends or the robot is stopped. A fault, a reboot or a lost link raises.

    With `start` None, a robot that stands still is started once the source needs a trial.
    """
    session = teacher.session
    hello = session.hello
    endings: list[Stopped | Hello] = []

    def watch(event: AnyEvent) -> None:
        if isinstance(event, Stopped) or (isinstance(event, Hello) and event.boot != hello.boot):
            endings.append(event)

    session.listeners.append(watch)
    standing = not session.running
    if standing and hello.fault:
        teacher.say(f"The robot last stopped on a fault ({hello.fault.reason}): {hello.fault.detail}")
    hint_at = time.monotonic() + _HINT_S
    while teacher.busy and not endings and not interrupted():
        if failure := session.lost:
            raise failure
        standing &= not session.running
        if standing and not session.failure and (start or (start is None and teacher.wants_trials)):
            standing = False
            teacher.say("Starting the robot. Ctrl-C stops it.")
            session.start()
        elif standing and time.monotonic() > hint_at:
            hint_at = math.inf
            otherwise = (
                "" if start is False else ", or a reward without an id comes. --start starts it at once"
            )
            teacher.say(f"The robot stands still until its button is pressed{otherwise}.")
        time.sleep(POLL_S)
    match endings and endings[-1]:
        case Hello():
            raise RobotError("the robot has rebooted; run this again to go on")
        case Stopped(reason=reason, detail=None) if not interrupted():
            teacher.say(f"The robot was stopped ({reason}).")
        case Stopped(reason=reason, detail=str(detail)):
            raise RobotError(f"the robot has stopped ({reason}): {detail}")
