"""What a program uses that the desktop's Python has, and a board's MicroPython has not."""

import ast
import builtins
from collections.abc import Iterator

from tropism_host.project.board_names import (
    COMPILER_NAMES,
    board_module,
    module_names,
    refuses_keywords,
    type_names,
)
from tropism_host.project.compiler import library_modules
from tropism_host.project.findings import Finding
from tropism_host.project.source import Function, Source

_KINDS = {ast.JoinedStr: "str", ast.List: "list", ast.ListComp: "list", ast.Tuple: "tuple", ast.Dict: "dict"}
_KINDS |= {ast.DictComp: "dict", ast.Set: "set", ast.SetComp: "set", ast.FunctionDef: "function"}


class Lacks:
    def __init__(self, source: Source) -> None:
        self._source = source
        aliases = [node for node in source.parents if isinstance(node, ast.alias)]
        self._has_star = "*" in source.bindings
        # A method that no type of MicroPython's has may still be a user's own, or a driver's.
        own = {
            node.attr
            for node in source.parents
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        }
        self._methods = {*own, *source.bindings, *(name for names in type_names().values() for name in names)}
        self._has_drivers = not all(_is_known(source.origin(node).partition(".")[0]) for node in aliases)

    def at(self, node: ast.AST) -> Iterator[Finding]:
        for problem, cure, error, lacks in self._problems(node):
            if not self._source.is_guarded(getattr(node, "lineno", 0), error):
                yield self._source.finding(node, problem, cure, lacks=lacks)

    def _problems(self, node: ast.AST) -> Iterator[tuple[str, str, type[Exception], str]]:
        source = self._source
        match node:
            case ast.alias(name):
                module = getattr(source.parents[node], "module", name) or ""
                if not _is_known(module):
                    cure = "Do without it, or copy a MicroPython version of it to the board's /lib"
                    if module in ("typing", "__future__", "collections.abc", "tropism.interfaces"):
                        cure = "Leave it out: a board ignores annotations, which can stand in quotes"
                    yield (
                        f"a board has no module {module}",
                        cure,
                        ImportError,
                        "" if module.startswith("tropism") else module,
                    )
                else:
                    yield from _missing(source.origin(node), ImportError)
            case ast.Name(name, ast.Load()) if name not in source.bindings and name not in COMPILER_NAMES:
                if hasattr(builtins, name):
                    yield from _missing(f"builtins.{name}", NameError)
                elif not (
                    self._has_star
                    or name.startswith("__")
                    or name in module_names("builtins")
                    or _is_assembly(source, node)
                ):
                    yield f"nothing is named {name}", "Check its spelling, or import it", NameError, ""
            case ast.Attribute(owner, name) if self._kind(owner) == "function" and name != "__name__":
                yield (
                    "a function takes no attributes on a board",
                    "Use a global or a dict",
                    AttributeError,
                    "",
                )
            case ast.Attribute(owner, name, ast.Load()):
                yield from _missing(source.origin(node), AttributeError)
                kind = self._kind(owner) or self._only_kind_with(node)
                if kind in type_names() and name not in type_names()[kind] and not name.startswith("__"):
                    yield (
                        f"on a board, {kind} has no {name}",
                        _has(type_names()[kind]),
                        AttributeError,
                        f"builtins.{kind}.{name}",
                    )
            case ast.Subscript(owner, ast.Slice(step=step)) if source.value(step) not in (None, 1):
                if self._kind(owner) in ("str", "tuple", "bytes", "bytearray"):
                    yield (
                        "a board slices only a list in steps",
                        "Make it a list first",
                        NotImplementedError,
                        "",
                    )
            case ast.Subscript(owner) | ast.BinOp(owner, ast.BitOr()) if _type_named(source.origin(owner)):
                yield (
                    "a board cannot index or join types",
                    "Write the plain type, or a tuple of types",
                    TypeError,
                    "",
                )
            case ast.Call(function, arguments, keywords):
                module, _, name = source.origin(function).rpartition(".")
                if isinstance(function, ast.Attribute):
                    module, name = self._kind(function.value) or module, function.attr
                if (module, name) == ("collections", "deque") and len(arguments) < 2:
                    yield "on a board, deque needs two arguments", "Write `deque((), length)`", TypeError, ""
                elif refuses_keywords(module, name) and any(keyword.arg for keyword in keywords):
                    yield (
                        f"on a board, {name} takes no keyword arguments",
                        "Give them by position",
                        TypeError,
                        "",
                    )
                elif (module, name) == ("builtins", "print") and "flush" in [
                    keyword.arg for keyword in keywords
                ]:
                    if not any(isinstance(outer, Function) for outer in source.around(node)):
                        yield "as a program loads, print takes no flush=", "Leave it out", TypeError, ""

    def _kind(self, node: ast.AST) -> str | None:
        """The name of the value's type, where that is plain to see."""
        bound = self._source.bindings.get(node.id, ()) if isinstance(node, ast.Name) else [node]
        kinds = set()
        for value in bound:
            match value:
                case ast.Constant(constant):
                    kinds.add(type(constant).__name__)
                case ast.Call(function):
                    kinds.add(_type_named(self._source.origin(function)))
                case _:
                    kinds.add("" if getattr(value, "decorator_list", ()) else _KINDS.get(type(value), ""))
        return kinds.pop() if len(kinds) == 1 else None

    def _only_kind_with(self, method: ast.Attribute) -> str | None:
        """The type that a method such as `zfill` must belong to."""
        called = getattr(self._source.parents[method], "func", None) is method
        origin = self._source.origin(method.value)
        if (
            not called
            or self._has_drivers
            or method.attr in self._methods
            or (origin and not _type_named(origin))
        ):
            return None
        return next(
            (kind for kind in type_names() if hasattr(getattr(builtins, kind, None), method.attr)), None
        )


def _is_known(module: str) -> bool:
    return bool(board_module(module)) or module in library_modules()


def _is_assembly(source: Source, node: ast.AST) -> bool:
    """A decorator such as `rp2.asm_pio` brings names of its own."""
    return any(isinstance(outer, Function) and outer.decorator_list for outer in source.around(node))


def _type_named(origin: str) -> str:
    module, _, name = origin.partition(".")
    return name if module in ("builtins", "collections", "array") and name in type_names() else ""


def _missing(origin: str, error: type[Exception]) -> Iterator[tuple[str, str, type[Exception], str]]:
    module, _, name = origin.partition(".")
    if board_module(module) and name.isidentifier() and name[0] != "_" and name not in module_names(module):
        cure = "Do without it" if module == "builtins" else _has(module_names(module))
        yield f"a board has no {origin.removeprefix('builtins.')}", cure, error, origin


def _has(names: "list[str] | frozenset[str]") -> str:
    public = sorted(name for name in names if name[0] != "_")
    return f"Make do with {', '.join(public)}" if public else "Do without it"
