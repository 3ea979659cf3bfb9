"""What theory says of regret: a ceiling for UCB1, and a floor for every policy."""

import math
from collections.abc import Sequence

import numpy as np


def ucb1_bound(values: Sequence[float], plays: int) -> float:
    """The most that UCB1's expected regret can be, for rewards in 0..1 (Auer and others, 2002)."""
    gaps = [max(values) - value for value in values if value < max(values)]
    return sum(8 * math.log(plays) / gap + (1 + math.pi**2 / 3) * gap for gap in gaps)


def bayes_reward(plays: int) -> float:
    """The most that any policy can expect from `plays` of two coins with uniform priors (Bellman, 1956)."""
    # What is still to come, by the first coin's wins and losses and the second's wins.
    to_come = np.zeros((plays + 1,) * 3)
    for played in reversed(range(plays)):
        wins, losses, other_wins = np.ogrid[: played + 1, : played + 1, : played + 1]
        chance = (wins + 1) / (wins + losses + 2)
        # Cells that add up to more than `played` are never reached, and need only stay finite.
        other_chance = (other_wins + 1) / (np.maximum(played - wins - losses, other_wins) + 2)
        to_come = np.maximum(
            chance * (1 + to_come[1:, :-1, :-1]) + (1 - chance) * to_come[:-1, 1:, :-1],
            other_chance * (1 + to_come[:-1, :-1, 1:]) + (1 - other_chance) * to_come[:-1, :-1, :-1],
        )
    return float(to_come[0, 0, 0])


def bayes_regret(plays: int) -> float:
    """The better of two uniform chances is 2/3 on average."""
    return plays * 2 / 3 - bayes_reward(plays)
