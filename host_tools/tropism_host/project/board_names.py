"""Which modules, and which names in them, MicroPython has on a Pico.

micropython-stubs answers for the port's modules. For the core (builtins, collections, re...) its stubs are
CPython's own and promise too much, so `core_names.json` holds what the image itself answered, and the few
names that the port's stubs promise in vain.
"""

import ast
import json
from functools import cache
from importlib.metadata import files
from pathlib import Path

CORE = Path(__file__).with_name("core_names.json")


def board_module(name: str) -> str | None:
    """The module that `import name` gives on a board: "time" for "utime". None if there is none."""
    known = (module for module in (name.removeprefix("u"), name) if module in _modules())
    return next(known, None)


@cache
def module_names(module: str) -> frozenset[str]:
    if module in _core()["modules"]:
        return frozenset(_core()["modules"][module].split())
    return frozenset(stub_names(module).difference(_core()["overstated"].get(module, "").split()))


def stub_names(module: str) -> set[str]:
    names = set()
    for node in ast.parse(port_stubs()[module].read_bytes()).body:
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.AnnAssign(ast.Name(name)):
                names.add(name)
            case ast.Assign([ast.Name(name)]):
                names.add(name)
    return {name for name in names if not name.startswith("_")}


@cache
def type_names() -> dict[str, list[str]]:
    """The methods of str, list and their kin."""
    return {kind: names.split() for kind, names in _core()["types"].items()}


def refuses_keywords(owner: str, name: str) -> bool:
    """Whether a function of a module, or a method of a type, takes its arguments by position only."""
    return name in _core()["without keywords"].get(owner, "").split()


@cache
def port_stubs() -> dict[str, Path]:
    """By module, but for those that only point to another, as utime does."""
    stubs = {
        file.parts[0].removesuffix(".pyi"): Path(file.locate())
        for file in files("micropython-rp2-stubs") or ()
        if file.suffix == ".pyi" and (len(file.parts) == 1 or file.stem == "__init__")
    }
    return {name: path for name, path in stubs.items() if b" import *" not in path.read_bytes()}


@cache
def _core() -> dict[str, dict[str, str]]:
    return dict(json.loads(CORE.read_bytes()))


def _modules() -> set[str]:
    return {*port_stubs(), *_core()["modules"]}
