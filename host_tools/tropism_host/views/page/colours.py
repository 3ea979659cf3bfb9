"""One colour for each behaviour, the same all over the page."""

from collections import Counter
from itertools import cycle

from tropism_host.runs.history import History

_PALETTE = (
    "#3f7be0", "#ee8a1c", "#22a07a", "#9a5fd0", "#e0457b",
    "#a9744a", "#41b6e0", "#d94fd5", "#a8ab22", "#c9302c",
)  # fmt: skip
OTHER = "#969eaa"

Colours = dict[tuple[str, str], str]


def colour_all(history: History) -> Colours:
    """For a run that is still going, when nobody knows which behaviours will be played most."""
    keys = [(name, it) for name, state in reversed(history.present_states.items()) for it in state.tallies]
    return dict(zip(keys, cycle(_PALETTE), strict=False))


def choose_colours(history: History) -> Colours:
    """The lowest state drives most, so it goes first. Only a state's ten most played behaviours get one."""
    colours: Colours = {}
    palette = cycle(_PALETTE)
    for name, state in reversed(history.states.items()):
        plays = Counter(dict.fromkeys(state.tallies, 0))
        plays.update(trial.behaviour for trial in state.trials)
        leading = dict(plays.most_common(len(_PALETTE)))
        colours |= {(name, behaviour): next(palette) for behaviour in plays if behaviour in leading}
    return colours
