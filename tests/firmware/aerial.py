"""A robot on the bench with its radio on, and a peer whose every line the test writes."""

import os

import bluetooth
from bench import Bench
from tropism.drivers.ble import Ble
from tropism.link import wire
from tropism.link.seal import Seal, challenge
from tropism.link.wireless import Wireless
from tropism.rng import Random

KEY = bytes(range(32))


def switch_radio_on(runtime, name="rover", key=KEY):
    radio = Ble(name)
    if not hasattr(os, "urandom"):  # the WebAssembly port
        random = Random(1)
        radio.noise = lambda size: bytes([random.below(256) for _ in range(size)])
    runtime.wireless = Wireless(runtime, runtime.link, radio, key, ("programs", "", None))
    return bluetooth.BLE.newest


class Aerial(Bench):
    def __init__(self, states, **options):
        super().__init__(states, started=False, **options)
        self.ble = switch_radio_on(self.runtime)
        self.board.port.room = 0
        self.heard = b""
        self.confirming = True
        self.tick()

    def tick(self, count=1):
        ble = self.ble
        for _ in range(count):
            ble.schedule()
            super().tick()
            if ble.sent and self.confirming:
                self.heard += ble.sent.pop()
                ble.peer_confirms()
            if ble.hung_up:
                ble.peer_disconnects()
        return self.motors

    def connect(self, mtu=247):
        self.heard, self.mtu = b"", mtu
        self.ble.peer_connects()
        if mtu != 23:
            self.ble.peer_asks_for_mtu(mtu)

    def leave(self):
        self.ble.peer_disconnects()
        self.tick()

    def write(self, data):
        for start in range(0, len(data), self.mtu - 3):
            self.ble.peer_writes(data[start : start + self.mtu - 3])

    def next_line(self):
        for _ in range(30):
            if b"\n" in self.heard:
                line, self.heard = self.heard.split(b"\n", 1)
                return line
            self.tick()
        return None

    def join(self, key=KEY, mtu=247):
        """Returns the robot's answer to the proof: empty if it is the robot's own proof."""
        self.connect(mtu)
        own = challenge(bytes(16))
        self.write(b"\n" + own + b"\n")
        self.seal = Seal(key, own, self.next_line(), False)
        self.proof = self.seal.wrap(b"")
        self.write(self.proof)
        answer = self.next_line()
        text = self.seal.unwrap(answer)
        return answer if text is None else text

    def sealed(self, *message):
        return self.seal.wrap(wire.encode(self.boot, message)[:-2])

    def texts(self):
        lines = self.heard.split(b"\n")
        self.heard = lines.pop()
        return [self.seal.unwrap(line) for line in lines]
