"""A recording replays only while its policy decides as it did. These sums were made with release 0.1.0."""

import zlib

import pytest

import tropism
from tropism.rng import Random


def checksum(name, parameters):
    """Of choices, chances and memory, with ties, lost and late rewards, cancelled tries and a reload."""
    luck, seen = Random(5), []
    for arms, top in (1, 1000), (2, 1), (10, 1000), (64, 3):
        policy, waiting = getattr(tropism, name)(arms, (0, top), 7, **parameters), []
        for turn in range(1500):
            waiting.append(arm := policy.select())
            seen.append((arm, policy.chance()))
            if luck.below(20) == 0:
                policy.cancel(waiting.pop())
            while waiting and luck.below(3):
                if (arm := waiting.pop(0)) != 3:
                    policy.update(arm, luck.below(top + 1))
            if turn % 400 == 399:
                seen.append(policy.dump())
                policy.load(*policy.dump())
    return zlib.crc32(repr(seen).encode())


@pytest.mark.parametrize(
    ("name", "parameters", "released"),
    [
        ("EpsilonGreedy", {}, 36121087),
        ("EpsilonGreedy", {"decay": 20}, 1021874504),
        ("EpsilonGreedy", {"epsilon": 0.3, "initial": 1, "step": 0.2}, 157929900),
        ("Softmax", {}, 2270020436),
        ("Softmax", {"temperature": 0.05, "initial": 1, "step": 0.2}, 4292942384),
        ("ReinforcementComparison", {}, 1053623691),
        ("Thompson", {}, 4062866732),
        ("Thompson", {"initial": 1}, 1734253948),
        ("Thompson", {"initial": 1, "step": 0.2}, 2010979833),
        ("Thompson", {"step": 0.2}, 2575802145),
    ],
)
def test_a_policy_decides_as_it_did(name, parameters, released):
    assert checksum(name, parameters) == released
