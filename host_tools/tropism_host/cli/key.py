"""`tropism key export | import | replace | forget`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from tropism_host.views.terminal import out

app = Typer(no_args_is_help=True, help="Hand on or replace the key that a robot asks for over Bluetooth.")

Name = Annotated[str, Argument(help="The robot's name.")]


@app.command()
def export(
    name: Name,
    file: Annotated[Path, Argument(help="The file to write.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a robot's key to a file, for another computer."""
    from tropism_host.link.keys import export_key

    export_key(name, file, overwrite)
    out.print(f"Wrote {file}. Whoever has it can drive {name}, so delete it once it is imported.")


@app.command("import")
def import_(files: Annotated[list[Path], Argument(help="From `tropism key export`.")]) -> None:
    """Let this computer reach the robots whose keys are in these files."""
    from tropism_host.link.keys import keep_key, read_key

    for key in [read_key(file) for file in files]:
        keep_key(key)
        out.print(f"This computer can now reach ble://{key.name}.")


@app.command()
def replace(
    port: Annotated[str | None, Option(help="The serial port, if there are several.")] = None,
) -> None:
    """Give the robot on USB a new key. Other computers can then no longer reach it."""
    from tropism_host.deploy.naming import replace_key

    out.print(f"ble://{replace_key(port).name} has a new key, which only this computer holds.")


@app.command()
def forget(name: Name) -> None:
    """Delete a robot's key from this computer. Flashing it over USB brings the key back."""
    from tropism_host.link.keys import forget_key

    forget_key(name)
    out.print(f"This computer no longer holds the key of {name}.")
