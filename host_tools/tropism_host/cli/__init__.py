"""The `tropism` command."""

import sys
from importlib import import_module
from typing import Annotated, Any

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


def _hide_types(command: Any) -> None:
    """Typer's help gives Python's types, such as `<list[str]>`, and `<bool>` as if a flag took a value."""
    for parameter in command.get_params(typer.Context(command)):
        if parameter.param_type_name == "argument":
            parameter.display_type_rich = lambda ctx: ""
        elif parameter.metavar is None:
            parameter.metavar = "" if parameter.is_flag else parameter.opts[0].lstrip("-").upper()
    for subcommand in getattr(command, "commands", {}).values():
        _hide_types(subcommand)


def main() -> None:
    write_utf8()
    _hide_types(command := typer.main.get_command(app))
    try:
        command()
    except (TropismError, OSError) as error:
        print_error(error)
        sys.exit(1)
