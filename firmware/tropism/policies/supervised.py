"""A baseline that takes each reward as an instruction, which a reward is not."""

from tropism.native import const, micropython, ptr32
from tropism.policies._base import Policy, best
from tropism.rng import below

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Saved

_END = const(12)
_SPAN = const(13)
_LEARNS = const(18)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_SCORE = const(4)  # _TALLY, or 0 for an arm that has been tried and never answered
_TALLY = const(5)  # _DRAWN + successes - failures, which ranks arms as their tallies would
_ROW = const(16)
_DRAWN = const(1 << 29)
_LARGEST = const(0x3FFFFFFF)


class Supervised(Policy):
    """A success tallies for its arm and a failure for the other, or all others. Plays the highest tally.

    A reward counts as a success with a probability equal to its place in the range.
    """

    def __init__(self, arms: int, rewards: "Sequence[int]" = (0, 1000), seed: int = 0) -> None:
        super().__init__(arms, rewards, seed)
        self.words[_LEARNS] = 1
        self._adopt(list(range(_ROWS, self.words[_END], _ROW)))
        self._refresh()

    def _choose(self) -> int:
        return best(self.words, _SCORE)

    @micropython.viper
    def _learn(self, row: int, level: int) -> object:
        words = ptr32(self.words)
        tally = words[row + _TALLY]
        if int(below(words, words[_SPAN])) < level:
            if tally < _LARGEST:
                tally += 1
        elif tally > 1:
            tally -= 1
        words[row + _TALLY] = tally
        words[row + _SCORE] = tally
        return None

    def _refresh(self) -> None:
        super()._refresh()
        words = self.words
        for row in range(_ROWS, words[_END], _ROW):
            unanswered = words[row + _TRIES] and not words[row + _COUNT]
            words[row + _SCORE] = 0 if unanswered else words[row + _TALLY]

    def _saved(self) -> "Saved":
        return (), ((_TALLY, _LARGEST),)

    def _adopt(self, rows: "list[int]") -> None:
        words = self.words
        for row in rows:
            count = words[row + _COUNT]
            successes = count * words[row + _MEAN] // words[_SPAN]
            words[row + _TALLY] = min(_DRAWN + 2 * successes - count, _LARGEST)
