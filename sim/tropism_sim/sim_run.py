"""One run of `tropism sim`: its events go to a history, a recording and the terminal."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tropism.errors import TropismError
from tropism_host.events import Hello, Print
from tropism_host.link.waiting import catch_signals
from tropism_host.runs.history import History
from tropism_host.runs.recording import Recorder
from tropism_host.views.terminal import err, out, plain, progress
from tropism_sim.arena.physics import Arena
from tropism_sim.board import MODELLED
from tropism_sim.endpoint import Endpoint, open_endpoint
from tropism_sim.narrator import Narrator
from tropism_sim.simulation import Moment, Simulation, duration_ms

if TYPE_CHECKING:
    from tropism_sim.pico.simulation import PicoSimulation

    AnySimulation = Simulation | PicoSimulation

MakeRobot = Callable[[Endpoint | None], "AnySimulation"]
LAST_WORDS_S = 0.3


class SimRun:
    """A context manager. A signal to stop a run only ends it. `quiet` spares standard output."""

    def __init__(
        self, arena: Arena, record: Path | None = None, overwrite: bool = False, quiet: bool = False
    ) -> None:
        self.history = History()
        self._arena = arena
        # In a terminal, the progress bar's own console keeps prints clear of the bar.
        self._console = err if quiet or (out.is_terminal and err.is_terminal) else out
        self._exits = ExitStack()
        self._recorder = self._exits.enter_context(Recorder(record, overwrite)) if record else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def alone(self, robot: MakeRobot, minutes: float) -> None:
        self.interrupted = self._exits.enter_context(catch_signals())
        total_ms = duration_ms(minutes)
        with self._simulation(robot, None) as simulation, progress() as bar:
            task = bar.add_task("Simulating", total=total_ms)
            for moment in self._follow(simulation.run(minutes, self.interrupted)):
                if moment.time_ms % 1000 < 200:
                    bar.update(task, completed=moment.time_ms)

    def serve(self, robot: MakeRobot, address: str, speed: float, minutes: float | None) -> None:
        self.interrupted = self._exits.enter_context(catch_signals())
        with open_endpoint(address) as endpoint:
            try:
                with self._simulation(robot, endpoint) as simulation:
                    moments = simulation.serve(speed, minutes, self.interrupted)
                    _hint(
                        f"The robot is on {endpoint.address}, waiting for a host to start it. Ctrl-C ends it."
                    )
                    for _ in self._follow(moments):
                        pass
            finally:
                if endpoint.connected:  # Closing a pty discards what the host has yet to read.
                    time.sleep(LAST_WORDS_S)

    @contextmanager
    def _simulation(self, robot: MakeRobot, endpoint: Endpoint | None) -> Iterator["AnySimulation"]:
        self._hosted = endpoint is not None
        self._narrator = Narrator(self._arena.world, live=self._hosted)
        for sensor in self._arena.chassis.sensors:
            if sensor not in MODELLED:
                _hint(f"The arena has no model of the sensor {sensor}, so it reads 0.")
        with robot(endpoint) as simulation:
            try:
                yield simulation
            finally:
                for moment in simulation.finish():
                    self._note(moment)

    def _follow(self, moments: Iterable[Moment]) -> Iterator[Moment]:
        for moment in moments:
            self._note(moment)
            yield moment

    def _note(self, moment: Moment) -> None:
        for event in self._narrator.events(moment):
            self.history.add(event)
            if self._recorder:
                self._recorder.add(event)
            if isinstance(event, Print):
                self._console.out(plain(event.text))
            elif isinstance(event, Hello) and not self._hosted:
                for name in (state.name for state in event.states if state.reward_kind == "host"):
                    _hint(f"State {name!r} learns only from a host. Add --serial PATH, and connect one.")


def _hint(text: str) -> None:
    err.print(plain(text))


def refuse_shared_paths(
    inputs: Mapping[str, str | Path | None], outputs: Mapping[str, str | Path | None]
) -> None:
    """An output that is also an input, or another output, would destroy it."""
    users = {os.path.realpath(path): name for name, path in inputs.items() if path and os.path.isfile(path)}
    for name, path in outputs.items():
        if path and (other := users.setdefault(os.path.realpath(path), name)) != name:
            raise TropismError(f"{other} and {name} are both {path}. Give {name} a path of its own.")
