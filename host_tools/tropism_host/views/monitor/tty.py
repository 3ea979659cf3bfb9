"""Getting hold of the terminal, and surviving its loss."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tropism.errors import TropismError


def has_terminal(rewards_on_stdin: bool) -> bool:
    """Whether there are a screen and a keyboard. If standard input is not the keyboard, it becomes so."""
    if not (sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return False
    if sys.stdin.isatty():
        if rewards_on_stdin:
            raise TropismError(
                "the monitor needs the keyboard; pipe rewards into it, or use its keys g and b"
            )
        return True
    try:
        keyboard = os.open("CONIN$" if sys.platform == "win32" else "/dev/tty", os.O_RDWR)
    except OSError:
        return False
    os.dup2(keyboard, 0)
    os.close(keyboard)
    return True


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


@contextmanager
def forgive_hang_up() -> Iterator[None]:
    """Textual draws on `sys.__stderr__`, and waits for ever once a write has failed on a closed window."""
    before = sys.__stderr__
    screen = io.TextIOWrapper(io.BufferedWriter(_Forgiving(2, "w", closefd=False)), "utf-8", "replace")
    sys.__stderr__ = screen  # type: ignore[misc]
    try:
        yield
    finally:
        sys.__stderr__ = before  # type: ignore[misc]
