"""A Raspberry Pi Pico or Pico 2 with a DRV8833, an HC-SR04 and a reflectance sensor."""

from tropism_boards.parts import Analogue, Chassis, Sonar, TwoPwm

BOARD = Chassis(
    "pico",
    left=TwoPwm(forward=9, backward=8),
    right=TwoPwm(forward=11, backward=10),
    sensors={"range_mm": Sonar(trigger=3, echo=2), "floor": Analogue(26)},
    button=20,
    led="LED",
)
