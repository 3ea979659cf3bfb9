"""The wires between an emulated Pico and the arena: motor pins drive wheels, and the world drives inputs."""

from tropism_boards.parts import Analogue, Motor, Sonar, Switch
from tropism_sim.arena.body import SONAR_MAX_MM
from tropism_sim.arena.physics import Arena
from tropism_sim.pico.chip import Pico

ECHO_DELAY_US = 450
ECHO_US_PER_MM = 5.8
LOST_ECHO_US = 38_000


def echo(pico: Pico, pin: int, range_mm: float) -> None:
    """Answer a trigger as an HC-SR04 does."""
    width_us = range_mm * ECHO_US_PER_MM if range_mm < SONAR_MAX_MM else LOST_ECHO_US
    pico.after(ECHO_DELAY_US, lambda: pico.set_pin(pin, True))
    pico.after(ECHO_DELAY_US + width_us, lambda: pico.set_pin(pin, False))


class Wires:
    """Each part's model becomes the signal that its kind gives. A `Custom` sensor's pins carry nothing."""

    def __init__(self, pico: Pico, arena: Arena) -> None:
        self._pico = pico
        self._arena = arena
        self._parts = arena.chassis.parts.values()
        for part in self._parts:
            if isinstance(part, Sonar):
                self._answer_pings(part)
        self._set_inputs()

    def run(self, ms: float) -> None:
        """Let the chip and then the world run for `ms`."""
        chassis = self._arena.chassis
        self._pico.run(ms)
        powered = chassis.standby is None or self._pico.level(chassis.standby)
        self._arena.efforts = (self._effort(chassis.left), self._effort(chassis.right)) if powered else (0, 0)
        self._arena.step(ms)
        self._set_inputs()

    def _effort(self, motor: Motor) -> float:
        duties = [self._pico.duty(pin) for pin in motor.pwm]
        if len(duties) == 2:
            return 100 * (duties[0] - duties[1])
        forward, backward = (
            None if pin is None else self._pico.level(pin)
            for pin in (motor.high_forward, motor.high_backward)
        )
        # A lone direction pin means the other direction when it is low.
        forward, backward = (
            not backward if forward is None else forward,
            not forward if backward is None else backward,
        )
        return 100 * duties[0] * (forward - backward)

    def _answer_pings(self, sonar: Sonar) -> None:
        pico, body, (trigger, pin) = self._pico, self._arena.body, sonar.pins
        pico.on_pin(trigger, lambda high: None if high else echo(pico, pin, sonar.model(body)))

    def _set_inputs(self) -> None:
        pico, body = self._pico, self._arena.body
        for part in self._parts:
            if isinstance(part, Analogue) and part.model:
                share = min(1.0, max(0.0, part.model(body) / part.top))
                pico.set_adc(part.pins[0], round(part.low + share * (part.high - part.low)))
            elif isinstance(part, Switch):
                pico.set_pin(part.pins[0], False if bool(part.model(body)) != part.normally_closed else None)
