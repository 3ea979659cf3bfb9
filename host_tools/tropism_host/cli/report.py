"""tropism report"""

from pathlib import Path
from typing import Annotated

import typer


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
    from tropism_host.views import report

    if json and csv:
        raise typer.BadParameter("give --json or --csv, not both")
    suffix = ".json" if json else ".csv" if csv else output and output.suffix.lower()
    if suffix in report.FORMATS:
        report.export(file, suffix, output, overwrite)
    else:
        report.show(file, output)
