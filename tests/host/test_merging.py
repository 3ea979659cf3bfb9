"""`tropism memory merge`, on memories that robots have written."""

import json
import random
import shutil
from pathlib import Path

import pytest

import tropism
from bench import Bench, steady
from tropism import HOST, State
from tropism.errors import TropismError
from tropism.storage.origins import MAX_RUNS, RUN
from tropism.storage.restore import fingerprint_key
from tropism_host.runs.memories import encode, read_memory, samples
from tropism_host.runs.merging import merge, merge_files

RELEASED = Path(__file__).parents[1] / "released"
ARMS = [("a", steady(10)), ("b", steady(20)), ("c", steady(30))]


def program(arms=ARMS, **options):
    return [State("s", arms, **{"trial_ms": 20, "reward": lambda bot: 10 * bot.wanted_left} | options)]


def run(path, trials, boot, states=None, force=None, each_tick=lambda board: None, **options):
    robot = Bench(states or program(), seed=boot, boot=boot, memory=str(path), **options)
    robot.runtime.learners[0].chooser.steer(force, False)
    for _ in range(trials):
        each_tick(robot.board)
        robot.tick()
    robot.runtime.stop("button")
    return path


def trials(path):
    return sum(it.trials for state in read_memory(path).values() for it in samples(state).values())


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def merged(*names, into="all"):
    merge_files([Path(name) for name in names], Path(into), overwrite=True)
    return Path(into)


def test_each_trial_counts_once_through_copies_and_repeated_merges():
    luck, played = random.Random(1), 0
    known = {name: set() for name in "uvwxyz"}
    for name in known:
        run(name, 1, played := played + 1)
        known[name] = {played}
    for _ in range(60):
        one, other, third = luck.sample(sorted(known), 3)
        action = luck.choice(["run", "run", "copy", "merge"])
        if action == "run":
            run(one, count := luck.randrange(1, 6), played + 1)
            known[one] |= set(range(played + 1, (played := played + count) + 1))
        elif action == "copy":
            shutil.copy(other, one)
            known[one] = set(known[other])
        else:
            merged(other, third, other, into=one)
            known[one] = known[other] | known[third]
        assert trials(Path(one)) == len(known[one])
    for tally in read_memory(merged(*known))["s"]["behaviours"].items():
        assert tally[1]["total"] == 100_000 * (1 + "abc".index(tally[0])) * tally[1]["trials"]


def test_robots_that_began_from_one_file_of_the_first_release():
    old = RELEASED / "memory-forager.json"
    arms = [(name, steady(10)) for name in read_memory(old)["forage"]["behaviours"]]
    states = [State("forage", arms, trial_ms=20, reward=lambda bot: 1, rewards=(0, 3))]
    for boot, name in enumerate("xy"):
        run(shutil.copy(old, name), 10, boot, states)
    assert trials(merged("x", old, "y")) == trials(old) + 20
    assert merge([("one", read_memory(old)), ("two", read_memory(old))]).notes == []


def test_old_origins_are_folded_away_and_still_count_once():
    alone = program(ARMS[:1])
    run("x", 1, 0, alone)
    states = read_memory(Path("x"))
    runs = [word for origin in range(MAX_RUNS - 2) for word in (origin, 0, 0, 1, 100_000)]
    states["s"]["behaviours"]["a"] |= {"origins": runs, "total": 100_000 * (MAX_RUNS - 2)}
    states["s"]["behaviours"]["a"] |= dict.fromkeys(["tries", "trials"], MAX_RUNS - 2)
    for name, boots in [("x", range(1, 9)), ("y", range(10, 15)), ("z", [])]:
        Path(name).write_bytes(encode(states))
        for boot in boots:
            run(name, 1, boot, alone)
    assert len(read_memory(Path("x"))["s"]["behaviours"]["a"]["origins"]) <= MAX_RUNS * RUN
    assert trials(merged("z", "y", "x")) == MAX_RUNS - 2 + 13


def test_trials_that_were_owed_at_a_save_count_once():
    states = program(reward=HOST, missing=0)
    robot = Bench(states, memory="x")
    robot.tick(5)
    robot.runtime.pending.hear_teacher()
    robot.runtime.stop("button")
    run(shutil.copy("x", "y"), 1, 7, states)
    assert trials(merged("x", "y")) == 5


@pytest.mark.parametrize("name", sorted(set(tropism.POLICIES) - {"Contextual", "Uniform", "Supervised"}))
def test_the_merged_policy_prefers_what_only_another_robot_found(name):
    states = program(policy=getattr(tropism, name), reward=lambda bot: 900 * (bot.wanted_left == 30) + 50)
    for arm, file in enumerate("xyz"):
        run(file, 60, arm, states, force=arm)
    robot = Bench(states, memory=str(merged("x", "y", "z")))
    assert robot.runtime.memory.notes == []
    assert [robot.policy().count(arm) for arm in range(3)] == [60] * 3
    robot.tick(30)
    assert robot.policy().count(2) > 60 + 15


def test_merged_rules_know_the_clues_that_each_robot_met():
    def reward(bot):
        return 900 if (bot.floor > 500) == (bot.wanted_left == 10) else 100

    luck = random.Random(1)
    for boot, (name, low, arms) in enumerate([("x", 0, ARMS), ("y", 600, ARMS[1::-1])]):
        states = program(arms, reward=reward, clues=["floor"])
        run(
            name,
            250,
            boot,
            states,
            each_tick=lambda board, low=low: setattr(board, "floor", low + luck.randrange(400)),
        )
    robot = Bench(program(ARMS[:2], reward=reward, clues=["floor"]), memory=str(merged("x", "y", "x")))
    assert (robot.runtime.memory.notes, trials(Path("all"))) == ([], 500)
    assert [robot.policy().best([floor]) for floor in (50, 350, 650, 950)] == [1, 1, 0, 0]
    assert read_memory(merged("all", "x", "y", into="again")) == read_memory(Path("all"))


def marked(reward, **codes):
    found = {fingerprint_key("s", name): code for name, code in codes.items()}
    return {"version": 1, "fingerprints": found | {fingerprint_key("s", ""): [reward, 0]}}


def test_what_other_programs_learned_is_left_out_with_a_word(desk):
    run("x", 4, 1, force=0, fingerprints=marked(1, a=1, b=1, c=1))
    run("edited", 5, 2, force=0, fingerprints=marked(1, a=2, b=1, c=1))
    run("edited", 6, 3, force=1, fingerprints=marked(1, a=2, b=1, c=1))
    run("rewarded", 7, 4, force=2, fingerprints=marked(2, a=1, b=1, c=1))
    files = [Path(name).resolve() for name in ("x", "edited", "rewarded")]
    result = json.loads(desk.tropism("memory", "merge", *files, "-o", Path("all").resolve(), "--json").out)
    assert [it["trials"] for it in result["states"]["s"].values()] == [4, 6, 0]
    assert [note.partition("left out ")[2] for note in result["notes"]] == [
        "the trials of a (5), because the code differs",
        "the trials of c (7), because its reward differs",
    ]


def test_a_file_is_replaced_only_if_nothing_is_lost():
    x, y, z = (run(Path(name), 3, boot) for boot, name in enumerate("xyz"))
    with pytest.raises(TropismError, match="overwrite"):
        merge_files([x, y], z, overwrite=False)
    merge_files([x, y, z], z, overwrite=False)
    assert trials(z) == 9
