"""tropism report"""

import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Annotated, TextIO

import typer

from tropism.errors import TropismError
from tropism_host.views.terminal import err, out, plain, print_json


def report(
    file: Annotated[Path, typer.Argument(help="A recording, as made by --record.")],
    output: Annotated[
        Path | None,
        typer.Argument(
            help="Where to write. By default the page goes beside FILE; JSON and CSV are printed."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Give what was learned as JSON.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Give one row per trial as CSV.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a JSON or CSV file.")] = False,
) -> None:
    """Show what a recorded robot learned, as a page, JSON or a spreadsheet."""
    from tropism_host.events import Pose
    from tropism_host.runs.recording import read_history
    from tropism_host.views.learned import print_learned
    from tropism_host.views.page import write_page
    from tropism_host.views.spreadsheet import write_trials

    if json and csv:
        raise typer.BadParameter("give --json or --csv, not both")
    if output and not (json or csv):
        json, csv = output.suffix.lower() == ".json", output.suffix.lower() == ".csv"
    if not (json or csv):
        history = read_history(file)
        page = output or file.with_suffix(".html")
        write_page(history, page)
        print_learned(history)
        out.print(plain(f"Wrote {page}"))
        return
    if output and output.exists() and not overwrite:
        raise TropismError(f"{output} exists already. Choose another name, or add --overwrite.")
    if output and output.exists() and output.samefile(file):
        raise TropismError(f"{output} is the recording itself. Choose another name.")
    history = read_history(file, skip=[Pose])
    if history.ending:
        err.print(plain(history.ending))
    with _open_result(output, csv) as stream, redirect_stdout(stream):
        if csv:
            write_trials(history, stream)
        else:
            print_json(history.summary())


def _open_result(output: Path | None, csv: bool) -> AbstractContextManager[TextIO]:
    if output:
        # Excel takes a CSV file for UTF-8 only if it starts with a byte order mark.
        return output.open("w", encoding="utf-8-sig" if csv else "utf-8")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    return nullcontext(sys.stdout)
