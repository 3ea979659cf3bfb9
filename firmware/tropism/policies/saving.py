"""A policy's memory as lists of integers, and back. Only saving and starting need this."""

from tropism.native import const
from tropism.policies.parameters import whole
from tropism.rng import STATE_LIMITS

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.base import Policy, Saved

_ROUND = const(2)
_END = const(12)
_SHIFT = const(14)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_REST = const(3)
_ROW = const(16)
_CAP = const(1 << 29)


def dump(policy: "Policy") -> "tuple[list[int], list[list[int]]]":
    words = policy.words
    header, columns = _layout(policy)
    rows = []
    for row in range(_ROWS, words[_END], _ROW):
        count = words[row + _COUNT]
        above = words[row + _MEAN] * count + words[row + _REST] >> words[_SHIFT]
        own = [words[row + column] for column, _ in columns]
        rows.append([words[row + _TRIES], count, above + count * policy.rewards[0] * 1000] + own)
    return [words[place] for place, _ in header], rows


def load(policy: "Policy", shared: "Sequence[int] | None", rows: "Sequence[Sequence[int] | None]") -> None:
    _check(policy, shared, rows)
    words = policy.words
    header, columns = _layout(policy)
    first_round = words[_ROUND]
    for (place, _), word in zip(header, shared or ()):
        words[place] = word
    words[_ROUND] |= first_round
    tallies_only = []
    for arm, saved in enumerate(rows):
        if saved is None:
            saved = (0, 0, 0)
            # Among arms with a past, a new one could otherwise wait for ever.
            if any(rows):
                words[_ROUND] = 1
        row = _ROWS + arm * _ROW
        words[row + _TRIES], words[row + _COUNT] = saved[:2]
        levels = saved[2] - saved[1] * policy.rewards[0] * 1000 << words[_SHIFT]
        words[row + _MEAN], words[row + _REST] = divmod(levels, saved[1] or 1)
        for (column, _), word in zip(columns, saved[3:]):
            words[row + column] = word
        if len(saved) == 3:
            tallies_only.append(row)
    policy._adopt(tallies_only)
    policy._refresh()


def _layout(policy: "Policy") -> "Saved":
    header, columns = policy._saved()
    return ((0, STATE_LIMITS[0]), (1, STATE_LIMITS[1]), (_ROUND, 1)) + header, columns


def _check(policy: "Policy", shared: "Sequence[int] | None", rows: "Sequence[Sequence[int] | None]") -> None:
    header, columns = _layout(policy)
    if shared is not None:
        _check_words(shared, header)
        whole("a saved generator's state", min(shared[:2]), 1, max(STATE_LIMITS))
    if len(rows) != policy.arms:
        raise ValueError("%d saved rows cannot serve %d arms" % (len(rows), policy.arms))
    low, high = policy.rewards
    for saved in rows:
        if saved is None:
            continue
        if not isinstance(saved, (list, tuple)) or len(saved) < 3:
            raise ValueError("a saved row must start with tries, count and total")
        count = whole("a saved count", saved[1], 0, whole("saved tries", saved[0], 0, _CAP))
        whole("a saved total", saved[2], count * low * 1000, count * high * 1000)
        if len(saved) > 3:
            _check_words(saved[3:], columns)


def _check_words(saved: "Sequence[int]", layout: "Sequence[tuple[int, int]]") -> None:
    if not isinstance(saved, (list, tuple)) or len(saved) != len(layout):
        raise ValueError("the saved words are not this policy's")
    for word, (_, limit) in zip(saved, layout):
        whole("a saved word", word, 0, limit)
