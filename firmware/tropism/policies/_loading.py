"""Gives a policy what was saved, or refuses all of it. A board unloads this once it has started."""

from tropism.native import const
from tropism.policies._base import whole
from tropism.policies._saving import layout
from tropism.rng import STATE_LIMITS

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._base import Policy

_ROUND = const(2)
_SHIFT = const(14)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_REST = const(3)
_ROW = const(16)
_CAP = const(1 << 29)


def load(policy: "Policy", shared: "Sequence[int] | None", rows: "Sequence[Sequence[int] | None]") -> None:
    _check(policy, shared, rows)
    words = policy.words
    header, columns = layout(policy)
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


def _check(policy: "Policy", shared: "Sequence[int] | None", rows: "Sequence[Sequence[int] | None]") -> None:
    header, columns = layout(policy)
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


def _check_words(saved: "Sequence[int]", limits: "Sequence[tuple[int, int]]") -> None:
    if not isinstance(saved, (list, tuple)) or len(saved) != len(limits):
        raise ValueError("the saved words are not this policy's")
    for word, (_, limit) in zip(saved, limits):
        whole("a saved word", word, 0, limit)
