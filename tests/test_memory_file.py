"""Whenever the power goes, the old state or the new one is left."""

import builtins
import itertools
import json
import os
from pathlib import Path

import pytest

from bench import Bench, steady
from tropism import UCB1, State
from tropism.errors import TropismError
from tropism.storage import memory_file

PROGRAM = [
    State("för", [("b", steady(1)), ("a é", steady(2))], trial_ms=20, policy=UCB1, reward=lambda bot: 2 / 3)
]


class PowerCut(BaseException):
    pass


def learned(path, ticks):
    robot = Bench(PROGRAM, memory=str(path))
    robot.tick(ticks)
    robot.runtime.stop("host")
    return memory_file.parse(Path(path).read_bytes())


@pytest.fixture
def generations(tmp_path):
    return [learned(tmp_path / "source", 3) for _ in range(3)]


def cut_power_after(steps, patch):
    """Each byte written, each removal and each rename is a step."""
    left = itertools.count(steps, -1)

    def step(action):
        def counted(*arguments):
            if next(left) <= 0:
                raise PowerCut
            return action(*arguments)

        return counted

    class ByteByByte:
        def __init__(self, path):
            self.file = step(open)(path, "wb")

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.file.close()

        def write(self, data):
            for byte in data:
                step(self.file.write)(bytes([byte]))

    def opener(path, mode):
        return ByteByByte(path) if "w" in mode else builtins.open(path, mode)

    patch.setattr(memory_file, "open", opener, raising=False)
    patch.setattr(os, "rename", step(os.rename))
    patch.setattr(os, "remove", step(os.remove))


@pytest.mark.parametrize("earlier_saves", [0, 1, 2])
def test_a_save_cut_at_every_step_leaves_the_old_or_the_new_state(tmp_path, generations, earlier_saves):
    old, new = [{}, *generations][earlier_saves], generations[2]
    found = []
    for steps in itertools.count():
        path = str(tmp_path / str(steps))
        for states in generations[:earlier_saves]:
            memory_file.save(path, states)
        with pytest.MonkeyPatch.context() as patch:
            cut_power_after(steps, patch)
            try:
                memory_file.save(path, new)
                break
            except PowerCut:
                pass
        notes = []
        found.append(memory_file.load(path, notes))
        assert found[-1] in (old, new)
        assert (memory_file.load(path, notes), notes) == (found[-1], [])
    assert (found[0], found[-1]) == (old, new)


def test_a_file_truncated_at_every_byte_is_set_aside_for_the_save_before(tmp_path, generations):
    whole = (tmp_path / "source").read_bytes()
    for size in range(len(whole)):
        path = tmp_path / f"cut{size}"
        for states in generations[1:]:
            memory_file.save(str(path), states)
        path.write_bytes(whole[:size])
        assert memory_file.load(str(path), []) == memory_file.load(str(path), []) == generations[1]
        assert Path(f"{path}.unreadable1").read_bytes() == whole[:size]


def test_layout_is_free_but_content_is_not(generations):
    document = memory_file.document(generations[0])
    restyled = json.dumps(document, indent=2, sort_keys=True, ensure_ascii=False).replace("\n", "\r\n")
    assert memory_file.parse(restyled.encode("utf-8-sig")) == generations[0]
    for changed, cause in (
        (restyled.replace('"trials": 1', '"trials": 7'), "checksum"),
        (restyled.replace('"version": 1', '"version": 2'), "format version 2"),
        (json.dumps(memory_file.document({"s": {"rewards": [0, 1]}})), "not a whole"),
        ("[" * 100_000, "not a whole"),
        ("[]", "not a whole"),
    ):
        with pytest.raises(ValueError, match=cause):
            memory_file.parse(changed.encode())


def test_deleting_the_file_forgets_and_a_folder_is_left_alone(tmp_path, generations):
    (tmp_path / "source").unlink()
    assert memory_file.load(str(tmp_path / "source"), []) == {}
    with pytest.raises(TropismError, match="not a file"):
        memory_file.load(str(tmp_path), [])


def test_a_desktop_file_opens_on_micropython_and_back(tmp_path, generations, micropython, run_script):
    text = run_script(
        micropython,
        f"""
from binascii import hexlify
from tropism.storage.memory_file import parse, save
save("copy", parse({(tmp_path / "source").read_bytes()!r}))
print(hexlify(open("copy", "rb").read()).decode())
""",
    )
    assert memory_file.parse(bytes.fromhex(text)) == generations[2]
