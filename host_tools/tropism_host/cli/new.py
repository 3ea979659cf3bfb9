"""`tropism new`"""

from pathlib import Path
from typing import Annotated

import typer

from tropism_host.files import check_output, write_file
from tropism_host.views.terminal import out, plain


def new(path: Annotated[Path, typer.Argument(help="The file to write.")] = Path("program.py")) -> None:
    """Write a commented starter program."""
    from tropism_host.project.programs import SHIPPED

    if path.is_dir():
        path /= "program.py"
    elif path.suffix.lower() != ".py":
        path = path.with_name(path.name + ".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path, cure="Name another file: tropism new FILE.py")
    write_file(path, (SHIPPED / "starter.py").read_bytes())
    name = f'"{path}"' if " " in str(path) else path
    out.print(plain(f"Wrote {path}. Try it with: tropism sim {name}"))
