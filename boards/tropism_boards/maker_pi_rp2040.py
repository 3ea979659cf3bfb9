"""Cytron's Maker Pi RP2040: the left motor on M1, the right on M2. It shows GP16 on a blue LED."""

from tropism_boards import pico
from tropism_boards.parts import Battery, Servo, spare

BOARD = pico.BOARD.replace(
    name="maker-pi-rp2040",
    sensors=dict(pico.BOARD.parts, battery_mv=Battery(29, full_scale_mv=6600)),
    low_battery_mv=3300,  # it may run on one lithium cell
    outputs={"servo_%d" % (n + 1): spare(Servo(12 + n)) for n in range(4)},
    led=16,
)
