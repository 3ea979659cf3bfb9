"""A policy's memory as lists of integers."""

from tropism.native import const
from tropism.rng import STATE_LIMITS

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.policies._base import Policy, Saved

_ROUND = const(2)
_END = const(12)
_SHIFT = const(14)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_REST = const(3)
_ROW = const(16)


def layout(policy: "Policy") -> "Saved":
    """The place and largest value of each shared word, and of each of a row's own."""
    header, columns = policy._saved()
    return ((0, STATE_LIMITS[0]), (1, STATE_LIMITS[1]), (_ROUND, 1)) + header, columns


def dump(policy: "Policy") -> "tuple[list[int], list[list[int]]]":
    words = policy.words
    header, columns = layout(policy)
    rows = []
    for row in range(_ROWS, words[_END], _ROW):
        count = words[row + _COUNT]
        above = words[row + _MEAN] * count + words[row + _REST] >> words[_SHIFT]
        own = [words[row + column] for column, _ in columns]
        rows.append([words[row + _TRIES], count, above + count * policy.rewards[0] * 1000] + own)
    return [words[place] for place, _ in header], rows
