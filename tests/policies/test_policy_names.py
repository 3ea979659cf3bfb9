import json
import pickle

import pytest

import tropism
from tropism.errors import TropismError
from tropism.policies._base import Policy
from tropism.policies._custom import adopt
from tropism_host.project.policy_names import NAMES, parse_policy, rebuild


def test_every_policy_has_a_name_for_the_command_line():
    assert {"ab-test", "adaptive-ucb", "reward-penalty", "ucb1"} < set(NAMES)
    for name, policy in NAMES.items():
        assert parse_policy(name)(2, clues=1).name == policy


@pytest.mark.parametrize(
    "text", ["epsilon-greedy:epsilon=0.05", " Epsilon_Greedy: EPSILON = .05,", "EpsilonGreedy:epsilon=5e-2"]
)
def test_names_are_read_as_people_type_them(text):
    factory = pickle.loads(pickle.dumps(parse_policy(text)))
    assert repr(factory(3, rewards=(0, 9), seed=1)) == "EpsilonGreedy(3, rewards=(0, 9), epsilon=0.05)"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("ucb2", "choose from ab-test, adaptive-ucb"),
        ("ucb1:epsilon=1", "takes scale, initial, step"),
        ("uniform:step=1", "takes none"),
        ("greedy:step", "write key=number"),
        ("greedy:step=0,1", "write key=number"),
        ("greedy:step=1,step=1", "given twice"),
        ("greedy:step=7", "step must be a number from 0.000001 to 1"),
        ("greedy:step=nan", "step must be"),
        ("greedy:initial=1/2/3", "3 values for 2 arms"),
        ("contextual", "needs clues"),
        ("absent.py:Mine", "no policy file"),
        ("mine.py", "FILE.py:Name"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(TropismError, match=complaint):
        parse_policy(text)(2)


def test_an_own_policy_comes_from_a_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def Mine(arms, rewards, seed, favourite):\n    return arms, favourite\n", "utf-8-sig")
    assert parse_policy(f"{file}:Mine:favourite=2")(3) == (3, 2)
    with pytest.raises(TropismError, match="defines no policy 'Other'"):
        parse_policy(f"{file}:Other")
    for source, complaint in (("\n1 / 0", "line 2: ZeroDivisionError"), ("\n\ndef (", "line 3: ")):
        file.write_text(source, "utf-8")
        with pytest.raises(TropismError, match=complaint):
            parse_policy(f"{file}:Mine")


@pytest.mark.parametrize(
    "text",
    [*NAMES, "softmax:temperature=33.333,initial=-0.5/2/999.999,step=0.000001", "epsilon-greedy:decay=2.5"],
)
def test_settings_rebuild_a_policy_exactly(text):
    policy = parse_policy(text)(3, (-1, 1000), clues=2)
    rebuilt = rebuild(policy.name, json.loads(json.dumps(policy.settings())), 3, [-1, 1000])
    assert (type(rebuilt), rebuilt.words) == (type(policy), policy.words)


def test_what_cannot_be_rebuilt():
    assert type(rebuild("Policy", {}, 1, (0, 1))) is Policy
    assert rebuild("AdaptiveUCB", {}, 2, (0, 1)) is None
    namesake = type("UCB1", (tropism.UCB1,), {})(2)
    for own in (namesake, adopt(tropism.UCB1(2), 2, (0, 1))):
        assert rebuild(own.name, own.settings(), 2, (0, 1)) is None
    with pytest.raises(TropismError, match="cannot be rebuilt"):
        rebuild("UCB1", {"colour": 3}, 2, (0, 1))
