"""The desktop back end: the firmware's own runtime, under CPython, on a simulated board."""

import builtins
import math
import random
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tropism.errors import ProgramError, traceback_text
from tropism.runtime import Runtime
from tropism.state import State
from tropism_host.events import Fault
from tropism_host.files import write_file
from tropism_host.project.board_files import load_board
from tropism_host.project.loader import Loader
from tropism_host.project.programs import explain
from tropism_sim.board import SimulatedBoard, make_arena
from tropism_sim.robot import MEMORY, Result, SimulatedRobot
from tropism_sim.scenario import SEEDS, Scenario
from tropism_sim.supervisor import Supervisor


class Port:
    """The robot's end of a cable that never fills."""

    def __init__(self) -> None:
        self.heard = self.said = b""

    def read(self) -> bytes:
        heard, self.heard = self.heard, b""
        return heard

    def write(self, data: bytes) -> int:
        self.said += data
        return len(data)


class DesktopRobot(SimulatedRobot):
    stretch_ms = 2000

    def __init__(self, scenario: Scenario, memory: bytes | None, hosted: bool) -> None:
        self._scenario = scenario
        self._port = Port()
        self._now_ms = 0.0
        self._runtime: Runtime | None = None
        self._error: BaseException | None = None
        self._early_prints: deque[tuple[tuple[object, ...], dict[str, Any]]] = deque(maxlen=100)
        self._random_state = random.Random(scenario.seed).getstate()
        self._loader = Loader(self._print, lambda: self._now_ms, scenario.seed)
        self.findings = self._loader.findings
        # Only a host can mistake one run's trials for another's. Without one, a run repeats to the byte.
        boot = secrets.randbelow(SEEDS) if hosted else scenario.seed
        with ExitStack() as exits:
            self._flash = Path(exits.enter_context(TemporaryDirectory())) if scenario.memory else None
            self._supervisor = Supervisor(scenario.path)
            exits.callback(self._supervisor.close)
            self.supervise(lambda: self._power_up(boot, memory))
            self._exits = exits.pop_all()

    def run(self, ms: float, heard: bytes) -> bytes:
        runtime, arena, port, tick_ms = self._runtime, self.arena, self._port, self.step_ms
        assert runtime
        port.heard += heard
        end_ms = self._now_ms + ms
        while self._now_ms < end_ms:
            try:
                runtime.tick(self._elapsed_ms)
            except SystemExit as error:
                self._error = error
                runtime.fail("reset", traceback_text(error))
            # A program that sleeps or waits misses ticks, as on a robot.
            self._elapsed_ms = math.ceil(self._loader.ahead_ms() / tick_ms) * tick_ms or tick_ms
            arena.step(self._elapsed_ms)
            self._now_ms += self._elapsed_ms
        said, port.said = port.said, b""
        return said

    def files(self) -> dict[str, bytes]:
        folder = MEMORY.rpartition("/")[0]
        paths = self._flash.iterdir() if self._flash else ()
        return {f"{folder}/{path.name}": path.read_bytes() for path in paths}

    def program_name(self) -> str:
        return self._scenario.path.stem if self._scenario.path else "the program"

    def explain(self, fault: Fault) -> ProgramError:
        cause = self._error or (self._runtime and self._runtime.error)
        error = explain(cause, self._scenario.path) if cause else ProgramError(fault.detail)
        error.__cause__ = cause
        return error

    def supervise(self, job: Callable[[], Result]) -> Result:
        with nullcontext() if self._scenario.path else self._lend_globals():
            return self._supervisor.call(job)

    def close(self) -> None:
        self._exits.close()

    def _power_up(self, boot: int, memory: bytes | None) -> None:
        scenario = self._scenario
        board = scenario.board
        chassis = load_board(board, self._loader) if isinstance(board, str | Path) else board
        self.arena = make_arena(scenario.world, chassis, scenario.seed)
        self.step_ms = self._elapsed_ms = self.arena.chassis.tick_ms
        memory_path = str(self._flash / Path(MEMORY).name) if self._flash else None
        if memory and memory_path:
            write_file(memory_path, memory)
        program = scenario.program
        states = self._loader.load_program(program) if isinstance(program, Path) else program
        try:
            simulated = SimulatedBoard(self.arena, self._port)
            self._runtime = Runtime(self._edited(states), simulated, scenario.seed, boot, memory_path)
        except (Exception, SystemExit) as error:
            raise explain(error, scenario.path) from error
        for values, options in self._early_prints:
            self._print(*values, **options)

    def _edited(self, states: Sequence[State]) -> Sequence[State]:
        edit, policy = self._scenario.edit, self._scenario.policy
        states = edit(list(states)) if edit else states
        if not policy:
            return states
        # Anything that is no State is left for the runtime to name.
        return [
            it.replace(policy=policy) if isinstance(it, State) and len(it.behaviours) > 1 else it
            for it in states
        ]

    def _print(self, *values: object, **options: Any) -> None:
        if self._runtime:
            self._runtime.print(*values, **options)
        else:
            self._early_prints.append((values, options))

    @contextmanager
    def _lend_globals(self) -> Iterator[None]:
        """States that no loader made use this process's own `print` and `random`."""
        plain_print, plain_state = builtins.print, random.getstate()
        builtins.print = self._print
        random.setstate(self._random_state)
        try:
            yield
        finally:
            builtins.print, self._random_state = plain_print, random.getstate()
            random.setstate(plain_state)
