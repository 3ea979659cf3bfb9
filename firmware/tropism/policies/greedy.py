"""Estimates of each arm's reward, and the policy that simply trusts them."""

from tropism.native import const
from tropism.policies._base import Policy, best

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Sequence

    from tropism.policies._loading import Saved

    Initial = float | Sequence[float] | None

_ROUND = const(2)
_END = const(12)
_SPAN = const(13)
_LEARNS = const(18)
_STEP = const(21)
_ROWS = const(22)
_TRIES = const(0)
_COUNT = const(1)
_MEAN = const(2)
_SCORE = const(4)
_PRIOR = const(14)  # the initial value in levels, plus one; 0 if there is none
_ROW = const(16)


class Greedy(Policy):
    """Plays the arm with the highest estimate, and can lock on to a poor one for good.

    Every policy that keeps estimates derives from this one, and takes these parameters:

    initial: the estimate to start from, in reward units, or a list of one per arm. Without it,
        each arm is first tried once.
    step: the share of each error by which an estimate moves. Without it, estimates are sample means.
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
        from tropism.policies._parameters import set_priors, share

        super().__init__(arms, rewards, seed)
        if initial is None:
            self.words[_ROUND] = 1
        else:
            set_priors(self, initial)
        if step is not None:
            from tropism.policies._stepping import move_estimate

            self._move_estimate = move_estimate
            self.words[_STEP] = share(self, "step", step)
            self.words[_LEARNS] = 1
        Greedy._refresh(self)

    def estimate(self, arm: int) -> "int | None":
        words, row = self.words, self._row(arm)
        if not words[row + _COUNT] and not words[row + _PRIOR]:
            return None
        return self.rewards[0] * 1000 + self._fine(words[row + _SCORE])

    def _choose(self) -> int:
        return best(self.words, _SCORE)

    def _learn(self, row: int, level: int) -> object:
        return self._move_estimate(self.words, row, level)

    def _refresh(self) -> None:
        super()._refresh()
        words = self.words
        for row in range(_ROWS, words[_END], _ROW):
            if not words[row + _TRIES]:
                words[row + _SCORE] = max(0, words[row + _PRIOR] - 1)
            elif not words[_STEP] or not words[row + _COUNT]:
                words[row + _SCORE] = words[row + _MEAN]

    def _saved(self) -> "Saved":
        return (), ((_SCORE, self.words[_SPAN]),)

    def _adopt(self, rows: "list[int]") -> None:
        for row in rows:
            self.words[row + _SCORE] = self.words[row + _MEAN]
