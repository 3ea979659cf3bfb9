"""`tropism textbook`"""

from typing import Annotated

from typer import Argument, Option

from tropism_host.cli._experiment_options import FOLDER, Folder, Jobs

MAX_RUNS = 1_000_000


def textbook(
    name: Annotated[
        str | None,
        Argument(help="testbed, binary, drift, regret, associative or bayes.", show_default="all six"),
    ] = None,
    runs: Annotated[
        int | None,
        Option(min=2, max=MAX_RUNS, help="The book uses 2000.", show_default="enough to show the lesson"),
    ] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same result.")] = 1,
    jobs: Jobs = None,
    output: Folder = FOLDER,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Run the classic bandit experiments on the robot's own policies."""
    from tropism_sim.experiments.textbook_results import run_textbook

    run_textbook(name, runs, seed, jobs, output, as_json)
