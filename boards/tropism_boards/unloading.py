"""Gives back the heap that only starting up needs."""

import sys

ONLY_FOR_STARTING = (
    "tropism_boards",
    "tropism.startup",
    "tropism.policies._loading",
    "tropism.policies._parameters",
    "tropism.storage.slots",
)
# The robot has all the objects that it needs of these modules' public classes, so their constructors can go.
# So can their entries in sys.modules: many of those overflow the collector's stack, which doubles its time.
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
    "tropism.storage.fault",
    "tropism.storage.memory",
)
_STILL_STARTING = (
    "tropism_boards.calibration",
    "tropism_boards.launch",
    "tropism_boards.quick_import",
    "tropism_boards.startup",
    "tropism_boards.unloading",
    "tropism_boards.wireless",
)
_KEPT = ("tropism.drivers", "tropism.drivers.loop")  # for `last_runtime`


def unload_description(board_module: str) -> None:
    """Before the program loads, since the heap is fullest while that takes up its memory."""
    if "tropism.drivers.custom" in sys.modules:
        return  # The board file's own code reads a sensor, and the program may share its objects.
    for name in sorted(sys.modules, reverse=True):
        if name.startswith("tropism_boards.") and name not in _STILL_STARTING:
            # The collector takes some machine code for pointers, and one to a function would keep all this.
            _drop(name).__dict__.clear()
    sys.modules.pop(board_module, None)


def unload(board_module: str, has_radio: bool) -> None:
    # MicroPython loads `rp2` as it boots. A module that has imported it since then keeps it.
    __import__("__main__").__dict__.pop("rp2", None)
    for name in sorted(sys.modules, reverse=True):  # so that each package comes after its modules
        is_made_once = _is_in(name, MADE_ONCE)
        if name in _KEPT or not (is_made_once or _is_in(name, ONLY_FOR_STARTING + (board_module, "rp2"))):
            continue
        module = _drop(name)
        # Each connection over the radio gets a link of its own.
        if is_made_once and not (has_radio and name.startswith("tropism.link")):
            for title, value in module.__dict__.items():
                is_own = type(value) is type and getattr(value, "__module__", None) == name
                if is_own and not title.startswith("_") and "__init__" in value.__dict__:
                    value.__init__ = None  # after `del`, MicroPython would still point to it


def _drop(name: str) -> object:
    package, _, child = name.rpartition(".")
    if package:
        delattr(sys.modules[package], child)
    return sys.modules.pop(name)


def _is_in(name: str, packages: "tuple[str, ...]") -> bool:
    """It makes no string, since MicroPython compares each new one with every name that it knows."""
    for package in packages:
        if name.startswith(package) and (name == package or name.startswith(".", len(package))):
            return True
    return False
