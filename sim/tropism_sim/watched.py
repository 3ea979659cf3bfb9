"""The simulator behind the live page: run after run of one scenario, at the pace that the page asks for."""

import re
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from tropism.errors import ProgramError, TropismError
from tropism_host.events import AnyEvent, Choice
from tropism_host.files import read_text
from tropism_host.link.session import Say
from tropism_host.project.findings import Finding
from tropism_host.views.live import orders
from tropism_host.views.live.feed import Feed
from tropism_host.views.live.viewer import Show
from tropism_host.views.page.drawing import Json
from tropism_host.views.terminal import plain
from tropism_sim.arena.world import WorldError
from tropism_sim.dragging import drag
from tropism_sim.endpoint import Endpoint
from tropism_sim.remote import Remote
from tropism_sim.saved_files import SavedFiles
from tropism_sim.scenario import Scenario
from tropism_sim.simulation import BEAT_MS, MAX_LAG_S, POSE_MS, Simulation
from tropism_sim.supervisor import Hang

_BEAT_S = 0.02
_LOOK_S = 0.2
_LONGEST_STEP_MS = 60_000
_PLACE = re.compile(r"^(.+?)[,:] (?:not valid TOML: .*?\(at )?line (\d+)", re.MULTILINE)
_LINES_AROUND = 2


class WatchedRuns:
    """A context manager, which begins the first run and stops the last. The page's orders wait for `run`."""

    def __init__(self, scenario: Scenario, endpoint: Endpoint | None, speed: float, say: Say) -> None:
        self.show = Show(simulator=self)
        self.listeners: list[Callable[[AnyEvent], None]] = []
        """Each gets the events of every run. To them, a restart is a reboot."""
        self.simulation: Simulation | None = None
        """The latest to have begun."""
        self.mistake: Exception | None = None
        """What has ended it, or kept the next from beginning."""
        self._scenario, self._endpoint, self._speed, self._say = scenario, endpoint, speed, say
        self._orders: deque[orders.SimulatorOrder] = deque()
        self._exits = ExitStack()
        self._paused = self._to_next_trial = self._to_start = False
        self._step_left_ms = self._driven_ms = 0.0
        self._pace = speed
        self._title = ""
        self._warnings: list[str] = []
        self._mistake_shown: Json | None = None

    def __enter__(self) -> Self:
        self._begin(first=True)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure and self.simulation:
            self.simulation.listeners.clear()  # A recorder on a full disk must not cost what was learned.
        self._exits.close()

    def status(self) -> Json:
        lags = not self._paused and self._pace < 0.8 * self._speed
        return {
            "title": self._title,
            "paused": self._paused,
            "speed": self._speed,
            "reached": float(f"{self._pace:.2g}") if lags else None,
            "booting": bool(self.simulation and self.simulation.robot.booting and not self.mistake),
            "mistake": self._mistake_shown,
            "warnings": self._warnings,
        }

    def order(self, order: orders.SimulatorOrder) -> None:
        self._orders.append(order)

    def run(self, span_ms: float, go_on: Callable[[], bool]) -> None:
        """Until one run has driven for `span_ms`, or `go_on`, which is asked often, says no."""
        due = looked_at = time.monotonic()
        since_look_ms = 0.0
        while self._driven_ms < span_ms and go_on():
            try:
                while self._orders:
                    self._obey(self._orders.popleft())
                passed_ms = self._advance(span_ms - self._driven_ms)
            except ProgramError as mistake:
                self._fail(mistake)
                passed_ms = 0
            now, since_look_ms = time.monotonic(), since_look_ms + passed_ms
            if now > looked_at + _LOOK_S:
                pace = since_look_ms / 1000 / (now - looked_at) if passed_ms else self._speed
                self._pace += (min(pace, self._speed) - self._pace) / 4
                looked_at, since_look_ms = now, 0
                if self._files.changed():
                    self.order(orders.Restart())
                elif self.simulation and not self.mistake:
                    self._warn(self.simulation.robot.findings())
            # Time lost to a busy computer is not made up in a burst.
            due = max(due + passed_ms / 1000 / self._speed, now - MAX_LAG_S) if passed_ms else now + _BEAT_S
            due = now if self._step_left_ms > 0 else due
            time.sleep(max(0, due - now))

    def _begin(self, first: bool = False) -> None:
        self._files = SavedFiles(self._scenario)
        self._warnings, self._step_left_ms, self._driven_ms = [], 0, 0
        try:
            self._warn(self._scenario.check())
            simulation = self._exits.enter_context(Simulation(self._scenario, self._endpoint, live=True))
        except (TropismError, OSError) as mistake:
            if first and not isinstance(mistake, ProgramError | WorldError):
                raise  # Saving a file will not mend the command line.
            self._fail(mistake)
            return
        self._remote = Remote(simulation.client)
        feed = Feed(simulation.program_name, self._remote, may_fall_silent=False)
        simulation.listeners += [feed.observe, self._end_step, *self.listeners]
        self._exits.callback(self._stop, simulation)
        self._exits.callback(feed.close)
        self._exits.callback(self._remote.close)
        self._title = plain(f"{simulation.program_name} in {simulation.arena.world.name}")
        self.simulation, self.show.feeds, self._to_start = simulation, [feed], not self._endpoint
        self.mistake = self._mistake_shown = None

    def _stop(self, simulation: Simulation) -> None:
        if not isinstance(self.mistake, Hang):
            with suppress(ProgramError):  # The run is over in any case.
                simulation.stop()

    def _fail(self, mistake: Exception) -> None:
        self.mistake, self._step_left_ms = mistake, 0
        self._exits.close()
        self._files.widen()
        self._mistake_shown = {"text": plain(str(mistake)), "lines": _quote(str(mistake))}
        self._say(f"error: {mistake}\nMend it and save, and the run starts again.")

    def _warn(self, findings: list[Finding]) -> None:
        for finding in findings:
            if (text := plain(str(finding))) not in self._warnings:
                self._warnings = [*self._warnings, text]
                self._say(f"warning: {text}")

    def _obey(self, order: orders.SimulatorOrder) -> None:
        match order:
            case orders.Pause(paused):
                self._paused, self._step_left_ms = paused, 0
            case orders.Step(to_next_trial):
                self._paused, self._to_next_trial = True, to_next_trial
                self._step_left_ms = _LONGEST_STEP_MS if to_next_trial else self._step_left_ms + POSE_MS
            case orders.Speed(times):
                self._speed = self._pace = times
            case orders.Restart():
                self._exits.close()
                self._begin()
            case orders.Move() if self.simulation and not self.mistake:
                drag(self.simulation.arena, order)
                self.simulation.advance(0)

    def _advance(self, most_ms: float) -> float:
        """Returns how much of the robot's time has passed. None does while it stands and has no host."""
        if not (simulation := self.simulation) or self.mistake:
            return 0
        robot, began_ms = simulation.robot, simulation.arena.time_ms
        if robot.booting:
            simulation.advance(robot.step_ms)
        elif self._to_start:
            self._to_start = False
            simulation.obey(simulation.client.start())
        elif not robot.at_prompt and self._remote.carry_out(simulation):
            if not simulation.driving:
                simulation.advance(2 * POSE_MS)  # so that it is seen to come to rest
            return 0
        elif (simulation.driving or self._endpoint) and (self._step_left_ms > 0 or not self._paused):
            beat_ms = self._speed * (BEAT_MS if self._endpoint else 1000 * _BEAT_S)
            wanted_ms = min(POSE_MS, self._step_left_ms) if self._paused else beat_ms
            simulation.advance(min(robot.stretch_ms, wanted_ms, most_ms))
        else:
            self._step_left_ms = 0
        passed_ms = simulation.arena.time_ms - began_ms
        self._step_left_ms = max(0, self._step_left_ms - passed_ms)
        self._driven_ms += passed_ms if simulation.driving else 0
        return passed_ms

    def _end_step(self, event: AnyEvent) -> None:
        if isinstance(event, Choice) and self._to_next_trial:
            self._step_left_ms = 0


def _quote(mistake: str) -> list[Json]:
    """The line of a file that a message names, among its neighbours."""
    if not (place := _PLACE.search(mistake)):
        return []
    try:
        lines = read_text(Path(place[1])).split("\n")
    except (TropismError, OSError, ValueError):
        return []
    return [
        {"number": number, "text": plain(text), "at_fault": number == int(place[2])}
        for number, text in enumerate(lines, 1)
        if abs(number - int(place[2])) <= _LINES_AROUND
    ]
