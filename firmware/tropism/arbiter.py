"""Subsumption: which state has control on this tick, and the one manoeuvre that is running."""

from tropism.errors import ProgramError
from tropism.native import const, micropython

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.interfaces import Manoeuvre
    from tropism.learner import Learner


class Arbiter:
    """`step` runs before the motors are written and allocates nothing; `settle` does the rest after."""

    def __init__(self, learners: "list[Learner]", bot: "Bot") -> None:
        self._learners = learners
        self._bot = bot
        self.leader: Learner | None = None
        self._manoeuvre: Manoeuvre | None = None
        self._age_ms = 0

    @micropython.native
    def step(self) -> bool:
        """Let the highest state that wants control drive. False if none does."""
        bot = self._bot
        for learner in self._learners:
            busy = learner is self.leader and self._manoeuvre is not None
            if busy and (bot.hold_ms > 0 or self._resume()):
                return True
            when = learner.when
            if when is None or when(bot):
                self._close()
                self.leader = learner
                self._manoeuvre = learner.begin()
                bot.wanted_left = bot.wanted_right = self._age_ms = 0
                self._resume()
                return True
        self.leader = None
        return False

    def settle(self, elapsed_ms: int) -> None:
        """Let time pass: gather rewards, score the trials that end, close a manoeuvre that is over."""
        leader = self.leader
        if leader is not None and leader.just_began:
            leader.follow_up()  # first, so that the journal has a choice before any lesson that came after it
        for learner in self._learners:
            if learner.in_trial:
                learner.gather(elapsed_ms)
        if leader is not None and self._manoeuvre is not None:
            self._bot.hold_ms -= elapsed_ms
            self._age_ms += elapsed_ms
            if not leader.in_trial and (leader.when is None or self._age_ms >= leader.state.trial_ms):
                self._close()

    def is_between_trials(self) -> bool:
        return self.leader is None or not self.leader.in_trial

    def is_calm(self) -> bool:
        """Whether nothing has control, or the lowest state has and has just finished with a behaviour."""
        is_lowest = self.leader is None or self.leader is self._learners[-1]
        return is_lowest and self._manoeuvre is None and self.is_between_trials()

    def stop(self) -> None:
        self.leader = None
        for learner in self._learners:
            if learner.in_trial:
                learner.abandon()
        self._close()

    def _resume(self) -> bool:
        """Run the manoeuvre to its next `yield`. False if it ends instead."""
        bot = self._bot
        bot.hold_ms = 0
        # A loop, because catching StopIteration allocates and older ports lack next(steps, default).
        for yielded in self._manoeuvre:  # type: ignore[union-attr]
            if yielded is not None and yielded != bot.hold_ms:
                raise ProgramError(
                    "behaviour %r yielded %r; write `yield bot.drive(...)`, or `yield from` another behaviour"
                    % (self.leader and self.leader.behaviour(), yielded)
                )
            return True
        self._manoeuvre = None
        return False

    def _close(self) -> None:
        manoeuvre = self._manoeuvre
        if manoeuvre is not None:
            self._manoeuvre = None
            manoeuvre.close()
