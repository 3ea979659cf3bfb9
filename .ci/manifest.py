"""Writes package.json, the list of files with which mip installs the library."""

import json
from pathlib import Path

from tropism import __version__
from tropism_host.project.compiler import SOURCE, library

FOLDERS = {"tropism": "firmware", "tropism_boards": "boards"}

names = [path.removeprefix("lib/") for path in library(SOURCE)]
rows = ",\n".join(f"    {json.dumps([name, FOLDERS[name.split('/')[0]] + '/' + name])}" for name in names)
manifest = f'{{\n  "version": "{__version__}",\n  "urls": [\n{rows}\n  ]\n}}\n'
Path(__file__).parents[1].joinpath("package.json").write_text(manifest, encoding="utf-8", newline="\n")
