"""Probabilities that chase the greedy choice."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import best
from tropism.policies._lottery import draw, share_out, tax
from tropism.policies._stepping import move_estimate
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Saved
    from tropism.policies.greedy import Initial

_BETA = const(3)  # in 1/2**28
_LEARNS = const(18)
_CHANCE = const(19)
_SCORE = const(4)
_WEIGHT = const(5)
_ONE = const(1 << 28)


class Pursuit(Greedy):
    """After each reward, moves the share `beta` of all probability to the arm with the highest estimate."""

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        beta: float = 0.01,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        from tropism.policies._parameters import share

        super().__init__(arms, rewards, seed, initial=initial, step=step)
        self.words[_BETA] = share(self, "beta", beta)
        self.words[_LEARNS] = 1
        share_out(self.words, [])

    def _choose(self) -> int:
        return draw(self.words)

    @micropython.viper
    def _learn(self, row: int, level: int) -> object:
        words = ptr32(self.words)
        move_estimate(words, row, level)
        chance = words[_CHANCE]
        row = int(best(words, _SCORE))
        words[_CHANCE] = chance
        taken = int(tax(words, words[_BETA]))
        words[row + _WEIGHT] += taken
        return None

    def _saved(self) -> "Saved":
        header, columns = super()._saved()
        return header, columns + ((_WEIGHT, _ONE),)

    def _adopt(self, rows: "list[int]") -> None:
        super()._adopt(rows)
        share_out(self.words, rows)
