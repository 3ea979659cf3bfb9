"""The names that `tropism` loads lazily, spelt out for type checkers and editors. Never put on a board."""

from tropism.policies.ab_test import ABTest
from tropism.policies.adaptive_ucb import AdaptiveUCB
from tropism.policies.automata import RewardInaction, RewardPenalty
from tropism.policies.epsilon_greedy import EpsilonGreedy
from tropism.policies.greedy import Greedy
from tropism.policies.proportional import Proportional
from tropism.policies.pursuit import Pursuit
from tropism.policies.reinforcement_comparison import ReinforcementComparison
from tropism.policies.softmax import Softmax
from tropism.policies.supervised import Supervised
from tropism.policies.thompson import Thompson
from tropism.policies.ucb1 import UCB1
from tropism.policies.uniform import Uniform
from tropism.state import HOST, State, Total

__all__ = [
    "HOST",
    "UCB1",
    "ABTest",
    "AdaptiveUCB",
    "EpsilonGreedy",
    "Greedy",
    "Proportional",
    "Pursuit",
    "ReinforcementComparison",
    "RewardInaction",
    "RewardPenalty",
    "Softmax",
    "State",
    "Supervised",
    "Thompson",
    "Total",
    "Uniform",
]
