"""`tropism sim`"""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tropism_host.views.terminal import out, plain, print_json

MINUTES = 30
PICO_MINUTES = 1
MIN_SPEED, MAX_SPEED = 0.1, 10_000
PAGE = Path("tropism-sim.html")
INTERRUPTED = 130


class Processor(StrEnum):
    DESKTOP = "desktop"
    PICO = "pico"


def sim(
    program: Annotated[str, Argument(help="A program file, or forager or starter.")] = "forager",
    world: Annotated[str, Option(help="A TOML file, or paper, meadow, predator or changing.")] = "paper",
    minutes: Annotated[
        float | None,
        Option(
            help="Simulated minutes.",
            show_default=f"{MINUTES}; {PICO_MINUTES} on a Pico; no end with --serial",
        ),
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same run.")] = 1,
    policy: Annotated[
        str | None, Option(help="For every state with a choice, as ucb1 or epsilon-greedy:epsilon=0.05.")
    ] = None,
    board: Annotated[
        str | None, Option(help="Take this robot's size, speed and sensors.", show_default="every sensor")
    ] = None,
    on: Annotated[
        Processor, Option(case_sensitive=False, help="pico runs the built robot on an emulated Pico.")
    ] = Processor.DESKTOP,
    image: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="With --on pico: the MicroPython .uf2 file.")
    ] = None,
    memory: Annotated[Path | None, Option(help="Start from what this file holds, and save to it.")] = None,
    serial: Annotated[
        str | None,
        Option(metavar="PATH", help="Be a serial device at PATH or socket://127.0.0.1:PORT, for a host."),
    ] = None,
    speed: Annotated[float | None, Option(help="With --serial: times real time.", show_default="1")] = None,
    record: Annotated[Path | None, Option(help="Record the run to this MCAP file.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --record replace a file.")] = False,
    page: Annotated[Path, Option(help="Where the HTML page goes.")] = PAGE,
    no_page: Annotated[bool, Option("--no-page", help="Write no page.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run a program in the simulated arena, and show what it learned."""
    if speed is not None and serial is None:
        raise typer.BadParameter(
            "it goes with --serial; otherwise the run is as fast as can be.", param_hint="--speed"
        )
    if speed is not None and not MIN_SPEED <= speed <= MAX_SPEED:
        raise typer.BadParameter(f"it must be from {MIN_SPEED} to {MAX_SPEED}.", param_hint="--speed")

    on_pico = on is Processor.PICO
    if on_pico and policy is not None:
        raise typer.BadParameter(
            "the Pico runs the program as it is built; name the policy there.", param_hint="--policy"
        )
    if image is not None and not on_pico:
        raise typer.BadParameter("it goes with --on pico.", param_hint="--image")

    from tropism_host.project.policy_names import parse_policy
    from tropism_host.project.programs import find_program
    from tropism_host.runs.run_clock import clock_text
    from tropism_host.views.learned import print_learned
    from tropism_host.views.page import check_page_path, write_page
    from tropism_sim.board import make_arena
    from tropism_sim.emulation import boot_pico, describe_figures, offer_power_switch
    from tropism_sim.sim_run import SimRun, refuse_shared_paths
    from tropism_sim.simulation import Mind, Simulation, duration_ms

    path = find_program(program)
    if minutes is None and serial is None:
        minutes = PICO_MINUTES if on_pico else MINUTES
    if minutes is not None:
        duration_ms(minutes)
    outputs = {
        "--memory": memory,
        "--record": record,
        "--page": None if no_page else page,
        "--serial": serial,
    }
    refuse_shared_paths({"the program": path, "--world": world, "--board": board, "--image": image}, outputs)
    if not no_page:
        check_page_path(page)

    # A user's program, policy or board file may print.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        mind = Mind(path, seed, None if policy is None else parse_policy(policy), memory)
        arena = make_arena(world, board or "pico" if on_pico else board, seed)
        with SimRun(arena, record, overwrite, quiet=as_json) as run:
            pico = boot_pico(mind, board or "pico", arena, image) if on_pico else None
            robot = pico.plugged_into if pico else partial(Simulation, mind, arena)
            if serial is None:
                run.alone(robot, minutes or MINUTES)
            else:
                if pico:
                    offer_power_switch(pico)
                run.serve(robot, serial, speed or 1, minutes)
    figures = pico.figures() if pico else None

    if as_json:
        setting = {"world": arena.world.name, "board": arena.chassis.name, "seed": seed}
        print_json(
            run.history.summary() | setting | {"catches": arena.catches} | ({"pico": figures} if pico else {})
        )
    else:
        duration = clock_text(run.history.duration_ms)
        out.print(plain(f"{path.stem} in {arena.world.name}, seed {seed}, for {duration}\n"))
        print_learned(run.history)
        if arena.world.predator:
            out.print(f"Times caught by a predator: {arena.catches}.")
        if figures:
            out.print(describe_figures(figures))
    if not no_page:
        write_page(run.history, page)
        if not as_json:
            out.print(plain(f"The path, the choices and the estimates: {page.absolute()}"))
    if run.interrupted() and serial is None:
        raise typer.Exit(INTERRUPTED)
