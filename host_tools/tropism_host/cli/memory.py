"""`tropism memory show | export | import | reset`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tropism.errors import TropismError
from tropism_host.views.terminal import err, out, plain, print_json
from tropism_host.views.wording import counted, one_line, reward_text

if TYPE_CHECKING:
    from tropism_host.deploy.robot_memory import RobotMemory, States

app = typer.Typer(no_args_is_help=True, help="Show, copy or clear what a robot has learned. This stops it.")

Port = Annotated[str | None, typer.Option(help="The serial port, if there are several.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@app.command()
def show(
    file: Annotated[Path | None, typer.Argument(help="A memory file to show instead of a robot.")] = None,
    port: Port = None,
    json: Json = False,
) -> None:
    """Show each behaviour's trials and mean reward."""
    from tropism_host.deploy.robot_memory import read_file, tallies

    if file and port:
        raise typer.BadParameter("give a file or --port, not both")
    if file:
        states = read_file(file)
    else:
        with _open_memory(port) as memory:
            states = memory.read()
    if json:
        print_json({"states": tallies(states)})
    else:
        _print_tables(states)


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
    from tropism_host.deploy.robot_memory import write_file

    if file.exists() and not overwrite:
        raise TropismError(f"{file} already exists. Name another file, or add --overwrite.")
    with _open_memory(port) as memory:
        states = memory.read_backup(backup) if backup else memory.read()
    if not states:
        raise TropismError("The robot has learned nothing yet, so no file was written. Let it run first.")
    write_file(file, states, overwrite)
    _conclude(f"Wrote {file}: {_trials(states)}.", states, None, json)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="From `memory export` or `sim --memory`.")],
    port: Port = None,
    json: Json = False,
) -> None:
    """Replace the robot's memory with a file's, keeping a backup."""
    from tropism_host.deploy.greeting import await_greeting, serial_number_at
    from tropism_host.deploy.robot_memory import read_file
    from tropism_host.link.ports import choose_port

    states = read_file(file)
    port = choose_port(port)
    serial_number = serial_number_at(port)
    with _open_memory(port) as memory:
        backup = memory.replace(states)
    _conclude(f"Imported {file}: {_trials(states)}.", states, backup, json)
    if memory.device.can_reset:
        hello = await_greeting(port, serial_number)
        known = {(state.name, behaviour.name) for state in hello.states for behaviour in state.behaviours}
        unused = [f"{s}/{b}" for s in states for b in states[s]["behaviours"] if (s, b) not in known]
        _warn(hello.notes + [f"the robot's program has no use for {', '.join(unused)}"] * bool(unused))


@app.command()
def reset(port: Port = None, json: Json = False) -> None:
    """Make the robot start learning afresh, keeping a backup."""
    with _open_memory(port) as memory:
        backup = memory.reset()
    _conclude(
        "The robot starts afresh." if backup else "The robot had learned nothing yet.", {}, backup, json
    )


@contextmanager
def _open_memory(port: str | None) -> Iterator["RobotMemory"]:
    from tropism_host.deploy.device import open_device
    from tropism_host.deploy.robot_memory import RobotMemory
    from tropism_host.link.ports import choose_port

    with open_device(choose_port(port)) as device:
        memory = RobotMemory(device)
        _warn(memory.notes)
        yield memory


def _warn(notes: list[str]) -> None:
    for note in notes:
        err.print(plain(f"note: {note}"))


def _trials(states: "States") -> str:
    from tropism_host.deploy.robot_memory import tallies

    return counted(sum(it["trials"] for state in tallies(states).values() for it in state.values()), "trial")


def _conclude(message: str, states: "States", backup: str | None, json: bool) -> None:
    from tropism_host.deploy.robot_memory import tallies

    if json:
        print_json({"states": tallies(states), "backup": backup})
        return
    out.print(plain(message))
    if backup:
        out.print(f"To get back what it knew: tropism memory export old.json --backup {backup}")


def _print_tables(states: "States") -> None:
    from rich.text import Text

    from tropism_host.deploy.robot_memory import tallies
    from tropism_host.views.learned import behaviour_table

    if not states:
        out.print("Nothing has been learned yet.")
    for name, behaviours in tallies(states).items():
        policy, (low, high) = states[name]["policy"], states[name]["rewards"]
        out.print(Text.assemble((one_line(name), "bold"), one_line(f": {policy}, rewards {low} to {high}")))
        table = behaviour_table("trials", "mean")
        for behaviour, tally in behaviours.items():
            table.add_row(
                Text(one_line(behaviour)), f"{tally['trials']:,}", reward_text(tally["mean"], (low, high))
            )
        out.print(table, soft_wrap=False)
        out.print()
