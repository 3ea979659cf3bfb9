import json
import subprocess
import sys

import pytest

import interpreters
from pupil import launch
from rig import only_in_a_sweep
from tropism.storage import memory_file
from tropism_boards.parts import Analogue, DirectionPwm, Switch, TwoDirectionsPwm
from tropism_host import RobotError, connect
from tropism_host.events import Pose, Sense
from tropism_host.runs.recording import Recording
from tropism_sim.board import FULLY_EQUIPPED, make_arena

WORLD = """
width_mm = 900
height_mm = 900

[robot]
x_mm = 300
y_mm = 450

[[food]]
x_mm = 480
y_mm = 450
radius_mm = 60
"""
PROGRAM = """
from tropism import UCB1, State, Total
from tropism.behaviours import back_left, cruise

STATES = [
    State("evade", [back_left], when=lambda bot: bot.range_mm < 200, trial_ms=300, reward=lambda bot: 1),
    State("forage", [cruise], policy=UCB1, trial_ms=1000, reward=Total(lambda bot: bot.found_food)),
]
"""


def tropism(folder, line):
    command = [sys.executable, "-m", "tropism_host", *line.split()]
    return json.loads(subprocess.check_output([*command, "--json"], cwd=folder))


def test_the_built_robot_feeds_and_evades_as_on_the_desktop(tmp_path):
    interpreters.pico_image()
    (tmp_path / "pen.toml").write_text(WORLD)
    (tmp_path / "robot.py").write_text(PROGRAM)
    sim = "sim robot.py --world pen.toml --board pico --minutes 0.04 --memory learned.json"
    desktop = tropism(tmp_path, f"{sim} --record desktop.mcap")
    pico = tropism(tmp_path, f"{sim} --record pico.mcap --on pico")

    assert desktop["states"]["forage"]["cruise"] == {"trials": 2, "mean": 0.5}
    assert pico["states"]["forage"]["cruise"] == {"trials": 4, "mean": 0.5}
    assert (
        pico["states"]["evade"]["back_left"]["trials"]
        == 2 * desktop["states"]["evade"]["back_left"]["trials"]
        > 0
    )
    saved = memory_file.parse((tmp_path / "learned.json").read_bytes())
    assert saved["forage"]["behaviours"]["cruise"]["total"] == 2000
    furthest = [
        max(event.x for event in Recording(tmp_path / name) if isinstance(event, Pose))
        for name in ("desktop.mcap", "pico.mcap")
    ]
    assert furthest[1] == pytest.approx(furthest[0], abs=40)
    assert any(isinstance(event, Sense) and event.left < 0 for event in Recording(tmp_path / "pico.mcap"))
    figures = pico["pico"]
    assert 0 < figures["reaction_us_median"] <= figures["reaction_us_max"]
    assert 0 < figures["busy_percent"] < 100
    assert figures["heap_bytes"] > 20_000


@only_in_a_sweep
def test_pulling_the_power_leaves_a_robot_that_stands_still_and_knows_what_it_saved(tmp_path):
    interpreters.pico_image()
    (tmp_path / "robot.py").write_text(PROGRAM)
    port = str(tmp_path / "port")
    with launch("sim", tmp_path / "robot.py", "--on", "pico", "--serial", port, "--no-page") as sim:
        switch = sim.stderr.readline().partition(": ")[2]
        sim.stderr.readline()
        with connect(port, timeout=300) as robot:
            robot.start()
            next(robot.trials())
            robot.stop()
            robot.start()
            subprocess.run(switch, shell=True, check=True)
            with pytest.raises(RobotError, match="rebooted"):
                list(robot.trials())
    assert not robot.running
    assert sum(state.behaviours[0].trials for state in robot.hello.states) >= 1


def test_the_loom_carries_every_wiring_and_sensor(boot_pico):
    from tropism_sim.pico.wires import Loom

    sensors = {"floor": Analogue(26, low=60000, high=10000), "bump_left": Switch(4, normally_closed=True)}
    left, right = DirectionPwm(6, 7, mirrored=True), TwoDirectionsPwm(12, 13, 14)
    arena = make_arena(
        "meadow", FULLY_EQUIPPED.replace(left=left, right=right, standby=15, sensors=sensors), 1
    )
    pico = boot_pico()
    loom = Loom(pico, arena)
    setup = "from machine import *\nfor n in 7, 14: PWM(Pin(n), freq=1000, duty_u16=32768)\n"
    for levels, efforts in (
        ((1, 1, 0, 1), (50, 50)),
        ((0, 0, 1, 1), (-50, -50)),
        ((1, 1, 1, 1), (50, 0)),
        ((1, 1, 0, 0), (0, 0)),
    ):
        pico.execute(f"{setup}for n, v in zip((6, 12, 13, 15), {levels}): Pin(n, Pin.OUT, value=v)")
        loom.run(1)
        assert arena.efforts == pytest.approx(efforts, abs=0.1)
    floor, bump = map(int, pico.execute("print(ADC(26).read_u16(), Pin(4, Pin.IN, Pin.PULL_UP)())").split())
    assert (floor, bump) == (pytest.approx(55000, abs=3000), 0)


def test_the_meter_agrees_with_a_loop_of_known_timing(boot_pico):
    from tropism_sim.pico.meter import Meter

    pico = boot_pico()
    meter = Meter(pico, FULLY_EQUIPPED)
    pico.execute("""
import machine, time
motors = [machine.PWM(machine.Pin(n), freq=200).duty_u16 for n in range(8, 12)]
time.ticks_us()  # the meter looks when the clock is read, so this leaves compiling out
machine.WDT(timeout=5000)
for work_us in 2000, 2000, 5000, 2000, 2000:
    time.sleep_ms(50)
    began = time.ticks_us()
    while time.ticks_diff(time.ticks_us(), began) < work_us:
        pass
    for motor in motors:
        motor(1)
""")
    figures = meter.figures()
    assert 2000 < figures["reaction_us_median"] < 2300
    assert 5000 < figures["reaction_us_max"] < 5300
    assert 13 / 263 < figures["busy_percent"] / 100 < 17 / 263
