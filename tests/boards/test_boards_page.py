"""The examples in docs/boards.md."""

import re
import runpy
from pathlib import Path

import pytest

from tropism_boards import calibration, pico
from tropism_host.project.board_files import load_board

PAGE = (Path(__file__).parents[2] / "docs" / "boards.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_board_file_is_accepted_and_its_sensors_read(fake, tmp_path, example):
    from tropism.bot import Bot
    from tropism_boards.assembly import assemble, open_sensors

    (tmp_path / "my_robot.py").write_text(example, encoding="utf-8")
    load_board(tmp_path / "my_robot.py")
    chassis = runpy.run_path(tmp_path / "my_robot.py")["BOARD"]  # which sees the fake `machine`
    hardware, _ = assemble(chassis, open_sensors(chassis), calibration.neutral())
    bot = Bot(hardware.sensors, 0)
    hardware.tend(bot, False)
    hardware.sense(bot)
    assert [type(getattr(bot, sensor)) for sensor in chassis.sensors] == [int] * len(chassis.sensors)


def test_the_calibration_file_is_accepted():
    tuning = calibration.parse(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1].encode(), pico.BOARD)
    assert (tuning.left.reversed, tuning.right.trim) == (True, 92)
