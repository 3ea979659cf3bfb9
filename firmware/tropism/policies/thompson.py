"""Thompson sampling from Beta posteriors.

A Beta variate is X / (X + Y) for two Gamma variates, and each of those is drawn as the cube of a normal
one (Wilson and Hilferty, 1931). That takes a fixed time, and is within 0.015 of the exact distribution.
"""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import best
from tropism.policies._fixed_point import times
from tropism.policies._roots import root
from tropism.policies._stepping import move_estimate
from tropism.policies.greedy import Greedy
from tropism.rng import below

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies.greedy import Initial

_MEMORY = const(3)  # the most rewards that a posterior rests on
_SCALE = const(4)  # turns levels into 1/2**24 of the range
_END = const(12)
_SPAN = const(13)
_LEARNS = const(18)
_CHANCE = const(19)
_STEP = const(21)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_SCORE = const(4)
_CENTRE = const(5)  # of Beta(a, b): a / (a + b), in 1/2**16; 0 if out of date
_SPREAD_A = const(6)  # 1 / (3 sqrt(a)), in 1/2**15
_SPREAD_B = const(7)
_SAMPLE = const(8)
_ROW = const(16)
_LARGEST = const(0x3FFFFFFF)
_LONGEST_MEMORY = const(65000)


@micropython.viper
def _fit(words: ptr32, row: int) -> object:
    # Tries that were never answered count as failures, and an initial value as one reward.
    rewards = words[row + _COUNT] if words[row + _COUNT] else words[row + _TRIES]
    if rewards > words[_MEMORY]:
        rewards = words[_MEMORY]
    elif rewards == 0:
        rewards = 1
    # In 1/256.
    a = 256 + int(times(int(times(words[row + _SCORE], words[_SCALE])), rewards << 12))
    b = (rewards + 2 << 8) - a
    words[row + _CENTRE] = (a << 6) // (rewards + 2) * 4 + (a << 6) % (rewards + 2) * 4 // (rewards + 2)
    words[row + _SPREAD_A] = 1398101 // int(root(a << 6))
    words[row + _SPREAD_B] = 1398101 // int(root(b << 6))
    return None


@micropython.viper
def _sample(words: ptr32, row: int) -> int:
    """A draw from the row's posterior, in 1/2**14."""
    x = y = 0
    share = words[row + _CENTRE]
    for column in range(_SPREAD_A, _SPREAD_B + 1):
        # Six numbers of five bits add up to a normal variate with mean 93 and deviation 22.6.
        bits = int(below(words, _LARGEST))
        bits = (bits & 0x1F07C1F) + (bits >> 5 & 0x1F07C1F)
        normal = (bits + (bits >> 10) + (bits >> 20) & 0x3FF) - 93
        spread = words[row + column]
        side = 32768 - (spread * spread >> 15) + (normal * spread * 181 >> 12) >> 2
        x = y
        y = ((side * side >> 15) * side >> 14) * share if side > 0 else 0
        share = 0x10000 - share
    return x // ((x + y >> 14) + 1)


class Thompson(Greedy):
    """Draws from each arm's Beta posterior and plays the highest.

    A reward is part success and part failure, by its place in the range. With a `step` the posterior
    rests on the last 1 / `step` rewards, and it never rests on more than 65,000.
    """

    def __init__(
        self,
        arms: int,
        rewards: "Sequence[int]" = (0, 1000),
        seed: int = 0,
        *,
        initial: "Initial" = None,
        step: "float | None" = None,
    ) -> None:
        super().__init__(arms, rewards, seed, initial=initial, step=step)
        words = self.words
        words[_MEMORY] = min((1 << 28) // max(words[_STEP], 1), _LONGEST_MEMORY)
        words[_SCALE] = (1 << 52) // words[_SPAN]
        words[_LEARNS] = 1

    @micropython.viper
    def _choose(self) -> int:
        words = ptr32(self.words)
        row = _ROWS
        while row < words[_END]:
            if words[row + _CENTRE] == 0 or words[row + _COUNT] == 0:
                _fit(words, row)
            words[row + _SAMPLE] = int(_sample(words, row))
            row += _ROW
        row = int(best(words, _SAMPLE))
        words[_CHANCE] = 0
        return row

    def _learn(self, row: int, level: int) -> object:
        self.words[row + _CENTRE] = 0
        return move_estimate(self.words, row, level)

    def _refresh(self) -> None:
        super()._refresh()
        for row in range(_ROWS, self.words[_END], _ROW):
            self.words[row + _CENTRE] = 0
