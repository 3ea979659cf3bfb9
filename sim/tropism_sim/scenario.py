"""What is to be simulated."""

import math
import re
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tropism.errors import TropismError
from tropism.state import State
from tropism_boards.parts import Chassis
from tropism_host.files import read_text
from tropism_host.project.check import check_project
from tropism_host.project.findings import Finding
from tropism_sim.arena.world_file import DEFAULT_WORLD

SEEDS = 2**30
MAX_MINUTES = 10_000

PolicyMaker = Callable[..., Any]
Edit = Callable[[list[State]], Sequence[State]]
Board = TypeVar("Board")


@dataclass(frozen=True)
class Scenario:
    program: Path | Sequence[State]
    world: str | Path = DEFAULT_WORLD
    board: str | Path | Chassis | None = None
    seed: int = 1
    policy: PolicyMaker | None = None
    """Replaces that of every state that has a choice."""
    edit: Edit | None = None
    """Gives the states to run, from those of the program."""
    memory: Path | None = None
    on_pico: bool = False
    image: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < SEEDS:
            raise TropismError(f"The seed must be from 0 to {SEEDS - 1}, not {self.seed}.")

    @property
    def path(self) -> Path | None:
        return self.program if isinstance(self.program, Path) else None

    def boot(self, memory: bytes | None) -> int:
        """A memory marks trials with their boot, so runs that differ must not have the same one."""
        if not self.memory:
            return self.seed
        given = [it for it in (self.path, self.world, self.board) if isinstance(it, str | Path)]
        sources = [Path(it).read_bytes() if Path(it).is_file() else str(it) for it in given]
        policy = getattr(self.policy, "text", getattr(self.policy, "__name__", None))
        return zlib.crc32(repr([self.seed, memory, policy, *sources]).encode()) % SEEDS

    def check(self) -> list[Finding]:
        """What would go wrong on a robot, as far as reading the files tells."""
        board = None if isinstance(self.board, Chassis) else self.board
        return check_project(self.path, board) if self.path else []


def setting(
    program: Path | Sequence[State], world: str | Path | None, board: Board
) -> tuple[str | Path, Board | str]:
    """The world and the board. Without a world, they are those that the program asks for, as a lab does."""
    if world is not None:
        return world, board
    asked: dict[str, str] = {}
    if isinstance(program, Path):
        with suppress(TropismError, OSError):  # Loading it will say what is wrong.
            note = re.search(r"Simulate it with `(.*?)`", read_text(program))
            for option, name in re.findall(r"--(world|board)[ =]+(.+?)\s*(?= --|$)", note[1] if note else ""):
                beside = program.parent / name.strip("'\"")
                asked[option] = str(beside) if beside.is_file() else beside.name
    return asked.get("world", DEFAULT_WORLD), board or asked.get("board", board)


def duration_ms(minutes: float) -> int:
    if not 0 < minutes <= MAX_MINUTES:
        raise TropismError(f"The minutes must be above 0 and at most {MAX_MINUTES}, not {minutes:g}.")
    return math.ceil(round(minutes * 60_000, 3))
