"""Subsumption: which state has control on this tick, and the one behaviour that is running."""

from tropism.errors import ProgramError
from tropism.native import const, micropython

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.bot import Bot
    from tropism.interfaces import Steps
    from tropism.learner import Learner


class Arbiter:
    """`step` runs before the motors are written and allocates nothing; `settle` does the rest after."""

    def __init__(self, learners: "list[Learner]", bot: "Bot") -> None:
        self._learners = learners
        self._bot = bot
        self.leader: Learner | None = None
        self._steps: Steps | None = None
        self._age_ms = 0

    @micropython.native
    def step(self) -> bool:
        """Let the highest state that wants control drive. False if none does."""
        bot = self._bot
        for learner in self._learners:
            busy = learner is self.leader and self._steps is not None
            # With `until`, a behaviour that ends keeps this tick, so that the trial can end on what it did.
            if busy and (bot.hold_ms > 0 or self._resume() or learner.until):
                return True
            when = learner.when
            if when is None or when(bot):
                self._close()
                self.leader = learner
                self._steps = learner.begin()
                bot.wanted_left = bot.wanted_right = self._age_ms = 0
                self._resume()
                return True
        self.leader = None
        return False

    def settle(self, elapsed_ms: int) -> None:
        """Let time pass: gather rewards, score the trials that end, close a behaviour that is over."""
        leader = self.leader
        # First, so that the journal has a choice before any reward that came after it.
        if leader is not None:
            if leader.just_began:
                leader.follow_up()
            elif not leader.in_trial and self._carries_on(leader):
                leader.open_trial()
                leader.announce()
        for learner in self._learners:
            if learner.in_trial:
                learner.gather(elapsed_ms)
        if leader is not None and self._steps is not None:
            self._bot.hold_ms -= elapsed_ms
            self._age_ms += elapsed_ms
            if leader.in_trial or self._carries_on(leader):
                return
            if leader.when is None or leader.until or self._age_ms >= leader.state.trial_ms:
                self._close()

    def is_between_trials(self) -> bool:
        return self.leader is None or not self.leader.in_trial

    def is_calm(self) -> bool:
        """Whether nothing has control, or the lowest state has and a pause would spoil no trial or escape."""
        leader = self.leader
        if leader is None:
            return True
        is_free = self._steps is None or (leader.when is None and leader.is_timeless)
        return is_free and leader is self._learners[-1] and not leader.in_trial

    def stop(self) -> None:
        for learner in self._learners:
            if learner.in_trial:
                learner.abandon()
        try:
            self._close()
        finally:
            self.leader = None

    def _resume(self) -> bool:
        """Run the behaviour to its next `yield`. False if it ends instead."""
        bot = self._bot
        bot.hold_ms = 0
        # A loop, because catching StopIteration allocates and older ports lack next(steps, default).
        for yielded in self._steps:  # type: ignore[union-attr]
            if yielded is not None and yielded != bot.hold_ms:
                raise self._mistake(
                    "yielded %r; write `yield bot.drive(...)`, or `yield from` another behaviour" % (yielded,)
                )
            return True
        self._steps = None
        return False

    def _carries_on(self, leader: "Learner") -> bool:
        return leader.is_timeless and (leader.when is None or bool(leader.when(self._bot)))

    def _close(self) -> None:
        steps, self._steps = self._steps, None
        if steps is None:
            return
        try:
            steps.close()
        except RuntimeError as error:
            if "GeneratorExit" not in str(error):
                raise
            mistake = self._mistake("yields after it has lost control; take the `yield` out of its `finally`")
            try:
                steps.throw(mistake)  # so that the traceback shows that line
            except StopIteration:
                pass
            raise mistake

    def _mistake(self, text: str) -> ProgramError:
        return ProgramError("behaviour %r %s" % (self.leader and self.leader.behaviour(), text))
