"""Where a behaviour's trials came from, so that merging memories counts each once. See docs/memory.md."""

from tropism.native import const
from tropism.storage.memory_file import checksum

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

RUN = const(5)
"""A run of trials is its origin, then that origin's count and total before it, then those after it."""
MAX_RUNS = const(128)
COPIES = const(-1)
"""The origin of shared trials whose true origins were let go."""
FOLDED = const(-2)
"""Less the origin of the last of them, this is the origin of old runs that were folded into one."""


def size(runs: "Sequence[int]") -> "tuple[int, int]":
    """The count and the total of the trials."""
    return sum(runs[3::RUN]) - sum(runs[1::RUN]), sum(runs[4::RUN]) - sum(runs[2::RUN])


def salt_of(shared: "list[int]", totals: int) -> int:
    """Tells apart files that name no origins, by a state's random generator and the sum of its totals."""
    return checksum(shared[:2] + [totals])


def account_for(runs: "list[int]", trials: int, total: int, salt: int) -> "list[int]":
    """The first `runs` that these trials can be, and one for the rest, on which copies of a file agree."""
    end = 0
    while end < len(runs) and runs[end + 3] - runs[end + 1] <= trials:
        trials -= runs[end + 3] - runs[end + 1]
        total -= runs[end + 4] - runs[end + 2]
        end += RUN
    kept = runs[:end]
    return kept + [checksum(kept + [trials, total, salt]) >> 2, 0, 0, trials, total] if trials > 0 else kept


def renew(
    saved: "list[int]", salt: int, whole: "Sequence[int]", own: "list[int]", received: "list[int] | None"
) -> "list[int]":
    """The runs of a behaviour whose count and total are `whole`: those of earlier boots, then the new."""
    new = own if own[3] else []
    if received:
        new = new + received[2:]
        trials, total = size(received[2:])
        if trials < received[0]:
            new += [COPIES, 0, 0, received[0] - trials, received[1] - total]
    trials, total = size(new)
    old = account_for(saved, whole[0] - trials, whole[1] - total, salt)
    end = min(len(old), len(old) + len(new) - (MAX_RUNS - 1) * RUN)
    if end > RUN:
        old[:end] = [FOLDED - max(0, old[end - RUN]), 0, 0] + list(size(old[:end]))
    return old + new
