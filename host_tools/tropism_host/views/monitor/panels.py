"""The parts of the screen, drawn from the picture as Rich text, in which nothing is markup."""

import time

from rich.text import Text

from tropism_host.runs.run_clock import clock_text
from tropism_host.views.monitor.picture import Picture, StatePicture
from tropism_host.views.monitor.words import figure, mark, reading, result
from tropism_host.views.wording import one_line

_SILENT_S = 2
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_COLOURS = ("#56b4e9", "#e69f00", "#2fbf8f", "#f0e442", "#cc79a7", "#f0743a", "#a0a0ff", "#c8c8c8")


def fit(text: str, width: int) -> str:
    cut = Text(one_line(text))
    cut.truncate(max(width, 1), overflow="ellipsis", pad=True)
    return cut.plain


def headline(picture: Picture, port: str, connected: bool) -> Text:
    silence = time.monotonic() - picture.heard_at
    if not connected:
        word, colour = "NO LINK", "red"
    elif silence > _SILENT_S:
        word, colour = f"SILENT {silence:.0f} s", "yellow"
    elif picture.fault:
        word, colour = f"FAULT: {one_line(picture.fault)}", "red"
    else:
        word, colour = ("RUNNING", "green") if picture.running else ("STOPPED", "white")
    text = Text.assemble((f" {word} ", f"bold reverse {colour}"))
    if picture.frozen:
        text.append(" FROZEN ", "bold reverse cyan")
    board = picture.hello.board if picture.hello else ""
    return text.append(one_line(f" {clock_text(picture.robot_ms)}  {board} on {port}"))


def control(picture: Picture, held: dict[str, bool]) -> Text:
    text = Text(" ")
    for name, good in held.items():
        whose = "" if name == picture.leader else f" for {one_line(name)}"
        verdict = f" {'GOOD' if good else 'BAD'} held{whose} "
        text.append(verdict, f"bold reverse {'green' if good else 'red'}").append(" ")
    state = picture.states.get(picture.leader or "")
    if not (state and picture.running):
        return text.append("No state has control." if picture.running else "Press s to start.", "dim")
    text.append(one_line(f"{state.info.name}: {picture.behaviour}"), "bold")
    if trial := state.trial:
        done = min(10, 10 * (picture.robot_ms - trial.robot_ms) // max(state.info.trial_ms, 1))
        text.append(mark(trial.how), "bold yellow").append(f"  {'━' * done}").append("─" * (10 - done), "dim")
        text.append(f"  {trial.id}", "dim")
        if trial.chance not in (None, 1):
            text.append(f"  chance {trial.chance:.0%}", "dim")
    return text


def columns(trials: str, mean: str, estimate: str, bonus: str) -> str:
    return f"{trials:>7}{mean:>7}{estimate:>9}{bonus:>7}"


def rows(picture: Picture, width: int) -> list[Text]:
    """One for each state, followed by one for each of its behaviours."""
    lines = []
    for name, state in picture.states.items():
        leads = picture.running and name == picture.leader
        about = f"  {state.info.policy}" if len(state.behaviours) > 1 else ""
        about += ", taught by host" if state.is_taught else ""
        lines.append(
            Text.assemble((one_line(name), "bold green" if leads else "bold"), (one_line(about), "dim"))
        )
        for behaviour, it in state.behaviours.items():
            runs = leads and behaviour == picture.behaviour
            forced = " forced" if behaviour == state.forced else ""
            figures = columns(str(it.trials), figure(it.mean), figure(it.estimate), figure(it.bonus))
            lines.append(
                Text.assemble(
                    ("▶" if runs else " ", "green"),
                    ("■ ", _colour(state, behaviour)),
                    (fit(behaviour, width - len(figures) - 3 - len(forced)), "bold" if runs else ""),
                    (forced, "bold yellow"),
                    (figures, "bold" if runs else ""),
                )
            )
    return lines


def body(picture: Picture, width: int) -> Text:
    """Health first: it is the same for every robot, while the sensors may run on out of sight."""
    pairs: list[tuple[str, str, object]] = []
    if health := picture.health:
        lost = (
            health.damaged_to_robot + health.damaged_to_host + health.dropped_by_robot + picture.lost_entries
        )
        pairs += [
            ("tick time", f"{health.reaction_us} µs", False),
            ("missed ticks", str(health.missed_ticks), health.missed_ticks),
            ("link losses", str(lost), lost),
        ]
        if any(state.is_taught for state in picture.states.values()):
            pairs.append(("unanswered", str(health.unanswered), False))
    if sense := picture.sense:
        sensors = dict(sense.sensors)
        if (battery := sensors.get("battery_mv")) is not None:
            pairs.append(("battery", f"{battery / 1000:.2f} V", False))
            del sensors["battery_mv"]
        pairs.append(("motors", f"{sense.left:4} {sense.right:4}", False))
        pairs += [(name, reading(value), value is None) for name, value in sensors.items()]
    return Text("\n").join(
        Text.assemble((fit(name, width - len(value)), "dim"), (value, "bold red" if alarming else ""))
        for name, value, alarming in pairs
    )


def plot(state: StatePicture, width: int, height: int) -> Text:
    """A column for each trial in its behaviour's colour, over a row that marks those not chosen freely."""
    low, high = state.info.rewards
    margin = max(len(str(low)), len(str(high))) + 1
    results = list(state.results)[-max(width - margin, 1) :]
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


def last_result(state: StatePicture) -> Text:
    last = state.last
    return Text(one_line(f". Last: {last.behaviour}{mark(last.how)} {result(last)}") if last else "")


def _colour(state: StatePicture, behaviour: str) -> str:
    names = list(state.behaviours)
    return _COLOURS[names.index(behaviour) % len(_COLOURS)] if behaviour in names else ""
