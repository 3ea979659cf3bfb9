"""The parts of the screen, drawn from the history as Rich text, in which nothing is markup."""

from rich.text import Text

from tropism_host.runs.history import History
from tropism_host.runs.run_clock import clock_text
from tropism_host.runs.state_history import StateHistory, Tally
from tropism_host.views.learned import conclusions
from tropism_host.views.wording import counted, how_text, number_text, one_line, result_text, status_word

_STATUS_COLOURS = {
    "no link": "red",
    "silent": "yellow",
    "fault": "red",
    "running": "green",
    "stopped": "white",
}
WIDE = 68  # a table of this width has room for the intervals
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_COLOURS = ("#56b4e9", "#e69f00", "#2fbf8f", "#f0e442", "#cc79a7", "#f0743a", "#a0a0ff", "#c8c8c8")


def fit(text: str, width: int) -> str:
    cut = Text(one_line(text))
    cut.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return cut.plain


def status(history: History, connected: bool, silence: float) -> Text:
    word, reason = status_word(history, connected, silence), history.fault.reason if history.fault else ""
    detail = {"silent": f" {silence:.0f} s", "fault": f": {one_line(reason)}"}.get(word, "")
    text = Text.assemble((f" {word.upper()}{detail} ", f"bold reverse {_STATUS_COLOURS[word]}"))
    if history.frozen:
        text.append(" FROZEN ", "bold reverse cyan")
    return text


def headline(history: History, port: str, connected: bool, silence: float) -> Text:
    text = status(history, connected, silence)
    board = history.hello.board if history.hello else ""
    return text.append(one_line(f" {clock_text(history.robot_ms)}  {board} on {port}"))


def control(history: History, held: dict[str, bool]) -> Text:
    text = Text(" ")
    leader, behaviour = history.driver or ("", "")
    for name, good in held.items():
        whose = "" if name == leader else f" for {one_line(name)}"
        verdict = f" {'GOOD' if good else 'BAD'} held{whose} "
        text.append(verdict, f"bold reverse {'green' if good else 'red'}").append(" ")
    state = history.states.get(leader)
    if not (state and history.running):
        return text.append("No state has control." if history.running else "Press s to start.", "dim")
    text.append(one_line(f"{state.info.name}: {behaviour}"), "bold")
    if trial := state.playing:
        done = min(10, 10 * (history.robot_ms - trial.robot_ms) // max(state.info.trial_ms, 1))
        text.append(how_text(trial.how), "bold yellow").append(f"  {'━' * done}").append(
            "─" * (10 - done), "dim"
        )
        text.append(f"  {trial.id}", "dim")
        if trial.chance not in (None, 1):
            text.append(f"  chance {trial.chance:.0%}", "dim")
    return text


def columns(width: int, trials: str, mean: str, interval: str, estimate: str, bonus: str) -> str:
    return f"{trials:>7}{mean:>7}{interval.rjust(16) if width >= WIDE else ''}{estimate:>9}{bonus:>7}"


def headings(width: int) -> Text:
    return Text(columns(width, "trials", "mean", "95% interval", "estimate", "bonus").rjust(width))


def rows(history: History, width: int, cursor: int) -> Text:
    """One for each state, followed by one for each of its behaviours."""
    lines = []
    for name, state in history.present_states.items():
        leads = history.driver and name == history.driver[0]
        about = f"  {state.info.policy}" if len(state.tallies) > 1 else ""
        about += ", taught by host" if state.is_taught else ""
        lines.append(
            Text.assemble((one_line(name), "bold green" if leads else "bold"), (one_line(about), "dim"))
        )
        for behaviour, it in state.tallies.items():
            runs = history.driver == (name, behaviour)
            report = state.reports.get(behaviour)
            policy = map(number_text, (report.estimate, report.bonus) if report else (None, None))
            forced = " forced" if behaviour == state.forced else ""
            figures = columns(width, str(it.trials), number_text(it.mean), _interval(it), *policy)
            lines.append(
                Text.assemble(
                    ("▶" if runs else " ", "green"),
                    ("■ ", _colour(state, behaviour)),
                    (_fit_name(behaviour, width - len(figures) - 3 - len(forced)), "bold" if runs else ""),
                    (forced, "bold yellow"),
                    (figures, "bold" if runs else ""),
                )
            )
    for line in lines[cursor : cursor + 1]:
        line.align("left", width)
        line.stylize("on #2c4a6e")
    return Text("\n").join(lines)


def learned(state: StateHistory, behaviour: str | None) -> Text:
    """Of the behaviour under the cursor, and of its state."""
    lines = [Text(one_line(conclusion), "cyan") for conclusion in conclusions(state)]
    if (tally := state.tallies.get(behaviour or "")) and tally.trials:
        mean = f"{number_text(tally.mean)} over {counted(tally.trials, 'trial')}"
        lines.insert(0, Text(one_line(f"{behaviour}: {mean}, 95% interval {_interval(tally)}"), "dim"))
    return Text("\n").join(lines)


def body(history: History, width: int) -> Text:
    """Health first: it is the same for every robot, while the sensors may run on out of sight."""
    pairs: list[tuple[str, str, object]] = []
    if health := history.health:
        lost = health.lost_lines + history.lost_entries
        pairs += [
            ("tick time", f"{health.reaction_us} µs", False),
            ("missed ticks", str(health.missed_ticks), health.missed_ticks),
            ("link losses", str(lost), lost),
        ]
        if any(state.is_taught for state in history.present_states.values()):
            pairs.append(("unanswered", str(health.unanswered), False))
    if sense := history.sense:
        sensors = dict(sense.sensors)
        if (battery := sensors.get("battery_mv")) is not None:
            pairs.append(("battery", f"{battery / 1000:.2f} V", False))
            del sensors["battery_mv"]
        pairs.append(("motors", f"{sense.left:4} {sense.right:4}", False))
        pairs += [(name, number_text(value, "dead"), value is None) for name, value in sensors.items()]
    return Text("\n").join(
        Text.assemble((fit(name, width - len(value)), "dim"), (value, "bold red" if alarming else ""))
        for name, value, alarming in pairs
    )


def plot(state: StateHistory, width: int, height: int) -> Text:
    """A column for each trial in its behaviour's colour, over a row that marks those not chosen freely."""
    low, high = state.info.rewards
    margin = max(len(str(low)), len(str(high))) + 1
    results = [trial for trial in state.trials if trial.reward is not None][-max(width - margin, 1) :]
    levels = max(height - 1, 1)
    # The lowest reward still shows, as one eighth.
    eighths = [1 + round(((it.reward or 0) - low) / max(high - low, 1) * (8 * levels - 1)) for it in results]
    colours = [_colour(state, it.behaviour) for it in results]
    lines = []
    for level in reversed(range(levels)):
        label = high if level == levels - 1 else low if level == 0 else ""
        bars = (_EIGHTHS[max(0, min(8, size - 8 * level))] for size in eighths)
        lines.append(Text.assemble((f"{label:>{margin - 1}} ", "dim"), *zip(bars, colours, strict=True)))
    marks = "".join("f" if "forced" in it.how else "z" if it.how == "frozen" else " " for it in results)
    return Text("\n").join([*lines, Text(" " * margin + marks, "yellow")])


def plot_title(state: StateHistory) -> Text:
    last = state.last_result
    result = f". Last: {last.behaviour}{how_text(last.how)} {result_text(last)}" if last else ""
    return Text(one_line(f"Rewards of {state.info.name}{result}"))


def _interval(tally: Tally) -> str:
    return f"{number_text(it.low)} to {number_text(it.high)}" if (it := tally.interval) else ""


def _fit_name(name: str, width: int) -> str:
    """Variants differ at the end of their names, so that is what stays."""
    return fit("…" + name[-max(width - 1, 1) :] if len(name) > width and "=" in name else name, width)


def _colour(state: StateHistory, behaviour: str) -> str:
    names = list(state.tallies)
    return _COLOURS[names.index(behaviour) % len(_COLOURS)] if behaviour in names else ""
