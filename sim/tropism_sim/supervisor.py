"""The desktop's watchdog: a program runs on a thread of its own, so that one that hangs can be named."""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from tropism.errors import ProgramError
from tropism_host.project.programs import locate

PATIENCE_S = 4.0
LOOKS = 20  # Counting looks, not seconds, forgives a computer that was suspended.

Result = TypeVar("Result")


class Supervisor:
    def __init__(self, program: Path | None) -> None:
        self._hang: ProgramError | None = None
        self._program = program
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="robot", daemon=True)
        self._thread.start()

    def call(self, job: Callable[[], Result]) -> Result:
        """Run a job that should take a moment, after any whose caller was interrupted."""
        if self._hang:
            raise self._hang
        future: Future[Result] = Future()
        self._jobs.put((job, future))
        looks = 0
        while not wait([future], PATIENCE_S / LOOKS).done:
            place = self._place_in_program()
            looks += place is not None
            if looks == LOOKS:
                self._interrupt()
                self._hang = ProgramError(
                    f"{place}: the program hangs here. "
                    "Every loop needs a `yield bot.drive(...)`, and nothing may wait for long."
                )
                raise self._hang
        return future.result()

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        for job, future in iter(self._jobs.get, None):
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)

    def _place_in_program(self) -> str | None:
        stack = traceback.extract_stack(sys._current_frames()[self._thread.ident or 0])
        in_debugger = any(Path(frame.filename).name == "bdb.py" for frame in stack)
        return None if in_debugger else locate(stack, self._program)

    def _interrupt(self) -> None:
        """Or the loop would take a core for as long as the process lives, which in a test run is long."""
        thread = ctypes.c_ulong(self._thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(SystemExit))
