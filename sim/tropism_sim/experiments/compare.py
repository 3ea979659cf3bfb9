"""Policies against uniform choice and against each fixed behaviour, in the arena, on paired seeds."""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from tropism.errors import TropismError
from tropism.state import HOST, State
from tropism_host.files import find_file
from tropism_host.project.board_files import find_board
from tropism_host.project.loader import Loader
from tropism_host.project.policy_names import PolicyFactory, parse_policy
from tropism_host.project.programs import explain, find_program
from tropism_host.runs.stats import RISK, Curve, Estimate, Floats, estimate, ratio
from tropism_sim.arena.world_file import DEFAULT_WORLD, SHIPPED
from tropism_sim.experiments.parallel import in_parallel
from tropism_sim.scenario import Scenario, duration_ms
from tropism_sim.simulation import Simulation
from tropism_sim.testing import simulate

USUAL_POLICIES = ("adaptive-ucb", "ucb1", "epsilon-greedy")
PERIODS = 10  # into which a run is cut, for its learning curve
# A comma before `key=` or a digit is part of a policy's parameters.
_BETWEEN_POLICIES = re.compile(r",(?![\w\s-]*=|\s*\d|\s*$)")


class Contender(NamedTuple):
    """A way for the state to choose. A "policy" without a factory is the program's own."""

    kind: Literal["policy", "uniform", "fixed"]
    name: str
    policy: PolicyFactory | None = None


@dataclass(frozen=True)
class Plan:
    """All that a run needs, in a form that can be sent to another process."""

    program: Path
    world: Path
    board: Path | None
    minutes: float
    seeds: range
    state: str
    behaviours: list[str]
    contenders: list[Contender]
    warnings: list[str]


class Run(NamedTuple):
    """The state's mean reward, overall and by period, and each behaviour's trials. NaN means no trial."""

    mean: float
    periods: Floats
    trials: list[int]
    clamped: int = 0
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Standing:
    """How one contender fared. `gain` is over uniform choice, and `plays` are shares of its trials."""

    contender: Contender
    by_seed: Floats
    reward: Estimate
    gain: Estimate
    gap_closed: Estimate | None
    plays: dict[str, float]
    curve: Curve


@dataclass(frozen=True)
class Comparison:
    """`seeds` are those of the plan in which the state scored a trial under every contender."""

    plan: Plan
    seeds: list[int]
    standings: list[Standing]
    best: str
    gap_is_clear: bool
    clamped: int
    """Trials of all runs whose reward lay outside the state's range."""
    warnings: list[str]
    """Those that showed only as the program ran."""


def plan_comparison(
    program: str | Path = "forager",
    *,
    world: str | Path = DEFAULT_WORLD,
    policies: Sequence[str] = (),
    seeds: range = range(1, 11),
    minutes: float = 30,
    board: str | Path | None = None,
    state: str | None = None,
) -> Plan:
    """Check everything that can be checked without a run."""
    if len(seeds) < 2:
        raise TropismError(f"A confidence interval needs at least 2 seeds, not {len(seeds)}.")
    duration_ms(minutes)
    path = find_program(program).absolute()
    world = find_file(world, "world", SHIPPED, ".toml").absolute()
    board = None if board is None else find_board(board).absolute()
    scenario = Scenario(path, world, board, seeds[-1])
    warnings = [str(finding) for finding in scenario.check()]
    with Simulation(scenario):
        chosen = _choose_state(Loader().load_program(path), state)
    behaviours = [name for name, _ in chosen.behaviours]
    contenders = [
        *_policies(chosen, policies),
        Contender("uniform", "uniform", parse_policy("uniform")),
        *(Contender("fixed", name) for name in behaviours),
    ]
    return Plan(path, world, board, minutes, seeds, chosen.name, behaviours, contenders, warnings)


def run_comparison(
    plan: Plan, jobs: int | None = None, on_run: Callable[[], object] = lambda: None
) -> Comparison:
    runs = []
    for run in in_parallel(partial(_run, plan), product(plan.seeds, plan.contenders), jobs):
        runs.append(run)
        on_run()
    return judge(plan, runs)


def judge(plan: Plan, runs: Sequence[Run]) -> Comparison:
    """`runs` come seed by seed, and within a seed in the order of the contenders."""
    means, periods, trials = (
        np.array([run[field] for run in runs]).reshape(len(plan.seeds), len(plan.contenders), -1)
        for field in range(3)
    )
    scored = ~np.isnan(means).any(axis=(1, 2))
    if scored.sum() < 2:
        raise TropismError(
            f"State {plan.state!r} scored a trial in too few runs to compare. "
            "Give more --minutes, or a world in which it takes control."
        )
    rewards = means[scored, :, 0].T
    kinds = [contender.kind for contender in plan.contenders]
    gains = rewards - rewards[kinds.index("uniform")]
    best = max(range(kinds.index("fixed"), len(kinds)), key=lambda index: gains[index].mean())
    # The best of several equal behaviours looks good by luck, so they share the risk (Bonferroni).
    gap_is_clear = estimate(gains[best], RISK / len(plan.behaviours)).low > 0
    standings = []
    for index, contender in enumerate(plan.contenders):
        played = trials[scored, index].sum(axis=0)
        standings.append(
            Standing(
                contender,
                rewards[index],
                estimate(rewards[index]),
                estimate(gains[index]),
                ratio(gains[index], gains[best]) if gap_is_clear and contender.kind == "policy" else None,
                dict(zip(plan.behaviours, (played / played.sum()).tolist(), strict=True)),
                _curve(periods[scored, index], plan.minutes),
            )
        )
    seeds = [seed for seed, kept in zip(plan.seeds, scored, strict=True) if kept]
    clamped = sum(run.clamped for run in runs)
    warnings = sorted({warning for run in runs for warning in run.warnings} - {*plan.warnings})
    return Comparison(plan, seeds, standings, plan.contenders[best].name, gap_is_clear, clamped, warnings)


def _choose_state(states: list[State], name: str | None) -> State:
    """Unless one is named, the lowest that has a choice: it drives most, and pays for the others' time."""
    fit = [state for state in states if len(state.behaviours) > 1 and state.reward != HOST]
    if not fit:
        raise TropismError(
            "There is nothing to compare: that needs a state with two or more behaviours, "
            "and a reward= that is worked out on the robot, not by a host."
        )
    if name is None:
        return fit[-1]
    by_name = {state.name.lower(): state for state in fit} | {state.name: state for state in fit}
    if found := by_name.get(name) or by_name.get(name.lower()):
        return found
    raise TropismError(
        f"The program has no state {name!r} with a choice of behaviours and a reward of its own. "
        f"Choose from {', '.join(state.name for state in fit)}."
    )


def _policies(state: State, texts: Sequence[str]) -> list[Contender]:
    """Each policy once, and not uniform choice. If none is given, the usual ones and the program's own."""
    factories: dict[str, PolicyFactory] = {}
    for text in [part for listed in texts for part in _BETWEEN_POLICIES.split(listed)] or USUAL_POLICIES:
        factory = parse_policy(text)
        try:
            factory(len(state.behaviours), state.rewards)
        except TropismError:
            raise
        except Exception as error:
            raise explain(error, factory.file) from error
        if factory.file or factory.name != "Uniform":
            factories.setdefault(
                repr((factory.file, factory.name, sorted(factory.parameters.items()))), factory
            )
    contenders = [Contender("policy", factory.text.strip(), factory) for factory in factories.values()]
    if not texts and state.policy not in (None, *(factory.find() for factory in factories.values())):
        contenders.insert(0, Contender("policy", "as written"))
    return contenders


def _run(plan: Plan, entry: tuple[int, Contender]) -> Run:
    seed, contender = entry

    def with_policy(states: list[State]) -> list[State]:
        return [it.replace(policy=contender.policy) if it.name == plan.state else it for it in states]

    # What a user's own policy prints must not land among the results.
    with redirect_stdout(sys.stderr):
        result = simulate(
            plan.program,
            world=plan.world,
            minutes=plan.minutes,
            seed=seed,
            board=plan.board,
            force={plan.state: contender.name} if contender.kind == "fixed" else None,
            edit=with_policy if contender.policy else None,
        )
    ends = [trial.minute for trial in result.trials if trial.state == plan.state]
    period = (np.array(ends) / plan.minutes * PERIODS).astype(int).clip(max=PERIODS - 1)
    counts = np.bincount(period, minlength=PERIODS)
    totals = np.bincount(period, result.rewards(plan.state), PERIODS)
    trials = [tally.trials for tally in result.states[plan.state].values()]
    periods = totals / np.where(counts, counts, np.nan)
    return Run(
        result.mean(plan.state), periods, trials, result.clamped[plan.state], (*map(str, result.warnings),)
    )


def _curve(periods: Floats, minutes: float) -> Curve:
    """A point in the middle of each period in which at least two seeds had a trial."""
    points = []
    for index, column in enumerate(periods.T):
        if len(known := column[~np.isnan(column)]) > 1:
            reward = estimate(known)
            points.append(((index + 0.5) * minutes / PERIODS, reward.mean, reward.margin))
    return Curve(*np.array(points).reshape(-1, 3).T)
