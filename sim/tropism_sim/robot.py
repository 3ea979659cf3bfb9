"""What a simulation needs of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from tropism.errors import ProgramError, TropismError
from tropism_boards.calibration import FOLDER
from tropism_host.events import Fault
from tropism_host.project.findings import Finding
from tropism_sim.arena.physics import Arena

MEMORY = FOLDER.lstrip("/") + "/memory.json"

Result = TypeVar("Result")


class SimulatedRobot(ABC):
    """A robot in its arena, from the moment that its power comes on. All else goes over its link."""

    arena: Arena
    step_ms: int
    """The least time for which it can run."""
    stretch_ms: int
    """How much of its time passes in a moment of ours."""
    findings: Sequence[Finding] = ()
    """Mistakes that have shown as it ran, and that did not end the run."""
    booting = True
    at_prompt = False
    """A host has broken into its program, and talks to MicroPython."""
    can_be_flashed = False

    @abstractmethod
    def run(self, ms: float, heard: bytes) -> bytes:
        """Give it what hosts have sent, let at least `ms` pass, and return what it said."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """Its flash, by path without the leading slash."""

    @abstractmethod
    def program_name(self) -> str: ...

    @abstractmethod
    def explain(self, fault: Fault) -> ProgramError: ...

    def supervise(self, job: Callable[[], Result]) -> Result:
        """Every `run` is part of such a job, so that a program that hangs can be named."""
        return job()

    def figures(self) -> dict[str, float | None] | None:
        """How its processor fared, if that is emulated. It cannot run on afterwards."""
        return None

    def pull_power(self) -> None:
        """Cut the power for an instant, before the next step. A signal handler may call this."""
        raise TropismError("Only the emulated Pico has a power switch.")

    def close(self) -> None:
        return None
