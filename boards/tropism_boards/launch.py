"""What a board's main.py calls."""

import sys

ONLY_FOR_STARTING = (
    "tropism_boards",
    "tropism.startup",
    "tropism.policies._loading",
    "tropism.policies._parameters",
)
# No more objects of these modules' public classes are made once the robot has started up.
MADE_ONCE = (
    "tropism.arbiter",
    "tropism.bot",
    "tropism.chooser",
    "tropism.drivers",
    "tropism.guard",
    "tropism.learner",
    "tropism.link",
    "tropism.robot",
    "tropism.runtime",
    "tropism.storage",
)


def launch(board_module: str, uses: "tuple[str, ...] | None" = None) -> None:
    """Run /program.py on the robot that a module such as "tropism_boards.pico" describes.

    `uses` names the sensors and outputs that the program may use. None stands for all.
    """
    if "tropism.drivers.loop" in sys.modules:  # launched before, and so without constructors
        _unload(("tropism", "program"))
    from tropism.drivers.loop import run
    from tropism_boards.startup import prepare

    runtime, hardware = prepare(board_module, uses)
    del prepare
    # MicroPython loads `rp2` as it boots. Whoever imported it since then keeps it.
    __import__("__main__").__dict__.pop("rp2", None)
    _unload(ONLY_FOR_STARTING + (board_module, "rp2"))
    _drop_constructors()
    run(runtime, hardware)


def _loaded(modules: "tuple[str, ...]") -> "list[str]":
    """Those of these modules and of their submodules that are loaded, with each package last."""
    names = sorted(sys.modules, reverse=True)
    return [name for name in names if any((name + ".").startswith(top + ".") for top in modules)]


def _unload(modules: "tuple[str, ...]") -> None:
    for name in _loaded(modules):
        del sys.modules[name]
        package, _, module = name.rpartition(".")
        if package:
            delattr(sys.modules[package], module)


def _drop_constructors() -> None:
    for module in _loaded(MADE_ONCE):
        for name, value in sys.modules[module].__dict__.items():
            is_public_class = type(value) is type and name[0] != "_"
            if (
                is_public_class
                and getattr(value, "__module__", None) == module
                and "__init__" in value.__dict__
            ):
                del value.__init__
