"""The desktop's watchdog: a program runs on a thread of its own, so that one that hangs can be named."""

import ctypes
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from tropism.errors import ProgramError
from tropism_host.project.programs import locate

PATIENCE_S = 4.0
LOOKS = 20  # Counting looks, not seconds, forgives a computer that was suspended.
CURE = "Every loop needs a `yield bot.drive(...)`, and nothing may wait for long."

Result = TypeVar("Result")


class Hang(ProgramError):
    """The robot cannot run on, even to stop."""


def supervise(job: Callable[[], Result], program: Path | None) -> Result:
    """Run a job that should take a moment."""
    future: Future[Result] = Future()

    def work() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    thread, looks = threading.Thread(target=work, name="robot", daemon=True), 0
    thread.start()
    thread.join(PATIENCE_S / LOOKS)
    while frame := None if future.done() else sys._current_frames().get(thread.ident or 0):
        stack = traceback.extract_stack(frame)
        in_debugger = any(Path(caller.filename).name == "bdb.py" for caller in stack)
        if not in_debugger and (place := locate(stack, program)) and (looks := looks + 1) == LOOKS:
            # Or the loop would take a core for as long as the process lives, which in a test run is long.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
            )
            raise Hang(f"{place}: the program hangs here. {CURE}")
        thread.join(PATIENCE_S / LOOKS)
    return future.result()
