"""Motors in any of three wirings, and the one way to stop them that outlasts the program."""

from machine import PWM, Pin

from tropism.native import const, micropython

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

    Output = Callable[[int], object]

unwired: "Output" = abs  # the quickest output that does nothing


class Wheel:
    """Every wiring is three outputs that take a duty: a plain pin goes high for any but 0.

    An effort of `e` gives the duty `floor + e * gain`.
    """

    def __init__(self, forward: "Output", backward: "Output", speed: "Output", floor: int, gain: int) -> None:
        self._forward = forward
        self._backward = backward
        self._speed = speed
        self._floor = floor
        self._gain = gain

    @micropython.viper
    def drive(self, effort: int) -> object:
        size = effort if effort > 0 else 0 - effort
        duty = int(self._floor) + size * int(self._gain) if size else 0
        self._forward(duty if effort > 0 else 0)
        self._backward(duty if effort < 0 else 0)
        return self._speed(duty)


class Motors:
    """Both wheels. Their pins are plain low outputs from a halt until the next effort."""

    def __init__(
        self,
        left: Wheel,
        right: Wheel,
        pins: "tuple[int, ...]",
        pwm: "tuple[int, ...]",
        standby: "int | None",
    ) -> None:
        self._left = left
        self._right = right
        self._pins = [Pin(pin) for pin in pins]
        self._pwm = [Pin(pin) for pin in pwm]
        self._standby = unwired if standby is None else Pin(standby).value
        self.halt()

    @micropython.native
    def drive(self, left: int, right: int) -> None:
        if not self._engaged and (left or right):
            self._engage()
        self._left.drive(left)
        self._right.drive(right)

    def halt(self) -> None:
        # A duty of 0 is not enough: it waits for the period's end, and a soft reset may freeze the pin first.
        for pin in self._pins:
            pin.init(Pin.OUT, value=0)
        self._engaged = False
        self.drive(0, 0)

    def _engage(self) -> None:
        for pin in self._pwm:
            PWM(pin)
        self._standby(1)
        self._engaged = True
