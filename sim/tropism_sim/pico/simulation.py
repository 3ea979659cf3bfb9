"""A built robot on the emulated Pico, in an arena. It is to its user what a desktop `Simulation` is."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from tropism.errors import ProgramError, TropismError
from tropism.link import wire
from tropism.storage import memory_file
from tropism_boards.calibration import FOLDER
from tropism_sim.arena.physics import Arena
from tropism_sim.cable import Cable
from tropism_sim.endpoint import Endpoint
from tropism_sim.pico.chip import Pico
from tropism_sim.pico.meter import Meter
from tropism_sim.pico.wires import Loom
from tropism_sim.simulation import MAX_LAG_S, MOMENT_MS, Moment, duration_ms

STEP_MS = 10
PATIENCE_MS = 10_000
MAX_LINE = 8192
HOST_BUFFER = 4096
MEMORY = FOLDER.lstrip("/") + "/memory.json"
CTRL_C = b"\x03"


class PicoSimulation:
    """Boots the filesystem `files`. `memory` is a file on the desktop that stands in for the board's."""

    def __init__(
        self, files: dict[str, bytes], image: Path | None, arena: Arena, seed: int, memory: Path | None = None
    ) -> None:
        chassis = arena.chassis
        if chassis.chip != "RP2040" or chassis.link:
            raise TropismError(
                f"{chassis.name} cannot be emulated: that needs an RP2040 with its link on USB."
            )
        self.arena = arena
        self.notes: list[str] = []
        """What was wrong with the memory file."""
        self._memory = memory
        if memory and memory_file.load(str(memory), self.notes):
            files = files | {MEMORY: memory.read_bytes()}
        self._pico = Pico(files, image, seed)
        self._loom = Loom(self._pico, arena)
        self._meter = Meter(self._pico, chassis)
        self._cable = Cable()
        self._lines = wire.Lines(MAX_LINE)
        self._said = bytearray()
        self._boot = ""
        self._fault: str | None = None
        self._running = self._at_prompt = self._greeted = self._power_pulled = False
        self._booting = list(self._until(lambda: self._greeted, "boot"))

    def plugged_into(self, endpoint: Endpoint | None) -> Self:
        self._cable = Cable(endpoint)
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._memory and (saved := self._pico.files().get(MEMORY)):
            memory_file.save(str(self._memory), memory_file.parse(saved))

    def pull_power(self) -> None:
        """Cut the power for an instant, before the next step. A signal handler may call this."""
        self._power_pulled = True

    def figures(self) -> dict[str, float | None]:
        """Ends the robot's program, to weigh what it holds."""
        heap_bytes = int(self._pico.execute("import gc; gc.collect(); print(gc.mem_alloc())"))
        return self._meter.figures() | {"heap_bytes": heap_bytes}

    def run(self, minutes: float, interrupted: Callable[[], bool] = lambda: False) -> Iterator[Moment]:
        """Start the robot, and go on for `minutes` or until it stops by itself."""
        span_ms = duration_ms(minutes)
        yield from self._booting
        self._command(self._boot, "start")
        yield from self._until(lambda: self._running or self._fault is not None, "start")
        end_ms = self.arena.time_ms + span_ms
        while self._running and self.arena.time_ms < end_ms and not interrupted():
            yield from self._step()
        if self._fault:
            raise ProgramError(f"On the emulated Pico: {self._fault.strip()}")

    def serve(self, speed: float, minutes: float | None, interrupted: Callable[[], bool]) -> Iterator[Moment]:
        """Leave the robot to a host, at up to `speed` times real time, until it has driven for `minutes`."""
        left_ms = math.inf if minutes is None else duration_ms(minutes)
        yield from self._booting
        due = time.monotonic()
        while left_ms > 0 and not interrupted():
            yield from self._step()
            left_ms -= STEP_MS if self._running else 0
            due = max(due + STEP_MS / 1000 / speed, time.monotonic() - MAX_LAG_S)
            time.sleep(max(0, due - time.monotonic()))

    def finish(self) -> Iterator[Moment]:
        """Stop the robot, which saves its memory, and hear it out."""
        if self._running:
            self._command("-", "stop")
            yield from self._until(lambda: not self._running, "stop")
        for _ in range(2 * MOMENT_MS // STEP_MS):
            yield from self._step()

    def _command(self, boot: str, kind: str) -> None:
        self._pico.write(b"\n" + wire.encode(boot, (kind, 1)))

    def _until(self, condition: Callable[[], bool], action: str) -> Iterator[Moment]:
        end_ms = self.arena.time_ms + PATIENCE_MS
        while not condition():
            if self.arena.time_ms > end_ms:
                raise TropismError(
                    f"The emulated Pico did not {action}. Is its image MicroPython 1.23 or later?"
                )
            yield from self._step()

    def _step(self) -> Iterator[Moment]:
        if self._power_pulled:
            self._power_pulled = self._running = self._greeted = self._at_prompt = False
            self._pico.power_cycle()
        usb = self._pico.usb
        if len(usb.unsent) < HOST_BUFFER and (asked := self._cable.read()) and usb.connected:
            if CTRL_C in asked:  # mpremote, whose talk with the prompt is no part of the run
                self._at_prompt, self._running = True, False
            # A host's first question would cut short the greeting, which the run's own record needs.
            if self._greeted or self._at_prompt:
                usb.unsent += asked
        self._loom.run(STEP_MS)
        if said := self._pico.read():
            self._cable.write(said)
            for line in self._lines.feed(self._cable.take()):
                self._overhear(line)
        if self.arena.time_ms % MOMENT_MS < STEP_MS:
            yield Moment.of(self.arena, bytes(self._said))
            self._said.clear()

    def _overhear(self, line: bytes) -> None:
        try:
            boot, kind, fields = wire.decode(line)
        except ValueError:
            if not self._at_prompt:
                self._said += line + b"\n"
            return
        if boot != self._boot:
            self._boot, self._at_prompt, self._greeted = boot, False, False
        self._said += line[line.find(wire.MARK) :] + b"\n"
        self._note(kind, fields)

    def _note(self, kind: str, fields: list[Any]) -> None:
        match kind, fields:
            case "start", _:
                self._running = True
            case "stop", [_, _, reason, detail]:
                self._running = False
                self._fault = detail if reason != "battery" else None
            case ("about", [_, _, _, "fault", _, detail]) | ("no", [_, "battery" | "program", detail]):
                self._fault = self._fault or detail
            case "health", [_, _, running, *_]:
                self._running, self._greeted = running, True
