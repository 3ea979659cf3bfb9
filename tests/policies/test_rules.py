"""Each policy follows its own formula."""

import math
from collections import Counter
from random import Random

import pytest

from tropism import (
    UCB1,
    ABTest,
    EpsilonGreedy,
    Greedy,
    Proportional,
    Pursuit,
    ReinforcementComparison,
    RewardInaction,
    RewardPenalty,
    Softmax,
    Supervised,
    Thompson,
)

DRAWS = 4000


def taught(policy, *lessons):
    for arm, reward in lessons:
        policy.update(arm, reward)
    return policy


def assert_chooses_by(policy, weights):
    """Both how often it picks each arm, and the chance that it reports."""
    expected = [weight / sum(weights) for weight in weights]
    seen = Counter()
    for _ in range(DRAWS):
        arm = policy.select()
        seen[arm] += 1
        assert policy.chance() / 10_000 == pytest.approx(expected[arm], abs=0.0003)
        policy.cancel(arm)
    assert [seen[arm] / DRAWS for arm in range(policy.arms)] == pytest.approx(expected, abs=0.025)


def softened(values, temperature):
    return [math.exp((value - max(values)) / temperature) for value in values]


@pytest.mark.parametrize("kind", [Greedy, UCB1])
def test_equal_leaders_share_the_plays(kind):
    assert_chooses_by(taught(kind(4), (0, 700), (1, 100), (2, 700), (3, 700)), [1, 0, 1, 1])


def test_epsilon_greedy_explores_among_all_arms():
    assert_chooses_by(EpsilonGreedy(4, epsilon=0.2, initial=[1, 9, 9, 3]), [0.05, 0.45, 0.45, 0.05])


def test_a_decaying_epsilon_is_c_over_n():
    policy = taught(EpsilonGreedy(2, decay=5), (0, 0), (1, 1000))
    assert_chooses_by(policy, [1, 1])
    assert_chooses_by(taught(policy, *[(1, 1000)] * 17), [0.125, 0.875])
    with pytest.raises(ValueError, match="not both"):
        EpsilonGreedy(2, epsilon=0.1, decay=5)


def test_proportional_has_a_floor():
    assert_chooses_by(Proportional(3, (-100, 900), initial=[-100, 200, 500]), [10, 300, 600])
    assert_chooses_by(Proportional(3, initial=[0, 200, 500], floor=300), [300, 300, 500])


@pytest.mark.parametrize(
    ("rewards", "values", "temperature"),
    [
        ((-8000, 8000), [-7000, 900, 1000, 1250], 200),
        ((0, 1), [0, 0.5, 1], 0.3),
        ((0, 1), [0, 1], 200),
        ((-32767, 32767), [-32767, 5, 5.002], 0.001),
    ],
)
def test_softmax(rewards, values, temperature):
    policy = Softmax(len(values), rewards, initial=values, temperature=temperature)
    assert_chooses_by(policy, softened(values, temperature))


def test_reward_penalty_and_inaction():
    lessons = ((0, 1000), (1, 0))
    assert_chooses_by(taught(RewardInaction(3, alpha=0.4), *lessons), [0.6, 0.2, 0.2])
    assert_chooses_by(taught(RewardPenalty(3, alpha=0.4), *lessons), [0.56, 0.12, 0.32])


def test_a_graded_reward_is_a_success_by_chance():
    def share_of_first(seed):
        return taught(RewardInaction(2, (-100, 100), seed, alpha=1), (0, -40)).dump()[1][0][3] / 2**28

    outcomes = Counter(map(share_of_first, range(1000)))
    assert outcomes == {1: pytest.approx(300, abs=40), 0.5: pytest.approx(700, abs=40)}


def test_supervised_tallies_a_failure_for_the_other_arm():
    policy = taught(Supervised(2), (0, 1000), (0, 1000), (1, 1000), (0, 0))
    assert_chooses_by(policy, [1, 1])
    assert_chooses_by(taught(policy, (0, 0)), [0, 1])


def test_reinforcement_comparison_follows_the_float_rule():
    policy = ReinforcementComparison(3, (-500, 500), alpha=0.2, beta=0.05, reference=-100, temperature=90)
    noise, preferences, reference = Random(1), [0, 0, 0], -100
    for arm in [0, 1, 2] * 20:
        reward = noise.randint(-400, 300) + 80 * arm
        policy.update(arm, reward)
        preferences[arm] += 0.05 * (reward - reference)
        reference += 0.2 * (reward - reference)
    assert_chooses_by(policy, softened(preferences, 90))


def test_pursuit_chases_the_greedy_arm_not_the_played_one():
    assert_chooses_by(taught(Pursuit(2, beta=0.5, initial=[0, 500]), (0, 100), (0, 100)), [1, 7])


def rounds_until_commitment(policy, rewards):
    for turn in range(2000):
        arm = policy.select()
        policy.update(arm, rewards[arm])
        if abs(policy.count(0) - policy.count(1)) > 1:
            return turn // 2
    return None


def test_ab_test_commits_when_hoeffding_says_so_and_for_good():
    policy = ABTest(2, plays=5, p=0.05)
    assert rounds_until_commitment(policy, (400, 600)) == pytest.approx(-math.log(0.05) / 2 / 0.1**2, abs=2)
    assert_chooses_by(taught(policy, *[(1, 0)] * 500), [0, 1])
    assert rounds_until_commitment(ABTest(2, plays=40), (0, 1000)) == 40
    assert rounds_until_commitment(ABTest(2), (500, 510)) is None


@pytest.mark.parametrize(
    "records",
    [[(0, 1), (1, 0)], [(2, 3), (20, 20), (0, 4)], [(3, 900), (1, 400)], [(20100, 30000), (400, 600)]],
)
def test_thompson_chooses_as_exact_beta_draws_would(records):
    policy, noise = Thompson(len(records), (0, 1)), Random(2)
    policy.load(None, [[wins + losses, wins + losses, 1000 * wins] for wins, losses in records])
    arms = range(len(records))
    exact = Counter(
        max(arms, key=lambda arm: noise.betavariate(1 + records[arm][0], 1 + records[arm][1]))
        for _ in range(10_000)
    )
    seen = Counter(policy.select() for _ in range(10_000))
    assert [seen[arm] for arm in arms] == pytest.approx([exact[arm] for arm in arms], abs=250)
    assert policy.chance() is None
