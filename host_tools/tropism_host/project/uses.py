"""Which sensors and outputs a program may use, so that a robot need not open the others."""

import ast
from functools import cache
from pathlib import Path

from tropism_host.project.board_names import board_module
from tropism_host.project.imports import Project, in_use
from tropism_host.project.programs import BEHAVIOURS
from tropism_host.project.source import Source, mentions

_READY = "tropism.behaviours"
_BY_NAME = {"getattr": 1, "hasattr": 1, "reading": 0, "set": 0}  # which argument is the name
_ALL_AT_ONCE = {"__dict__", "eval", "exec", "dir", "sensor_names", "wanted_outputs", "__import__"}


def used_names(program: Path) -> set[str] | None:
    """Every name and text in its files and in the ready behaviours that they use. None: it may use any."""
    sources = Project(program).files.values()
    nodes = [(source, node) for source in sources for node in source.on_board([source.tree], in_doubt=True)]
    if any(_hides_a_name(source, node) for source, node in nodes):
        return None
    followed: set[str] = set()
    while wanted := {_ready_name(source, node) for source, node in nodes} - followed:
        followed |= wanted
        for source in _ready_sources():
            if wanted & {getattr(node, "name", None) for node in source.tree.body}:
                nodes += in_use([source], wanted)
    texts = {
        node.value for _, node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    return texts | mentions(node for _, node in nodes)


def _hides_a_name(source: Source, node: ast.AST) -> bool:
    match node:
        case ast.Call(
            ast.Name("getattr" | "hasattr" as call) | ast.Attribute(_, "reading" | "set" as call), given
        ):
            return not all(isinstance(name, ast.Constant) for name in given[_BY_NAME[call] :][:1])
        case ast.keyword("clues" | "sensor", value):
            # These take names too, which a program might put together.
            return any(isinstance(part, ast.JoinedStr) or _is_text_joined(part) for part in ast.walk(value))
        case ast.alias() if not source.own_imports(node):
            module = source.imports(node)[0]
            is_plain = board_module(module) or module == "tropism" or module.startswith("tropism_")
            return not is_plain or source.origin(node).startswith("tropism.programs")
    return bool(mentions([node]) & _ALL_AT_ONCE)


def _is_text_joined(node: ast.AST) -> bool:
    sides = (node.left, node.right) if isinstance(node, ast.BinOp) else ()
    return any(isinstance(getattr(side, "value", None), str) for side in sides)


def _ready_name(source: Source, node: ast.AST) -> str:
    """The name of the ready behaviour that this stands for, if any."""
    origin = source.origin(node) if isinstance(node, ast.Name | ast.Attribute) else ""
    is_starred = "*" in source.bindings and origin.startswith("builtins.")
    return origin.rpartition(".")[2] if is_starred or origin.startswith(_READY + ".") else ""


@cache
def _ready_sources() -> list[Source]:
    return [Source(path) for path in sorted(BEHAVIOURS.glob("*.py"))]
