"""What a board's main.py calls."""

import sys

from tropism.drivers.loop import run

ONLY_FOR_STARTING = (
    "tropism_boards",
    "tropism.startup",
    "tropism.policies._loading",
    "tropism.policies._parameters",
)


def launch(board_module: str, uses: "tuple[str, ...] | None" = None) -> None:
    """Run /program.py on the robot that a module such as "tropism_boards.pico" describes.

    `uses` names the sensors and outputs that the program may use. None stands for all.
    """
    from tropism_boards.startup import prepare

    runtime, hardware = prepare(board_module, uses)
    del prepare
    _unload(ONLY_FOR_STARTING + (board_module,))
    run(runtime, hardware)


def _unload(modules: "tuple[str, ...]") -> None:
    """Give the memory of these modules and packages back."""
    for name in sorted(sys.modules, reverse=True):
        if any((name + ".").startswith(module + ".") for module in modules):
            del sys.modules[name]
            package, _, module = name.rpartition(".")
            if package:
                delattr(sys.modules[package], module)
