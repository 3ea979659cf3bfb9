"""Run a program in a world and assert on what happened, under pytest or anywhere else."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from tropism.errors import TropismError
from tropism.state import State
from tropism_boards.parts import Chassis
from tropism_host import events
from tropism_host.project.findings import Finding
from tropism_host.project.policy_names import parse_policy
from tropism_host.project.programs import find_program
from tropism_sim.arena.world_file import DEFAULT_WORLD
from tropism_sim.scenario import Edit, PolicyMaker, Scenario
from tropism_sim.simulation import Simulation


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
    warnings: list[Finding] = field(default_factory=list)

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
    edit: Edit | None = None,
    memory: str | Path | None = None,
    on: Literal["desktop", "pico"] = "desktop",
) -> Result:
    """Do what `tropism sim` does. `force={"forage": "spiral"}` makes that state play only that behaviour.

    A mistake in the program, the world or the board raises a TropismError that says where it is.
    """
    if on not in ("desktop", "pico"):
        raise TropismError(f'A program runs on "desktop" or on "pico", not on {on!r}.')
    program = find_program(program) if isinstance(program, str | Path) else program
    policy = parse_policy(policy) if isinstance(policy, str) else policy
    scenario = Scenario(
        program, world, board, seed, policy, edit, Path(memory) if memory else None, on == "pico"
    )
    result = Result(warnings=scenario.check())

    def note(event: events.AnyEvent) -> None:
        if isinstance(event, events.Pose):
            result.path.append((event.x, event.y))
        elif isinstance(event, events.Print):
            result.prints.append(event.text)

    with Simulation(scenario) as simulation:
        simulation.listeners.append(note)
        simulation.boot()
        for state, behaviour in (force or {}).items():
            simulation.client.force(state, behaviour)  # It arrives with the start.
        simulation.run(minutes)
    history = simulation.history
    for name, learned in history.states.items():
        result.states[name] = {key: Tally(it.trials, it.mean) for key, it in learned.tallies.items()}
    ended = [it for it in history.trials.values() if it.end_ms is not None and it.outcome != "abandoned"]
    result.trials = sorted(
        (Trial((it.end_ms or 0) / 60_000, it.state, it.behaviour, it.reward) for it in ended),
        key=lambda trial: trial.minute,
    )
    result.catches, result.clamped = simulation.arena.catches, history.outcomes("clamped")
    result.warnings += [it for it in simulation.robot.findings() if it not in result.warnings]
    return result
