"""One state at work: its policy, and the trial that it has open."""

from tropism.errors import ProgramError
from tropism.native import const
from tropism.policies._base import Policy
from tropism.state import HOST, Total

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.interfaces import Manoeuvre
    from tropism.link.journal import Journal
    from tropism.link.pending import Ledger
    from tropism.state import State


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


class Learner:
    def __init__(self, state: "State", seed: int, bot: "Bot", journal: "Journal", ledger: "Ledger") -> None:
        self.state = state
        self.name = state.name
        self.when = state.when
        self.names = [name for name, _ in state.behaviours]
        self.policy = _make_policy(state, seed)
        self._bot = bot
        self._journal = journal
        self._ledger = ledger
        reward = state.reward
        self._measure = reward.function if isinstance(reward, Total) else reward if callable(reward) else None
        self._spares: list[Manoeuvre] = []
        self.just_began = False
        self.forced: int | None = None
        self.frozen = False
        self._pinned: int | None = None
        self.lessons = 0
        self.in_trial = False
        self.arm = self.number = self._elapsed_ms = self._samples = 0
        self._total: float = 0
        self._how = ""

    def behaviour(self) -> str:
        return self.names[self.arm]

    def forced_name(self) -> "str | None":
        return None if self.forced is None else self.names[self.forced]

    def grounds(self) -> "tuple[str, int | None]":
        """How the trial that has just opened was chosen, and with what chance if the policy knows."""
        if self.forced is not None:
            return "forced+frozen" if self.frozen else "forced", None
        return ("frozen", None) if self.frozen else ("policy", self.policy.chance())

    def wake(self) -> None:
        """Make each behaviour's generator ahead of time, because making one allocates."""
        self._spares = [behaviour(self._bot) for _, behaviour in self.state.behaviours]

    def begin(self) -> "Manoeuvre":
        """A fresh run of the open trial's behaviour. Opens a trial if there is none."""
        if not self.in_trial:
            self.arm = self.policy.select() if self._pinned is None else self._pinned
            self.in_trial = True
        self.just_began = True
        return self._spares[self.arm]

    def follow_up(self) -> None:
        """Do what `begin` put off until the motors had been written."""
        self._announce()
        self._spares[self.arm] = self.state.behaviours[self.arm][1](self._bot)
        self.just_began = False

    def gather(self, elapsed_ms: int) -> None:
        """Add this tick to the open trial, and score the trial if its span ends here."""
        measure = self._measure
        if measure:
            value = measure(self._bot)
            try:
                self._total += value
            except TypeError:
                raise self._not_a_number(value)
            self._samples += 1
        self._elapsed_ms += elapsed_ms
        if self._elapsed_ms >= self.state.trial_ms:
            self._score()

    def abandon(self) -> None:
        self._announce()
        if self._how == "policy":
            self.policy.cancel(self.arm)
        self._end("abandoned", None)

    def steer(self, forced: "int | None", frozen: bool) -> None:
        """Overrule the policy from the next trial on. A frozen state plays its best and learns nothing."""
        self.forced, self.frozen = forced, frozen
        self._pinned = max(range(len(self.names)), key=self._merit) if frozen and forced is None else forced

    def learn(self, arm: int, how: str, reward: int) -> None:
        """Credit a reward, in thousandths, to a trial that was chosen in the way `how`."""
        if "frozen" in how:
            return
        changes = self.policy.changes()
        self.policy.credit(arm, reward)
        self.lessons += 1
        self.steer(self.forced, self.frozen)
        if self.policy.changes() != changes:
            self._journal.add("change", self.name)

    def _merit(self, arm: int) -> "tuple[bool, int]":
        estimate = self.policy.estimate(arm)
        return self.policy.count(arm) > 0, (self.policy.fine_mean(arm) or 0) if estimate is None else estimate

    def _announce(self) -> None:
        """Do the bookkeeping of a trial that `begin` has just opened."""
        if self.number:
            return
        self._how, chance = self.grounds()
        self.number = self._journal.next_trial()
        self._total = self._samples = self._elapsed_ms = 0
        self._journal.add("choose", self.number, self.name, self.behaviour(), self._how, chance)

    def _score(self) -> None:
        if self.state.reward == HOST:
            self._ledger.expect(self.number, self, self.arm, self._how)
            self._end("waiting", None)
        elif self._measure is None:
            self._end("unscored", None)
        else:
            samples = 1 if isinstance(self.state.reward, Total) else self._samples
            try:
                measured = int((self._total * 2000 + samples) // (2 * samples))
            except (ValueError, OverflowError):
                raise self._not_a_number(self._total)
            low, high = self.state.rewards
            reward = max(low * 1000, min(high * 1000, measured))
            self._end("scored" if reward == measured else "clamped", reward)
            self.learn(self.arm, self._how, reward)

    def _end(self, outcome: str, reward: "int | None") -> None:
        self._journal.add(
            "trial", self.number, self.name, self.behaviour(), self._how, self._elapsed_ms, outcome, reward
        )
        self.in_trial = False
        self.number = 0

    def _not_a_number(self, value: object) -> ProgramError:
        return ProgramError("state %r: its reward function gave %r; return a number" % (self.name, value))
