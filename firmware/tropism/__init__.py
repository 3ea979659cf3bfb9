"""Small robots that learn which behaviour works. Names load on first use, to spare the heap."""

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tropism.exports import *  # noqa: F403

POLICIES = {
    "ABTest": "ab_test",
    "AdaptiveUCB": "adaptive_ucb",
    "EpsilonGreedy": "epsilon_greedy",
    "Greedy": "greedy",
    "Proportional": "proportional",
    "Pursuit": "pursuit",
    "ReinforcementComparison": "reinforcement_comparison",
    "RewardInaction": "automata",
    "RewardPenalty": "automata",
    "Softmax": "softmax",
    "Supervised": "supervised",
    "Thompson": "thompson",
    "UCB1": "ucb1",
    "Uniform": "uniform",
}


def __getattr__(name: str) -> object:
    if name in POLICIES:
        module = "tropism.policies." + POLICIES[name]
    elif name in ("HOST", "State", "Total"):
        module = "tropism.state"
    else:
        # MicroPython asks here before it looks for a submodule, and gives up if this raises.
        try:
            return __import__("tropism." + name, None, None, (name,))
        except ImportError as error:
            raise AttributeError("tropism has no %s (%s)" % (name, error))
    return getattr(__import__(module, None, None, (name,)), name)
