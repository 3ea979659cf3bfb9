"""Rewards from a child process, which reads each waiting trial as a JSON line and prints its answer."""

import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TextIO, cast

import msgspec

from tropism.errors import TropismError
from tropism.link.pending import CAPACITY
from tropism_host.link.session import Say
from tropism_host.link.waiting import wait_until
from tropism_host.rewards.sheet import MAX_LINE, Row, Sheet
from tropism_host.rewards.teacher import Teacher

_GRACE_S = 3.0  # for its last answers, once its input is closed
_MAX_BURST = 256  # lines that it may print between two trials
_SETTLE_S = 0.3
_MAX_OPEN = 4096
_CHATTER_CURE = "print anything else to standard error"


class Child:
    """No shell is involved, and trials reach it only on its standard input.

    It is reported after `slow_s` without an answer, and ended once the robot's oldest trial is lost too.
    """

    def __init__(self, command: str, slow_s: float = 10.0) -> None:
        self._slow_s = slow_s
        try:
            words = shlex.split(command, posix=sys.platform != "win32")
        except ValueError as error:
            raise TropismError(f"--exec {command}: {str(error).lower()}") from None
        if not words or not shutil.which(words[0].strip('"')):
            raise TropismError(
                f"--exec: there is no program {''.join(words[:1])!r} to run; "
                'write a whole command, such as --exec "python tracker.py"'
            )
        self.name = f"`{command if len(command) <= 40 else '...' + command[-37:]}`"
        self._arguments = command if sys.platform == "win32" else words
        self._open: deque[str] = deque(maxlen=_MAX_OPEN)
        self._burst = self._lines = self._unheeded = self._strays = 0
        self._silent_since: float | None = None
        self._error: Exception | None = None

    def teach(self, teacher: Teacher) -> None:
        process = subprocess.Popen(
            self._arguments,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8"},
            start_new_session=True,  # Ctrl-C is ours to handle, and its own children end with it
        )
        listener = _in_background(self._listen, process.stdout, teacher)
        relay = _in_background(_relay, process.stderr, teacher.say)
        _in_background(self._ask, process, teacher)
        try:
            self._watch(process, teacher)
        finally:
            status = process.poll()
            _kill(process)
            # What it printed before it ended still counts, however slow the link.
            wait_until(lambda: teacher.dismissed or not listener.is_alive(), math.inf)
            listener.join(_GRACE_S)
            relay.join(_GRACE_S)
        if self._error:
            raise self._error
        if status:
            raise TropismError(f"{self.name} has died (exit status {status})")
        if not self._lines and not teacher.dismissed:
            raise TropismError(f"{self.name} has ended without an answer; it should read trials in a loop")

    def _watch(self, process: "subprocess.Popen[str]", teacher: Teacher) -> None:
        def is_over() -> bool:
            return process.poll() is not None or self._error is not None

        reported = None
        while not wait_until(lambda: is_over() or teacher.dismissed, 0.2):
            since = self._silent_since
            if since is None or time.monotonic() - since < self._slow_s:
                continue
            if max(self._unheeded, teacher.backlog) >= CAPACITY:
                raise TropismError(
                    f"{self.name} has answered none of {CAPACITY} trials, so it was ended; "
                    "it should print a line for each, a reward or skip"
                )
            if since != reported:
                reported = since
                teacher.say(f"{self.name} has not answered for {self._slow_s:g} s; does it flush its output?")
        if not wait_until(is_over, _GRACE_S) and self._silent_since is not None:
            raise TropismError(f"{self.name} left trials unanswered and hung, so it was ended")

    def _ask(self, process: "subprocess.Popen[str]", teacher: Teacher) -> None:
        # Asking for a trial may start the robot, which a child that fails at once should not do.
        wait_until(lambda: process.poll() is not None, _SETTLE_S)
        with suppress(OSError), cast(TextIO, process.stdin) as questions:
            while process.poll() is None and (trial := teacher.next_trial()):
                self._open.append(trial.id)
                self._burst, self._unheeded = 0, self._unheeded + 1
                self._silent_since = self._silent_since or time.monotonic()
                question = msgspec.to_builtins(trial) | {"rewards": teacher.ranges.get(trial.state)}
                print(json.dumps(question), file=questions, flush=True)

    def _listen(self, answers: TextIO, teacher: Teacher) -> None:
        try:
            with answers:
                for row in Sheet(answers, self.name, answers=True):
                    self._lines, self._burst = self._lines + 1, self._burst + 1
                    self._unheeded, self._silent_since = 0, None
                    if self._burst > _MAX_BURST + len(self._open):
                        raise TropismError(
                            f"{self.name} floods its output, so it was ended; it should print a line a trial"
                        )
                    teacher.give(self._match(row))
        except Exception as error:
            self._error = self._error or error

    def _match(self, row: Row) -> Row:
        """A line without an id answers the oldest trial that is still open.

        If a stray line that closed a trial was chatter, the answers after it are each one trial late.
        Only an answer that is left over shows that the child is in step again.
        """
        if row.trial is not None:
            with suppress(ValueError):
                self._open.remove(row.trial.lower())
                self._strays += row.reward is None  # perhaps the question, echoed
            return row
        if not self._open:
            if self._strays and not row.is_prose:
                self._strays -= 1
            row.problem = f"no trial awaits an answer; {_CHATTER_CURE}"
            return row
        row.trial = self._open.popleft()
        if row.is_prose:
            self._strays += 1
        elif self._strays:
            row.problem = f"after a stray line, its trial is not clear; {_CHATTER_CURE}"
        return row


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="tropism child", daemon=True)
    thread.start()
    return thread


def _relay(errors: TextIO, say: Say) -> None:
    with errors:
        while line := errors.readline(MAX_LINE):
            say(line.rstrip()[:1000])
            time.sleep(0.001)  # a flood then waits in the child, not here


def _kill(process: "subprocess.Popen[str]") -> None:
    """End it with all that it started, gently first."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, number)
            wait_until(lambda: process.poll() is not None, 1)
    process.wait()
