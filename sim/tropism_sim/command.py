"""What `tropism sim` does: a simulation, with its progress, its recording and its report."""

import math
import os
import signal
import sys
import time
from contextlib import ExitStack, redirect_stdout
from functools import partial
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
PICO_FIGURES = (
    "On the emulated Pico: reaction {reaction_us_median} us (worst {reaction_us_max}), "
    "busy {busy_percent}%, heap {heap_bytes} bytes."
)


def run_sim(
    scenario: Scenario,
    minutes: float | None,
    serial: str | None,
    speed: float,
    record: Path | None,
    overwrite: bool,
    page: Path | None,
    as_json: bool,
) -> bool:
    """Returns whether a signal ended the run. It is reported all the same."""
    total_ms = None if minutes is None else duration_ms(minutes)
    _check_outputs(scenario, serial, record, page)
    for finding in (foreseen := scenario.check()):
        _say(f"warning: {finding}")
    with ExitStack() as exits:
        # A user's program, policy or board file may write there.
        exits.enter_context(redirect_stdout(sys.stderr if as_json else sys.stdout))
        endpoint = None if serial is None else exits.enter_context(open_endpoint(serial))
        simulation = exits.enter_context(Simulation(scenario, endpoint))
        interrupted = exits.enter_context(catch_signals())
        if record:
            simulation.listeners.append(exits.enter_context(Recorder(record, overwrite)).add)
        elif not (page or endpoint):
            simulation.mute()
        simulation.listeners.append(partial(_show, endpoint.address if endpoint else None))
        for name, part in simulation.arena.chassis.parts.items():
            if part.model is None:
                _say(f"The sensor {name} has no model=, so it reads 0.")
        if endpoint and (pico := simulation.pico):
            _say(
                f"The emulated Pico is booting on {endpoint.address}. A host that connects now waits for it."
            )
            if hasattr(signal, "SIGUSR1"):  # not on Windows
                signal.signal(signal.SIGUSR1, lambda *_: pico.pull_power())
                _say(f"To pull its power for an instant: kill -USR1 {os.getpid()}")
        with progress() as bar:
            task, news_at = bar.add_task("Simulating", total=total_ms, visible=not endpoint), time.monotonic()

            def go_on() -> bool:
                nonlocal news_at
                bar.update(task, completed=simulation.arena.time_ms)
                if time.monotonic() > news_at + BOOT_NEWS_S:
                    news_at = time.monotonic()
                    if simulation.robot.booting:
                        _say("The emulated Pico is still booting.")
                return not interrupted()

            simulation.run(minutes, speed, go_on)
    for finding in simulation.robot.findings():
        if finding not in foreseen:
            _say(f"warning: {finding}")
    _conclude(simulation, scenario.seed, page, as_json)
    return interrupted()


def watch_sim(
    scenario: Scenario,
    minutes: float | None,
    serial: str | None,
    speed: float,
    record: Path | None,
    overwrite: bool,
    page: Path | None,
    as_json: bool,
) -> bool:
    """Like `run_sim`, but on the live page. The last run is the one that is reported."""
    from tropism_host.views.live.server import serve  # Its library is slow to import.
    from tropism_sim.watched import WatchedRuns

    span_ms = math.inf if minutes is None else duration_ms(minutes)
    _check_outputs(scenario, serial, record, page)
    with ExitStack() as exits:
        exits.enter_context(redirect_stdout(sys.stderr if as_json else sys.stdout))
        endpoint = None if serial is None else exits.enter_context(open_endpoint(serial))
        interrupted = exits.enter_context(catch_signals())
        runs = WatchedRuns(scenario, endpoint, speed, _say)
        if record:
            runs.listeners.append(exits.enter_context(Recorder(record, overwrite)).add)
        if endpoint:
            runs.listeners.append(partial(_show, endpoint.address))
        with ExitStack() as serving, runs:
            serving.enter_context(serve(runs.show))
            runs.run(span_ms, lambda: not interrupted())
    if runs.mistake:
        raise runs.mistake
    if runs.simulation:
        _conclude(runs.simulation, scenario.seed, page, as_json)
    return interrupted()


def _check_outputs(scenario: Scenario, serial: str | None, record: Path | None, page: Path | None) -> None:
    _refuse_shared_paths(scenario, memory=scenario.memory, record=record, page=page, serial=serial)
    if page:
        check_page_path(page)


def _conclude(simulation: Simulation, seed: int, page: Path | None, as_json: bool) -> None:
    _report(simulation, seed, as_json)
    if page:
        write_page(simulation.history, page)
        if not as_json:
            out.print(plain(f"The path, the choices and the estimates: {page.absolute()}"))


def _show(address: str | None, event: AnyEvent) -> None:
    if isinstance(event, Print):
        # In a terminal, the progress bar's own console keeps prints clear of the bar.
        (err if out.is_terminal and err.is_terminal else out).out(plain(event.text))
    elif isinstance(event, Hello) and address:
        _say(f"The robot is on {address}, waiting for a host to start it. Ctrl-C ends it.")
    elif isinstance(event, Hello):
        for name in (state.name for state in event.states if state.reward_kind == "host"):
            _say(f"State {name!r} learns only from a host. Add --serial PATH, and connect one.")


def _report(simulation: Simulation, seed: int, as_json: bool) -> None:
    history, arena, name = simulation.history, simulation.arena, simulation.program_name
    figures = simulation.pico and simulation.pico.figures()
    if as_json:
        run: dict[str, Any] = {"program": name, "world": arena.world.name, "board": arena.chassis.name}
        run |= {"seed": seed, "catches": arena.catches} | ({"pico": figures} if figures else {})
        print_json(history.summary() | run)
        return
    out.print(plain(f"{name} in {arena.world.name}, seed {seed}, for {clock_text(history.duration_ms)}\n"))
    print_learned(history)
    if arena.world.predator:
        out.print(f"Times caught by a predator: {arena.catches}.")
    if figures and figures["reaction_us_median"] is not None:
        out.print(PICO_FIGURES.format(**figures))


def _say(text: str) -> None:
    err.print(plain(text))


def _refuse_shared_paths(scenario: Scenario, **outputs: str | Path | None) -> None:
    """An output that is also an input, or another output, would destroy it."""
    inputs = {"the program": scenario.path, "--world": scenario.world, "--board": scenario.board}
    inputs["--image"] = scenario.image
    users = {
        os.path.realpath(str(path)): name
        for name, path in inputs.items()
        if path and os.path.isfile(str(path))
    }
    for name, path in outputs.items():
        if path and (other := users.setdefault(os.path.realpath(path), f"--{name}")) != f"--{name}":
            raise TropismError(f"{other} and --{name} are both {path}. Give --{name} a path of its own.")
