"""Runs a user's program and board file on the desktop as a board would, apart from this process's modules."""

import builtins
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from tropism import native
from tropism.errors import ProgramError
from tropism.state import State
from tropism_host.project.board_modules import simulated_names, stand_in
from tropism_host.project.board_names import board_module
from tropism_host.project.costs import Meter, wire
from tropism_host.project.findings import Finding
from tropism_host.project.programs import explain
from tropism_host.project.source import COMPILER_NAMES, Source


class Loader:
    """One for each run. The program's `print` is `printer`, and its `time` and `random` follow the others."""

    def __init__(
        self,
        printer: Callable[..., None] = lambda *_, **__: None,
        clock_ms: Callable[[], float] = lambda: 0,
        seed: int = 1,
    ) -> None:
        self._meter = Meter(clock_ms)
        self._simulated = simulated_names(self._meter.clock, seed)
        self._modules: dict[str, ModuleType] = {}
        self._builtins = vars(builtins) | dict.fromkeys(COMPILER_NAMES, native.const)
        self._builtins.update(
            print=printer, __import__=self._import, micropython=native.micropython, __meter__=self._meter
        )

    @property
    def findings(self) -> list[Finding]:
        """What has shown only as the program ran, such as a wait that would trip the watchdog."""
        return self._meter.findings()

    def ahead_ms(self) -> float:
        """How far the program's waits and work have taken it past `clock_ms()`."""
        return self._meter.clock.ahead_ms()

    def load_program(self, path: Path) -> list[State]:
        states = getattr(self.run(path, "program"), "STATES", None)
        if not isinstance(states, list | tuple):
            raise ProgramError(f"{path} needs a list called STATES. `tropism new` writes an example.")
        return list(states)

    def run(self, path: Path, name: str) -> ModuleType:
        """Run a file as the module `name`. A mistake in it is a ProgramError with file and line."""
        source = self._meter.sources[str(path)] = Source(path)
        module = ModuleType(name)
        vars(module).update(__file__=str(path), __builtins__=self._builtins)
        self._meter.modules.append(vars(module))
        self._meter.armed = False
        try:
            exec(compile(wire(source), path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise explain(error, path) from error
        self._meter.arm()
        return module

    def _import(
        self, name: str, scope: Any = None, _: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        module = None if level else board_module(name)
        on_desktop = module in sys.stdlib_module_names
        if not module:
            return builtins.__import__(name, scope, None, fromlist, level)
        if not on_desktop and module not in self._simulated and self._is_guarded():
            # A program that asks whether it has `machine` has its own plan for the desktop.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if module not in self._modules:
            self._modules[module] = stand_in(module, self._simulated.get(module, {}), on_desktop)
        return self._modules[module]

    def _is_guarded(self) -> bool:
        place = self._meter.place()
        return place is not None and place[0].is_guarded(place[1], ModuleNotFoundError)
