"""Where a behaviour's trials came from, so that merging memories counts each once. See docs/memory.md.

A run is five words: an origin, its count and total before the run, and the run's own count and total.
A fold has a negative name in place of the origin, and then the least and greatest origin that it may hold.
"""

import sys

from tropism.native import const
from tropism.storage.memory_file import checksum

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

RUN = const(5)
LAST_ORIGIN = const(0x3FFFFFFF)
UNTRACED = const(-1)  # as a fold's least origin: nothing noted where its trials came from
BOARD_RUNS = const(64)
MAX_RUNS = BOARD_RUNS if sys.implementation.name == "micropython" else 1024


def size(runs: "Sequence[int]") -> "tuple[int, int]":
    """The count and the total of the trials."""
    return sum(runs[3::RUN]), sum(runs[4::RUN])


def span(runs: "Sequence[int]", at: int = 0) -> "tuple[int, int]":
    """The least and the greatest origin of the run at `at`."""
    return (runs[at], runs[at]) if runs[at] >= 0 else (runs[at + 1], runs[at + 2])


def salt_of(shared: "list[int]", totals: int) -> int:
    """Tells apart files that name no origins, by a state's random generator and the sum of its totals."""
    return checksum(shared[:2] + [totals])


def account_for(runs: "list[int]", trials: int, total: int, salt: int) -> "list[int]":
    """The first `runs` that these trials can be, and a fold for the rest, on which copies of a file agree."""
    end = 0
    while end < len(runs) and runs[end + 3] <= trials:
        trials -= runs[end + 3]
        total -= runs[end + 4]
        end += RUN
    kept = runs[:end]
    if trials > 0:
        kept += [_name(kept + [trials, total, salt]), UNTRACED, LAST_ORIGIN, trials, total]
    return kept


def shorten(runs: "list[int]", most: int) -> "list[int]":
    """Fold those together whose origins are nearest, as are those of one robot's boots."""
    if len(runs) <= most * RUN:
        return runs
    order = sorted(range(0, len(runs), RUN), key=lambda at: span(runs, at)[0])
    growths = []
    for place in range(1, len(order)):
        (first, last), (next_first, next_last) = span(runs, order[place - 1]), span(runs, order[place])
        growths.append(max(last, next_last) - first - min(last - first, next_last - next_first))
    ends = sorted(range(1, len(order)), key=lambda place: growths[place - 1])[len(order) - most :]
    shortened, start = [], 0
    for end in sorted(ends) + [len(order)]:
        part = [word for at in order[start:end] for word in runs[at : at + RUN]]
        if end - start > 1:
            last = max(span(runs, at)[1] for at in order[start:end])
            part = [_name(part), max(0, span(part)[0]), last] + list(size(part))
        shortened += part
        start = end
    return shortened


def renew(
    saved: "list[int]", salt: int, whole: "Sequence[int]", own: "list[int]", received: "list[int] | None"
) -> "list[int]":
    """The runs of a behaviour whose count and total are `whole`: those of earlier boots, then the new."""
    new = own if own[3] else []
    if received:
        new = new + received[2:]
        trials, total = size(received[2:])
        if trials < received[0]:  # Their origins were let go.
            new += [_name(own + received), 0, LAST_ORIGIN, received[0] - trials, received[1] - total]
    trials, total = size(new)
    return shorten(account_for(saved, whole[0] - trials, whole[1] - total, salt), MAX_RUNS) + new


def _name(words: "list[int]") -> int:
    return -1 - (checksum(words) >> 2)
