"""Run a program in a world and assert on what happened, under pytest or anywhere else."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from tropism.errors import TropismError
from tropism.learner import Learner
from tropism.link import wire
from tropism.state import State
from tropism_boards.parts import Chassis
from tropism_host.project.policy_names import parse_policy
from tropism_host.project.programs import find_program
from tropism_sim.arena.world_file import DEFAULT_WORLD
from tropism_sim.board import make_arena
from tropism_sim.simulation import Mind, Moment, PolicyMaker, Simulation


class Tally(NamedTuple):
    """A behaviour's scored trials, and their mean reward if there are any."""

    trials: int
    mean: float | None


class Trial(NamedTuple):
    """A trial that ended at `minute`. Its reward is None if the robot did not score it."""

    minute: float
    state: str
    behaviour: str
    reward: float | None


@dataclass
class Result:
    states: dict[str, dict[str, Tally]] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list, repr=False)
    path: list[tuple[float, float]] = field(default_factory=list, repr=False)
    """The robot's position in millimetres, five times a second."""
    prints: list[str] = field(default_factory=list, repr=False)
    catches: int = 0
    """How often a predator caught the robot."""
    clamped: Counter[str] = field(default_factory=Counter)
    """By state, the trials whose reward lay outside its range."""

    @property
    def distance_mm(self) -> float:
        return sum(map(math.dist, self.path, self.path[1:]))

    def favourite(self, state: str) -> str:
        """The behaviour with the most scored trials."""
        tallies = self.states[state]
        return max(tallies, key=lambda behaviour: tallies[behaviour].trials)

    def rewards(self, state: str) -> list[float]:
        """What each of the state's scored trials earned, in order."""
        if state not in self.states:
            raise KeyError(state)
        return [trial.reward for trial in self.trials if trial.state == state and trial.reward is not None]

    def mean(self, state: str) -> float:
        """The state's reward per trial. NaN, which fails any comparison, if it scored none."""
        return fmean(self.rewards(state) or [math.nan])


def simulate(
    program: str | Path | Sequence[State] = "forager",
    *,
    world: str | Path = DEFAULT_WORLD,
    minutes: float = 30,
    seed: int = 1,
    board: str | Path | Chassis | None = None,
    policy: str | PolicyMaker | None = None,
    force: Mapping[str, str] | None = None,
) -> Result:
    """Do what `tropism sim` does. `force={"forage": "spiral"}` makes that state play only that behaviour.

    A mistake in the program, the world or the board raises a TropismError that says where it is.
    """
    mind = Mind(
        find_program(program) if isinstance(program, str | Path) else program,
        seed,
        parse_policy(policy) if isinstance(policy, str) else policy,
    )
    arena = make_arena(world, board, seed)
    result = Result(path=[(arena.x, arena.y)])
    with Simulation(mind, arena) as simulation:
        learners = {learner.name: learner for learner in simulation.runtime.learners}
        for state, behaviour in (force or {}).items():
            if state not in learners or behaviour not in learners[state].names:
                raise TropismError(f"The program has no state {state!r} with a behaviour {behaviour!r}.")
            learners[state].steer(learners[state].names.index(behaviour), False)
        for moment in simulation.run(minutes):
            _note(moment, result)
        for moment in simulation.finish():
            _note(moment, result)
    result.states = {name: _tallies(learner) for name, learner in learners.items()}
    result.catches = arena.catches
    return result


def _note(moment: Moment, result: Result) -> None:
    result.path.append((moment.x, moment.y))
    for line in moment.said.split(b"\r\n")[:-1]:
        try:
            _, kind, fields = wire.decode(line)
        except ValueError:
            result.prints.append(line.decode())
            continue
        if kind == "trial":
            _, time_ms, _, state, behaviour, _, _, outcome, fine = fields
            if outcome == "clamped":
                result.clamped[state] += 1
            if outcome != "abandoned":
                result.trials.append(Trial(time_ms / 60_000, state, behaviour, _in_units(fine)))


def _tallies(learner: Learner) -> dict[str, Tally]:
    policy = learner.policy
    return {
        name: Tally(policy.count(arm), _in_units(policy.fine_mean(arm)))
        for arm, name in enumerate(learner.names)
    }


def _in_units(fine: int | None) -> float | None:
    return None if fine is None else fine / 1000
