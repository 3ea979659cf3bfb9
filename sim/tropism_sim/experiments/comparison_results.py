"""A comparison in the terminal, as JSON, and as a plot and CSV files."""

import math
import re
from itertools import cycle, groupby
from pathlib import Path
from statistics import median

from tropism_host.views.terminal import err, out, plain, print_json, progress
from tropism_host.views.wording import counted, one_line
from tropism_sim.experiments.compare import Comparison, Plan, Standing, run_comparison
from tropism_sim.experiments.folder import check_files, csv_file, write_files
from tropism_sim.experiments.plots import BLACK, COLOURS, GREY, Dot, Line, draw_dots, draw_lines, drawing, png
from tropism_sim.experiments.tables import FORMAT, columns, print_table, with_margin

_LONGEST_LABEL = 44


def compare(plan: Plan, jobs: int | None, folder: Path, as_json: bool) -> None:
    """Run the plan, print what it shows, and write the files."""
    parts = [re.sub(r"\W+", "-", part)[:20] for part in (plan.program.stem, plan.world.stem, plan.state)]
    names = ["-".join(("compare", *parts)) + ending for ending in (".png", ".csv", "-seeds.csv")]
    check_files(folder, names)
    _warn(plan.warnings)
    with progress() as bar:
        runs = len(plan.seeds) * len(plan.contenders)
        task = bar.add_task(f"Simulating {runs} runs", total=runs)
        comparison = run_comparison(plan, jobs, lambda: bar.advance(task))
    _warn(comparison.warnings)
    if as_json:
        print_json(_summary(comparison) | {"files": [str(folder / name) for name in names]})
    else:
        _show(comparison)
    contents = _plot(comparison), _standings_csv(comparison), _seeds_csv(comparison)
    write_files(folder, dict(zip(names, contents, strict=True)))
    if not as_json:
        out.print(plain(f"The plot, with CSV files beside it: {folder / names[0]}"))


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        err.print(plain(f"warning: {warning}"))


def _summary(comparison: Comparison) -> dict[str, object]:
    plan = comparison.plan
    return {
        "format": FORMAT,
        **_setting(plan),
        "seeds": comparison.seeds,
        "best_fixed": comparison.best,
        "gap_is_clear": comparison.gap_is_clear,
        "clamped": comparison.clamped,
        "results": [
            _figures(standing) | {"plays": standing.plays, "by_seed": standing.by_seed.tolist()}
            for standing in comparison.standings
        ],
    }


def _show(comparison: Comparison) -> None:
    plan, best = comparison.plan, comparison.best
    out.print(_title(plan), style="bold")
    out.print(f"{_method(comparison)}\n")
    sections = groupby(comparison.standings, lambda standing: standing.contender.kind == "policy")
    print_table(
        ["", "reward\nper trial", "over\nuniform", "plays\nthe best", "gap\nclosed"],
        ([_row(comparison, standing) for standing in section] for _, section in sections),
    )
    if comparison.gap_is_clear:
        verdict = f"The gap is from uniform choice to the best fixed behaviour, {best}."
    else:
        verdict = (
            f"The best fixed behaviour, {best}, is not clearly better than uniform choice, so there is no "
            "gap to close. More --seeds or --minutes may show one."
        )
    out.print(f"\n{one_line(verdict)}", soft_wrap=False)
    if comparison.clamped:
        clamped = counted(comparison.clamped, "reward")
        out.print(f"{clamped} clamped, which hides differences. Widen the state's rewards=.", style="yellow")
    if left_out := len(plan.seeds) - len(comparison.seeds):
        out.print(f"Left out: {counted(left_out, 'seed')} with a run that scored no trial.", style="yellow")


def _setting(plan: Plan) -> dict[str, object]:
    return {
        "program": plan.program.stem,
        "world": plan.world.stem,
        "board": plan.board and plan.board.stem,
        "state": plan.state,
        "minutes": plan.minutes,
    }


def _title(plan: Plan) -> str:
    return one_line(f"{plan.program.stem} in {plan.world.stem}: state {plan.state}")


def _method(comparison: Comparison) -> str:
    minutes = comparison.plan.minutes
    return f"{len(comparison.seeds)} paired seeds of {minutes:g} min, with 95% confidence intervals"


def _label(standing: Standing) -> str:
    kind, name, _ = standing.contender
    return f"always {name}" if kind == "fixed" else name


def _row(comparison: Comparison, standing: Standing) -> list[str]:
    kind, closed = standing.contender.kind, standing.gap_closed
    # Two digits of a typical margin are all that is worth reading.
    margin = median(other.reward.margin for other in comparison.standings)
    decimals = min(4, max(0, 1 - math.floor(math.log10(margin or 1))))
    return [
        _label(standing),
        with_margin(standing.reward, decimals),
        "" if kind == "uniform" else with_margin(standing.gain, decimals, "+"),
        "" if kind == "fixed" else f"{standing.plays[comparison.best]:.0%}",
        f"{closed.mean:z.0%} ({100 * closed.low:z.0f} to {100 * closed.high:z.0f})" if closed else "",
    ]


def _figures(standing: Standing) -> dict[str, object]:
    return {
        "kind": standing.contender.kind,
        "name": standing.contender.name,
        **columns("reward", standing.reward),
        **columns("gain", standing.gain),
        **columns("gap_closed", standing.gap_closed),
    }


def _standings_csv(comparison: Comparison) -> bytes:
    setting = _setting(comparison.plan) | {"seeds": len(comparison.seeds)}
    return csv_file(
        [
            _figures(standing) | {"plays_best": standing.plays[comparison.best]} | setting
            for standing in comparison.standings
        ]
    )


def _seeds_csv(comparison: Comparison) -> bytes:
    return csv_file(
        [
            {"kind": standing.contender.kind, "name": standing.contender.name, "seed": seed, "reward": reward}
            for standing in comparison.standings
            for seed, reward in zip(comparison.seeds, standing.by_seed.tolist(), strict=True)
        ]
    )


def _plot(comparison: Comparison) -> bytes:
    colours, dots, lines = cycle(COLOURS), [], []
    for standing in comparison.standings:
        kind, name, _ = standing.contender
        label = one_line(_label(standing))
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL // 2]}…{label[-_LONGEST_LABEL // 2 :]}"
        colour = next(colours) if kind == "policy" else GREY if kind == "uniform" else BLACK
        dots.append(Dot(label, standing.reward, colour))
        if kind != "fixed" or name == comparison.best:
            lines.append(Line(label, standing.curve, colour, dashed=kind != "policy"))
    inches = max(4, len(dots) / 4)
    with drawing(_title(comparison.plan), _method(comparison), 1, 2, inches) as figure:
        whole, over_time = figure.axes
        whole.set_title("The whole run")
        draw_dots(whole, dots, "Reward per trial")
        over_time.set_title("As it goes")
        draw_lines(over_time, lines, "Minutes", "Reward per trial")
        return png(figure)
