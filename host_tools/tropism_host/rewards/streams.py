"""Rewards from a file or a pipe. They differ in which trial gets a reward that names none."""

import os
import stat
import threading
from itertools import islice
from pathlib import Path
from queue import Empty, Queue
from typing import TextIO

from tropism.errors import TropismError
from tropism_host.link.waiting import POLL_S
from tropism_host.rewards.rows import Row, Rows
from tropism_host.rewards.teacher import Source, Teacher

MAX_ROWS = 100_000
MAX_BYTES = 64_000_000
_CLOSING_S = 0.3


def open_stream(path: str) -> Source:
    """The rewards in a file or a named pipe, or with `-` on standard input."""
    # A copy, so that the monitor can give standard input back to the keyboard.
    file, name = (os.dup(0), "standard input") if path == "-" else (Path(path), path)
    status = os.stat(file)
    if not stat.S_ISREG(status.st_mode):
        return Pipe(file, name)
    if status.st_size > MAX_BYTES:
        raise TropismError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB; is it the right file?")
    with _open_text(file) as stream:
        rows = list(islice(Rows(stream, name), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise TropismError(f"{name} is over the limit of {MAX_ROWS:,} rewards; split it")
    return File(rows, name)


def _open_text(file: int | Path) -> TextIO:
    # Ids and numbers are ASCII, so another code page in a column of notes does no harm.
    return open(file, encoding="utf-8-sig", errors="replace")


def _empty(name: str) -> TropismError:
    return TropismError(f"{name} holds no rewards; write one a line")


class File:
    """Bare rewards go one to each trial as it ends. A refused one still takes its turn."""

    def __init__(self, rows: list[Row], name: str) -> None:
        if not rows:
            raise _empty(name)
        self.name = name
        self._rows = rows

    def teach(self, teacher: Teacher) -> None:
        for row in self._rows:
            if row.amount:
                teacher.scale.notice(row.amount)
        # Asking for a trial may start the robot, which lines that teach nothing must not do.
        takes_turns = any(row.trial is None and teacher.would_send(row) for row in self._rows)
        for index, row in enumerate(self._rows):
            if row.trial is None and takes_turns:
                if (trial := teacher.next_trial()) is None:
                    raise self._unfinished(index)
                row = row._replace(trial=trial.id)
            elif teacher.dismissed:
                raise self._unfinished(index)
            teacher.give(row)

    def close(self) -> None:
        """It was read whole."""

    def _unfinished(self, index: int) -> TropismError:
        left, line = len(self._rows) - index, self._rows[index].line
        return TropismError(f"{self.name}: the run ended with {left} not sent, from line {line} on")


class Pipe:
    """A bare reward goes to the trial that had just ended when it arrived, or else to the first to end.

    A pipe that is closed before any trial ends, as from `cat`, is a file.
    """

    def __init__(self, file: int | Path, name: str) -> None:
        self.name = name
        self._file = file
        self._arrived: Queue[Row] = Queue(MAX_ROWS)
        self._error: Exception | None = None

    def teach(self, teacher: Teacher) -> None:
        reader = threading.Thread(target=self._read, args=[teacher], name="tropism pipe", daemon=True)
        reader.start()
        reader.join(_CLOSING_S)
        if reader.is_alive():
            self._follow(teacher, reader)
        elif not self._error:
            File(self._rest(), self.name).teach(teacher)
        if self._error:
            raise self._error

    def close(self) -> None:
        """A read cannot be interrupted everywhere, so the reader ends with the process."""

    def _follow(self, teacher: Teacher, reader: threading.Thread) -> None:
        first = row = None
        passed_turns = 0
        while (reader.is_alive() and not teacher.dismissed) or not self._arrived.empty():
            try:
                row = self._arrived.get(timeout=POLL_S)
            except Empty:
                continue
            if row.trial is None and not teacher.would_send(row):
                passed_turns += 1
            elif row.trial is None:
                if first is None and (first := teacher.await_trial()) and not reader.is_alive():
                    for _ in range(passed_turns):
                        teacher.next_trial()
                    File([row, *self._rest()], self.name).teach(teacher)
                    break
                row = row._replace(trial=first.id) if first else row._replace(problem="no trial has ended")
            teacher.give(row)
        if row is None and not teacher.dismissed and not self._error:
            raise _empty(self.name)

    def _rest(self) -> list[Row]:
        return [self._arrived.get() for _ in range(self._arrived.qsize())]

    def _read(self, teacher: Teacher) -> None:
        try:
            with _open_text(self._file) as stream:
                for row in Rows(stream, self.name):
                    if teacher.dismissed:
                        break
                    self._arrived.put(_stamp(row, teacher) if row.trial is None else row)
        except (TropismError, OSError) as error:
            self._error = error


def _stamp(row: Row, teacher: Teacher) -> Row:
    """Name the trial now: by the time that the row is sent, another may have ended."""
    if teacher.lost_track or teacher.session.trouble:
        return row._replace(trial="", problem="the link was down, so the trial just ended is not known")
    return row._replace(trial=teacher.latest.id) if teacher.latest else row
