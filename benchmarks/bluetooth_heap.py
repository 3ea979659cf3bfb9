"""The heap that is left on the emulated XRP Beta by the fullest lab, with clues and a host on Bluetooth.

The emulator has no radio chip, so a stand-in takes the place of MicroPython's `bluetooth` module.
"""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from interpreters import FIRMWARE_TESTS, xrp_image
from rig import Rig
from tropism_host.project.compiler import RP2040, compile_module
from tropism_host.project.programs import SHIPPED
from tropism_sim.pico.wires import Lsm6dso

PROGRAM = (
    (SHIPPED / "line_follower.py").read_text()
    + """
STATES[1] = STATES[1].replace(clues=["battery_mv", "floor_left", "range_mm"])
"""
)
JOIN_AND_WEIGH = """
import gc, sys, bluetooth
from tropism.drivers.loop import last_runtime as runtime
from tropism.link.seal import Seal, challenge
from tropism.link.wire import encode

ble = bluetooth.BLE.newest

def say(line, answer):
    ble.peer_writes(line)
    heard = b""
    for _ in range(100):
        ble.schedule()
        runtime.board.due_ms = __import__("time").ticks_ms() + 20
        runtime.tick(20)
        if ble.sent:
            heard = heard[-100:] + ble.sent.pop()
            ble.peer_confirms()
        if answer in heard:
            return heard
    raise OSError("no answer")

ble.peer_connects()
ble.peer_asks_for_mtu(247)
own = challenge(bytes(16))
seal = Seal(bytes(32), own, say(own + b"\\n", b"\\n")[:-1], False)
say(seal.wrap(b""), b"\\n")
say(seal.wrap(encode("-", ("describe", 7, 0))[:-2]), b" health ")
# The host's half is no part of the robot.
del seal, say, Seal, challenge, encode
for name in ("tropism.link.seal", "tropism.link.wire", "tropism.link"):
    del sys.modules[name]
del sys.modules["tropism"].link
gc.collect()
print(gc.mem_free(), gc.mem_alloc())
"""


def measure():
    name, stand_in = compile_module((FIRMWARE_TESTS / "bluetooth.py").read_text(), "bluetooth.py", RP2040)
    key = json.dumps({"name": "ada", "key": "00" * 32, "base": ""}).encode()
    rig = Rig(PROGRAM, "xrp", xrp_image(), {name: stand_in, "tropism_data/key.json": key})
    rig.pico.i2c[1].devices[0x6B] = Lsm6dso(lambda: 0)
    hello = rig.rejoin()
    if hello.fault or hello.notes:
        raise RuntimeError(hello.fault or hello.notes)
    rig.press()
    rig.pico.run(100)
    free, used = map(int, rig.pico.execute(JOIN_AND_WEIGH).split()[-2:])
    return {"heap_free_bytes": free, "heap_used_bytes": used}


if __name__ == "__main__":
    print(json.dumps(measure()))
