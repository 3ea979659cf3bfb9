"""From a program's states to learners, each with its policy."""

from tropism.chooser import Chooser
from tropism.errors import ProgramError
from tropism.learner import Learner
from tropism.native import const
from tropism.policies._base import Policy
from tropism.rng import derive
from tropism.startup.program_checks import check_program

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.link.journal import Journal
    from tropism.link.pending import PendingTrials
    from tropism.state import State


def make_learners(
    states: object, seed: int, bot: "Bot", journal: "Journal", pending: "PendingTrials"
) -> "list[Learner]":
    return [
        Learner(state, Chooser(_make_policy(state, derive(seed, 1 + index))), bot, journal, pending.expect)
        for index, state in enumerate(check_program(states, bot))
    ]


def _make_policy(state: "State", seed: int) -> Policy:
    arms, make = len(state.behaviours), state.policy
    if make is None and arms == 1:
        make = Policy
    elif make is None:
        from tropism.policies.adaptive_ucb import AdaptiveUCB

        make = AdaptiveUCB
    try:
        policy = make(arms, rewards=state.rewards, seed=seed)
    except (TypeError, ValueError) as error:
        raise ProgramError("state %r: policy: %s" % (state.name, error))
    if isinstance(policy, Policy):
        return policy
    from tropism.policies._custom import adopt

    return adopt(policy, arms, state.rewards)
