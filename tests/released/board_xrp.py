from tropism_boards import xrp
from tropism_boards.parts import Analogue, Custom, Switch, Uart

BOARD = xrp.BETA.replace(
    sensors=dict(
        xrp.BETA.parts,
        floor=Analogue(26, low=23000, high=52400),
        light_left=Analogue(27),
        bump_left=Switch(16),
        heading_deg=Custom(lambda: lambda: 7, pins=(18, 19)),
    ),
    link=Uart(4, 5, baud=9600),
)
