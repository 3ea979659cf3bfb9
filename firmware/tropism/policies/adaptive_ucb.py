"""The default policy."""

from tropism.policies.ucb1 import UCB1

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class AdaptiveUCB(UCB1):
    """UCB1 with a narrow bonus."""

    def __init__(self, arms: int, rewards: "Sequence[int]" = (0, 1000), seed: int = 0) -> None:
        super().__init__(arms, rewards, seed, scale=0.25)
        self._settings = {}
