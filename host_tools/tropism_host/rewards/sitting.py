"""Opening and closing a session with its recorder and its teacher, in the order that is safe."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tropism.errors import TropismError
from tropism_host.link.session import Session
from tropism_host.link.waiting import catch_signals, wait_until
from tropism_host.rewards.child import Child
from tropism_host.rewards.streams import open_stream
from tropism_host.rewards.teacher import Source, Teacher
from tropism_host.runs.recording import Recorder


def choose_source(file: str | None, command: str | None, record: Path | None) -> Source | None:
    if file is not None and command is not None:
        raise TropismError(f"give either {file} or --exec, not both")
    if file and record and record.exists() and record.resolve() == Path(file).resolve():
        raise TropismError(f"{file} holds the rewards; name another file to record to")
    return Child(command) if command is not None else open_stream(file) if file else None


@contextmanager
def attend(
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
        threading.Thread(target=_guard, args=[session, time_to_leave], daemon=True).start()
        yield time_to_leave


def _guard(session: Session, time_to_leave: Callable[[], bool]) -> None:
    """The main thread may be stuck, writing to a terminal that has stalled or gone."""
    wait_until(lambda: time_to_leave() or session.closed, math.inf)
    session.release()
