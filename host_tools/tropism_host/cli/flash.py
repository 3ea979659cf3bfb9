"""`tropism flash`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tropism.errors import TropismError
from tropism_host.views.terminal import err, out, plain, print_json, progress
from tropism_host.views.wording import counted

if TYPE_CHECKING:
    from tropism_host.deploy.flashing import Flasher, Outcome
    from tropism_host.link.ports import Found


def flash(
    program: Annotated[str, typer.Argument(help="A program file, or a shipped program.")] = "forager",
    board: Annotated[
        str | None,
        typer.Option(help="pico, maker-pi-rp2040, xrp, or a board file. The robot remembers it."),
    ] = None,
    port: Annotated[str | None, typer.Option(help="The serial port, if there are several.")] = None,
    every: Annotated[bool, typer.Option("--all", help="Flash every known board that is plugged in.")] = False,
    firmware: Annotated[
        Path | None, typer.Option(metavar="FILE.uf2", help="First install MicroPython, in BOOTSEL mode.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Try a program in the arena, then put it on a robot."""
    from tropism_host.deploy.flashing import Flasher, select_boards
    from tropism_host.project.programs import find_program

    if every and port is not None:
        raise typer.BadParameter("give --port for one board or --all for all, not both")
    path = find_program(program)
    flasher = Flasher(path, board, firmware)
    outcomes = []
    for found in select_boards(port, every, firmware is not None):
        outcomes.append(outcome := _flash_with_progress(flasher, found, port))
        if not json:
            _report(outcome, path.stem)
        if every and outcome.error:
            err.print(plain(f"{outcome.port}: failed. {outcome.error}"))
    if json:
        print_json({"program": str(path), "boards": [asdict(outcome) for outcome in outcomes]})

    if failed := [outcome for outcome in outcomes if outcome.error]:
        names = ", ".join(outcome.port for outcome in failed)
        raise TropismError(
            f"{len(failed)} of {len(outcomes)} boards failed: {names}." if every else failed[0].error
        )
    if not json and all(outcome.greeted for outcome in outcomes):
        out.print("A robot stands still until you press its button, or start it from `tropism monitor`.")


def _flash_with_progress(flasher: "Flasher", found: "Found", port: str | None) -> "Outcome":
    bar = progress()
    task = bar.add_task(plain(f"Copying to {port or found.address}"))

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # only now, so that it does not paint over a question

    try:
        return flasher.flash(found, port, show)
    finally:
        if bar.live.is_started:
            bar.stop()


def _report(outcome: "Outcome", program: str) -> None:
    lines = [f"its /{path} is kept as /{backup}" for path, backup in outcome.backups.items()]
    lines += outcome.notes
    if not outcome.error:
        copied = (
            f"{counted(len(outcome.copied), 'file')} copied and verified" if outcome.copied else "unchanged"
        )
        state = (
            "is ready" if outcome.greeted else "is installed, but this MicroPython has no reset to start it"
        )
        lines.append(f"{program} {state} ({outcome.board}, {outcome.target}; {copied})")
    for line in lines:
        out.print(plain(f"{outcome.port}: {line}"))
