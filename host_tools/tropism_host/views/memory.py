"""A memory in the terminal, or as JSON."""

from rich.text import Text

from tropism_host.runs.memories import States, tallies
from tropism_host.views.learned import behaviour_table
from tropism_host.views.terminal import err, out, plain, print_json
from tropism_host.views.wording import counted, one_line, reward_text


def print_memory(states: States, as_json: bool) -> None:
    if as_json:
        print_json({"states": tallies(states)})
        return
    if not states:
        out.print("Nothing has been learned yet.")
    for name, behaviours in tallies(states).items():
        policy, (low, high) = states[name]["policy"], states[name]["rewards"]
        out.print(Text.assemble((one_line(name), "bold"), one_line(f": {policy}, rewards {low} to {high}")))
        table = behaviour_table("trials", "mean")
        for behaviour, tally in behaviours.items():
            table.add_row(
                Text(one_line(behaviour)), f"{tally['trials']:,}", reward_text(tally["mean"], (low, high))
            )
        out.print(table, soft_wrap=False)
        out.print()


def print_outcome(deed: str, states: States, backup: str | None, as_json: bool) -> None:
    if as_json:
        print_json({"states": tallies(states), "backup": backup})
        return
    trials = sum(tally["trials"] for state in tallies(states).values() for tally in state.values())
    out.print(plain(f"{deed}: {counted(trials, 'trial')}." if states else f"{deed}."))
    if backup:
        out.print(f"To get back what it knew: tropism memory export old.json --backup {backup}")


def print_notes(notes: list[str]) -> None:
    for note in notes:
        err.print(plain(f"note: {note}"))
