"""The one verdict on a program: what would go wrong on a robot, and a student's usual slips."""

from pathlib import Path

from tropism_host.project.findings import Finding
from tropism_host.project.source import Source


def check_project(program: Path, board: str | Path | None = None) -> list[Finding]:
    """Reads the files, and runs nothing. `board` is a profile's name or a user's file."""
    Source(program)
    return []
