"""tropism replay"""

from pathlib import Path
from typing import Annotated

import typer

from tropism.errors import TropismError
from tropism_host.views.terminal import print_error

_EXIT_STATUS = {"confirmed": 0, "differs": 1, "incomplete": 2}


def replay(
    file: Annotated[Path, typer.Argument(help="A recording, as made by --record.")],
    explain: Annotated[
        str | None, typer.Option(metavar="TRIAL", help="Explain one decision. Give its trial's id or number.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Check every decision of a recorded run on this computer, or explain one.

    The exit status is 0 if all are confirmed, 1 if anything differs, and 2 if some cannot be checked.
    """
    from tropism_host.views.replay import show_check, show_explanation

    try:
        if explain is None:
            raise typer.Exit(_EXIT_STATUS[show_check(file, json)])
        show_explanation(file, explain, json)
    except (TropismError, OSError) as error:
        print_error(error)
        raise typer.Exit(_EXIT_STATUS["incomplete"]) from None
