"""Checks a recorded run against the firmware's own policies, decision by decision."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tropism import __version__
from tropism.errors import TropismError
from tropism.learner import Learner
from tropism.link.journal import Journal
from tropism.link.pending import Ledger
from tropism.state import HOST, State
from tropism_host import events
from tropism_host.events import AnyEvent, Choice, Hello, Score, StateInfo, Stats, Trial
from tropism_host.project.policy_names import rebuild
from tropism_host.runs.recording import Recording
from tropism_host.runs.run_clock import RunClock, clock_text
from tropism_host.views.wording import counted


class Difference(NamedTuple):
    """Where the recording and the replay first part. `trial` is set if that is a decision."""

    ms: int
    text: str
    trial: str | None


class Mismatch(Exception):
    pass


@dataclass
class Replay:
    """Give it events. It picks up again at each `Hello`, and stops for good at the first difference."""

    decisions: int = 0
    confirmed: int = 0
    rewards: int = 0
    statistics: int = 0
    """Checked reports of the robot's figures. They catch a wrong reward that changed no decision."""
    obstacles: list[str] = field(default_factory=list)
    """Why not everything could be checked."""
    difference: Difference | None = None
    hello: Hello | None = None
    learners: dict[str, Learner] = field(default_factory=dict)
    """The states that are in step with the robot."""
    clock: RunClock = field(default_factory=RunClock)
    _entry: int = 0
    _unsettled: dict[str, tuple[str, str, str]] = field(default_factory=dict)

    @property
    def verdict(self) -> Literal["confirmed", "differs", "incomplete"]:
        if self.difference:
            return "differs"
        return "confirmed" if self.confirmed == self.decisions > 0 and not self.obstacles else "incomplete"

    def in_step(self, choice: Choice) -> Learner | None:
        """The learner that is about to make `choice`, if the replay knows what it knew."""
        learner = self.learners.get(choice.state)
        return (
            learner
            if learner and choice.number == self._entry + 1 and choice.behaviour in learner.names
            else None
        )

    def add(self, event: AnyEvent) -> None:
        ms = self.clock.place(event)
        self.decisions += isinstance(event, Choice)
        if self.difference:
            return
        trial = event.id if isinstance(event, Choice) and self.in_step(event) else None
        try:
            self._follow(event)
        except Mismatch as mismatch:
            text = str(mismatch)
            if self.hello and self.hello.version != __version__:
                text += f" The robot ran Tropism {self.hello.version}, and this is {__version__}."
            self.difference = Difference(ms, text, trial)
            self.learners = {}

    def findings(self) -> list[str]:
        decisions = counted(self.decisions, "decision")
        if self.difference:
            headline = f"The replay differs at {clock_text(self.difference.ms)}, having confirmed"
            return [f"{headline} {self.confirmed:,} of {decisions}.", self.difference.text, *self.obstacles]
        if self.verdict == "confirmed":
            evidence = f"{counted(self.rewards, 'reward')} and {counted(self.statistics, 'report')}"
            return [f"Confirmed: every decision replays exactly ({decisions}, {evidence} of statistics)."]
        if not self.decisions and not self.obstacles:
            return ["Not confirmed: the recording holds no decision."]
        return [
            f"Not confirmed in full: {self.confirmed:,} of its {decisions} could be checked.",
            *self.obstacles,
        ]

    def summary(self) -> dict[str, Any]:
        difference = self.difference
        return {
            "verdict": self.verdict,
            "decisions": self.decisions,
            "confirmed": self.confirmed,
            "rewards": self.rewards,
            "statistics": self.statistics,
            "difference": difference
            and {"seconds": difference.ms / 1000, "text": difference.text, "trial": difference.trial},
            "obstacles": self.obstacles,
        }

    def _follow(self, event: AnyEvent) -> None:
        if isinstance(event, events.Entry):
            self._reach(event.number - 1)
            self._entry = event.number
        match event:
            case Hello():
                self._start_from(event)
            case events.Lost():
                self._reach(event.last)
            case events.Freeze():
                for learner in self.learners.values():
                    learner.steer(learner.forced, event.frozen)
            case events.Force() | Choice() | Trial() | Score() | Stats() if event.state in self.learners:
                self._follow_state(self.learners[event.state], event)
            case Choice() | Trial() | Score() if self.hello:
                if all(state.name != event.state for state in self.hello.states):
                    raise Mismatch(f"Trial {event.id} is of a state {event.state}, which the robot lacks.")

    def _follow_state(self, learner: Learner, event: events.Force | Choice | Trial | Score | Stats) -> None:
        if event.behaviour is None:
            learner.steer(None, learner.frozen)
            return
        if event.behaviour not in learner.names:
            raise Mismatch(f"The recording names a behaviour {event.behaviour}, which {event.state} lacks.")
        arm = learner.names.index(event.behaviour)
        match event:
            case events.Force():
                learner.steer(arm, learner.frozen)
            case Choice():
                self._decide(learner, event)
            case Trial() | Score():
                self._settle(learner, arm, event)
            case Stats() if event.number == self._entry:
                self._compare(learner, arm, event)

    def _reach(self, entry: int) -> None:
        """The robot's journal has come to `entry`. If any of it was not heard, the thread is lost."""
        if self.hello and entry < self._entry:
            raise Mismatch(f"The journal goes back from entry {self._entry} to {entry + 1}.")
        if self.hello and entry > self._entry:
            self._note(f"Journal entries {self._entry + 1} to {entry} of boot {self.hello.boot} were lost.")
            self.learners, self._entry = {}, entry

    def _start_from(self, hello: Hello) -> None:
        if self.hello and self.hello.boot == hello.boot:
            self._reach(max(hello.number, self._entry))
        self.hello, self._entry, self.learners, self._unsettled = hello, hello.number, {}, {}
        for info in hello.states:
            try:
                self.learners[info.name] = _learner(info)
            except (TropismError, ValueError) as error:
                self._note(f"State {info.name} cannot be replayed: {error}.")

    def _decide(self, learner: Learner, choice: Choice) -> None:
        learner.begin()
        learner.in_trial = False
        how, chance = learner.grounds()
        replayed = _play(learner.behaviour(), how, chance and chance / 10_000)
        recorded = _play(choice.behaviour, choice.how, choice.chance)
        if replayed != recorded:
            raise Mismatch(f"Trial {choice.id}: the recording has {recorded}, and the replay {replayed}.")
        self._unsettled[choice.id] = (choice.state, choice.behaviour, choice.how)
        self.confirmed += 1

    def _settle(self, learner: Learner, arm: int, event: Trial | Score) -> None:
        # A trial that opened before the `Hello` has no choice on record.
        played = (event.state, event.behaviour, event.how)
        if self._unsettled.pop(event.id, played) != played:
            raise Mismatch(f"Trial {event.id} does not end with the behaviour that it began with.")
        if isinstance(event, Trial) and event.waiting:
            self._unsettled[event.id] = played
        elif isinstance(event, Trial) and event.outcome == "abandoned" and event.how == "policy":
            learner.policy.cancel(arm)
        if event.reward is not None:
            low, high = learner.state.rewards
            if not low <= event.reward <= high:
                raise Mismatch(f"Trial {event.id} has the reward {event.reward:g}, outside {low} to {high}.")
            learner.learn(arm, event.how, round(event.reward * 1000))
            self.rewards += 1

    def _compare(self, learner: Learner, arm: int, stats: Stats) -> None:
        for name, replayed in figures(learner, arm).items():
            if replayed != (reported := getattr(stats, name)):
                raise Mismatch(
                    f"{stats.state}, {stats.behaviour}: after journal entry {stats.number} the robot "
                    f"reported {name} {reported}, and the recorded trials give {replayed}."
                )
        self.statistics += 1

    def _note(self, obstacle: str) -> None:
        if obstacle not in self.obstacles:
            self.obstacles.append(obstacle)


def check_recording(recording: Recording) -> Replay:
    replay = Replay()
    for event in recording:
        replay.add(event)
    if recording.damaged and recording.ending:
        replay.obstacles.append(recording.ending)
    return replay


def figures(learner: Learner, arm: int) -> dict[str, Any]:
    """What the robot would report of a behaviour, by the names and in the units of `Stats`."""
    policy = learner.policy
    fine = {"mean": policy.fine_mean(arm), "estimate": policy.estimate(arm), "bonus": policy.bonus(arm)}
    in_units = {name: None if value is None else value / 1000 for name, value in fine.items()}
    return {"tries": policy.tries(arm), "trials": policy.count(arm), **in_units}


def _play(behaviour: str, how: str, chance: float | None) -> str:
    odds = "" if chance is None else f" (chance {chance:.4f})"
    return behaviour + odds + ("" if how == "policy" else f" ({how})")


def _idle(_: object) -> Iterator[None]:
    yield


def _learner(info: StateInfo) -> Learner:
    """The firmware's learner as `info` describes it, with behaviours that do nothing."""
    names, rows = [known.name for known in info.behaviours], [known.row for known in info.behaviours]
    policy = rebuild(info.policy, info.settings, len(names), info.rewards)
    if policy is None:
        raise TropismError(f"{info.policy} is the program's own policy, and a recording holds no code")
    try:
        policy.load(info.shared, rows)
        faithful = policy.dump() == (info.shared, rows)
    except ValueError:
        faithful = False
    if not faithful:
        raise TropismError(f"its {info.policy} was saved by another version of Tropism")
    behaviours: Any = [(name, _idle) for name in names]
    state = State(info.name, behaviours, policy=lambda *_, **__: policy, reward=HOST, rewards=info.rewards)
    journal = Journal()
    learner = Learner(state, 0, None, journal, Ledger(journal))  # type: ignore[arg-type]
    learner.steer(None if info.forced is None else names.index(info.forced), info.frozen)
    learner.wake()
    return learner
