"""tropism reward"""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from tropism.errors import TropismError
from tropism_host.cli._reward_options import (
    Baud,
    Command,
    Factor,
    File,
    Overwrite,
    Port,
    Record,
    port_and_file,
)
from tropism_host.views.terminal import err, out, print_json, progress


def reward(
    port: Port = None,
    file: File = None,
    command: Command = None,
    scale: Factor = None,
    start: Annotated[
        bool | None,
        typer.Option(help="Start a standing robot at once, or never. By default, when a trial is needed."),
    ] = None,
    record: Record = None,
    overwrite: Overwrite = False,
    baud: Baud = 115_200,
    json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Send a robot rewards from a file, a pipe or a program. If this starts it, this also stops it."""
    from tropism_host.link.session import Session
    from tropism_host.rewards.run import choose_source, open_run, run
    from tropism_host.rewards.teacher import Teacher

    port, file = port_and_file(port, file)
    if file is None and command is None and not sys.stdin.isatty():
        file = "-"
    if (source := choose_source(file, command, record)) is None:
        raise TropismError(
            "there are no rewards to send; name a file, - for standard input, or --exec COMMAND"
        )
    session = Session(port, baud)
    teacher = Teacher(session, source, scale, err.print)
    try:
        with open_run(session, teacher, record, overwrite) as time_to_leave, progress() as bar:
            task = bar.add_task("", total=None)
            session.listeners.append(lambda _: bar.update(task, description=f"Rewards: {teacher.counts}"))
            run(teacher, start, time_to_leave)
    finally:
        if teacher.began and json:
            print_json(asdict(teacher.counts))
        elif teacher.began:
            out.print(f"Rewards: {teacher.counts}.")
    if teacher.error:
        raise teacher.error
    if teacher.counts.refused:
        raise typer.Exit(1)
