"""The real `tropism flash`, with real mpremote, against the emulated Pico on a pty.

Every kilobyte sent costs the emulator most of a second, so the board starts with most of the library.
TROPISM_BLANK_PICO=1 starts it without.
"""

import json
import os
from pathlib import Path

import pytest

from rig import Rig
from stand_ins import plugged_in
from tropism.errors import TropismError
from tropism_host import device as device_module
from tropism_host import greeting
from tropism_host.build import build
from tropism_host.compiler import RP2040, library
from tropism_host.device import open_device
from tropism_host.install import _halted
from tropism_sim.programs import find_program

FORAGER = find_program("forager")
# Slow decay: one input held high and the other on PWM, so that a low PWM pin alone is full power.
RACER = b"""\
import time
from machine import PWM, WDT, Pin
Pin(8, Pin.OUT, value=1)
PWM(9, freq=1000, duty_u16=50000)
Pin(11, Pin.OUT, value=1)
watchdog = WDT(timeout=500)
for interruption in range(3):
    try:
        while True:
            watchdog.feed()
            time.sleep_ms(50)
    except KeyboardInterrupt:
        pass
"""


def flash(desk, pico, *arguments):
    with plugged_in(pico, Path("pico")) as port:
        return json.loads(desk.tropism("flash", *arguments, "--port", port, "--json").out)["boards"][0]


def duties(pico):
    return [pico.duty(pin) for pin in (8, 9, 10, 11)]


def test_forager_replaces_a_stubborn_program_that_is_driving(desk, boot_pico):
    present = {} if os.environ.get("TROPISM_BLANK_PICO") else library(RP2040)
    present.pop("lib/tropism/rng.mpy", None)
    pico = boot_pico(present | {"main.py": RACER, "lib/tropism/rng.py": b"from mip import nonsense"})
    pico.run_until(lambda: pico.mcu.watchdog.timer.enable)
    result = flash(desk, pico, "--board", "pico")
    assert (result["greeted"], result["target"]) == (True, "armv6m")
    assert pico.files().items() >= build(FORAGER, "pico").items()
    assert pico.files()[result["backups"]["main.py"]] == RACER
    assert pico.watchdog_resets == 1
    assert duties(pico) == [0, 0, 0, 0]


def test_flashing_over_a_driving_robot_keeps_what_it_learned(desk):
    program = FORAGER.read_text(encoding="utf-8")
    rig = Rig(program + "STATES[-1].trial_ms = 100\n")
    rig.start()
    rig.pico.run(250)
    assert rig.is_driving()
    assert rig.watchdog_is_armed()
    result = flash(desk, rig.pico)
    assert (result["greeted"], result["board"], result["copied"]) == (True, "pico", ["program.py"])
    assert rig.pico.watchdog_resets == 1
    assert not rig.is_driving()
    assert sum(behaviour.trials for behaviour in rig.join().states[-1].behaviours) >= 2
    rig.start()


def test_breaking_in_leaves_no_pwm_pin_frozen_and_a_foreign_program_stopped(boot_pico, tmp_path):
    pico = boot_pico({"main.py": RACER})
    pico.run_until(lambda: pico.mcu.watchdog.timer.enable)
    with plugged_in(pico, tmp_path / "pico") as port, open_device(port):
        pass
    pico.run(1000)
    assert duties(pico)[:2] == [0, 0]
    assert pico.watchdog_resets == 0


def test_a_board_whose_boot_py_never_returns_is_not_reset_out_of_reach(desk, boot_pico, monkeypatch):
    monkeypatch.setattr(device_module, "BOOT_SECONDS", 1)
    pico = boot_pico({"main.py": build(FORAGER, "pico")["main.py"]})
    pico.execute("with open('boot.py', 'w') as f: f.write('import time\\nwhile True: time.sleep(1)')")
    with plugged_in(pico, Path("pico")) as port:
        assert "boot.py on pico does not return" in desk.tropism("flash", "--port", port, status=1).err
    pico.run(200)
    assert pico.watchdog_resets == 0


def test_a_half_flashed_robot_stands_still_says_why_and_sends_no_greeting(boot_pico, tmp_path):
    files = build(FORAGER, "pico")
    pico = boot_pico(files | {"main.py": _halted(files["main.py"], name_board=True)})
    pico.read_until(b"Run `tropism flash` again", 1000)
    assert all(pico.mcu.gpio[pin].output_enable and not pico.level(pin) for pin in (8, 9, 10, 11))
    with (
        plugged_in(pico, tmp_path / "pico") as port,
        pytest.raises(TropismError, match=r"main\.py has ended"),
    ):
        greeting.await_greeting(port, None)
