"""Probability matching."""

from tropism.native import const, micropython, ptr32
from tropism.policies._lottery import draw
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_FLOOR = const(3)  # in levels
_END = const(12)
_SPAN = const(13)
_ROWS = const(22)
_SCORE = const(4)
_WEIGHT = const(5)
_ROW = const(16)


class Proportional(Greedy):
    """Plays each arm in proportion to how far its estimate is above the bottom of the range.

    floor: lower estimates count as this reward, so that no arm is dropped. By default 1% up the range.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        floor: "float | None" = None,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        from tropism.policies._parameters import level

        super().__init__(arms, rewards, seed, initial=initial, step=step)
        self.words[_FLOOR] = self.words[_SPAN] // 100 if floor is None else level(self, "floor", floor, 1)

    @micropython.viper
    def _choose(self) -> int:
        words = ptr32(self.words)
        row = _ROWS
        while row < words[_END]:
            score = words[row + _SCORE]
            words[row + _WEIGHT] = ((score if score > words[_FLOOR] else words[_FLOOR]) >> 3) + 1
            row += _ROW
        return int(draw(words))
