"""The robot's process, on Unix MicroPython. Its stand-in radio is worked through its standard streams.

Each line is a word and an argument. `virtual_radios.py` is at the other end.
"""

import select
import sys
import time
from binascii import hexlify, unhexlify

TICK_MS = 2  # a packet goes out on each tick, so a quick one keeps the tests short


def serve(runtime, ble, on_other=None):
    poller = select.poll()
    poller.register(sys.stdin, select.POLLIN)
    sense = runtime.board.sense

    def sense_and_be_interrupted(bot):
        sense(bot)
        ble.schedule()

    runtime.board.sense = sense_and_be_interrupted
    advertised = None
    last = time.ticks_ms()
    while True:
        while poller.poll(0):
            if not (line := sys.stdin.readline()):
                return
            word, argument = line.rstrip("\n").split(" ", 1)
            if word == "writes":
                ble.peer_writes(unhexlify(argument))
            elif word == "asks_for_mtu":
                ble.peer_asks_for_mtu(int(argument))
            elif word in ("connects", "confirms", "disconnects"):
                getattr(ble, "peer_" + word)()
                advertised = advertised if word == "confirms" else None
            else:
                print("answer", on_other(word))
        now = time.ticks_ms()
        runtime.tick(max(TICK_MS, time.ticks_diff(now, last)))
        last = now
        if ble.sent:
            print("indicate", hexlify(ble.sent.pop()).decode())
        if ble.hung_up:
            ble.hung_up = False
            print("hang_up", "")
        if ble.advertisement and ble.advertisement != advertised:
            advertised = ble.advertisement
            print("advertise", hexlify(advertised).decode())
        time.sleep_ms(TICK_MS)
