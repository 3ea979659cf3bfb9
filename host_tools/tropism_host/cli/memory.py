"""`tropism memory show | export | import | merge | reset`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(no_args_is_help=True, help="Show, copy, merge or clear what robots have learned.")

Port = Annotated[str | None, typer.Option(help="The serial port, if there are several.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@app.command()
def show(
    file: Annotated[Path | None, typer.Argument(help="A memory file to show instead of a robot.")] = None,
    port: Port = None,
    json: Json = False,
) -> None:
    """Show each behaviour's trials and mean reward."""
    from tropism_host.deploy.robot_memory import show_memory

    if file and port:
        raise typer.BadParameter("give a file or --port, not both")
    show_memory(file, port, json)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    port: Port = None,
    backup: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export an older memory that was kept.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    json: Json = False,
) -> None:
    """Copy the robot's memory to a file."""
    from tropism_host.deploy.robot_memory import export_memory

    export_memory(file, port, backup, overwrite, json)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="From `memory export` or `sim --memory`.")],
    port: Port = None,
    json: Json = False,
) -> None:
    """Replace the robot's memory with a file's, keeping a backup."""
    from tropism_host.deploy.robot_memory import import_memory

    import_memory(file, port, json)


@app.command()
def merge(
    files: Annotated[
        list[Path], typer.Argument(help="Memory files. Where programs differ, the first decides.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")],
    unrelated: Annotated[
        bool, typer.Option("--unrelated", help="Robots that ran Tropism 0.1.0 each began with no memory.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
    json: Json = False,
) -> None:
    """Make one memory of several, in which each trial counts once."""
    from tropism_host.runs.merging import merge_files
    from tropism_host.views.memory import print_merged

    print_merged(output, merge_files(files, output, overwrite, unrelated), json)


@app.command()
def reset(port: Port = None, json: Json = False) -> None:
    """Make the robot start learning afresh, keeping a backup."""
    from tropism_host.deploy.robot_memory import reset_memory

    reset_memory(port, json)
