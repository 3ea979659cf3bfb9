"""Greedy choice with a share of random ones."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import best
from tropism.policies.greedy import Greedy
from tropism.rng import below

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_EPSILON = const(3)  # in millionths
_DECAY = const(4)  # in millionths; 0 for a constant epsilon
_PLAYS = const(15)
_CHANCE = const(19)
_ROWS = const(22)
_SCORE = const(4)
_ROW = const(16)
_MILLION = const(1000000)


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

    @micropython.viper
    def _choose(self) -> int:
        words = ptr32(self.words)
        arms = int(self.arms)
        epsilon = words[_EPSILON]
        if words[_DECAY]:
            # Never less than a millionth, so that exploring never ends.
            epsilon = (words[_DECAY] - 1) // (words[_PLAYS] + 1) + 1
            if epsilon > _MILLION:
                epsilon = _MILLION
        row = int(best(words, _SCORE))
        greedy_chance = words[_CHANCE] * ((_MILLION - epsilon) // 100) // 100
        if int(below(words, _MILLION)) < epsilon:
            top = words[row + _SCORE]
            row = _ROWS + int(below(words, arms)) * _ROW
            if words[row + _SCORE] < top:
                greedy_chance = 0
        words[_CHANCE] = (greedy_chance + epsilon // arms + 50) // 100
        return row
