"""Reads rewards from CSV or JSON Lines, a line at a time, so that it serves a live source too."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple, TextIO

from tropism.errors import TropismError
from tropism_host.events import TRIAL_ID
from tropism_host.rewards.cells import Amount, NoNumber, Unusable, as_text, is_amount, quoted, read_amount

MAX_LINE = 65_536
_MAX_TITLES = 20
_REWARD_NAMES = ("reward", "rewards")
_ID_NAMES = ("id", "trialid", "trial")
_SUMMARIES = ("total", "totals", "grandtotal", "sum", "average", "mean")
_DELIMITERS = "\t;|,"
_SETTLED = ("abandoned", "scored", "clamped", "unscored", "unanswered")


class Row(NamedTuple):
    """A reward, a `problem`, or neither: a trial that is skipped on purpose."""

    line: int
    trial: str | None = None
    """None for a bare reward, whose trial depends on the source."""
    amount: Amount | None = None
    problem: str | None = None
    is_prose: bool = False
    """It does not even try to be a reward, so it may be a title, or a child's chatter."""


class _Header(NamedTuple):
    delimiter: str
    names: list[str]


class Rows:
    """With `answers`, from a child process, every line but a header counts, and a JSON null skips."""

    def __init__(self, stream: TextIO, name: str, answers: bool = False) -> None:
        self._stream = stream
        self._name = name
        self._answers = answers
        self._number = 0
        self._lines = self._read_lines()
        self._header: _Header | None = None

    def __iter__(self) -> Iterator[Row]:
        titles: list[tuple[Row, str]] | None = None if self._answers else []
        for line in self._lines:
            if not line.strip(_DELIMITERS + " \n") and not self._answers:
                continue
            if header := _find_header(line):
                if header.names.count("reward") > 1:
                    raise self._error(self._number, "two columns are called reward; rename one")
                self._header, titles = header, None
                continue
            row = self._row(line)
            if titles is not None and len(titles) < _MAX_TITLES and (row.is_prose or line.strip() == '""'):
                titles.append((row, line))
                continue
            yield from self._without_header(titles or [])
            titles = None
            yield row
        yield from self._without_header(titles or [])

    def _read_lines(self) -> Iterator[str]:
        while line := self._stream.readline(MAX_LINE + 1):
            self._number += 1
            if "\0" in line:
                raise self._error(
                    self._number, "this is UTF-16 or not text at all; save it as UTF-8 (in Excel, CSV UTF-8)"
                )
            if len(line.rstrip("\n")) > MAX_LINE:
                raise self._error(
                    self._number, f"it is over the limit of {MAX_LINE:,} characters; give one reward a line"
                )
            yield line.replace("\N{MINUS SIGN}", "-")

    def _error(self, line: int, cause: str) -> TropismError:
        return TropismError(f"{self._name}, line {line}: {cause}")

    def _without_header(self, titles: list[tuple[Row, str]]) -> Iterator[Row]:
        """Lines that looked like titles, but that no header has followed."""
        for row, line in titles:
            if re.match(r'\s*(\[\s*([{\d"]|$)|\{\s*$)', line):
                raise self._error(row.line, "this is one JSON document; write JSON Lines, an object a line")
        for row, line in titles[-1:]:
            cells = _split_unheaded(line)
            if sum(map(bool, cells)) > 1:
                raise self._error(row.line, f"no column is called reward in {quoted(line.strip())}; name one")
        for row, _ in titles:
            hint = "if it is a title, put the header `reward` below it"
            yield row._replace(trial="", problem=f"{row.problem}; {hint}")

    def _row(self, line: str) -> Row:
        row = Row(self._number)
        try:
            if line.lstrip().startswith("{"):
                row = row._replace(is_prose=line.strip() == "{")
                fields = _json_fields(line)
                row = row._replace(trial=_trial(fields))
                if (text := _pick(fields, _REWARD_NAMES)) is None:
                    raise Unusable('it has no key "reward"')
                return row._replace(amount=self._amount(text, ","))
            if self._header:
                delimiter, names = self._header
                cells = self._record(line, delimiter)
                fields = dict(zip(names, chain(cells, repeat("")), strict=False))
                row = row._replace(trial=_trial(fields))
                if "how" in fields and fields.get("outcome") in _SETTLED:  # in a table from `report --csv`
                    return row
                if row.trial is None and cells and _key(cells[0]) in _SUMMARIES:
                    row = row._replace(trial="")
                    raise Unusable(f"{quoted(cells[0])} sums up other rows; delete it")
                if len(cells) > len(names) and any(cells[_reward_column(names) + 1 :]):
                    raise Unusable("it has more cells than the header; write decimals with a point")
                return row._replace(amount=self._amount(fields[names[_reward_column(names)]], delimiter))
            cells = _split_unheaded(line)
            trial = next(filter(TRIAL_ID.fullmatch, cells), None)
            others = [cell for cell in cells if cell and cell != trial]
            row = row._replace(trial=trial, is_prose=trial is None and not all(map(is_amount, others)))
            if len(others) > 1:
                raise Unusable(
                    f"{quoted(line.strip())} is not one number; "
                    "write decimals with a point, or start with a header that has a column reward"
                )
            return row._replace(amount=self._amount("".join(others), _delimiter(line)))
        except Unusable as problem:
            is_chatter = self._answers and not isinstance(problem, NoNumber)
            return row._replace(problem=str(problem), is_prose=row.is_prose or is_chatter)

    def _record(self, line: str, delimiter: str) -> list[str]:
        """It takes further lines only for a quoted cell that goes on."""
        first = self._number
        try:
            return _split(chain([line], () if self._answers else self._lines), delimiter, strict=True)
        except Unusable:
            if self._number > first:
                raise self._error(first, "a quote opens here and is never closed; remove it") from None
            return _split([line], delimiter)

    def _amount(self, text: str, delimiter: str) -> Amount | None:
        return None if self._answers and text == "null" else read_amount(text, delimiter in ";\t")


def _key(name: str) -> str:
    """`Trial ID` is trialid, and `Reward (0-1000)` is reward."""
    return re.sub(r"[(\[].*|[\W_]", "", name.lower())


def _pick(fields: dict[str, str], names: tuple[str, ...]) -> str | None:
    return next((fields[name] for name in names if name in fields), None)


def _trial(fields: dict[str, str]) -> str | None:
    """An id counts under any name, lest its reward go to another trial."""
    trial = _pick(fields, _ID_NAMES)
    return next(filter(TRIAL_ID.fullmatch, [trial or "", *fields.values()]), trial)


def _reward_column(names: list[str]) -> int:
    return next(names.index(name) for name in _REWARD_NAMES if name in names)


def _json_fields(line: str) -> dict[str, str]:
    try:
        # Numbers stay text, to be read as a cell's are.
        document = json.loads(line, parse_float=str, parse_int=str, parse_constant=str)
        return {_key(name): as_text(value) for name, value in document.items()}
    except (ValueError, RecursionError):
        raise Unusable(f'{quoted(line.strip())} is not JSON such as {{"reward": 730}}') from None


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> list[str]:
    try:
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        return [cell.strip() for cell in next(records, [])]
    except csv.Error as error:
        raise Unusable(f"it is not CSV ({error})") from None


def _delimiter(line: str) -> str:
    return next((mark for mark in _DELIMITERS if mark in line), ",")


def _split_unheaded(line: str) -> list[str]:
    words = line.split()
    if len(words) == 2 and TRIAL_ID.fullmatch(words[0]):
        return [words[0], words[1].lstrip(_DELIMITERS)]
    return _split([line], _delimiter(line))


def _find_header(line: str) -> _Header | None:
    if "reward" not in line.lower() or line.lstrip().startswith("{"):
        return None
    headers = []
    for delimiter in _DELIMITERS:
        with suppress(Unusable):
            cells = _split([line], delimiter)
            is_data = any(cell and (is_amount(cell) or TRIAL_ID.fullmatch(cell)) for cell in cells)
            names = [_key(cell) for cell in cells]
            if not is_data and set(names) & set(_REWARD_NAMES):
                # A lone column has no delimiter: commas below it are decimal ones.
                headers.append(_Header(delimiter if len(names) > 1 else "|", names))
    return max(headers, key=lambda header: len(header.names), default=None)
