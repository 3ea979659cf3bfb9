"""Gives back the heap that only starting up needs."""

import sys

ONLY_FOR_STARTING = (
    "tropism_boards",
    "tropism.startup",
    "tropism.policies._loading",
    "tropism.policies._parameters",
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
    "tropism.storage.slots",
)
_KEPT = ("tropism.drivers", "tropism.drivers.loop")  # for `last_runtime`


def unload(board_module: str, has_radio: bool) -> None:
    # Each connection over the radio gets a link of its own.
    for module in set(_loaded(MADE_ONCE)) - set(_loaded(("tropism.link",) if has_radio else ())):
        for name, value in sys.modules[module].__dict__.items():
            is_own = type(value) is type and getattr(value, "__module__", None) == module
            if is_own and name[0] != "_" and "__init__" in value.__dict__:
                del value.__init__
    # MicroPython loads `rp2` as it boots. A module that has imported it since then keeps it.
    __import__("__main__").__dict__.pop("rp2", None)
    for name in _loaded(ONLY_FOR_STARTING + MADE_ONCE + (board_module, "rp2")):
        del sys.modules[name]
        package, _, module = name.rpartition(".")
        if package:
            delattr(sys.modules[package], module)


def _loaded(modules: "tuple[str, ...]") -> "list[str]":
    """Those of these modules and of their submodules that are loaded, with each package last."""
    names = [name for name in sorted(sys.modules, reverse=True) if name not in _KEPT]
    return [name for name in names if any((name + ".").startswith(top + ".") for top in modules)]
