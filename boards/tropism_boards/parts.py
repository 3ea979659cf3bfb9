"""The parts from which a robot is described. Importing this touches no hardware.

Pins are GPIO numbers. A part's `open` is only called on the board, and its `model` only on the desktop.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tropism.drivers.hardware import Driver

    Model = Callable[[Any], float]


class Part:
    """What a part asks of the chip. The desktop checks a robot's wiring from this alone."""

    pins: "tuple[int, ...]" = ()
    pwm: "tuple[int, ...]" = ()
    analogue = False
    """Whether its pins must be able to read a voltage."""
    bus = False
    """Whether it may share its pins with other such parts."""
    limits: "tuple[tuple[str, int, int], ...]" = ()
    """Each of its settings, with the least and the most that it may be."""

    def problem(self, name: str) -> "str | None":
        """Any other mistake in it."""
        return None


class Motor(Part):
    """One of the three wirings below, as the pins that it drives. It is safe while all are driven low."""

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


class Sensor(Part):
    """It faces `facing_deg` anticlockwise from ahead, and sits `ahead_mm` and `left_mm` from mid-axle.

    `model(body)` is its reading in the simulator, or None if the simulator cannot know it.
    """

    model: "Model | None" = None
    period_ms = 0
    """How long a reading stands, if longer than a tick."""

    def __init__(
        self,
        pins: "tuple[int, ...]",
        *,
        facing_deg: "float | None" = None,
        ahead_mm: "float | None" = None,
        left_mm: "float | None" = None,
        model: "Model | None" = None,
    ) -> None:
        self.pins = pins
        self.facing_deg = facing_deg
        self.ahead_mm = ahead_mm
        self.left_mm = left_mm
        if model is not None:
            self.model = model

    def open(self, name: str) -> "Driver":
        raise NotImplementedError

    def assume(self, model: "Callable[[Any, Any], float]", facing_deg: int) -> None:
        """Take what the part's name suggests, wherever the part does not say."""
        if self.facing_deg is None:
            self.facing_deg = facing_deg
        if self.model is None:
            self.model = lambda body: model(self, body)


class Sonar(Sensor):
    """An HC-SR04. Reads millimetres."""

    period_ms = 60

    def __init__(self, trigger: int, echo: int, **mounting: "Any") -> None:
        super().__init__((trigger, echo), **mounting)

    def open(self, name: str) -> "Driver":
        from tropism.drivers.sonar import SonarSensor

        return SonarSensor(name, *self.pins)

    def model(self, body: "Any") -> "Any":
        return body.distance_mm(self.facing_deg or 0, self.ahead_mm, self.left_mm)


class Analogue(Sensor):
    """A voltage. Reads 0 where `read_u16` gives `low` and 1000 where it gives `high`; swap them to invert."""

    analogue = True
    limits: "tuple[tuple[str, int, int], ...]" = (("low", 0, 65535), ("high", 0, 65535))
    top = 1000

    def __init__(self, pin: int, low: int = 0, high: int = 65535, **mounting: "Any") -> None:
        super().__init__((pin,), **mounting)
        self.low = low
        self.high = high

    def problem(self, name: str) -> "str | None":
        close = abs(self.high - self.low) < 256
        return "has low and high too close. They are raw readings, 0 to 65535" if close else None

    def open(self, name: str) -> "Driver":
        from tropism.drivers.analogue import AnalogueSensor

        return AnalogueSensor(name, self.pins[0], self.low, self.high, self.top)


class Floor(Analogue):
    """A reflectance sensor that looks down. White is 0 and black 1000."""

    def model(self, body: "Any") -> "Any":
        return body.floor(self.ahead_mm, self.left_mm or 0)


class Light(Analogue):
    """A light sensor. Dark is 0 and bright 1000."""

    def model(self, body: "Any") -> "Any":
        return body.light(self.facing_deg or 0)


class Battery(Analogue):
    """A battery behind a divider. Reads millivolts; `full_scale_mv` is what puts 3.3 V on the pin."""

    limits = (("full_scale_mv", 1000, 60_000),)

    def __init__(self, pin: int, full_scale_mv: int) -> None:
        super().__init__(pin)
        self.top = self.full_scale_mv = full_scale_mv

    def problem(self, name: str) -> "str | None":
        return (
            None
            if name == "battery_mv"
            else "is a battery, and only battery_mv can stop the robot. Rename it"
        )

    def model(self, body: "Any") -> "Any":
        return body.battery_mv()


class Switch(Sensor):
    """A switch to ground. Reads 1 while it is pressed. One that faces somewhere is a bumper."""

    def __init__(self, pin: int, normally_closed: bool = False, **mounting: "Any") -> None:
        super().__init__((pin,), **mounting)
        self.normally_closed = normally_closed

    def open(self, name: str) -> "Driver":
        from tropism.drivers.switch import SwitchSensor

        return SwitchSensor(name, self.pins[0], self.normally_closed)

    def model(self, body: "Any") -> "Any":
        return self.facing_deg is not None and body.touching(self.facing_deg)


class Custom(Sensor):
    """A sensor of your own. `connect()` runs once on the board, and returns a function that reads it."""

    bus = True

    def __init__(
        self, connect: "Callable[[], Callable[[], int]]", pins: "tuple[int, ...]" = (), **mounting: "Any"
    ) -> None:
        super().__init__(pins, **mounting)
        self.connect = connect

    def problem(self, name: str) -> "str | None":
        return None if callable(self.connect) else "must be Custom(function); do not call the function"

    def open(self, name: str) -> "Driver":
        from tropism.drivers.custom import CustomSensor

        return CustomSensor(name, self.connect())


class Uart(Part):
    """A serial radio, which carries the link in place of USB."""

    limits = (("baud", 9600, 1_000_000),)

    def __init__(self, tx: int, rx: int, baud: int = 115200) -> None:
        self.pins = (tx, rx)
        self.baud = baud

    def problem(self, name: str) -> "str | None":
        tx, rx = self.pins
        if (tx % 4, rx % 4) == (0, 1) and (tx + 4) & 8 == (rx + 4) & 8:
            return None
        return "cannot work: no UART has tx on GP%d and rx on GP%d. Use 0 and 1, 4 and 5, or 12 and 13" % (
            tx,
            rx,
        )


# What these names mean, whichever part reads them.
_USUAL: "dict[str, tuple[Any, int]]" = {
    "range_mm": (Sonar.model, 0),
    "floor": (Floor.model, 0),
    "light_left": (Light.model, 45),
    "light_right": (Light.model, -45),
    "bump_left": (Switch.model, 45),
    "bump_right": (Switch.model, -45),
    "battery_mv": (Battery.model, 0),
}


class Chassis:
    """A whole robot. docs/boards.md explains each argument."""

    def __init__(
        self,
        name: str,
        *,
        left: Motor,
        right: Motor,
        sensors: "dict[str, Sensor]",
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
        wifi: bool = False,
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
        self.wifi = wifi
        self.on_rp2350 = on_rp2350
        for sensor, usual in _USUAL.items():
            if sensor in sensors and isinstance(sensors[sensor], Sensor):
                sensors[sensor].assume(*usual)

    @property
    def sensors(self) -> "tuple[str, ...]":
        return tuple(sorted(self.parts))

    @property
    def motor_pins(self) -> "tuple[int, ...]":
        return self.left.pins + self.right.pins + (() if self.standby is None else (self.standby,))

    @property
    def has_battery(self) -> bool:
        return "battery_mv" in self.parts

    def users(self) -> "list[tuple[str, str, Part]]":
        """All that takes pins: how a message calls it, its name, and its part."""
        users: list[tuple[str, str, Part]] = [
            ("the left motor", "", self.left),
            ("the right motor", "", self.right),
        ]
        users += [("sensor " + name, name, part) for name, part in self.parts.items()]
        users += [("the link", "", self.link)] if self.link else []
        for role in ("standby", "button", "led"):
            part = Part()
            part.pins = (getattr(self, role),)
            if part.pins[0] is not None and (role, getattr(self, role)) != ("led", "LED"):
                users.append(("the " + role, "", part))
        return users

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
        chassis = Chassis(**arguments)
        if not (chassis.has_battery or "low_battery_mv" in changes):
            chassis.low_battery_mv = 0
        return chassis
