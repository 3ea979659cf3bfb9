"""Board files that d835360 accepted, and a calibration that it wrote."""

from pathlib import Path

import pytest

from fake_machine import assembled
from tropism_boards import calibration
from tropism_host.project.board_files import load_board

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize(
    ("file", "readings"),
    [
        ("board_xrp.py", {"floor": 500, "light_left": 250, "bump_left": 0, "heading_deg": 7}),
        ("board_maker_pi.py", {"floor": 250, "range_mm": 4000}),
    ],
)
def test_a_board_file_keeps_its_pins_and_sensors(fake, file, readings):
    hardware, bot = assembled(load_board(RELEASED / file))
    fake.analogue |= {26: 37712, 27: 16384}
    hardware.tend(bot, False)
    hardware.sense(bot)
    assert {name: bot.reading(name) for name in readings} == readings


def test_a_calibration_drives_the_same_pins_as_hard(fake):
    chassis = load_board("xrp")
    hardware, _ = assembled(
        chassis, calibration.parse((RELEASED / "calibration_xrp.json").read_bytes(), chassis)
    )
    hardware.drive(40, 80)
    assert fake.high(chassis.motor_pins) == {14: 100, 15: 50, 6: 100, 7: 74}
