"""The XRP kit: the Beta controller (RP2040) and its successor (RP2350), told apart on the board."""

from tropism_boards.parts import Analogue, Battery, Chassis, DirectionPwm, Sonar, TwoPwm

BETA = Chassis(
    "xrp",
    left=DirectionPwm(direction=6, pwm=7, mirrored=True),
    right=DirectionPwm(direction=14, pwm=15),
    sensors={
        "range_mm": Sonar(trigger=20, echo=21),
        "floor": Analogue(26),
        "battery_mv": Battery(28, full_scale_mv=13300),
    },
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
        "floor": Analogue(44),
        "battery_mv": Battery(46, full_scale_mv=13300),
    },
    button=36,
)

BOARD = BETA.replace(on_rp2350=RP2350)
