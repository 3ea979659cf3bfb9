from tropism_boards import pico
from tropism_boards.parts import Analogue, Custom, Switch


def connect_compass():
    from machine import I2C

    bus = I2C(0)
    return lambda: bus.readfrom(0x1E, 1)[0]


BOARD = pico.BOARD.replace(
    name="mine",
    sensors=dict(
        pico.BOARD.parts,
        bump_left=Switch(4),
        light_left=Analogue(27),
        compass=Custom(connect_compass),
    ),
)
