"""The XRP kit: the Beta controller (RP2040) and its successor (RP2350), told apart on the board."""

from tropism_boards.parts import (
    Battery,
    Chassis,
    DirectionPwm,
    Encoder,
    Floor,
    Gyro,
    Servo,
    Sonar,
    TwoPwm,
    spare,
)

_ASIDE_MM = 10  # of each line sensor

BETA = Chassis(
    "xrp",
    left=DirectionPwm(direction=6, pwm=7, mirrored=True),
    right=DirectionPwm(direction=14, pwm=15),
    sensors={
        "range_mm": Sonar(trigger=20, echo=21),
        "floor": Floor(26, left_mm=_ASIDE_MM),
        "battery_mv": Battery(28, full_scale_mv=13300),
        "floor_left": spare(Floor(26, left_mm=_ASIDE_MM)),
        "floor_right": spare(Floor(27, left_mm=-_ASIDE_MM)),
        "left_mm": spare(Encoder(4, 5)),
        "right_mm": spare(Encoder(13, 12)),
        "heading_deg": spare(Gyro(sda=18, scl=19)),
    },
    outputs={"servo_1": spare(Servo(16)), "servo_2": spare(Servo(17))},
    button=22,
    led="LED",
    wifi=True,
    track_mm=155,
    radius_mm=100,
    top_speed_mm_s=280,
    low_battery_mv=4100,  # below this the maker's library takes the motors to be unpowered
)

RP2350 = BETA.replace(
    chip="RP2350B",
    left=TwoPwm(forward=34, backward=35),
    right=TwoPwm(forward=33, backward=32),
    sensors={
        "range_mm": Sonar(trigger=0, echo=1),
        "floor": Floor(44, left_mm=_ASIDE_MM),
        "battery_mv": Battery(46, full_scale_mv=13300),
        "floor_left": spare(Floor(44, left_mm=_ASIDE_MM)),
        "floor_right": spare(Floor(45, left_mm=-_ASIDE_MM)),
        "left_mm": spare(Encoder(30, 31)),
        "right_mm": spare(Encoder(25, 24)),
        "heading_deg": spare(Gyro(sda=38, scl=39)),
    },
    outputs={"servo_%d" % (n + 1): spare(Servo(pin)) for n, pin in enumerate((6, 9, 7, 8))},
    button=36,
)

BOARD = BETA.replace(on_rp2350=RP2350)
