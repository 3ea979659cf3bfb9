"""UCB1 (Auer, Cesa-Bianchi and Fischer, 2002)."""

from tropism.native import const
from tropism.policies.base import best
from tropism.policies.fixed_point import log, root
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_GAIN = const(3)  # the square of: the range times `scale`, in 2**12 levels
_WIDTH = const(4)  # sqrt(2 ln n), in 1/2**12
_END = const(12)
_SPAN = const(13)
_PLAYS = const(15)
_ROWS = const(22)
_TRIES = const(0)
_SCORE = const(4)
_REACH = const(5)  # sqrt(_GAIN / tries)
_INDEX = const(6)
_ROW = const(12)
_MILLION = const(1000000)


class UCB1(Greedy):
    """Plays the highest estimate + scale * range * sqrt(2 ln n / n_j), where arm j has n_j of n tries."""

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        scale: float = 1,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        super().__init__(arms, rewards, seed, initial=initial, step=step)
        reach = self.words[_SPAN] * self._number("scale", scale, _MILLION, 0, 2 * _MILLION) // _MILLION
        self.words[_GAIN] = reach * reach >> 24

    def bonus(self, arm: int) -> "int | None":
        row = self._row(arm)
        self._rank()
        return self._fine(self.words[row + _REACH] * self.words[_WIDTH])

    def _rank(self) -> None:
        words = self.words
        words[_WIDTH] = root(2 * log(words[_PLAYS] or 1))
        for row in range(_ROWS, words[_END], _ROW):
            words[row + _REACH] = root(words[_GAIN] // (words[row + _TRIES] or 1))
            words[row + _INDEX] = words[row + _SCORE] + words[row + _REACH] * words[_WIDTH]

    def _choose(self) -> int:
        self._rank()
        return best(self.words, _INDEX)
