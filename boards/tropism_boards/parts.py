"""The words in which a robot is described. Importing this touches no hardware.

Pins are GPIO numbers. A part's `open` loads its driver, and is only ever called on the board.
"""

from tropism.native import const

TYPE_CHECKING = const(False)
if TYPE_CHECKING:
    from collections.abc import Callable

    from tropism.drivers.hardware import Sensor


class Motor:
    """One of the three wirings below, as the pins that it drives."""

    def __init__(
        self,
        pwm: "tuple[int, ...]",
        high_forward: "int | None" = None,
        high_backward: "int | None" = None,
    ) -> None:
        self.pwm = pwm
        self.high_forward = high_forward
        self.high_backward = high_backward
        self.pins = pwm + tuple(pin for pin in (high_forward, high_backward) if pin is not None)


class TwoPwm(Motor):
    """A PWM pin for each direction: DRV8833, MX1508."""

    def __init__(self, forward: int, backward: int) -> None:
        super().__init__((forward, backward))


class DirectionPwm(Motor):
    """A direction pin, low for forward unless `mirrored`, and a PWM pin: DRV8835, DRV8838."""

    def __init__(self, direction: int, pwm: int, mirrored: bool = False) -> None:
        super().__init__((pwm,), direction if mirrored else None, None if mirrored else direction)


class TwoDirectionsPwm(Motor):
    """A pin that is high for each direction, and a PWM pin: TB6612, L298N."""

    def __init__(self, forward: int, backward: int, pwm: int) -> None:
        super().__init__((pwm,), forward, backward)


class Sonar:
    """An HC-SR04. Reads millimetres."""

    def __init__(self, trigger: int, echo: int) -> None:
        self.pins = (trigger, echo)

    def open(self, name: str) -> "Sensor":
        from tropism.drivers.sonar import SonarSensor

        return SonarSensor(name, *self.pins)


class Analogue:
    """A voltage. Reads 0 where `read_u16` gives `low` and 1000 where it gives `high`; swap them to invert."""

    top = 1000

    def __init__(self, pin: int, low: int = 0, high: int = 65535) -> None:
        self.pins = (pin,)
        self.low = low
        self.high = high

    def open(self, name: str) -> "Sensor":
        from tropism.drivers.analogue import AnalogueSensor

        return AnalogueSensor(name, self.pins[0], self.low, self.high, self.top)


class Battery(Analogue):
    """A battery behind a divider. Reads millivolts; `full_scale_mv` is what puts 3.3 V on the pin."""

    def __init__(self, pin: int, full_scale_mv: int) -> None:
        super().__init__(pin)
        self.top = full_scale_mv


class Switch:
    """A switch to ground. Reads 1 while it is pressed."""

    def __init__(self, pin: int, normally_closed: bool = False) -> None:
        self.pins = (pin,)
        self.normally_closed = normally_closed

    def open(self, name: str) -> "Sensor":
        from tropism.drivers.switch import SwitchSensor

        return SwitchSensor(name, self.pins[0], self.normally_closed)


class Custom:
    """A sensor of your own. `connect()` runs once on the board, and returns a function that reads it."""

    def __init__(self, connect: "Callable[[], Callable[[], int]]", pins: "tuple[int, ...]" = ()) -> None:
        self.connect = connect
        self.pins = pins

    def open(self, name: str) -> "Sensor":
        from tropism.drivers.custom import CustomSensor

        return CustomSensor(name, self.connect())


class Uart:
    """A serial radio, which carries the link in place of USB."""

    def __init__(self, tx: int, rx: int, baud: int = 115200) -> None:
        self.pins = (tx, rx)
        self.baud = baud


class Chassis:
    """A whole robot. docs/boards.md explains each argument."""

    def __init__(
        self,
        name: str,
        *,
        left: Motor,
        right: Motor,
        sensors: "dict[str, Sonar | Analogue | Switch | Custom]",
        standby: "int | None" = None,
        button: "int | None" = None,
        led: "int | str | None" = None,
        link: "Uart | None" = None,
        track_mm: int = 120,
        radius_mm: int = 75,
        top_speed_mm_s: int = 350,
        max_effort: int = 80,
        slew: int = 500,
        low_battery_mv: int = 0,
        tick_ms: int = 20,
        pwm_hz: int = 200,
        chip: str = "RP2040",
        on_rp2350: "Chassis | None" = None,
    ) -> None:
        self.name = name
        self.left = left
        self.right = right
        self.parts = sensors
        self.standby = standby
        self.button = button
        self.led = led
        self.link = link
        self.track_mm = track_mm
        self.radius_mm = radius_mm
        self.top_speed_mm_s = top_speed_mm_s
        self.max_effort = max_effort
        self.slew = slew
        self.low_battery_mv = low_battery_mv
        self.tick_ms = tick_ms
        self.pwm_hz = pwm_hz
        self.chip = chip
        self.on_rp2350 = on_rp2350

    @property
    def sensors(self) -> "tuple[str, ...]":
        return tuple(sorted(self.parts))

    @property
    def motor_pins(self) -> "tuple[int, ...]":
        return self.left.pins + self.right.pins + (() if self.standby is None else (self.standby,))

    def for_chip(self, machine: str) -> "Chassis":
        """The description that fits a board which calls itself `machine`."""
        return self.on_rp2350 if self.on_rp2350 and "RP2350" in machine else self

    def replace(self, **changes: object) -> "Chassis":
        """This robot with some arguments changed, on whichever chip it runs."""
        arguments = dict(self.__dict__)
        arguments["sensors"] = arguments.pop("parts")
        if self.on_rp2350:
            arguments["on_rp2350"] = self.on_rp2350.replace(**changes)
        arguments.update(changes)
        return Chassis(**arguments)
