"""Runs a user's program and board file on the desktop as a board would, apart from this process's modules."""

import ast
import builtins
import sys
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from tropism import native
from tropism.errors import ProgramError
from tropism.state import State
from tropism_host.project.board_modules import Clock, simulated_names, stand_in
from tropism_host.project.board_names import COMPILER_NAMES, board_module
from tropism_host.project.findings import Finding
from tropism_host.project.programs import explain
from tropism_host.project.source import Source

WATCHDOG_MS = 700


class Loader:
    """One for each run. The program's `print` is `printer`, and its `time` and `random` follow the others."""

    def __init__(
        self,
        printer: Callable[..., None] = lambda *_, **__: None,
        clock_ms: Callable[[], float] = lambda: 0,
        seed: int = 1,
    ) -> None:
        self.findings: list[Finding] = []
        """What has shown only as the program ran, such as a wait that would trip the watchdog."""
        self._clock = Clock(clock_ms, self._mind_watchdog)
        self._simulated = simulated_names(self._clock, seed)
        self._modules: dict[str, ModuleType] = {}
        self._sources: dict[str, Source] = {}
        self._loading = False
        self._builtins = vars(builtins) | dict.fromkeys(COMPILER_NAMES, native.const)
        self._builtins.update(print=printer, __import__=self._import, micropython=native.micropython)

    def ahead_ms(self) -> float:
        """How far the program's sleeps and waits have taken it past `clock_ms()`."""
        return self._clock.ahead_ms()

    def load_program(self, path: Path) -> list[State]:
        states = getattr(self.run(path, "program"), "STATES", None)
        if not isinstance(states, list | tuple):
            raise ProgramError(f"{path} needs a list called STATES. `tropism new` writes an example.")
        return list(states)

    def run(self, path: Path, name: str) -> ModuleType:
        """Run a file as the module `name`. A mistake in it is a ProgramError with file and line."""
        source = self._sources[str(path)] = Source(path)
        module = ModuleType(name)
        vars(module).update(__file__=str(path), __builtins__=self._builtins)
        self._loading = True
        try:
            exec(compile(_without_annotations(source), path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise explain(error, path) from error
        finally:
            self._loading = False
            self._clock.end_boot()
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

    def _place(self) -> tuple[Source, int] | None:
        """The innermost line of the user's that is running."""
        for frame, line in traceback.walk_stack(sys._getframe()):
            if source := self._sources.get(frame.f_code.co_filename):
                return source, line
        return None

    def _is_guarded(self) -> bool:
        place = self._place()
        return place is not None and place[0].is_guarded(place[1], ImportError)

    def _mind_watchdog(self) -> None:
        if self.ahead_ms() >= WATCHDOG_MS and not (self._loading or self.findings) and (at := self._place()):
            self.findings.append(at[0].long_wait(at[1]))


def _without_annotations(source: Source) -> ast.Module:
    """MicroPython never evaluates them, so they may name what only a type checker imports."""
    tree = ast.parse(source.text)
    for node in ast.walk(tree):
        for field in ("annotation", "returns"):
            if annotation := getattr(node, field, None):
                setattr(node, field, ast.copy_location(ast.Constant(None), annotation))
    return tree
