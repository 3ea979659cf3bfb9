"""What a program is written in: states, and the kinds of reward."""

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from tropism.bot import Bot
    from tropism.interfaces import Behaviour

HOST = "host"
"""As `reward=`: the rewards come over the link."""


class Total:
    """As `reward=`: the sum of `function` over a trial's ticks, where a bare function is averaged."""

    def __init__(self, function: "Callable[[Bot], float]") -> None:
        self.function = function


class State:
    """One kind of thing to do, and the behaviours that compete to do it. It holds nothing learned."""

    def __init__(
        self,
        name: str,
        behaviours: "Sequence[Behaviour | tuple[str, Behaviour]]",
        *,
        when: "Callable[[Bot], object] | None" = None,
        trial_ms: int = 5000,
        policy: "Callable[..., Any] | None" = None,
        reward: "Callable[[Bot], float] | Total | str | None" = None,
        rewards: "tuple[int, int]" = (0, 1000),
        missing: "int | None" = None,
        wait_ms: "int | None" = None,
    ) -> None:
        from tropism.startup.state_checks import check_state, named_behaviours

        self.name = name
        self.behaviours = named_behaviours(name, behaviours)
        self.when = when
        self.trial_ms = trial_ms
        self.policy = policy
        self.reward = reward
        self.rewards = rewards
        self.missing = missing
        self.wait_ms = wait_ms
        check_state(self)

    def reward_kind(self) -> str:
        if isinstance(self.reward, Total):
            return "total"
        return "none" if self.reward is None else "host" if self.reward == HOST else "average"

    def replace(self, **changes: "Any") -> "State":
        """A copy with other arguments."""
        arguments = dict(self.__dict__)
        arguments.update(changes)
        return State(**arguments)
