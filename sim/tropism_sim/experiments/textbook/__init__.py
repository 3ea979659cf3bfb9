"""The classic bandit experiments, played by the firmware's own policies."""

from tropism_sim.experiments.textbook.experiments import EXPERIMENTS, find_experiment
from tropism_sim.experiments.textbook.running import run_experiment

__all__ = ["EXPERIMENTS", "find_experiment", "run_experiment"]
