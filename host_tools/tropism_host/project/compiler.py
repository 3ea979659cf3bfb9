"""Turns firmware source into what one kind of MicroPython board can import."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import tropism
import tropism_boards
from tropism.errors import ProgramError

# The .mpy format that the pinned mpy-cross writes, as MicroPython 1.23 and later read it.
MPY_VERSION = 6
MPY_NATIVE_VERSION = 3
# Numbered from 1 in sys.implementation._mpy.
ARCHITECTURES = (
    *("x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp"),
    *("xtensa", "xtensawin", "rv32imc", "rv64imc"),
)
FOR_TYPE_CHECKERS = ("tropism/interfaces.py",)
NATIVE_DECORATOR = re.compile(r"^[ \t]*@micropython\.(viper|native)\b.*$", re.MULTILINE)
# Classes here share private attributes with classes of other modules.
INHERITING = ("tropism/policies/", "tropism/robot.py", "tropism/runtime.py")
TWO_MORE_NAMES = "\nEllipsis, oct\n"
# mpy-cross knows `const` and the decorators by itself, and drops what is under `if False`.
NEEDLESS = {
    r"^(from tropism\.native import )(?:const, )?(?:micropython, )?(ptr.*)$": r"\1\2",
    r"^from tropism\.native import (?!ptr).*$": "",
    r"^TYPE_CHECKING = .*$": "",
    r"\bif TYPE_CHECKING:": "if False:",
}


class CompileError(ProgramError):
    def __init__(self, name: str, line: int, reason: str) -> None:
        self.line, self.text = line, f"MicroPython cannot compile this ({reason}). Write it more plainly."
        super().__init__(f"{name}, line {line}: {self.text}")


@dataclass(frozen=True)
class Target:
    """What a board can load: machine code for `arch`, else bytecode, else only source."""

    arch: str | None = None
    bytecode: bool = True

    @classmethod
    def from_mpy(cls, mpy: int | None) -> "Target":
        """The best target for a board with this `sys.implementation._mpy`; None if it has none."""
        if mpy is None or mpy & 0xFF != MPY_VERSION:
            return SOURCE
        arch = mpy >> 10 & 0xF
        if mpy >> 8 & 3 != MPY_NATIVE_VERSION or not 1 <= arch <= len(ARCHITECTURES):
            return PORTABLE
        return cls(ARCHITECTURES[arch - 1])

    def __str__(self) -> str:
        return self.arch or ("portable bytecode" if self.bytecode else "portable source")


RP2040 = Target("armv6m")
PORTABLE = Target()
SOURCE = Target(bytecode=False)


def adapt(source: str, target: Target) -> str:
    """Blank the native decorators if the target has no native code. Line numbers stay."""
    return source if target.arch else NATIVE_DECORATOR.sub("", source)


@lru_cache(maxsize=512)
def compile_module(source: str, name: str, target: Target) -> tuple[str, bytes]:
    """The path and content of module `name`, such as "tropism/rng.py", which tracebacks will show."""
    source = adapt(source, target)
    if not target.bytecode:
        return name, source.encode()
    return name.removesuffix(".py") + ".mpy", _mpy_cross(source, name, target.arch)


def library(target: Target) -> dict[str, bytes]:
    """The packages `tropism` and `tropism_boards`, by their paths on a board: "lib/tropism/rng.mpy"."""
    built = (_compile_lean(path, name, target) for name, path in _library_sources().items())
    return {"lib/" + name: content for name, content in built}


@cache
def _compile_lean(path: Path, name: str, target: Target) -> tuple[str, bytes]:
    """A board keeps code, names and line numbers on its heap. So this leaves out the last, and some names."""
    source = path.read_text(encoding="utf-8")
    if not target.arch:
        return compile_module(source, name, target)
    for pattern, replacement in NEEDLESS.items():
        source = re.sub(pattern, replacement, source, flags=re.MULTILINE)
    if not name.startswith(INHERITING):
        source = _number_private_attributes(source)
    content = _mpy_cross(source, _module_name(name), target.arch, "-O3")
    if points_past_itself(content):
        content = _mpy_cross(source + TWO_MORE_NAMES, _module_name(name), target.arch, "-O3")
    return name.removesuffix(".py") + ".mpy", content


def points_past_itself(mpy: bytes) -> bool:
    """Whether its names fill whole blocks of the heap, and no constants follow them.

    MicroPython then keeps a pointer to the next block, so whatever lies there is never collected.
    """
    names, constants = mpy[4:6]
    return not constants and names % 8 in (0, 7)  # Names go two to a word, and words four to a block.


def _number_private_attributes(source: str) -> str:
    """`self._board` becomes `self._0`, a name that all modules share. Methods keep theirs, for tracebacks."""
    named_otherwise = re.findall(r"(?:(?<![.\w])|tropism[\w.]*\.|implementation\.)(_\w+)", source)
    names = set(re.findall(r"\bself\.(_[a-z]\w*)", source)) - set(named_otherwise)
    numbered = {name: f"_{number}" for number, name in enumerate(sorted(names))}
    return re.sub(r"(?<=\.)_\w+", lambda found: numbered.get(found[0], found[0]), source)


def _module_name(name: str) -> str:
    return name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


@cache
def library_modules() -> set[str]:
    return set(map(_module_name, _library_sources()))


def _library_sources() -> dict[str, Path]:
    folders = [Path(package.__path__[0]) for package in (tropism, tropism_boards)]
    paths = {
        path.relative_to(top.parent).as_posix(): path for top in folders for path in sorted(top.rglob("*.py"))
    }
    return {name: path for name, path in paths.items() if name not in FOR_TYPE_CHECKERS}


def _mpy_cross(source: str, name: str, arch: str | None, *options: str) -> bytes:
    import mpy_cross

    with tempfile.TemporaryDirectory() as folder:
        given, made = Path(folder, "module.py"), Path(folder, "module.mpy")
        given.write_bytes(source.encode())
        options += (f"-march={arch}",) if arch else ()
        process = mpy_cross.run(*options, "-s", name, "-o", str(made), str(given), stderr=subprocess.PIPE)
        complaint = process.communicate()[1].decode(errors="replace").strip()
        if process.returncode:
            line = re.search(r", line (\d+)", complaint)
            raise CompileError(name, int(line[1]) if line else 1, complaint.rpartition("\n")[2])
        return made.read_bytes()
