"""Rewards from a file or a pipe. They differ in which trial gets a reward that names none."""

import os
import stat
import threading
from itertools import islice
from queue import Empty, Queue
from typing import TextIO

from tropism.errors import TropismError
from tropism_host.link.waiting import POLL_S
from tropism_host.rewards.sheet import Row, Sheet
from tropism_host.rewards.teacher import Source, Teacher

MAX_ROWS = 100_000
MAX_BYTES = 64_000_000


def open_source(path: str) -> Source:
    """The rewards in a file or a named pipe, or with `-` on standard input."""
    # A copy, so that the monitor can give standard input back to the keyboard.
    file, name = (os.dup(0), "standard input") if path == "-" else (path, path)
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        return Pipe(file, name)
    if status.st_size > MAX_BYTES:
        raise TropismError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB; is it the right file?")
    with _open_text(file) as stream:
        return File(list(islice(Sheet(stream, name), MAX_ROWS + 1)), name)


def _open_text(file: int | str) -> TextIO:
    # Ids and numbers are ASCII, so another code page in a column of notes does no harm.
    return open(file, encoding="utf-8-sig", errors="replace")


class File:
    """Bare rewards go one to each trial as it ends. A refused one still takes its turn."""

    def __init__(self, rows: list[Row], name: str) -> None:
        self.name, self.rows = name, rows
        if not rows:
            raise TropismError(f"{name} holds no rewards; write one a line")
        if len(rows) > MAX_ROWS:
            raise TropismError(f"{name} is over the limit of {MAX_ROWS:,} rewards; split it")
        has_ids = any(row.trial for row in rows)
        for row in rows:
            if row.trial is None and has_ids:
                row.trial, row.problem = "", row.problem or "it has no id, though other rewards have; add one"
            elif row.trial is None and row.gap:
                raise TropismError(f"{name}: {row.gap}")

    def teach(self, teacher: Teacher, given: int = 0) -> None:
        for row in self.rows:
            teacher.scale.notice(row.reward)
        # Asking for a trial may start the robot, which lines that teach nothing must not do.
        takes_turns = any(row.trial is None and teacher.would_send(row) for row in self.rows)
        for index, row in enumerate(self.rows):
            if row.trial is None and takes_turns and (trial := teacher.next_trial()):
                row.trial = trial.id
            elif teacher.dismissed:
                left = len(self.rows) - index
                raise TropismError(
                    f"{self.name}: the run ended with {left} not sent, from line {row.line} on"
                )
            if index >= given:
                teacher.give(row)


class Pipe:
    """A bare reward goes to the trial that had just ended when it arrived, or else to the first to end.

    A pipe that is closed before any trial ends, as from `cat`, is a file.
    """

    def __init__(self, file: int | str, name: str) -> None:
        self.name = name
        self._arrived: Queue[Row] = Queue(MAX_ROWS + 1)
        self._teacher: Teacher | None = None
        self._error: Exception | None = None
        # A read cannot be interrupted everywhere, so the reader ends with the process.
        self._reader = threading.Thread(target=self._read, args=[file], name="tropism pipe", daemon=True)
        self._reader.start()

    def teach(self, teacher: Teacher) -> None:
        first = row = None
        passed: list[Row] = []  # bare rewards that were refused or skipped, in case this proves to be a file
        while self._reader.is_alive() or (row and self._arrived.qsize()):
            try:
                row = self._arrived.get(timeout=POLL_S)
            except Empty:
                self._teacher = teacher  # it has caught up, so from now on the time of arrival counts
                if teacher.dismissed:
                    return
                continue
            if row.trial is None and not teacher.would_send(row):
                passed += [row] * (first is None)
            elif row.trial is None:
                if first is None and (first := teacher.next_trial(peek=True)) and not self._reader.is_alive():
                    self._as_file(passed, [row], teacher)
                    return
                row.trial, row.problem = (first.id, None) if first else ("", "no trial has ended")
            teacher.give(row)
        if row is None or self._error:
            self._as_file([], [], teacher)

    def _as_file(self, passed: list[Row], rows: list[Row], teacher: Teacher) -> None:
        if self._error:
            raise self._error
        rest = [self._arrived.get() for _ in range(self._arrived.qsize())]
        File(passed + rows + rest, self.name).teach(teacher, given=len(passed))

    def _read(self, file: int | str) -> None:
        try:
            with _open_text(file) as stream:
                for row in Sheet(stream, self.name):
                    # The trial is named now: by the time that the row is sent, another may have ended.
                    if row.trial is None and (teacher := self._teacher):
                        if teacher.lost_track or teacher.session.trouble:
                            row.trial, row.problem = (
                                "",
                                "the link was down, so the trial just ended is not known",
                            )
                        elif teacher.latest:
                            row.trial = teacher.latest.id
                    self._arrived.put(row)
        except (TropismError, OSError) as error:
            self._error = error
