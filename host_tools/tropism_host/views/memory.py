"""A memory in the terminal, or as JSON."""

from pathlib import Path
from typing import Any

from rich.text import Text

from tropism_host.runs.memories import States, samples
from tropism_host.runs.merging import Merged
from tropism_host.runs.stats import Estimate, mean_interval, shown_best
from tropism_host.views.learned import behaviour_table
from tropism_host.views.terminal import err, out, print_json
from tropism_host.views.wording import counted, interval_text, one_line, reward_text


def print_memory(states: States, as_json: bool) -> None:
    if as_json:
        print_json(_summary(states))
        return
    if not states:
        out.print("Nothing has been learned yet.")
    for name, state in sorted(states.items()):
        low, high = state["rewards"]
        heading = f": {state['policy']}, rewards {low} to {high}"
        out.print(Text.assemble((one_line(name), "bold"), one_line(heading)))
        table = behaviour_table("trials", "mean", "95% interval", "")
        intervals, best = _intervals(state), _best(state)
        for behaviour, (trials, mean, _) in samples(state).items():
            table.add_row(
                Text(one_line(behaviour)),
                f"{trials:,}",
                reward_text(mean if trials else None, (low, high)),
                interval_text(intervals[behaviour], (low, high)),
                "best" if behaviour == best else "",
            )
        out.print(table, soft_wrap=False)
        out.print()


def print_outcome(deed: str, states: States, backup: str | None, as_json: bool) -> None:
    if as_json:
        print_json(_summary(states) | {"backup": backup})
        return
    trials = sum(sample.trials for state in states.values() for sample in samples(state).values())
    out.print(f"{deed}: {counted(trials, 'trial')}." if states else f"{deed}.")
    if backup:
        out.print(f"To get back what it knew: tropism memory export old.json --backup {backup}")


def print_merged(path: Path, merged: Merged, as_json: bool) -> None:
    print_notes(merged.notes)
    if as_json:
        left_out = {"repeats": merged.repeats, "doubtful": merged.doubtful.total(), "notes": merged.notes}
        print_json(_summary(merged.states) | left_out)
        return
    print_outcome(f"Wrote {path}", merged.states, None, as_json)
    if merged.repeats:
        out.print(f"Left out {counted(merged.repeats, 'repeat')} of trials that were in more than one file.")


def print_notes(notes: list[str]) -> None:
    for note in notes:
        err.print(f"note: {note}")


def _summary(states: States) -> dict[str, Any]:
    summary: dict[str, Any] = {"states": {}, "intervals": {}, "best": {}}
    for name, state in sorted(states.items()):
        summary["states"][name] = {
            key: {"trials": it.trials, "mean": it.mean if it.trials else None}
            for key, it in samples(state).items()
        }
        summary["intervals"][name] = {key: it and [it.low, it.high] for key, it in _intervals(state).items()}
        summary["best"][name] = _best(state)
    return summary


def _intervals(state: dict[str, Any]) -> dict[str, Estimate | None]:
    """None without a trial, or for a behaviour that left the program before its range of rewards changed."""
    low, high = state["rewards"]
    return {
        name: mean_interval(it, (low, high)) if it.trials and low <= it.mean <= high else None
        for name, it in samples(state).items()
    }


def _best(state: dict[str, Any]) -> str | None:
    """With clues, each behaviour's trials come from other situations, so their means do not compare."""
    if state.get("clues") or not all(_intervals(state).values()):
        return None
    return shown_best(samples(state), state["rewards"])
