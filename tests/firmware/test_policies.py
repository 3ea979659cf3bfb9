"""The contract that every policy without clues keeps.

The emulated Pico is slow, so there only UCB1 is held to it, briefly.
tests/policies/test_interpreters.py shows that all the others compute the same there as here.
"""

import gc
import sys

import tropism
from expect import raises
from tropism.policies._custom import adopt

SLOW = sys.platform == "rp2"
CAP = 1 << 29
WIDEST = (-32767, 32767)
NAMES = ["UCB1"] if SLOW else sorted(name for name in tropism.POLICIES if name != "Contextual")
WITHOUT_ESTIMATES = ("ReinforcementComparison", "RewardInaction", "RewardPenalty", "Supervised", "Uniform")
ESTIMATORS = [getattr(tropism, name) for name in NAMES if name not in WITHOUT_ESTIMATES]
LEARNERS = [getattr(tropism, name) for name in NAMES if name != "Uniform"]
EVERY = [getattr(tropism, name) for name in NAMES]
if not SLOW:
    EVERY += [kind.using(step=0.1, initial=1) for kind in ESTIMATORS]
    EVERY.append(tropism.EpsilonGreedy.using(decay=3))


def unless_slow(kinds):
    return [] if SLOW else kinds


def play(policy, plays, start=0):
    """The choices made when higher arms pay more."""
    low, high = policy.rewards
    choices = []
    for turn in range(start, start + plays):
        arm = policy.select()
        policy.update(arm, low + (high - low) * (arm * 4 + turn * 7 % 5) // (policy.arms * 4))
        choices.append(arm)
    return choices


def test_the_favourite_is_the_arm_that_pays():
    for kind in LEARNERS:
        policy = kind(3, seed=1)
        for _ in range(20 if SLOW else 200):
            arm = policy.select()
            policy.update(arm, 900 if arm == 1 else 100)
        assert policy.count(1) > policy.count(0) + policy.count(2), policy


def test_one_arm_and_sixty_four():
    for make in unless_slow(EVERY):
        assert play(make(1), 30) == [0] * 30
        policy = make(64, rewards=WIDEST)
        assert all(0 <= arm < 64 for arm in play(policy, 70))
        assert sum(policy.count(arm) for arm in range(64)) == 70


def test_a_seed_repeats_and_its_neighbour_does_not():
    for make in unless_slow(EVERY):
        runs = [play(make(12, seed=seed), 40) for seed in (7, 7, 8, 9, 10)]
        assert runs[0] == runs[1], make(12)
        assert runs[2:] != [runs[0]] * 3, make(12)


def test_ties_are_broken_evenly():
    for make in unless_slow(EVERY):
        firsts = [make(3, seed=seed).select() for seed in range(36)]
        assert min(firsts.count(arm) for arm in range(3)) >= 5, make(3)


def test_tallies_are_exact_and_count_an_update_without_a_select():
    for make in EVERY:
        policy = make(2, rewards=(-5, 5))
        assert (policy.count(1), policy.mean(1), policy.fine_mean(1), policy.chance()) == (
            0,
            None,
            None,
            None,
        )
        policy.update(1, -5)
        policy.update(1, 1)
        policy.credit(1, -1001)
        assert (policy.tries(1), policy.count(1), policy.mean(1), policy.fine_mean(1)) == (3, 3, -2, -1667)
        assert policy.dump()[1][1][:3] == [3, 3, -5001]


def test_bad_arms_and_rewards_are_named_and_change_nothing():
    bad = (0.5, 1.0, None, "1", 1 << 32, -(1 << 32), (1 << 64) + 1, 65537, -1)
    for make in EVERY:
        policy = make(2, rewards=(0, 3))
        before = policy.dump()
        for value in bad + (4,):
            with raises(ValueError, "the reward must be"):
                policy.update(0, value)
        for value in bad + (2,):
            with raises(ValueError, "the arm must be"):
                policy.update(value, 1)
        for value in unless_slow((3001, -1, 0.5, None)):
            with raises(ValueError, "thousandths must be"):
                policy.credit(0, value)
        for name in unless_slow(("count", "tries", "mean", "fine_mean", "estimate", "bonus", "cancel")):
            with raises(ValueError, "the arm must be from 0 to 1, not -1"):
                getattr(policy, name)(-1)
        assert policy.dump() == before


def test_bad_construction_is_named():
    for make in unless_slow(EVERY):
        for arms in (0, 65, 2.0, None):
            with raises(ValueError, "arms must be"):
                make(arms)
        for rewards in ((1, 1), (5, 0), (0, 32768), (-32768, 0), (0, 1.5), (0,), 1000, None):
            with raises(ValueError, "reward"):
                make(2, rewards=rewards)
        with raises(ValueError, "seed"):
            make(2, seed=0.5)


def test_bad_parameters_are_named():
    cases = [("ABTest", "plays", 0), ("ABTest", "p", 0), ("EpsilonGreedy", "epsilon", 1.01)]
    cases += [("EpsilonGreedy", "decay", 0), ("Greedy", "step", 0), ("Greedy", "initial", 1000.5)]
    cases += [("Proportional", "floor", 0), ("Pursuit", "beta", -0.1), ("RewardPenalty", "alpha", 2)]
    cases += [("ReinforcementComparison", "reference", -1), ("Softmax", "temperature", 0)]
    for name, parameter, beyond in unless_slow(cases) + [("UCB1", "scale", 2.5)]:
        for value in (beyond, float("nan"), float("inf"), "0.5", 1 << 80):
            with raises(ValueError, parameter + " must be"):
                getattr(tropism, name)(2, **{parameter: value})
    with raises(ValueError, "3 values for 2 arms"):
        tropism.UCB1(2, initial=[1, 2, 3])


def test_repr_and_settings_show_the_parameters():
    policy = tropism.UCB1.using(scale=0.35, initial=[-0.25, 2], step=0.001)(2, rewards=(-1, 3), seed=5)
    assert repr(policy) == "UCB1(2, rewards=(-1, 3), initial=[-0.25, 2], scale=0.35, step=0.001)"
    assert policy.settings() == {"scale": "0.35", "initial": ["-0.25", 2], "step": "0.001"}


def test_late_rewards_do_not_make_a_cold_start_repeat_an_arm():
    for kind in ESTIMATORS:
        assert sorted(selects(kind(5, rewards=(-900, -100)), 5)) == [0, 1, 2, 3, 4], kind
    for kind in unless_slow([tropism.Greedy, tropism.UCB1, tropism.AdaptiveUCB]):
        assert sorted(selects(kind(5, initial=1000), 5)) == [0, 1, 2, 3, 4], kind


def selects(policy, count):
    return [policy.select() for _ in range(count)]


def test_an_arm_that_is_never_answered_does_not_take_over():
    makers = LEARNERS + [kind.using(initial=-100, step=0.1) for kind in ESTIMATORS]
    for make in unless_slow(makers):
        for reward in (-100, -600):
            policy = make(3, rewards=(-900, -100), seed=2)
            for _ in range(300):
                if policy.select() == 2:
                    policy.update(2, reward)
            assert policy.tries(2) > 140, (policy, reward, policy.tries(2))
            assert (policy.count(0), policy.mean(0)) == (0, None)


def test_rewards_that_lag_still_teach():
    for kind in unless_slow(LEARNERS):
        policy = kind(3, seed=3)
        waiting = selects(policy, 6)
        for _ in range(200):
            arm = waiting.pop(0)
            policy.update(arm, 900 if arm == 1 else 100)
            waiting.append(policy.select())
        assert policy.count(1) > 100, policy
        assert sum(policy.tries(arm) for arm in range(3)) == 206, policy


def test_a_cancelled_try_is_owed_again():
    for kind in ESTIMATORS:
        policy = kind(2)
        first, second = selects(policy, 2)
        policy.update(first, 1000)
        policy.cancel(first)
        policy.cancel(second)
        assert (policy.tries(first), policy.tries(second), policy.select()) == (1, 0, second), policy


def test_initial_values_and_steps_move_estimates():
    for kind in unless_slow(ESTIMATORS):
        assert kind(2).estimate(0) is None
        for parameters, expected in (
            ({"initial": [800, 30.5]}, [800000, 400000, 500000]),
            ({"initial": [800, 30.5], "step": 0.25}, [800000, 700000, 675000]),
            ({"step": 0.25}, [None, 400000, 450000]),
        ):
            policy = kind(2, **parameters)
            seen = [policy.estimate(0)]
            for reward in (400, 600):
                policy.update(0, reward)
                seen.append(policy.estimate(0))
            assert seen == expected, (policy, seen)
            assert policy.mean(0) == 500, (policy, seen)
            assert policy.estimate(1) == (30500 if "initial" in parameters else None)


def test_a_save_and_a_load_change_no_decision():
    half = 8 if SLOW else 100
    for make in EVERY:
        straight, first, second = [make(4, rewards=(-20, 700), seed=seed) for seed in (4, 4, 99)]
        choices = play(first, half)
        first.select()  # and its reward is lost
        second.load(*first.dump())
        choices += play(second, half, half)
        expected = play(straight, half)
        straight.select()
        assert choices == expected + play(straight, half, half), straight
        assert second.dump() == straight.dump(), straight


def test_looking_changes_no_decision():
    for make in unless_slow(EVERY):
        watched, unwatched = make(4), make(4)
        for turn in range(25):
            for arm in range(4):
                watched.estimate(arm), watched.bonus(arm)
            assert play(watched, 1, turn) == play(unwatched, 1, turn), watched


def test_rows_may_be_reordered_dropped_and_added():
    for make in unless_slow(EVERY):
        old, new = make(4, seed=5), make(4, seed=6)
        play(old, 200)
        shared, rows = old.dump()
        new.load(shared, [rows[3], None, rows[0], rows[2]])
        assert [new.fine_mean(arm) for arm in range(4)] == [old.fine_mean(3), None] + [
            old.fine_mean(arm) for arm in (0, 2)
        ]
        assert 1 in play(new, 4), new


def test_tallies_alone_carry_learning_to_another_policy_and_range():
    rows = [[200, 200, 200 * mean * 1000] for mean in (100, 900, 150)]
    for kind in unless_slow(LEARNERS):
        policy = kind(3, rewards=(-50, 950), seed=7)
        policy.load(None, rows)
        assert [policy.mean(arm) for arm in range(3)] == [100, 900, 150]
        assert selects(policy, 40).count(1) > 20, policy


def test_a_damaged_save_is_refused_and_changes_nothing():
    for make in unless_slow(EVERY):
        old, new = make(2), make(2)
        play(old, 10)
        shared, rows = old.dump()
        before = new.dump()
        damaged = [(shared, rows[:1]), (shared + [0], rows), ([0] + shared[1:], rows)]
        damaged += [(shared, [rows[0], row]) for row in ([1, 2, 0], [1, 1, 1000001], [1], 7, rows[1] + [0])]
        for word in (-1, 1 << 40, None):
            for place in range(len(shared)):
                damaged.append((shared[:place] + [word] + shared[place + 1 :], rows))
            for place in range(len(rows[1])):
                damaged.append((shared, [rows[0], rows[1][:place] + [word] + rows[1][place + 1 :]]))
        for saved in damaged:
            with raises(ValueError):
                new.load(*saved)
        assert new.dump() == before


def allocated_by_plays(policy, plays):
    """On a 32-bit build this also catches any intermediate value that reaches 2**30."""
    low, high = policy.rewards
    before = gc.mem_alloc()
    for turn in range(plays):
        arm = policy.select()
        if turn % 11:
            policy.update(arm, high if (arm + turn // 50 + (turn % 7 == 0)) % 2 else low)
    return gc.mem_alloc() - before


def test_playing_allocates_nothing_even_at_the_caps():
    for make in EVERY:
        for rewards in [WIDEST] + unless_slow([(0, 1)]):
            young, old = make(3, rewards=rewards), make(3, rewards=rewards)
            counts = (CAP - 2, CAP - 2, 1)
            old.load(None, [[n, n, n * rewards[arm % 2] * 1000] for arm, n in enumerate(counts)])
            for policy in (young, old):
                if hasattr(gc, "mem_alloc"):
                    gc.collect()
                    assert allocated_by_plays(policy, 12 if SLOW else 150) == 0, policy
                else:
                    play(policy, 300)
                assert all(0 <= word < 1 << 30 for word in policy.words), policy
            assert max(old.tries(arm) for arm in range(3)) <= CAP
            young.load(*old.dump())


class Last:
    def __init__(self):
        self.told = []

    def select(self):
        return len(self.told)

    def update(self, arm, reward):
        self.told.append((arm, reward))


def test_a_plain_object_becomes_a_policy():
    own = Last()
    policy = adopt(own, 2, (-1, 1))
    assert policy.select() == 0
    for _ in range(4):
        policy.credit(1, 250)
    assert [reward for _, reward in own.told] == [0, 1, 0, 0]
    assert (policy.name, policy.tries(0), policy.fine_mean(1), policy.chance()) == ("Last", 1, 250, None)
    with raises(ValueError, "Last.select() must be from 0 to 1, not 4"):
        policy.select()
    with raises(ValueError, "has no select"):
        adopt(7, 2, (0, 1))


def test_a_plain_object_is_told_what_was_saved():
    for own in unless_slow([Last()]):
        adopt(own, 3, (0, 10)).load(None, [[1000, 1000, 7000000], [200, 200, 400000], None])
        assert (own.told.count((0, 7)), own.told.count((1, 2)), len(own.told)) == (100, 20, 120)
