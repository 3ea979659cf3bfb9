"""The options that `compare` and `textbook` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

FOLDER = Path("tropism-results")

Folder = Annotated[Path, Option("--output", "-o", help="The folder for plots and CSV files.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", min=1, help="The most runs at once.", show_default="one for each core")
]
