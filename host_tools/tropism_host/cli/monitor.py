"""tropism monitor"""

from typing import Annotated

import typer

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
from tropism_host.views.terminal import err


def monitor(
    port: Port = None,
    file: File = None,
    command: Command = None,
    scale: Factor = None,
    start: Annotated[bool, typer.Option("--start", help="Start the robot, and stop it at the end.")] = False,
    record: Record = None,
    overwrite: Overwrite = False,
    baud: Baud = 115_200,
    json: Annotated[bool, typer.Option("--json", help="Print every event as a line of JSON.")] = False,
) -> None:
    """Watch a robot think; start, stop and reward it. When piped, print a line for each event."""
    from tropism_host.link.session import Session
    from tropism_host.rewards.run import attend, choose_source
    from tropism_host.rewards.teacher import Teacher
    from tropism_host.views.monitor.lines import Lines
    from tropism_host.views.monitor.tty import has_terminal
    from tropism_host.views.monitor.watch import Screen, watch

    port, file = port_and_file(port, file)
    source = choose_source(file, command, record)
    session = Session(port, baud)
    screen: Screen
    if not json and has_terminal(rewards_on_stdin=file == "-"):
        from tropism_host.views.monitor.app import Monitor

        screen = Monitor(session)
    else:
        screen = Lines(json)
    session.listeners.append(screen.observe)
    teacher = Teacher(session, source, scale, screen.say) if source else None
    try:
        with attend(session, teacher, record, overwrite) as time_to_leave:
            if start:
                session.start()
            watch(screen, session, teacher, time_to_leave)
    finally:
        screen.finish()
        if teacher and teacher.began:
            err.print(f"Rewards: {teacher.counts}.")
    if teacher and teacher.error:
        raise teacher.error
    if teacher and teacher.counts.refused:
        raise typer.Exit(1)
