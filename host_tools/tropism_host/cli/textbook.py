"""`tropism textbook`"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from tropism_host.cli._experiment_options import FOLDER, Folder, Jobs
from tropism_host.views.terminal import out, plain, print_json, progress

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
    from tropism_sim.experiments.folder import check_files, write_files
    from tropism_sim.experiments.tables import FORMAT
    from tropism_sim.experiments.textbook import EXPERIMENTS, find_experiment, run_experiment
    from tropism_sim.experiments.textbook_results import file_names, files, show, summary

    experiments = list(EXPERIMENTS.values()) if name is None else [find_experiment(name)]
    check_files(output, [file for experiment in experiments for file in file_names(experiment)])
    summaries = {}
    for number, experiment in enumerate(experiments, 1):
        with progress() as bar:
            place = f" ({number} of {len(experiments)})" if name is None else ""
            task = bar.add_task(experiment.title + place, total=runs or experiment.default_runs)
            findings = run_experiment(experiment, runs, seed, jobs, partial(bar.advance, task))
        if as_json:
            summaries[experiment.name] = summary(findings, output)
        else:
            show(findings)
        write_files(output, files(findings))
    if as_json:
        print_json({"format": FORMAT, "experiments": summaries})
    else:
        out.print(plain(f"The plots and CSV files are in {output.absolute()}"))
