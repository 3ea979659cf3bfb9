"""Greedy choice with a share of random ones."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import best, count_try
from tropism.policies.greedy import Greedy
from tropism.rng import below

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_EPSILON = const(3)  # in millionths
_DECAY = const(4)  # in millionths; 0 for a constant epsilon
_LEADERS_CHANCE = const(5)  # with a constant epsilon, and no tie
_END = const(12)
_PLAYS = const(15)
_OWED = const(16)
_CHANCE = const(19)
_ROWS = const(22)
_TRIES = const(0)
_SCORE = const(4)
_UNTRIED = const(15)
_ROW = const(16)
_ROW_BITS = const(4)
_TIED = const(0)
_CAP = const(1 << 29)
_CERTAIN = const(10000)
_MILLION = const(1000000)


@micropython.viper
def _chance(words: ptr32, if_greedy: int) -> int:
    """An arm's chance of being played, from its chance in a greedy choice. Both are in 1/10000."""
    epsilon = words[_EPSILON]
    arms = words[_END] - _ROWS >> _ROW_BITS
    return (if_greedy * ((_MILLION - epsilon) // 100) // 100 + epsilon // arms + 50) // 100


class EpsilonGreedy(Greedy):
    """With probability `epsilon` (0.1 by default) plays any arm, else the one with the highest estimate.

    decay: makes that probability min(1, decay / n) at the nth play, in place of a constant.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        epsilon: "float | None" = None,
        decay: "float | None" = None,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        from tropism.policies._parameters import number

        super().__init__(arms, rewards, seed, initial=initial, step=step)
        if decay is None:
            epsilon = 0.1 if epsilon is None else epsilon
            self.words[_EPSILON] = number(self, "epsilon", epsilon, _MILLION, 0, _MILLION)
        elif epsilon is None:
            self.words[_DECAY] = number(self, "decay", decay, 1000, 1, _MILLION) * 1000
        else:
            raise ValueError("give epsilon for a constant rate or decay for a falling one, not both")
        self.words[_LEADERS_CHANCE] = _chance(self.words, _CERTAIN)

    @micropython.viper
    def select(self) -> int:
        """A call costs as much as a pass over ten arms, so the usual choice makes only one."""
        words = ptr32(self.words)
        if words[_OWED]:
            return int(count_try(words, best(words, _UNTRIED)))
        if words[_DECAY]:
            # Never less than a millionth, so that exploring never ends.
            epsilon = (words[_DECAY] - 1) // (words[_PLAYS] + 1) + 1
            words[_EPSILON] = epsilon if epsilon < _MILLION else _MILLION

        place = words[_END] - (_ROW - _SCORE)
        top = words[place]
        chosen = place - _SCORE
        while place != _ROWS + _SCORE:
            place -= _ROW
            if words[place] >= top:
                chosen = place - _SCORE if words[place] > top else _TIED
                top = words[place]
        words[_CHANCE] = _CERTAIN
        row = chosen if chosen else int(best(words, _SCORE))

        if int(below(words, _MILLION)) < words[_EPSILON]:
            row = _ROWS + int(below(words, words[_END] - _ROWS >> _ROW_BITS)) * _ROW
            words[_CHANCE] = int(_chance(words, 0 if words[row + _SCORE] < top else words[_CHANCE]))
        elif chosen == _TIED or words[_DECAY]:
            words[_CHANCE] = int(_chance(words, words[_CHANCE]))
        else:
            words[_CHANCE] = words[_LEADERS_CHANCE]
        if words[row + _UNTRIED] or words[_PLAYS] == _CAP:
            return int(count_try(words, row))
        words[row + _TRIES] += 1
        words[_PLAYS] += 1
        return row - _ROWS >> _ROW_BITS
