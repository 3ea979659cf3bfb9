"""The parts of the page that are mostly words: its head, each state, the events and the prints."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from xml.etree.ElementTree import Element

from tropism_host.events import AnyEvent, Lost, Print, Stopped
from tropism_host.runs.history import Excerpt, History
from tropism_host.runs.run_clock import clock_text
from tropism_host.runs.state_history import StateHistory
from tropism_host.views.learned import conclusions, describe_state, remarks
from tropism_host.views.page.charts import Timescale, choice_lanes, learning_charts
from tropism_host.views.page.colours import OTHER, Colours
from tropism_host.views.page.heat_map import heat_maps
from tropism_host.views.page.markup import swatch, tag
from tropism_host.views.wording import counted, event_text, interval_text, reward_text


def masthead(history: History, title: str) -> Element:
    facts = {"Robot time": clock_text(history.duration_ms), "Trials": f"{len(history.trials):,}"}
    if history.track.scenes:
        facts["World"] = history.track.scenes[-1][1].name
    if hello := history.first_hello:
        facts |= {"Board": hello.board, "Seed": str(hello.seed)}
        facts["Date"] = f"{datetime.fromtimestamp(hello.host_time):%Y-%m-%d %H:%M}"
    warnings = [tag("li", remark) for remark in remarks(history)]
    return tag(
        "header",
        tag("p.brand", "Tropism"),
        tag("h1", title),
        tag("dl", *(tag("div", tag("dt", name), tag("dd", value)) for name, value in facts.items())),
        tag("ul.remarks", *warnings) if warnings else None,
        tag(
            "div.verdicts", *(_verdict(state) for state in history.states.values() if len(state.tallies) > 1)
        ),
    )


def state_section(history: History, state: StateHistory, colours: Colours) -> Element:
    reboots = history.reboots
    time = Timescale(max(1000, history.duration_ms), state.changes + reboots)
    keys = {
        "Dashed lines: the policy noticed that the world changed.": state.changes and not reboots,
        "Dashed lines: the robot rebooted.": reboots and not state.changes,
        "Dashed lines: a reboot, or a change that the policy noticed.": reboots and state.changes,
        "Pale trials were forced or frozen.": any(trial.how != "policy" for trial in state.trials),
    }
    longest = max(map(len, ["Behaviour", *state.tallies]))
    key = " ".join(text for text, applies in keys.items() if applies)
    return tag(
        "section",
        tag("h2", state.info.name, tag("small", " " + describe_state(state))),
        *heat_maps(state),
        tag("table.tallies", *_tally_rows(state, time, colours), style=f"--names:{min(longest, 40) + 3}ch"),
        tag("div.charts", *learning_charts(state, time, colours)),
        tag("p.key", key) if key else None,
    )


def log_section(title: str, log: Excerpt) -> Element | None:
    rows = [_log_row(ms, event) for ms, event in log.first]
    if log.left_out:
        rows.append(tag("li.gap", tag("time", "…"), f"{counted(log.left_out, 'line')} left out"))
    rows += (_log_row(ms, event) for ms, event in log.last)
    return tag("section", tag("h2", title), tag("ol.log", *rows)) if rows else None


def _verdict(state: StateHistory) -> Element:
    undecided = f"{state.leader} leads" if state.leader else "No leader" if state.scored else "No scores"
    headline = "It depends on the clues" if state.depends_on_clues else state.best or undecided
    found = tag("ul", *(tag("li", conclusion) for conclusion in conclusions(state)))
    chosen = [trial.behaviour for trial in state.trials if trial.how == "policy"]
    late, lately = chosen[len(chosen) * 3 // 4 :], ""
    if len(late) > 1 and not state.depends_on_clues:
        favourite, plays = max(Counter(late).items(), key=lambda item: (item[1], item[0] == state.leader))
        who = (
            "The robot chose it" if favourite == state.leader else f"Lately the robot chose {favourite} most,"
        )
        lately = f"{who} in {plays:,} of the last {len(late):,} trials."
    return tag("div.verdict", tag("span", state.info.name), tag("strong", headline), found, tag("p", lately))


def _tally_rows(state: StateHistory, time: Timescale, colours: Colours) -> Iterator[Element]:
    headings = ("Behaviour", "Trials", "Mean", "95% interval", "When it was played")
    yield tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    lanes, best = choice_lanes(state, time, colours), state.best
    for name, tally in state.tallies.items():
        yield tag(
            "tr.best" if name == best else "tr",
            tag("th", swatch(colours.get((state.info.name, name), OTHER)), name, scope="row"),
            tag("td", f"{len(state.trials) if state.info.reward_kind == 'none' else tally.trials:,}"),
            tag("td", reward_text(tally.mean, state.info.rewards)),
            tag("td.interval", interval_text(tally.interval, tally.rewards)),
            tag("td.lane", lanes[name]),
        )
    yield tag("tr.axis", tag("td.lane", time.axis()))


def _log_row(ms: int, event: AnyEvent) -> Element:
    time = tag("time", clock_text(ms))
    if isinstance(event, Print):
        return tag("li", time, tag("samp", event.text))
    headline, _, detail = event_text(event).partition("\n")
    alarming = isinstance(event, Lost) or (isinstance(event, Stopped) and detail)
    return tag("li.alarm" if alarming else "li", time, tag("div", headline, detail and tag("pre", detail)))
