"""Cytron's NanoXRP. docs/boards.md says why its servo ports, gyro and battery are left out."""

from tropism_boards.parts import Chassis, Encoder, Floor, Sonar, TwoPwm, spare

BOARD = Chassis(
    "nano-xrp",
    left=TwoPwm(forward=10, backward=11),
    right=TwoPwm(forward=0, backward=1),
    sensors={
        "range_mm": Sonar(trigger=22, echo=21),
        "floor": Floor(27),
        "floor_left": spare(Floor(26, left_mm=10)),
        "floor_right": spare(Floor(28, left_mm=-10)),
        "left_mm": spare(Encoder(8, 9, counts_per_turn=816, wheel_mm=34.6)),
        "right_mm": spare(Encoder(3, 2, counts_per_turn=816, wheel_mm=34.6)),
    },
    button=20,
    led="LED",
    wifi=True,
    track_mm=78,
    radius_mm=50,
)
