"""`tropism new`"""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from tropism.errors import TropismError
from tropism_host.files import check_output, read_text, shipped_names, write_file
from tropism_host.views.terminal import out


def new(
    path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("program.py"),
    example: Annotated[
        str,
        typer.Option("--from", metavar="NAME", help="The program to copy, such as line_follower or square."),
    ] = "starter",
) -> None:
    """Write a commented program to start from."""
    from tropism_host.project.programs import SHIPPED

    names = shipped_names(SHIPPED, ".py")
    name = re.sub("[- ]", "_", example.lower().removesuffix(".py"))
    if name not in names:
        raise TropismError(f"There is no program {example} to copy. Name one of: {', '.join(names)}.")
    if path.is_dir():
        path /= "program.py"
    elif path.suffix.lower() != ".py":
        path = path.with_name(path.name + ".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path, cure="Name another file: tropism new FILE.py")
    write_file(path, read_text(SHIPPED / f"{name}.py"))
    command = ["tropism", "sim", str(path), "--watch"]
    typed = subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)
    out.print(f"Wrote {path}. Try it with: {typed}")
