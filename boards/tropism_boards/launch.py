"""What a board's main.py calls."""

import gc
import sys


def launch(board_module: str, uses: "tuple[str, ...] | None" = None) -> None:
    """Run /program.py on the robot that a module such as "tropism_boards.pico" describes.

    `uses` names the sensors and outputs that the program may use. None stands for all.
    """
    # Without collections on the way, what is kept would be strewn over the heap, and leave no large piece.
    gc.threshold(49152)
    for name in ("binascii", "json", "machine", "os", "time"):
        sys.modules[name] = __import__(name)  # or each import would look for a file of that name first
    from tropism.drivers.loop import run
    from tropism_boards.startup import prepare
    from tropism_boards.unloading import unload

    runtime, hardware = prepare(board_module, uses)
    unload(board_module, runtime.wireless is not None)
    del prepare, unload
    gc.threshold(-1)
    run(runtime, hardware)
