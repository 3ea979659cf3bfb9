"""`tropism compare --recording` in the terminal, as JSON, and as a plot and a CSV file."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from itertools import groupby
from pathlib import Path

from tropism_host.events import Pose, Sense
from tropism_host.runs.history import History
from tropism_host.runs.recording import Recording
from tropism_host.runs.stats import difference
from tropism_host.views.terminal import err, out, plain, print_json
from tropism_host.views.wording import counted, interval_text, one_line, reward_text
from tropism_sim.experiments.contenders import Contender, contenders_for, find_contender
from tropism_sim.experiments.folder import check_files, csv_file, file_stem, write_files
from tropism_sim.experiments.parallel import counting
from tropism_sim.experiments.plots import BLACK, COLOURS, GREY, Dot, draw_dots, drawing, png
from tropism_sim.experiments.tables import FORMAT, columns, print_table, verdict
from tropism_sim.experiments.what_if import Guess, count_jobs, recorded_trials, what_if

_ASSUMPTION = (
    "Each policy starts afresh. A behaviour is taken to earn what it did in this run, "
    "whatever is played before it."
)


def compare_recording(
    path: Path,
    *,
    policies: Sequence[str],
    state: str | None,
    against: str | None,
    seed: int,
    jobs: int | None,
    folder: Path,
    as_json: bool,
) -> None:
    recording, history = Recording(path, skip=(Pose, Sense)), History()
    for event in recording:
        history.add(event)
    if recording.ending:
        err.print(plain(f"warning: {recording.ending}"))
    trials = recorded_trials(history, state)
    with redirect_stdout(sys.stderr):  # A user's own policy may print.
        contenders = [Contender("recorded", "the run"), *contenders_for(trials.state, policies)]
    place = find_contender(contenders, against or "the run")
    names = [file_stem("what-if", path.stem, trials.state.name) + suffix for suffix in (".png", ".csv")]
    check_files(folder, names)
    with counting("Trying the policies", count_jobs(contenders)) as advance:
        guesses = what_if(trials, contenders, seed, jobs, advance)

    base, rewards = guesses[place], trials.state.rewards
    figures = [_figures(guess, base) for guess in guesses]
    title = one_line(f"{path.name}: state {trials.state.name}")
    method = f"Estimated from {counted(len(trials.arms), 'scored trial')}, with 95% intervals"
    if as_json:
        setting = {"recording": str(path), "state": trials.state.name, "trials": len(trials.arms)}
        setting |= {"against": base.contender.label, "cut_short": recording.ending is not None}
        print_json(
            {"format": FORMAT, **setting, "results": figures, "files": [str(folder / it) for it in names]}
        )
    else:
        out.print(title, style="bold")
        out.print(f"{method}\n")
        sections = groupby(guesses, lambda guess: guess.contender.kind)
        headings = ["", "reward\nper trial", "interval", one_line(f"against {base.contender.label}")]
        print_table(headings, ([_row(guess, base, rewards) for guess in section] for _, section in sections))
        for doubt, doubted in groupby((it for it in guesses if it.doubt), lambda guess: guess.doubt):
            labels = ", ".join(guess.contender.label for guess in doubted)
            out.print(
                one_line(f"The run cannot tell for {labels}: it has {doubt}."),
                style="yellow",
                soft_wrap=False,
            )
        out.print(_ASSUMPTION, soft_wrap=False)
    write_files(folder, dict(zip(names, (_plot(title, method, guesses), csv_file(figures)), strict=True)))
    if not as_json:
        out.print(plain(f"The plot, with a CSV file beside it: {folder / names[0]}"))


def _figures(guess: Guess, base: Guess) -> dict[str, object]:
    contender, reward, doubt = guess
    lead = None if guess is base or doubt or base.doubt else difference(reward, base.reward)
    return {
        "kind": contender.kind,
        "name": contender.name,
        **columns("reward", reward),
        **({"reward": None} if doubt else {}),
        **columns("difference", lead),
        "cannot_tell": doubt,
    }


def _row(guess: Guess, base: Guess, rewards: tuple[int, int]) -> list[str]:
    contender, reward, doubt = guess
    lead = "cannot tell" if doubt or base.doubt else verdict(difference(reward, base.reward))
    mean = reward_text(None if doubt else reward.mean, rewards)
    return [contender.label, mean, interval_text(reward, rewards), "" if guess is base else lead]


def _plot(title: str, method: str, guesses: list[Guess]) -> bytes:
    colours = {"recorded": COLOURS[1], "policy": COLOURS[0]}
    dots = [
        Dot(it.label + " (cannot tell)" * bool(doubt), reward, GREY if doubt else colours.get(it.kind, BLACK))
        for it, reward, doubt in guesses
    ]
    with drawing(title, method, 1, 1, max(3, len(dots) / 4)) as figure:
        draw_dots(figure.axes[0], dots, "Reward per trial")
        return png(figure)
