"""What a board's main.py calls."""

import gc
import sys

import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LIBRARY = ("/lib/tropism", "/lib/tropism_boards")


def launch(board_module: str, uses: "tuple[str, ...] | None" = None) -> None:
    """Run /program.py on the robot that a module such as "tropism_boards.pico" describes.

    `uses` names the sensors and outputs that the program may use. None stands for all.
    """
    # Without collections on the way, what is kept would be strewn over the heap, and leave no large piece.
    gc.threshold(49152)
    for name in ("binascii", "json", "machine", "os", "time"):
        sys.modules[name] = __import__(name)  # or each import would look for a file of that name first
    run, runtime, hardware = _start(board_module, uses)
    gc.threshold(-1)
    run(runtime, hardware)


def _start(board_module: str, uses: "tuple[str, ...] | None") -> "tuple[Any, Any, Any]":
    """Apart from `launch`, so that what it imports can be collected."""
    from tropism_boards.quick_import import QuickImport

    for folder in _LIBRARY:
        vfs.mount(QuickImport(folder), folder)
    try:
        from tropism.drivers.loop import run
        from tropism_boards.startup import prepare
        from tropism_boards.unloading import unload, unload_description

        runtime, hardware = prepare(board_module, uses, lambda: unload_description(board_module))
    finally:
        for folder in _LIBRARY:
            vfs.umount(folder)
    unload(board_module, runtime.wireless is not None)
    return run, runtime, hardware
