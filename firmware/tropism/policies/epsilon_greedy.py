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
_LEADERS_CHANCE = const(5)  # of being played, if no other arm is as good
_OTHERS_CHANCE = const(6)
_END = const(12)
_PLAYS = const(15)
_OWED = const(16)
_CHANCE = const(19)
_ROWS = const(22)
_TRIES = const(0)
_SCORE = const(4)
_UNTRIED = const(15)
_ROW = const(16)
_SCORE_BEFORE = const(_ROWS - _ROW + _SCORE)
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


@micropython.viper
def _set_epsilon(words: ptr32, epsilon: int) -> object:
    words[_EPSILON] = epsilon
    words[_LEADERS_CHANCE] = int(_chance(words, _CERTAIN))
    words[_OTHERS_CHANCE] = int(_chance(words, 0))
    return None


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
            _set_epsilon(self.words, number(self, "epsilon", epsilon, _MILLION, 0, _MILLION))
        elif epsilon is None:
            self.words[_DECAY] = number(self, "decay", decay, 1000, 1, _MILLION) * 1000
        else:
            raise ValueError("give epsilon for a constant rate or decay for a falling one, not both")

    @micropython.viper
    def select(self) -> int:
        """A call costs as much as a pass over ten arms, so the usual choice makes only one."""
        words = ptr32(self.words)
        if words[_OWED]:
            return int(count_try(words, best(words, _UNTRIED)))
        if words[_DECAY]:
            # Never less than a millionth, so that exploring never ends.
            epsilon = (words[_DECAY] - 1) // (words[_PLAYS] + 1) + 1
            _set_epsilon(words, epsilon if epsilon < _MILLION else _MILLION)

        # Counting down to zero spares a comparison per arm.
        rest = words[_END] - (_ROWS + _ROW)
        row = _ROWS + rest
        top = words[row + _SCORE]
        while rest:
            if words[rest + _SCORE_BEFORE] >= top:
                row = rest + (_ROWS - _ROW) if words[rest + _SCORE_BEFORE] > top else _TIED
                top = words[rest + _SCORE_BEFORE]
            rest -= _ROW
        if row:
            words[_CHANCE] = words[_LEADERS_CHANCE]
        else:
            row = int(best(words, _SCORE))
            words[_CHANCE] = int(_chance(words, words[_CHANCE]))

        if int(below(words, _MILLION)) < words[_EPSILON]:
            row = _ROWS + int(below(words, words[_END] - _ROWS >> _ROW_BITS)) * _ROW
            if words[row + _SCORE] < top:
                words[_CHANCE] = words[_OTHERS_CHANCE]
        if words[row + _UNTRIED] or words[_PLAYS] == _CAP:
            return int(count_try(words, row))
        words[row + _TRIES] += 1
        words[_PLAYS] += 1
        return row - _ROWS >> _ROW_BITS
