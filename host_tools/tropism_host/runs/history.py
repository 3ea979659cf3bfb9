"""A run as a whole: events go in, and trials, estimates and the path come out."""

from array import array
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tropism_host import events
from tropism_host.events import AnyEvent, Choice, Hello, How, Outcome, Scene, Score, StateInfo, Stats, Trial
from tropism_host.runs.run_clock import RunClock

KEPT_PRINTS = 200
"""Of a program's prints, this many are kept from the start of the run, and as many from its end."""

Driver = tuple[str, str] | None
"""The state and behaviour that have control."""
NoticeKind = Literal["start", "stop", "fault", "reboot", "change", "steer", "note", "lost"]


class Notice(NamedTuple):
    ms: int
    kind: NoticeKind
    text: str
    detail: str = ""


@dataclass(slots=True)
class TrialRecord:
    """All that is known of one trial. Times are on the run's clock, and None where they were not heard."""

    id: str
    state: str
    behaviour: str
    how: How
    chance: float | None = None
    start_ms: int | None = None
    end_ms: int | None = None
    start_time: float | None = None
    end_time: float | None = None
    outcome: Outcome | Literal["open", "unanswered"] = "open"
    reward: float | None = None


@dataclass(slots=True)
class Tally:
    """A behaviour's scored trials, as the robot counts them. `total` is in thousandths."""

    trials: int = 0
    total: int = 0

    @property
    def mean(self) -> float | None:
        return self.total / (1000 * self.trials) if self.trials else None


@dataclass
class StateHistory:
    info: StateInfo
    tallies: dict[str, Tally] = field(default_factory=dict)
    remembered: int = 0
    """Scored trials from before the run."""
    trials: list[TrialRecord] = field(default_factory=list)
    estimates: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Each time that a behaviour's estimate moved. A policy that keeps none gives its mean."""
    changes: list[int] = field(default_factory=list)
    recent: dict[str, Tally] = field(default_factory=dict)
    """The tallies since `recent_from`."""
    recent_from: int | None = None
    """When the policy last noticed a change, or when the run learned of an earlier one."""
    known_changes: int = 0

    def start_afresh(self, ms: int, changes: int) -> None:
        self.recent_from, self.known_changes = ms, changes
        self.recent.clear()

    @property
    def scored(self) -> int:
        return sum(tally.trials for tally in self.tallies.values())

    @property
    def evidence(self) -> dict[str, Tally]:
        """The tallies that tell of the world as it is now."""
        return self.tallies if self.recent_from is None else self.recent

    @property
    def best(self) -> str | None:
        """The behaviour whose mean in the `evidence` is above all others, if there was a choice."""
        means = {name: tally.mean for name, tally in self.evidence.items() if tally.mean is not None}
        top = max(means.values(), default=None)
        leaders = [name for name, mean in means.items() if mean == top]
        return leaders[0] if len(leaders) == 1 < len(means) else None


@dataclass
class Track:
    """The path through the arena, in columns, since a long run has millions of poses."""

    ms: "array[int]" = field(default_factory=lambda: array("q"))
    x: "array[float]" = field(default_factory=lambda: array("f"))
    y: "array[float]" = field(default_factory=lambda: array("f"))
    drivers: list[Driver] = field(default_factory=list)
    scenes: list[tuple[int, Scene]] = field(default_factory=list)
    last_pose: events.Pose | None = None


class History:
    """Tallies are the robot's own: they include what it remembered, and lose what a reboot lost."""

    def __init__(self) -> None:
        self.hellos: list[Hello] = []
        self.states: dict[str, StateHistory] = {}
        self.trials: dict[str, TrialRecord] = {}
        self.track = Track()
        self.notices: list[Notice] = []
        self.first_prints: list[tuple[int, str]] = []
        self.last_prints: deque[tuple[int, str]] = deque(maxlen=KEPT_PRINTS)
        self.print_count = self.lost_entries = self.forgotten_trials = 0
        self.ending: str | None = None
        """Why the events end early, if they do. Whoever reads them from a file sets it."""
        self._clock = RunClock()
        self._driver: Driver = None
        self._next_entry = 0
        self._known_fault: events.Fault | None = None
        self._missed_ticks: dict[str, int] = {}

    @property
    def duration_ms(self) -> int:
        return self._clock.now_ms

    @property
    def missed_ticks(self) -> int:
        return sum(self._missed_ticks.values())

    def add(self, event: AnyEvent) -> None:
        ms = self._clock.place(event)
        if isinstance(event, events.Entry):
            self._expect_entry(event.number, ms)
            self._next_entry += 1
        match event:
            case events.Sense():
                pass
            case events.Pose():
                self._add_pose(event, ms)
            case Stats() if event.state in self.states:
                self._add_stats(event, ms)
            case events.Control() | events.Health():
                self._driver = None if event.state is None else (event.state, event.behaviour or "")
                if isinstance(event, events.Health) and self.hellos:
                    self._missed_ticks[self.hellos[-1].boot] = event.missed_ticks
            case Choice() | Trial() | Score() if event.state in self.states:
                self._add_trial(event, ms)
            case Scene():
                self.track.scenes.append((ms, event))
            case events.Print():
                self.print_count += 1
                prints = self.first_prints if self.print_count <= KEPT_PRINTS else self.last_prints
                prints.append((ms, event.text))
            case Hello():
                self._add_hello(event, ms)
            case events.Lost():
                self._expect_entry(event.last + 1, ms)
            case _:
                self._add_notice(event, ms)

    def outcomes(self, outcome: str) -> Counter[str]:
        """How many trials of each state came to this."""
        return Counter(trial.state for trial in self.trials.values() if trial.outcome == outcome)

    def summary(self) -> dict[str, Any]:
        """The result of `--json`. Its keys are listed in docs/recordings.md."""

        def noticed(kind: NoticeKind) -> list[Notice]:
            return [notice for notice in self.notices if notice.kind == kind]

        states = self.states.items()
        return {
            "states": {
                name: {key: {"trials": it.trials, "mean": it.mean} for key, it in state.tallies.items()}
                for name, state in states
            },
            "cut_short": self.ending is not None,
            "policies": {name: state.info.policy for name, state in states},
            "seconds": self.duration_ms / 1000,
            "remembered": {name: state.remembered for name, state in states if state.remembered},
            **{key: dict(self.outcomes(key)) for key in ("clamped", "unanswered", "waiting", "abandoned")},
            "changes": {name: [ms / 1000 for ms in state.changes] for name, state in states if state.changes},
            "reboots": len(noticed("reboot")),
            "forgotten_trials": self.forgotten_trials,
            "lost_entries": self.lost_entries,
            "missed_ticks": self.missed_ticks,
            "notes": [notice.text for notice in noticed("note")],
            "faults": [
                {"seconds": notice.ms / 1000, "reason": notice.text, "detail": notice.detail}
                for notice in noticed("fault")
            ],
        }

    def _expect_entry(self, number: int, ms: int) -> None:
        if self.hellos and number > self._next_entry:
            self.lost_entries += number - self._next_entry
            text = f"journal entries {self._next_entry} to {number - 1} are missing"
            self.notices.append(Notice(ms, "lost", text))
        self._next_entry = number

    def _add_hello(self, hello: Hello, ms: int) -> None:
        same_boot = bool(self.hellos) and hello.boot == self.hellos[-1].boot
        if same_boot:
            self._expect_entry(hello.number + 1, ms)
        else:
            if self.hellos:
                self.notices.append(Notice(ms, "reboot", f"rebooted, with seed {hello.seed}"))
            self.notices += [Notice(ms, "note", note) for note in hello.notes]
            self._driver, self._next_entry = None, hello.number + 1
        if hello.fault and hello.fault != self._known_fault:
            reason = hello.fault.reason + ("" if self.hellos else ", before this run")
            self.notices.append(Notice(ms, "fault", reason, hello.fault.detail))
        self._known_fault = hello.fault
        self.hellos.append(hello)
        for info in hello.states:
            tallies = {known.name: Tally(known.trials, known.row[2]) for known in info.behaviours}
            scored = sum(tally.trials for tally in tallies.values())
            state = self.states.setdefault(info.name, StateHistory(info, tallies, remembered=scored))
            self.forgotten_trials += max(0, state.scored - scored)
            state.info, state.tallies = info, tallies
            state.recent = {name: tally for name, tally in state.recent.items() if name in tallies}
            if info.changes > state.known_changes:
                state.start_afresh(ms if len(self.hellos) > 1 else 0, info.changes)

    def _add_trial(self, event: Choice | Trial | Score, ms: int) -> None:
        state = self.states[event.state]
        if (trial := self.trials.get(event.id)) is None:
            trial = self.trials[event.id] = TrialRecord(event.id, event.state, event.behaviour, event.how)
            state.trials.append(trial)
        if isinstance(event, Choice):
            trial.chance, trial.start_ms, trial.start_time = event.chance, ms, event.host_time
            return
        if isinstance(event, Trial):
            offset = ms - event.robot_ms
            trial.start_ms, trial.end_ms = event.start_ms + offset, event.end_ms + offset
            trial.start_time, trial.end_time, trial.outcome = event.start_time, event.end_time, event.outcome
        else:
            trial.outcome = "scored" if event.source == "host" else "unanswered"
        trial.reward = event.reward
        if event.reward is not None and "frozen" not in event.how:
            for tallies in (state.tallies, state.recent):
                tally = tallies.setdefault(event.behaviour, Tally())
                tally.trials += 1
                tally.total += round(event.reward * 1000)

    def _add_stats(self, stats: Stats, ms: int) -> None:
        value = stats.mean if stats.estimate is None and stats.bonus is None else stats.estimate
        if value is not None:
            series = self.states[stats.state].estimates.setdefault(stats.behaviour, [])
            if not series or series[-1][1] != value:
                series.append((ms, value))

    def _add_pose(self, pose: events.Pose, ms: int) -> None:
        track = self.track
        track.ms.append(ms)
        track.x.append(pose.x)
        track.y.append(pose.y)
        track.drivers.append(self._driver)
        track.last_pose = pose

    def _add_notice(self, event: AnyEvent, ms: int) -> None:
        match event:
            case events.Started():
                self._known_fault = None
                self.notices.append(Notice(ms, "start", f"started by the {event.reason}"))
            case events.Stopped(detail=None):
                self.notices.append(Notice(ms, "stop", f"stopped ({event.reason})"))
            case events.Stopped(detail=str(detail)):
                self._known_fault = events.Fault(event.reason, detail)
                self.notices.append(Notice(ms, "fault", event.reason, detail))
            case events.Change() if event.state in self.states:
                state = self.states[event.state]
                state.changes.append(ms)
                state.start_afresh(ms, state.known_changes + 1)
                self.notices.append(Notice(ms, "change", f"{event.state} noticed that the world changed"))
            case events.Freeze():
                self.notices.append(
                    Notice(ms, "steer", "learning " + ("frozen" if event.frozen else "resumed"))
                )
            case events.Force():
                order = "released" if event.behaviour is None else f"forced to play {event.behaviour}"
                self.notices.append(Notice(ms, "steer", f"{event.state} {order}"))
            case events.Note():
                self.notices.append(Notice(ms, "note", event.text))
