"""The robot as it is now, kept up from its events in bounded memory."""

import time
from collections import deque
from dataclasses import dataclass, field

from tropism_host import events
from tropism_host.events import AnyEvent, Choice, Hello, Score, StateInfo, Trial

MAX_PLOTTED = 400


@dataclass
class Figures:
    trials: int
    mean: float | None
    estimate: float | None = None
    bonus: float | None = None


@dataclass
class StatePicture:
    info: StateInfo
    behaviours: dict[str, Figures]
    forced: str | None
    results: deque[Trial | Score] = field(default_factory=lambda: deque(maxlen=MAX_PLOTTED))
    """The latest trials that have a reward."""
    last: Trial | Score | None = None
    trial: Choice | None = None
    """The one that is running, if its start was seen."""

    @property
    def is_taught(self) -> bool:
        return self.info.reward_kind == "host"


class Picture:
    def __init__(self) -> None:
        self.hello: Hello | None = None
        self.states: dict[str, StatePicture] = {}
        self.running = self.frozen = False
        self.fault: str | None = None
        self.leader: str | None = None
        self.behaviour: str | None = None
        self.sense: events.Sense | None = None
        self.health: events.Health | None = None
        self.waiting: Trial | None = None
        """The last trial to end that waits for a reward, until it is settled."""
        self.robot_ms = self.lost_entries = 0
        self.heard_at = time.monotonic()

    def add(self, event: AnyEvent) -> None:
        self.heard_at, self.robot_ms = time.monotonic(), max(self.robot_ms, event.robot_ms)
        state = self.states.get(getattr(event, "state", None) or "")
        match event:
            case Hello():
                self._greet(event)
            case events.Started():
                self.running, self.fault = True, None
            case events.Stopped():
                self.running, self.leader = False, None
                self.fault = None if event.detail is None else event.reason
            case events.Control():
                self.leader, self.behaviour = event.state, event.behaviour
            case events.Health():
                self.health, self.leader, self.behaviour = event, event.state, event.behaviour
            case events.Sense():
                self.sense = event
            case events.Freeze():
                self.frozen = event.frozen
            case events.Lost():
                self.lost_entries += event.last - event.first + 1
            case events.Force() if state:
                state.forced = event.behaviour
            case events.Stats() if state and event.behaviour in state.behaviours:
                figures = Figures(event.trials, event.mean, event.estimate, event.bonus)
                state.behaviours[event.behaviour] = figures
            case Choice() if state:
                state.trial = event
            case Trial() | Score() if state:
                self._note_result(state, event)

    def judged_state(self) -> StatePicture | None:
        """The state whose running trial a verdict is for: the one in control, or else the last to begin."""
        leader = self.states.get(self.leader or "")
        # A trial that was running when the robot was joined has no Choice.
        if self.running and leader and leader.is_taught and (leader.trial or not leader.last):
            return leader
        taught = [state for state in self.states.values() if state.is_taught and state.trial]
        return max(taught, key=lambda state: state.trial.number if state.trial else 0, default=None)

    def _greet(self, hello: Hello) -> None:
        before = self.states if self.hello and self.hello.boot == hello.boot else {}
        self.hello, self.robot_ms, self.running = hello, hello.robot_ms, hello.running
        self.frozen = any(state.frozen for state in hello.states)
        self.fault = hello.fault.reason if hello.fault and not hello.running else None
        self.leader = self.sense = self.health = self.waiting = None
        self.states = {}
        for info in hello.states:
            behaviours = {
                it.name: Figures(it.trials, it.total / it.trials if it.trials else None)
                for it in info.behaviours
            }
            self.states[info.name] = state = StatePicture(info, behaviours, info.forced)
            if info.name in before:
                state.results = before[info.name].results

    def _note_result(self, state: StatePicture, event: Trial | Score) -> None:
        state.last = event
        if event.reward is not None:
            state.results.append(event)
        if isinstance(event, Trial):
            state.trial = None
            self.waiting = event if event.waiting else self.waiting
        elif self.waiting and self.waiting.id == event.id:
            self.waiting = None
