"""tropism replay"""

from pathlib import Path
from typing import Annotated

import typer

from tropism.errors import TropismError
from tropism_host.views.terminal import out, print_error, print_json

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
    try:
        _replay(file, explain, json)
    except (TropismError, OSError) as error:
        print_error(error)
        raise typer.Exit(_EXIT_STATUS["incomplete"]) from None


def _replay(file: Path, explain: str | None, json: bool) -> None:
    from msgspec import to_builtins

    from tropism_host.events import Pose
    from tropism_host.runs.recording import Recording
    from tropism_host.runs.replay import check_recording
    from tropism_host.views import explanation
    from tropism_host.views.wording import one_line

    recording = Recording(file, skip=[Pose])
    if explain is not None:
        explained = explanation.explain(recording, explain)
        if json:
            print_json(to_builtins(explained))
        else:
            explanation.print_explanation(explained)
        return
    result = check_recording(recording)
    if json:
        print_json(result.summary() | {"cut_short": recording.cut_short, "damaged": recording.damaged})
    else:
        for line in result.findings():
            out.print(one_line(line))
        if recording.cut_short and recording.ending:
            out.print(one_line(recording.ending), style="yellow")
        if result.difference and result.difference.trial:
            out.print()
            explanation.print_explanation(explanation.explain(recording, result.difference.trial))
    raise typer.Exit(_EXIT_STATUS[result.verdict])
