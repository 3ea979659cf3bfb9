"""Softmax over estimates."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import count_try
from tropism.policies._boltzmann import set_temperature, soft_draw
from tropism.policies.greedy import Greedy

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_OWED = const(16)
_SCORE = const(4)


class Softmax(Greedy):
    """Plays each arm in proportion to exp(estimate / temperature).

    temperature: in reward units; by default a tenth of the range.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        temperature: "float | None" = None,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        super().__init__(arms, rewards, seed, initial=initial, step=step)
        set_temperature(self, temperature, 0)

    @micropython.viper
    def select(self) -> int:
        words = self.words
        return int(Greedy.select(self) if ptr32(words)[_OWED] else count_try(words, soft_draw(words, _SCORE)))
