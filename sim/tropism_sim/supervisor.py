"""The desktop's watchdog: a program runs on a thread of its own, so that one that hangs can be named."""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from tropism.errors import ProgramError
from tropism_host.project.programs import locate

PATIENCE_S = 4.0
LOOKS = 20  # Counting looks, not seconds, forgives a computer that was suspended.
CURE = "Every loop needs a `yield bot.drive(...)`, and nothing may wait for long."

Result = TypeVar("Result")


class Hang(ProgramError):
    """The robot cannot run on, even to stop."""


class _Worker(threading.Thread):
    """It serves job after job, since starting a thread for each would take a tenth of a run's time."""

    def __init__(self) -> None:
        super().__init__(name="robot", daemon=True)
        self.jobs: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        self.outcomes: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()
        self.start()

    def run(self) -> None:
        while job := self.jobs.get():
            try:
                self.outcomes.put((job(), None))
            except BaseException as error:
                self.outcomes.put((None, error))
            del job


_idle: list[_Worker] = []


def supervise(job: Callable[[], Result], program: Path | None) -> Result:
    """Run a job that should take a moment."""
    worker = _hire()
    worker.jobs.put(job)
    result: Result
    try:
        result, error = _await(worker, program)
    except BaseException:
        worker.jobs.put(None)
        raise
    _idle.append(worker)
    if error:
        raise error
    return result


def _hire() -> _Worker:
    with suppress(IndexError):
        if (worker := _idle.pop()).is_alive():  # A forked process inherits none that is.
            return worker
    return _Worker()


def _await(worker: _Worker, program: Path | None) -> tuple[Any, BaseException | None]:
    looks = 0
    while True:
        with suppress(Empty):
            return worker.outcomes.get(timeout=PATIENCE_S / LOOKS)
        stack = traceback.extract_stack(sys._current_frames()[worker.ident or 0])
        in_debugger = any(Path(caller.filename).name == "bdb.py" for caller in stack)
        if not in_debugger and (place := locate(stack, program)) and (looks := looks + 1) == LOOKS:
            # Or the loop would take a core for as long as the process lives, which in a test run is long.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(worker.ident or 0), ctypes.py_object(SystemExit)
            )
            raise Hang(f"{place}: the program hangs here. {CURE}")
