"""What `tropism sim` does: a simulation, with its progress, its recording and its report."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tropism.errors import TropismError
from tropism_host.events import AnyEvent, Hello, Print
from tropism_host.link.waiting import catch_signals
from tropism_host.runs.recording import Recorder
from tropism_host.runs.run_clock import clock_text
from tropism_host.views.learned import print_learned
from tropism_host.views.page import check_page_path, write_page
from tropism_host.views.terminal import err, out, plain, print_json, progress
from tropism_sim.endpoint import open_endpoint
from tropism_sim.scenario import Scenario, duration_ms
from tropism_sim.simulation import Simulation

BOOT_NEWS_S = 5


@dataclass
class SimCommand:
    scenario: Scenario
    minutes: float | None
    serial: str | None = None
    speed: float = 1
    record: Path | None = None
    overwrite: bool = False
    page: Path | None = None
    as_json: bool = False

    def run(self) -> bool:
        """Returns whether a signal ended the run. It is reported all the same."""
        self._check()
        with ExitStack() as exits:
            # A user's program, policy or board file may write there.
            exits.enter_context(redirect_stdout(sys.stderr if self.as_json else sys.stdout))
            endpoint = None if self.serial is None else exits.enter_context(open_endpoint(self.serial))
            self._address = endpoint and endpoint.address
            simulation = self._simulation = exits.enter_context(Simulation(self.scenario, endpoint))
            interrupted = exits.enter_context(catch_signals())
            if self.record:
                simulation.listeners.append(exits.enter_context(Recorder(self.record, self.overwrite)).add)
            simulation.listeners.append(self._show)
            self._introduce()
            exits.callback(lambda: [_say(f"warning: {finding}") for finding in simulation.robot.findings])
            with self._progress() as show_progress:
                simulation.run(self.minutes, self.speed, lambda: show_progress() or not interrupted())
            figures = simulation.robot.figures()
        self._report(figures)
        return interrupted()

    def _check(self) -> None:
        scenario = self.scenario
        if self.minutes is not None:
            duration_ms(self.minutes)
        inputs = {"the program": scenario.path, "--world": scenario.world, "--image": scenario.image}
        inputs["--board"] = scenario.board if isinstance(scenario.board, str | Path) else None
        outputs = {"--memory": scenario.memory, "--record": self.record, "--page": self.page}
        _refuse_shared_paths(inputs, {**outputs, "--serial": self.serial})
        if self.page:
            check_page_path(self.page)
        for finding in scenario.check():
            _say(f"warning: {finding}")

    def _introduce(self) -> None:
        robot = self._simulation.robot
        for name, part in robot.arena.chassis.parts.items():
            if getattr(part, "model", True) is None:
                _say(f"The sensor {name} has no model=, so it reads 0.")
        if self._address and robot.can_be_flashed:
            _say(f"The emulated Pico is booting on {self._address}. A host that connects now waits for it.")
            if hasattr(signal, "SIGUSR1"):  # not on Windows
                signal.signal(signal.SIGUSR1, lambda *_: robot.pull_power())
                _say(f"To pull its power for an instant: kill -USR1 {os.getpid()}")

    @contextmanager
    def _progress(self) -> Iterator[Callable[[], None]]:
        simulation, news_at = self._simulation, time.monotonic() + BOOT_NEWS_S
        with progress() as bar:
            task = bar.add_task("Simulating", total=duration_ms(self.minutes or 1), visible=not self._address)

            def show() -> None:
                nonlocal news_at
                if not simulation.robot.booting:
                    news_at = time.monotonic() + BOOT_NEWS_S
                    bar.update(task, completed=simulation.history.duration_ms)
                elif time.monotonic() > news_at:
                    news_at += BOOT_NEWS_S
                    _say("The emulated Pico is still booting.")

            yield show

    def _show(self, event: AnyEvent) -> None:
        if isinstance(event, Print):
            # In a terminal, the progress bar's own console keeps prints clear of the bar.
            (err if out.is_terminal and err.is_terminal else out).out(plain(event.text))
        elif isinstance(event, Hello) and self._address:
            _say(f"The robot is on {self._address}, waiting for a host to start it. Ctrl-C ends it.")
        elif isinstance(event, Hello):
            for name in (state.name for state in event.states if state.reward_kind == "host"):
                _say(f"State {name!r} learns only from a host. Add --serial PATH, and connect one.")

    def _report(self, figures: dict[str, float | None] | None) -> None:
        simulation, seed = self._simulation, self.scenario.seed
        history, arena, name = simulation.history, simulation.arena, simulation.program_name
        if self.as_json:
            run: dict[str, Any] = {"program": name, "world": arena.world.name, "board": arena.chassis.name}
            run |= {"seed": seed, "catches": arena.catches} | ({"pico": figures} if figures else {})
            print_json(history.summary() | run)
        else:
            out.print(
                plain(f"{name} in {arena.world.name}, seed {seed}, for {clock_text(history.duration_ms)}\n")
            )
            print_learned(history)
            if arena.world.predator:
                out.print(f"Times caught by a predator: {arena.catches}.")
            if figures:
                out.print(f"On the emulated Pico: {_describe(figures)}.")
        if self.page:
            write_page(history, self.page)
            if not self.as_json:
                out.print(plain(f"The path, the choices and the estimates: {self.page.absolute()}"))


def _say(text: str) -> None:
    err.print(plain(text))


def _describe(figures: dict[str, float | None]) -> str:
    if figures["reaction_us_median"] is None:
        return "it did not drive, so there is nothing to time"
    return (
        "reaction {reaction_us_median} us (worst {reaction_us_max}), "
        "busy {busy_percent}%, heap {heap_bytes} bytes".format(**figures)
    )


def _refuse_shared_paths(
    inputs: Mapping[str, str | Path | None], outputs: Mapping[str, str | Path | None]
) -> None:
    """An output that is also an input, or another output, would destroy it."""
    users = {os.path.realpath(path): name for name, path in inputs.items() if path and os.path.isfile(path)}
    for name, path in outputs.items():
        if path and (other := users.setdefault(os.path.realpath(path), name)) != name:
            raise TropismError(f"{other} and {name} are both {path}. Give {name} a path of its own.")
