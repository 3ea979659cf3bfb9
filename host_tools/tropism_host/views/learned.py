"""What a run comes to, in words and as a table in the terminal."""

from collections import Counter

from rich import box
from rich.table import Table
from rich.text import Text

from tropism_host.runs.history import History
from tropism_host.runs.run_clock import clock_text
from tropism_host.runs.state_history import StateHistory
from tropism_host.views.terminal import out
from tropism_host.views.wording import counted, interval_text, one_line, reward_text, rule_texts

_MAX_REMARKS = 5  # of one kind


def describe_state(state: StateHistory) -> str:
    info = state.info
    if info.reward_kind == "none":
        return f"{counted(len(state.trials), 'trial')}, not scored"
    policy = f"{info.policy}, " if len(info.behaviours) > 1 else ""
    sources = {"remembered": state.remembered, "shared": state.shared}
    among = ", ".join(f"{count:,} {word}" for word, count in sources.items() if 0 < count <= state.scored)
    low, high = info.rewards
    return (
        f"{policy}{counted(state.scored, 'scored trial')}{among and f' ({among})'}, rewards {low} to {high}"
    )


def since_change(state: StateHistory) -> str:
    if state.recent_from is None:
        return ""
    return f" since {clock_text(state.recent_from)}" if state.recent_from else " in this run"


def conclusions(state: StateHistory) -> list[str]:
    """What the state has found out: its rules about clues, and whether one behaviour is shown to be best."""
    found = rule_texts(state.rules, list(state.tallies))
    if state.depends_on_clues or not (name := state.best or state.leader):
        return found
    tally = state.evidence[name]
    earned = f"{reward_text(tally.mean, tally.rewards)} ({interval_text(tally.interval, tally.rewards)})"
    since = since_change(state)
    claim = f"is best{since}" if state.best else f"leads{since}, but that could be luck"
    return [*found, f"{name} {claim}: {earned} over {counted(tally.trials, 'trial')}"]


def remarks(history: History) -> list[str]:
    """All that a reader should know before trusting the figures."""
    found = [history.ending] if history.ending else []
    faults = [
        ": ".join([f"Stopped on a fault ({fault.reason})", *fault.detail.strip().splitlines()[-1:]])
        for fault in history.faults
    ]
    for kind, texts in ("fault", faults), ("note", [f"Note: {note}" for note in history.notes]):
        found += texts[-_MAX_REMARKS:]
        if len(texts) > _MAX_REMARKS:
            found.append(f"There were {counted(len(texts), kind)} in all.")
    for name, count in history.outcomes("clamped").items():
        low, high = history.states[name].info.rewards
        found.append(
            f"{name}: {counted(count, 'reward')} clamped to {low}..{high}. Widen the state's rewards=."
        )
    unanswered = Counter(
        (it.state, it.reward) for it in history.trials.values() if it.outcome == "unanswered"
    )
    for (name, reward), count in unanswered.items():
        scored = "left out of the means" if reward is None else f"scored as {reward:g}"
        found.append(f"{name}: {counted(count, 'trial')} never rewarded by a host, and {scored}.")
    for name, count in history.outcomes("waiting").items():
        found.append(f"{name}: {counted(count, 'trial')} left waiting for a host's reward.")
    frozen = Counter(trial.state for trial in history.trials.values() if "frozen" in trial.how)
    for name, count in frozen.items():
        found.append(f"{name}: {counted(count, 'trial')} played with learning frozen, and not counted.")
    if history.lost_entries:
        found.append(f"{counted(history.lost_entries, 'journal entry', 'journal entries')} never arrived.")
    if history.forgotten_trials:
        found.append(f"Rebooting, the robot forgot {counted(history.forgotten_trials, 'scored trial')}.")
    if history.missed_ticks:
        found.append(f"The robot missed {counted(history.missed_ticks, 'tick')}.")
    return found


def print_learned(history: History) -> None:
    for name, state in history.states.items():
        out.print(Text.assemble((one_line(name), "bold"), ": ", one_line(describe_state(state))))
        if state.info.reward_kind != "none":
            out.print(_table(state), soft_wrap=False)
        for conclusion in conclusions(state):
            out.print(f"  {one_line(conclusion)}")
        if state.changes:
            often = f" {len(state.changes):,} times, last" if len(state.changes) > 1 else ""
            out.print(f"  It noticed the world change{often} at {clock_text(state.changes[-1])}.")
        out.print()
    for remark in remarks(history):
        out.print(one_line(remark), style="yellow")


def behaviour_table(*figures: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1), header_style="dim")
    table.add_column("behaviour", overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def _table(state: StateHistory) -> Table:
    table = behaviour_table("trials", "share", "mean", "95% interval")
    table.add_column()
    scored, best = state.scored, state.best
    for name, tally in state.tallies.items():
        table.add_row(
            Text(one_line(name)),
            f"{tally.trials:,}",
            f"{tally.trials / max(1, scored):.0%}",
            reward_text(tally.mean, state.info.rewards),
            interval_text(tally.interval, tally.rewards),
            "best" if name == best else "",
            style="bold" if name == best else None,
        )
    return table
