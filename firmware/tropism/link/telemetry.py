"""What the robot says of itself: who it is, who has control, its sensors, health and statistics."""

from tropism import __version__
from tropism.link.wire import encode
from tropism.native import const
from tropism.state import HOST, Total

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from tropism.interfaces import Message
    from tropism.learner import Learner
    from tropism.link.server import Link
    from tropism.runtime import Runtime

_BEAT_MS = const(200)
_BEATS_PER_HEALTH = const(5)


def _reward_kind(reward: object) -> str:
    if isinstance(reward, Total):
        return "total"
    return "none" if reward is None else "host" if reward == HOST else "average"


class Telemetry:
    def __init__(self, runtime: "Runtime", link: "Link") -> None:
        self._runtime = runtime
        self._link = link
        self._leader: Learner | None = None
        self._arbiter = runtime.arbiter
        self._arm = -1
        self._beat = self._beat_in_ms = 0
        self._sense_due = self._health_due = False
        self._lessons: list[int] = []
        self._outdated: list[tuple[Learner, int]] = []
        self._refreshed = 0

    def describe(self, newest_command: int) -> "list[Message]":
        runtime = self._runtime
        board, journal = runtime.board, runtime.journal
        self._lessons = [-1] * len(runtime.learners)  # whoever asks has yet to see any statistics
        robot = (
            "robot",
            journal.newest,
            journal.now_ms,
            __version__,
            board.name,
            runtime.seed,
            board.tick_ms,
        )
        parts: list[Message] = [robot + (board.sensors, runtime.running, newest_command)]
        for learner in runtime.learners:
            state, policy = learner.state, learner.policy
            shared, rows = policy.dump()
            parts.append(
                (
                    "state",
                    state.name,
                    state.trial_ms,
                    state.rewards,
                    _reward_kind(state.reward),
                    state.missing,
                )
                + (
                    policy.name,
                    policy.settings(),
                    shared,
                    learner.forced_name(),
                    learner.frozen,
                    policy.changes(),
                )
            )
            parts += [("behaviour", name, row) for name, row in zip(learner.names, rows)]
        if runtime.memory:
            parts += [("note", note) for note in runtime.memory.notes]
        if runtime.fault.cause:
            parts.append(("fault",) + runtime.fault.cause)
        return parts

    def observe(self, elapsed_ms: int) -> bool:
        """Call every tick. True when a report has fallen due."""
        leader = self._arbiter.leader
        arm = -1 if leader is None else leader.arm
        if leader is not self._leader or arm != self._arm:
            self._leader, self._arm = leader, arm
            change = ("control", self._runtime.journal.now_ms) + self._control()
            self._link.chat(encode(self._link.boot, change))
        self._beat_in_ms -= elapsed_ms
        if self._beat_in_ms > 0:
            return False
        self._beat_in_ms = _BEAT_MS
        self._sense_due = True
        self._health_due |= self._beat == 0
        self._beat = (self._beat + 1) % _BEATS_PER_HEALTH
        return True

    def next_report(self) -> "Message | None":
        if self._health_due:
            self._health_due = False
            self._find_outdated(True)
            return self._health()
        if self._sense_due:
            self._sense_due = False
            self._find_outdated(False)
            runtime = self._runtime
            readings = [runtime.bot.reading(sensor) for sensor in runtime.board.sensors]
            return ("sense", runtime.journal.now_ms, runtime.guard.left, runtime.guard.right, readings)
        return self._statistics(*self._outdated.pop()) if self._outdated else None

    def _control(self) -> "Message":
        return (self._leader.name, self._leader.behaviour()) if self._leader else (None, None)

    def _find_outdated(self, refresh: bool) -> None:
        """List the statistics that a lesson has changed, or else one in turn, in case a line was lost."""
        learners = self._runtime.learners
        if self._outdated or not learners:
            return
        for index, learner in enumerate(learners):
            if learner.lessons != self._lessons[index]:
                self._lessons[index] = learner.lessons
                self._outdated += [(learner, arm) for arm in range(len(learner.names))]
        if refresh and not self._outdated:
            self._refreshed += 1
            learner = learners[self._refreshed % len(learners)]
            self._outdated.append((learner, self._refreshed // len(learners) % len(learner.names)))

    def _statistics(self, learner: "Learner", arm: int) -> "Message":
        journal, policy = self._runtime.journal, learner.policy
        tally = (policy.tries(arm), policy.count(arm), policy.fine_mean(arm))
        belief = (policy.estimate(arm), policy.bonus(arm))
        return ("stats", journal.now_ms, journal.newest, learner.name, learner.names[arm]) + tally + belief

    def _health(self) -> "Message":
        runtime, link = self._runtime, self._link
        reaction_us, runtime.reaction_us = runtime.reaction_us, 0
        return (
            ("health", runtime.journal.now_ms, runtime.journal.newest, runtime.running)
            + self._control()
            + (reaction_us, runtime.missed_ticks, link.damaged(), link.dropped, runtime.ledger.unanswered)
        )
