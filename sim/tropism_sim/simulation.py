"""The firmware's own runtime, on a simulated board, in an arena."""

import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from tropism.errors import TropismError
from tropism.runtime import Runtime
from tropism.state import State
from tropism_host.project.programs import explain, load_program
from tropism_sim.arena.physics import Arena
from tropism_sim.arena.world import Food
from tropism_sim.board import SimulatedBoard
from tropism_sim.cable import Cable
from tropism_sim.endpoint import Endpoint
from tropism_sim.supervisor import Supervisor

SEEDS = 2**30
MAX_MINUTES = 10_000
MOMENT_MS = 200
STRETCH_MS = 1000  # Of robot time, in one job for the supervisor.
BEAT_MS = 2  # Of real time, between looks at a host's commands.
MAX_LAG_S = 0.1

PolicyMaker = Callable[..., Any]


class Moment(NamedTuple):
    """Where everything is, and what the robot has said since the moment before."""

    time_ms: int
    said: bytes
    x: float
    y: float
    heading: float
    predators: list[tuple[float, float]]
    food: list[Food]

    @classmethod
    def of(cls, arena: Arena, said: bytes) -> Self:
        predators = [(*hunter.body.position,) for hunter in arena.hunters]
        return cls(round(arena.time_ms), said, arena.x, arena.y, arena.heading, predators, arena.food)


@dataclass(frozen=True)
class Mind:
    """What the robot thinks with. `policy` replaces that of every state that has a choice."""

    program: Path | Sequence[State]
    seed: int
    policy: PolicyMaker | None = None
    memory: Path | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < SEEDS:
            raise TropismError(f"The seed must be from 0 to {SEEDS - 1}, not {self.seed}.")
        if self.memory and self.memory.exists() and not self.memory.is_file():
            raise TropismError(f"{self.memory} is not a file. Name one for the memory, such as learned.json.")
        if self.memory and not self.memory.parent.is_dir():
            raise TropismError(
                f"There is no folder {self.memory.parent} to keep the memory in. Make it first."
            )


class Simulation:
    """A context manager. Any mistake in the program is raised as a ProgramError that says where it is."""

    def __init__(self, mind: Mind, arena: Arena, endpoint: Endpoint | None = None) -> None:
        self.arena = arena
        self._mind = mind
        self._path = mind.program if isinstance(mind.program, Path) else None
        self._cable = Cable()
        self._endpoint = endpoint
        # Only a host can mistake one run's trials for another's. Without one, a run repeats to the byte.
        self._boot = secrets.randbelow(SEEDS) if endpoint else mind.seed
        self._early_prints: deque[tuple[tuple[object, ...], dict[str, Any]]] | None = deque(maxlen=100)

    def __enter__(self) -> Self:
        self._supervisor = Supervisor(self._path)
        try:
            self._supervisor.call(self._power_up)
        except BaseException:
            self._supervisor.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.close()

    def run(self, minutes: float, interrupted: Callable[[], bool] = lambda: False) -> Iterator[Moment]:
        """Start the robot, and go on for `minutes` or until it stops by itself."""
        end_ms = self.arena.time_ms + duration_ms(minutes)
        self._supervisor.call(lambda: self.runtime.start("sim"))
        while self.runtime.running and self.arena.time_ms < end_ms and not interrupted():
            yield from self._advance(min(STRETCH_MS, end_ms - self.arena.time_ms))

    def serve(self, speed: float, minutes: float | None, interrupted: Callable[[], bool]) -> Iterator[Moment]:
        """Leave the robot to a host, at `speed` times real time, until it has driven for `minutes`."""
        left_ms = math.inf if minutes is None else duration_ms(minutes)
        # A host's first request would cut short the greeting, which the simulator's own record needs.
        yield from self._advance(self.arena.chassis.tick_ms)
        self._cable.endpoint = self._endpoint
        due = time.monotonic()
        while left_ms > 0 and not interrupted():
            began_ms = self.arena.time_ms
            yield from self._advance(min(STRETCH_MS, speed * BEAT_MS, left_ms))
            passed_ms = self.arena.time_ms - began_ms
            left_ms -= passed_ms if self.runtime.running else 0
            # Time lost to a busy computer is not made up in a burst.
            due = max(due + passed_ms / 1000 / speed, time.monotonic() - MAX_LAG_S)
            time.sleep(max(0, due - time.monotonic()))

    def finish(self) -> Iterator[Moment]:
        """Stop the robot, which saves its memory, and hear it out."""
        if not self._supervisor.hung:
            self._supervisor.call(lambda: self.runtime.stop("end"))
            yield from self._advance(2 * MOMENT_MS)

    def _power_up(self) -> None:
        mind = self._mind
        states = load_program(self._path, self._print) if self._path else mind.program
        assert not isinstance(states, Path)
        memory = str(mind.memory) if mind.memory else None
        try:
            if mind.policy:
                states = [_with_policy(state, mind.policy) for state in states]
            self.runtime = Runtime(
                states, SimulatedBoard(self.arena, self._cable), mind.seed, self._boot, memory
            )
        except (Exception, SystemExit) as error:
            raise explain(error, self._path) from error
        early, self._early_prints = self._early_prints, None
        for values, options in early or ():
            self.runtime.print(*values, **options)

    def _print(self, *values: object, **options: Any) -> None:
        if self._early_prints is None:
            self.runtime.print(*values, **options)
        else:
            self._early_prints.append((values, options))

    def _advance(self, ms: float) -> Iterator[Moment]:
        yield from self._supervisor.call(lambda: self._tick_for(ms))
        error, self.runtime.error = self.runtime.error, None
        if error:
            raise explain(error, self._path) from error

    def _tick_for(self, ms: float) -> list[Moment]:
        arena, runtime = self.arena, self.runtime
        tick_ms = arena.chassis.tick_ms
        moments = []
        for _ in range(math.ceil(ms / tick_ms)):
            try:
                runtime.tick(tick_ms)
            except SystemExit as error:
                raise explain(error, self._path) from error
            arena.step(tick_ms)
            if arena.time_ms % MOMENT_MS < tick_ms or runtime.error:
                moments.append(Moment.of(arena, self._cable.take()))
                if runtime.error:
                    break
        return moments


def duration_ms(minutes: float) -> int:
    if not 0 < minutes <= MAX_MINUTES:
        raise TropismError(f"The minutes must be above 0 and at most {MAX_MINUTES}, not {minutes:g}.")
    return math.ceil(round(minutes * 60_000, 3))


def _with_policy(state: State, policy: PolicyMaker) -> State:
    # Anything that is no State is left for the runtime to name.
    return state.replace(policy=policy) if isinstance(state, State) and len(state.behaviours) > 1 else state
