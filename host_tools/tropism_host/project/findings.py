"""What is wrong with a program, where, and what to do about it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Finding:
    file: Path
    line: int
    problem: str
    cure: str
    fatal: bool = True
    """Whether it would stop a robot. The simulator only warns; `build` and `flash` refuse."""
    lacks: str = ""
    """The dotted name that a Pico lacks, if that is the problem. Another board, or its /lib, may have it."""

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.problem}. {self.cure}."
