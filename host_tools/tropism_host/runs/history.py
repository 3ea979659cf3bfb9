"""The one reducer: events go in, and out come the robot as it is now and the run that led there."""

from array import array
from collections import Counter, deque
from collections.abc import MutableSequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from tropism_host import events
from tropism_host.events import AnyEvent, Choice, Hello, Scene, Score, Stats, Trial
from tropism_host.runs.run_clock import RunClock
from tropism_host.runs.state_history import StateHistory, TrialRecord, rule_fields

EXCERPT_END = 200

Driver = tuple[str, str] | None
"""The state and behaviour that have control."""
Item = TypeVar("Item")


class FaultRecord(NamedTuple):
    ms: int
    reason: str
    detail: str


class Excerpt:
    """The first and the last events of a long series, each with its time."""

    def __init__(self) -> None:
        self.first: list[tuple[int, AnyEvent]] = []
        self.last: deque[tuple[int, AnyEvent]] = deque(maxlen=EXCERPT_END)
        self.left_out = 0

    def add(self, ms: int, event: AnyEvent) -> None:
        self.left_out += len(self.last) == EXCERPT_END
        (self.first if len(self.first) < EXCERPT_END else self.last).append((ms, event))


@dataclass
class Track:
    """The path through the arena, in columns, since a long run has millions of poses."""

    ms: "array[int]" = field(default_factory=lambda: array("q"))
    x: "array[float]" = field(default_factory=lambda: array("f"))
    y: "array[float]" = field(default_factory=lambda: array("f"))
    heading: "array[float]" = field(default_factory=lambda: array("f"))
    predators: list[tuple[int, ...]] = field(default_factory=list)
    """The x and y of each in turn."""
    eaten: list[tuple[int, ...]] = field(default_factory=list)
    drivers: list[Driver] = field(default_factory=list)
    scenes: list[tuple[int, Scene]] = field(default_factory=list)


class History:
    """Tallies are the robot's own: they include what it remembered, and lose what a reboot lost.

    With `keep`, every series holds only that many of its latest items, so that memory stays level.
    """

    def __init__(self, keep: int | None = None) -> None:
        self._keep = keep
        self._clock = RunClock()
        self._missed_before_reboot = 0
        # The robot as it is now.
        self.hello: Hello | None = None
        self.robot_ms = self.entry = 0
        """The robot's own clock, and the number of its latest journal entry."""
        self.running = self.frozen = False
        self.fault: events.Fault | None = None
        self.driver: Driver = None
        self.sense: events.Sense | None = None
        self.health: events.Health | None = None
        self.waiting: Trial | None = None
        """The last trial to end that waits for a reward, until it is settled."""
        # The run so far.
        self.first_hello: Hello | None = None
        self.states: dict[str, StateHistory] = {}
        self.trials: dict[str, TrialRecord] = {}
        self.track = Track()
        self.news, self.prints = Excerpt(), Excerpt()
        self.faults: list[FaultRecord] = []
        self.notes: list[str] = []
        self.reboots: list[int] = []
        self.lost_entries = self.forgotten_trials = 0
        self.ending: str | None = None
        """Why the events end early, if they do. Whoever reads them from a file sets it."""

    @property
    def duration_ms(self) -> int:
        return self._clock.now_ms

    @property
    def missed_ticks(self) -> int:
        return self._missed_before_reboot + (self.health.missed_ticks if self.health else 0)

    @property
    def present_states(self) -> dict[str, StateHistory]:
        """Those of the program that runs now. `states` also has those from before a reboot."""
        return {info.name: self.states[info.name] for info in self.hello.states} if self.hello else {}

    def time_of(self, event: AnyEvent) -> int:
        """When the latest event, or the next, happened on the run's clock."""
        return self._clock.place(event)

    def add(self, event: AnyEvent) -> int:
        """Returns the event's time."""
        ms = self.time_of(event)
        if isinstance(event, events.Pose | Scene):
            self._add_to_track(event, ms)
            return ms
        self.robot_ms = max(self.robot_ms, event.robot_ms)
        if isinstance(event, events.Entry):
            self._miss_entries_to(event.number - 1)
            self.entry = event.number
        match event:
            case events.Sense():
                self.sense = event
            case events.Control() | events.Health():
                self.driver = None if event.state is None else (event.state, event.behaviour or "")
                self.health = event if isinstance(event, events.Health) else self.health
            case Stats() if event.state in self.states:
                self._add_stats(self.states[event.state], event, ms)
            case Choice() | Trial() | Score() if event.state in self.states:
                self._add_trial(self.states[event.state], event, ms)
            case events.Shared() if event.state in self.states:
                self.states[event.state].credit(event.behaviour, event.reward, event.clues, shared=True)
            case events.Print():
                self.prints.add(ms, event)
            case _ if is_news(event):
                self._add_news(event, ms)
        return ms

    def outcomes(self, outcome: str) -> Counter[str]:
        """How many trials of each state came to this."""
        return Counter(trial.state for trial in self.trials.values() if trial.outcome == outcome)

    def summary(self) -> dict[str, Any]:
        """The result of `--json`. Its keys are listed in docs/recordings.md."""
        states = self.states.items()
        return {
            "states": {
                name: {key: {"trials": it.trials, "mean": it.mean} for key, it in state.tallies.items()}
                for name, state in states
            },
            "intervals": {
                name: {
                    key: it.interval and [it.interval.low, it.interval.high]
                    for key, it in state.tallies.items()
                }
                for name, state in states
            },
            "best": {name: state.best for name, state in states},
            "rules": {
                name: [rule_fields(rule, list(state.tallies)) for rule in state.rules]
                for name, state in states
                if state.rules
            },
            "cut_short": self.ending is not None,
            "policies": {name: state.info.policy for name, state in states},
            "seconds": self.duration_ms / 1000,
            "remembered": {name: state.remembered for name, state in states if state.remembered},
            "shared": {name: state.shared for name, state in states if state.shared},
            **{key: dict(self.outcomes(key)) for key in ("clamped", "unanswered", "waiting", "abandoned")},
            "changes": {name: [ms / 1000 for ms in state.changes] for name, state in states if state.changes},
            "reboots": len(self.reboots),
            "forgotten_trials": self.forgotten_trials,
            "lost_entries": self.lost_entries,
            "missed_ticks": self.missed_ticks,
            "notes": self.notes,
            "faults": [
                {"seconds": ms / 1000, "reason": why, "detail": text} for ms, why, text in self.faults
            ],
        }

    def _append(self, series: MutableSequence[Item], item: Item) -> Item | None:
        """Returns the item that had to make room, if any."""
        series.append(item)
        return series.pop(0) if self._keep is not None and len(series) > self._keep else None

    def _miss_entries_to(self, number: int) -> None:
        if self.hello and number > self.entry:
            self.lost_entries += number - self.entry
            self.entry = number

    def _add_news(self, event: AnyEvent, ms: int) -> None:
        self.news.add(ms, event)
        match event:
            case Hello():
                self._add_hello(event, ms)
            case events.Lost():
                self._miss_entries_to(event.last)
            case events.Started():
                self.running, self.fault = True, None
            case events.Stopped():
                self.running, self.driver = False, None
                if event.detail is not None:
                    self.fault = events.Fault(event.reason, event.detail)
                    self._append(self.faults, FaultRecord(ms, event.reason, event.detail))
            case events.Change() if state := self.states.get(event.state):
                self._append(state.changes, ms)
                state.start_afresh(ms, state.known_changes + 1)
            case events.Unshared() if state := self.states.get(event.state):
                state.unshare(event)
            case events.Freeze():
                self.frozen = event.frozen
            case events.Force() if state := self.states.get(event.state):
                state.forced = event.behaviour
            case events.Note():
                self._append(self.notes, event.text)

    def _add_hello(self, hello: Hello, ms: int) -> None:
        before = self.hello
        if before and before.boot == hello.boot:
            self._miss_entries_to(hello.number)
        else:
            if before:
                self._append(self.reboots, ms)
            for note in hello.notes:
                self._append(self.notes, note)
            self._missed_before_reboot = self.missed_ticks
            self.driver = self.sense = self.health = None
        if hello.fault and hello.fault != self.fault:
            reason = hello.fault.reason + ("" if before else ", before this run")
            self._append(self.faults, FaultRecord(ms, reason, hello.fault.detail))
        self.hello, self.first_hello = hello, self.first_hello or hello
        self.robot_ms, self.entry, self.waiting = hello.robot_ms, hello.number, None
        self.running, self.fault = hello.running, hello.fault
        self.frozen = any(info.frozen for info in hello.states)
        for info in hello.states:
            if state := self.states.get(info.name):
                scored = state.scored
                state.describe(info)
                self.forgotten_trials += max(0, scored - state.scored)
            else:
                state = self.states[info.name] = StateHistory(info, self._keep)
            if info.changes > state.known_changes:
                state.start_afresh(ms if before else 0, info.changes)

    def _add_trial(self, state: StateHistory, event: Choice | Trial | Score, ms: int) -> None:
        if (trial := self.trials.get(event.id)) is None:
            trial = TrialRecord(event.id, event.state, event.behaviour, event.how, event.clues)
            self.trials[event.id] = trial
            if oldest := self._append(state.trials, trial):
                del self.trials[oldest.id]
        if isinstance(event, Choice):
            state.playing = event
            trial.chance, trial.start_ms, trial.start_time = event.chance, ms, event.host_time
            return
        if isinstance(event, Trial):
            offset = ms - event.robot_ms
            trial.start_ms, trial.end_ms = event.start_ms + offset, event.end_ms + offset
            trial.start_time, trial.end_time, trial.outcome = event.start_time, event.end_time, event.outcome
            state.playing, self.waiting = None, event if event.waiting else self.waiting
        else:
            trial.outcome = "scored" if event.source == "host" else "unanswered"
            self.waiting = None if self.waiting and self.waiting.id == event.id else self.waiting
        state.last_result, trial.reward = event, event.reward
        if event.reward is not None and "frozen" not in event.how:
            state.credit(event.behaviour, event.reward, trial.clues)

    def _add_stats(self, state: StateHistory, stats: Stats, ms: int) -> None:
        state.reports[stats.behaviour] = stats
        value = stats.mean if stats.estimate is None and stats.bonus is None else stats.estimate
        if value is not None:
            series = state.estimates.setdefault(stats.behaviour, [])
            if not series or series[-1][1] != value:
                self._append(series, (ms, value))

    def _add_to_track(self, event: events.Pose | Scene, ms: int) -> None:
        track = self.track
        if isinstance(event, Scene):
            self._append(track.scenes, (ms, event))
            return
        self._append(track.ms, ms)
        self._append(track.x, event.x)
        self._append(track.y, event.y)
        self._append(track.heading, event.heading)
        self._append(track.predators, tuple(round(mm) for place in event.predators for mm in place))
        eaten = tuple(event.eaten)
        self._append(track.eaten, track.eaten[-1] if track.eaten and track.eaten[-1] == eaten else eaten)
        self._append(track.drivers, self.driver)


def is_news(event: AnyEvent) -> bool:
    """Whether an event belongs in a log of what happened: it is rare, and a user would want to know."""
    routine = isinstance(event, Choice | Trial | Score | events.Shared | events.Saved)
    return isinstance(event, events.Entry | Hello | events.Lost) and not routine
