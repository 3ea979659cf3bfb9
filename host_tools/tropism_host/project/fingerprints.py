"""Numbers that change when a behaviour, a reward or a clue does, by which a robot knows what to relearn."""

import ast
import builtins
import hashlib
import sys
from array import array
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from tropism.state import State
from tropism.storage.restore import FINGERPRINTS_VERSION, fingerprint_key
from tropism_host.files import read_text
from tropism_host.project.loader import Loader

_PLAIN = (type(None), type(...), int, float, complex, str, bytes, bytearray, range, array)
_NO_BEHAVIOUR = {"annotation", "returns", "type_comment", "type_params", "decorator_list", "ctx", "kind"}
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def fingerprints(program: Path) -> dict[str, Any]:
    """For `Runtime(fingerprints=)`. The program is loaded afresh, so no seed or run has a say in them."""
    definitions = _Definitions()

    def of(*values: object) -> int:
        digest = hashlib.sha256()
        for token in _Describer(definitions).value(values):
            digest.update(token.encode(errors="backslashreplace") + b"\0")
        return int.from_bytes(digest.digest()[:4]) >> 2  # A board holds 30 bits without allocating.

    found: dict[str, object] = {}
    for state in Loader().load_program(program):
        if isinstance(state, State):  # Anything else is left for the runtime to name.
            kind, function = state.reward_kind(), getattr(state.reward, "function", state.reward)
            span_ms = state.trial_ms if kind in ("total", "final") else None
            found[fingerprint_key(state.name, "")] = [
                of(kind, function, span_ms, state.until),
                of(state.clues),
            ]
            found |= {fingerprint_key(state.name, name): of(code) for name, code in state.behaviours}
    return {"version": FINGERPRINTS_VERSION, "fingerprints": found}


class _Definitions:
    """Finds the source of a function."""

    def __init__(self) -> None:
        self._by_file: dict[str, dict[int, list[_Definition]]] = {}

    def find(self, code: CodeType) -> _Definition | None:
        if code.co_filename not in self._by_file:
            by_line = self._by_file[code.co_filename] = {}
            path = Path(code.co_filename)
            for node in ast.walk(ast.parse(read_text(path) if path.is_file() else "")):
                if isinstance(node, _Definition):
                    first = getattr(node, "decorator_list", None) or [node]
                    by_line.setdefault(first[0].lineno, []).append(node)
        nodes = self._by_file[code.co_filename].get(code.co_firstlineno, [])
        nodes = [node for node in nodes if getattr(node, "name", "<lambda>") == code.co_name]
        # Of the lambdas on one line, it is the innermost whose body holds the most of its instructions.
        places = [(line, left) for line, _, left, right in code.co_positions() if right]

        def held(node: Any) -> int:
            body = node.body if isinstance(node, ast.Lambda) else node
            start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
            return sum(start <= place < end for place in places)

        return max(reversed(nodes), key=held, default=None)


class _Describer:
    """Spells out what a value does. A name gives way to what it stands for, so renaming changes nothing.

    The user's own code is described by its syntax tree, which Python's versions agree on, unlike on bytecode.
    A library's is described by its name, so that an upgrade changes nothing.
    """

    def __init__(self, definitions: _Definitions) -> None:
        self._definitions = definitions
        self._met: dict[int, tuple[int, object]] = {}  # It holds each object, so that no id is used again.

    def value(self, value: Any) -> Iterator[str]:
        if isinstance(value, _PLAIN):
            yield ascii(value)
        elif id(value) in self._met:
            yield f"again {self._met[id(value)][0]}"
        else:
            if not isinstance(value, tuple | frozenset):  # Whether equal ones are one object is up to Python.
                self._met[id(value)] = len(self._met), value
            yield "("
            yield from self._contents(value)
            yield ")"

    def _contents(self, value: Any) -> Iterator[str]:
        parts: Any
        if isinstance(value, FunctionType) and _is_own(value.__globals__):
            yield from self._function(value)
            return
        if isinstance(value, list | tuple | deque):
            parts = value
        elif isinstance(value, dict | set | frozenset):
            keys = sorted(value, key=lambda key: list(_Describer(self._definitions).value(key)))
            parts = [(key, value[key]) for key in keys] if isinstance(value, dict) else keys
        elif isinstance(value, FunctionType):  # A library's, perhaps made from the user's arguments.
            parts = [value.__name__, _closure(value) if value.__module__.split(".")[0] == "tropism" else {}]
        elif isinstance(value, MethodType) and _is_own(getattr(value, "__globals__", {})):
            parts = [value.__func__, value.__self__]
        elif isinstance(value, partial):
            parts = [value.func, value.args, value.keywords]
        elif isinstance(value, staticmethod | classmethod | property):
            parts = [getattr(value, name, None) for name in ("__func__", "fget", "fset")]
        elif isinstance(value, ModuleType) and _is_own(vars(value)):
            parts = [_members(value)]
        elif isinstance(value, type) and _is_own_class(value):
            parts = [value.__bases__, _members(value)]
        elif _is_own_class(type(value)):
            parts = [type(value), _members(value)]
        else:
            parts = [getattr(value, "__name__", type(value).__name__)]
        for part in parts:
            yield from self.value(part)

    def _function(self, function: FunctionType) -> Iterator[str]:
        code, scope = function.__code__, function.__globals__
        node = self._definitions.find(code)
        if node is None:  # It came from `exec`.
            yield from self.value([code.co_names, [it for it in code.co_consts if isinstance(it, _PLAIN)]])
            return
        shared = {
            name for it in ast.walk(node) if isinstance(it, ast.Global | ast.Nonlocal) for name in it.names
        }
        local = {*_bound_names(node, _SCOPES)} - shared
        known = {name: it for name, it in (scope | _closure(function)).items() if name not in local}
        known |= _imported_within(node, function)
        numbers = {name: index for index, name in enumerate(dict.fromkeys(_bound_names(node)))}

        def tree(part: Any) -> Iterator[str]:
            if (found := _look_up(part, known)) is not None:
                yield from self.value(found[0])
            elif isinstance(part, ast.Name | ast.arg):
                name = part.id if isinstance(part, ast.Name) else part.arg
                yield f"name {numbers.get(name, name)}"
            elif isinstance(part, ast.AST):
                yield f"({type(part).__name__}"
                for field, child in sorted(ast.iter_fields(part)):
                    if isinstance(part, ast.JoinedStr):  # Only some Pythons keep an f-string's empty pieces.
                        child = [it for it in child if getattr(it, "value", None) != ""]
                    if field not in _NO_BEHAVIOUR and child not in (None, []):
                        yield field
                        yield from tree(child)
                yield ")"
            elif isinstance(part, list):
                for item in part:
                    yield from () if _does_nothing(item) else tree(item)
            else:
                yield ascii(part)

        arguments = node.args
        yield from self.value((function.__defaults__, function.__kwdefaults__))
        yield from tree([*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs])
        body = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
        yield from tree(body)


def _is_own(scope: dict[str, Any]) -> bool:
    """The loader gives the user's files built-in names of their own."""
    return scope.get("__builtins__", builtins) not in (builtins, vars(builtins))


def _is_own_class(kind: type) -> bool:
    return kind.__module__.split(".")[0] != "builtins" and not hasattr(
        sys.modules.get(kind.__module__), kind.__qualname__.split(".")[0]
    )


def _members(owner: object) -> dict[str, object]:
    """Without those that Python adds, such as `__doc__`."""
    members = getattr(owner, "__dict__", {}).items()
    return {name: it for name, it in members if not name.startswith("__") or isinstance(it, FunctionType)}


def _closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            found[name] = cell.cell_contents
    return found


def _imported_within(node: ast.AST, function: FunctionType) -> dict[str, object]:
    names: dict[str, object] = {}
    for statement in ast.walk(node):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            with suppress(Exception):  # The run will name the mistake, if it comes to it.
                code = compile(ast.Module([statement], []), function.__code__.co_filename, "exec")
                exec(code, dict(function.__globals__), names)
    return names


def _bound_names(node: ast.AST, leaving_out: tuple[type, ...] = ()) -> Iterator[str]:
    if isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, leaving_out):
            yield from _bound_names(child, leaving_out)


def _look_up(node: object, known: dict[str, object]) -> tuple[object] | None:
    """The value of a literal, of a name from outside the function, or of a member of the user's module."""
    if isinstance(node, ast.Constant):
        return (node.value,)
    if isinstance(node, ast.Name) and node.id in known:
        return (known[node.id],)
    if isinstance(node, ast.Attribute) and (found := _look_up(node.value, known)):
        module = found[0]
        if isinstance(module, ModuleType) and _is_own(vars(module)) and node.attr in vars(module):
            return (vars(module)[node.attr],)
    return None


def _does_nothing(node: object) -> bool:
    """A docstring, `pass` or an import."""
    match node:
        case ast.Expr(ast.Constant()) | ast.Pass() | ast.Import() | ast.ImportFrom():
            return True
    return False
