"""A run as rows with named columns, for a spreadsheet or for pandas."""

from collections.abc import Iterator
from typing import Any

from msgspec import to_builtins

from tropism_host.events import AnyEvent
from tropism_host.runs.history import History

Row = dict[str, Any]

_BEFORE_CLUES = ["id", "state", "behaviour", "how", "chance", "start_s", "end_s", "start_time", "end_time"]
# The reward comes last, so that `tropism reward` can take no number after it for its decimals.
_AFTER_CLUES = ["outcome", "reward"]
_USUAL = _BEFORE_CLUES + _AFTER_CLUES


def trial_columns(history: History) -> list[str]:
    clues = {name: None for trial in history.trials.values() for name in trial.clues or ()}
    return [*_BEFORE_CLUES, *_beside(_USUAL, "clues", clues), *_AFTER_CLUES]


def trial_rows(history: History) -> Iterator[Row]:
    empty = dict.fromkeys(trial_columns(history))
    for trial in history.trials.values():
        robot_times = [None if ms is None else ms / 1000 for ms in (trial.start_ms, trial.end_ms)]
        host_times = [None if time is None else round(time, 3) for time in (trial.start_time, trial.end_time)]
        played = [trial.id, trial.state, trial.behaviour, trial.how, trial.chance]
        cells = zip(_USUAL, [*played, *robot_times, *host_times, trial.outcome, trial.reward], strict=True)
        yield empty | dict(cells) | _beside(_USUAL, "clues", trial.clues or {})


def event_row(event: AnyEvent, ms: int) -> Row:
    """Each sensor and each clue has a column of its own."""
    row: Row = {"seconds": ms / 1000} | to_builtins(event)
    del row["type"]
    for group in "sensors", "clues":
        if isinstance(row.get(group, []), dict | None):
            values = row.pop(group) or {}
            row |= _beside(list(row), group, values)
    return row


def _beside(taken: list[str], group: str, values: Row) -> Row:
    return {f"{group}.{name}" if name in taken else name: value for name, value in values.items()}
