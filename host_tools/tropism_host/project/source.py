"""One of a user's files, parsed."""

import ast
from pathlib import Path

from tropism.errors import ProgramError
from tropism_host.files import read_text
from tropism_host.project.findings import Finding


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = read_text(path)
        try:
            self.tree = ast.parse(self.text)
        except SyntaxError as error:
            kind = type(error).__name__
            raise ProgramError(f"{path}, line {error.lineno or 1}: {kind}: {error.msg}") from error
        except (ValueError, RecursionError, MemoryError) as error:
            raise ProgramError(f"{path} cannot be read as Python ({error}).") from error

    def is_guarded(self, line: int, error: type[Exception]) -> bool:
        """Whether the line is in a `try` that catches `error`."""
        return any(
            node.lineno <= line < node.handlers[0].lineno
            for node in ast.walk(self.tree)
            if isinstance(node, ast.Try) and any(_catches(handler, error) for handler in node.handlers)
        )

    def long_wait(self, line: int) -> Finding:
        problem = "this waits for so long that the watchdog would reset the robot"
        return Finding(self.path, line, problem, "To wait, write `yield bot.drive(0, 0, ms=...)`")


def _catches(handler: ast.ExceptHandler, error: type[Exception]) -> bool:
    names = [kind.__name__ for kind in error.__mro__]
    return not handler.type or any(getattr(node, "id", "") in names for node in ast.walk(handler.type))
