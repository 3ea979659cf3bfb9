"""The `tropism` command."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from tropism import __version__
from tropism.errors import TropismError
from tropism_host.views.terminal import print_error, write_utf8

COMMANDS = {
    "Simulate": ["new", "sim", "compare", "textbook"],
    "Put on a robot": ["flash", "check", "build", "memory"],
    "Without a cable": ["robots", "key"],
    "Watch, teach and explain": ["monitor", "reward", "share", "report", "replay"],
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tropism {__version__}")
        raise typer.Exit


@app.callback()
def tropism(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Small robots that learn which behaviour works."""


for panel, names in COMMANDS.items():
    for name in names:
        module = import_module(f"tropism_host.cli.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(getattr(module, name))


def main() -> None:
    write_utf8()
    try:
        app()
    except (TropismError, OSError) as error:
        print_error(error)
        sys.exit(1)
