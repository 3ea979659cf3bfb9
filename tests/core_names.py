"""Asks the Pico's image what its core holds: `python tests/core_names.py` rewrites project/core_names.json."""

import ast
import json

from tropism_host.project import board_names

TYPES = ("str", "bytes", "bytearray", "int", "float", "list", "tuple", "dict", "set", "frozenset")


def modules_of(pico):
    listed = pico.execute("help('modules')").partition("Plus")[0].split()
    return sorted({name.partition("/")[0] for name in listed if not name.startswith("_")} | {"_thread"})


def names_in(pico, expression):
    names = ast.literal_eval(pico.execute(f"print(dir({expression}))"))
    return sorted({name for name in names if not name.startswith("__")})


def measure(pico):
    core = [name for name in modules_of(pico) if name not in board_names.port_stubs()]
    return {
        "modules": {name: " ".join(names_in(pico, f"__import__({name!r})")) for name in core},
        "types": {name: " ".join(names_in(pico, name)) for name in TYPES},
    }


if __name__ == "__main__":
    from tropism_sim.pico.chip import Pico

    board_names.CORE.write_text(json.dumps(measure(Pico()), indent=1) + "\n")
