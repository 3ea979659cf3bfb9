"""The linear learning automata, which keep a probability per arm and no estimate."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import Policy
from tropism.policies._lottery import draw, share_out, tax
from tropism.rng import below

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Saved

_ALPHA = const(3)  # in 1/2**28
_END = const(12)
_SPAN = const(13)
_LEARNS = const(18)
_ROWS = const(22)
_WEIGHT = const(5)
_ROW = const(16)
_ONE = const(1 << 28)


class RewardInaction(Policy):
    """A success moves the share `alpha` of all probability to its arm. A failure changes nothing.

    A reward counts as a success with a probability equal to its place in the range.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        alpha: float = 0.1,
    ) -> None:
        from tropism.policies._parameters import share

        super().__init__(arms, rewards, seed)
        self.words[_ALPHA] = share(self, "alpha", alpha)
        self.words[_LEARNS] = 1
        share_out(self.words, [])

    def _choose(self) -> int:
        return draw(self.words)

    @micropython.viper
    def _learn(self, row: int, level: int) -> object:
        words = ptr32(self.words)
        if int(below(words, words[_SPAN])) >= level:
            return self._fail(row)
        taken = int(tax(words, words[_ALPHA]))
        words[row + _WEIGHT] += taken
        return None

    def _fail(self, row: int) -> object:
        pass

    def _saved(self) -> "Saved":
        return (), ((_WEIGHT, _ONE),)

    def _adopt(self, rows: "list[int]") -> None:
        share_out(self.words, rows)


class RewardPenalty(RewardInaction):
    """As RewardInaction, but a failure moves the share `alpha` of all probability to the other arms."""

    @micropython.viper
    def _fail(self, row: int) -> object:
        words = ptr32(self.words)
        others = int(self.arms) - 1
        if others:
            taken = int(tax(words, words[_ALPHA]))
            other = _ROWS
            while other < words[_END]:
                words[other + _WEIGHT] += taken % others if other == row else taken // others
                other += _ROW
        return None
