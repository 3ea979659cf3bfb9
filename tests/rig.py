"""A built robot on the emulated Pico, with a sonar at its pins and a host on the emulated clock."""

import itertools
import tempfile
import textwrap
from pathlib import Path

import interpreters
from tropism import wire
from tropism_host.build import build
from tropism_host.decoder import Decoder
from tropism_host.events import Health, Hello
from tropism_sim.boards import load_board

ECHO_DELAY_US = 450
LOST_ECHO_US = 38_000


def image_of(program, board="pico"):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.py")
        path.write_text(textwrap.dedent(program), encoding="utf-8")
        return build(path, board)


class Rig:
    def __init__(self, program, board="pico", image=None, files=None, uart=False):
        interpreters.pico_image()
        from tropism_sim.pico.chip import Pico

        self.chassis = load_board(board)
        self.pico = Pico(image_of(program, board) | (files or {}), image=image)
        self.uart = uart
        self.range_mm = 1000
        """None for no echo; "unplugged" for no edge at all."""
        self._numbers = itertools.count(1)
        trigger, self._echo = self.chassis.parts["range_mm"].pins
        self.pico.on_pin(trigger, self._on_trigger)
        if "battery_mv" in self.chassis.parts:
            self.set_battery(6000)
        self.pico.run_until(lambda: b"about" in self._inbox(), 10_000)
        self.join()

    def _on_trigger(self, level):
        if not level and self.range_mm != "unplugged":
            width_us = LOST_ECHO_US if self.range_mm is None else self.range_mm * 5.8
            self.pico.after(ECHO_DELAY_US, lambda: self.pico.set_pin(self._echo, True))
            self.pico.after(ECHO_DELAY_US + width_us, lambda: self.pico.set_pin(self._echo, False))

    def set_battery(self, mv):
        battery = self.chassis.parts["battery_mv"]
        self.pico.set_adc(battery.pins[0], mv * 65535 // battery.top)

    def press(self, ms=100):
        self.pico.set_pin(self.chassis.button, False)
        self.pico.run(ms)
        self.pico.set_pin(self.chassis.button, None)

    def duties(self):
        return {pin: round(self.pico.duty(pin), 2) for pin in self.chassis.motor_pins if self.pico.duty(pin)}

    def is_driving(self):
        return bool(self.duties())

    def pins_are_held_low(self):
        """Low, and no longer with the PWM, which a soft reset would freeze at whatever level it had."""
        from rp2040py.gpio_pin import FUNCTION_PWM

        gpio = self.pico.mcu.gpio
        return not any(
            self.pico.level(pin) or gpio[pin].function_select == FUNCTION_PWM
            for pin in self.chassis.motor_pins
        )

    def watchdog_is_armed(self):
        return self.pico.mcu.watchdog.timer.enable

    def _inbox(self):
        return self.pico.uart[0].received if self.uart else self.pico.usb.received

    def send(self, *message):
        line = b"\n" + wire.encode(self.hello.boot if self.hello else "-", message)
        (self.pico.uart[0].write if self.uart else self.pico.write)(line)

    def hear(self):
        data = bytes(self._inbox())
        self._inbox().clear()
        self.events += self._decoder.feed(data, self.pico.now_us / 1e6)

    def join(self):
        """Arrive as a new host, and return the robot's description."""
        self.hello, self.events, self._replies = None, [], {}
        request = next(self._numbers)
        self._decoder = Decoder(request, lambda reply: self._replies.update({reply["command"]: reply}))
        for _ in range(20):
            self.send(*self._decoder.wanted())
            try:
                self.hello = self.wait_for(Hello, ms=500)
            except TimeoutError:
                continue
            return self.hello
        raise TimeoutError(f"no description, only {self.events}")

    def wait_for(self, kind, condition=lambda event: True, ms=10_000):
        """The first such event from now on."""
        self.hear()
        seen = len(self.events)

        def found():
            self.hear()
            return [event for event in self.events[seen:] if isinstance(event, kind) and condition(event)]

        self.pico.run_until(found, ms)
        return found()[0]

    def command(self, kind, *arguments):
        number = next(self._numbers)
        self.send(kind, number, *arguments)
        self.pico.run_until(lambda: self.hear() or number in self._replies, 5000)
        return self._replies[number]

    def start(self):
        assert "code" not in self.command("start")
        self.pico.run_until(self.is_driving, 1000)

    def health(self):
        """A report that was made after this call: the first to arrive may have been waiting."""
        self.wait_for(Health)
        return self.wait_for(Health)

    def reboot(self, files=None):
        self.pico.power_cycle(files)
        return self.rejoin()

    def rejoin(self):
        """Wait for the greeting of a board that is booting."""
        self._inbox().clear()
        self.pico.run_until(lambda: b"about" in self._inbox(), 10_000)
        return self.join()
