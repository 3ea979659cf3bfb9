"""A run's trials as CSV."""

import csv
import re
from io import StringIO

from tropism_host.runs.history import History
from tropism_host.views.wording import one_line

_COLUMNS = "id state behaviour how chance start_s end_s start_time end_time outcome reward"
# After a semicolon too, because that is where a cell starts in much of Europe.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@])')


def text_cell(text: str) -> str:
    """`text` such that no spreadsheet runs it as a formula."""
    return _FORMULA.sub("'", one_line(text))


def trials_csv(history: History) -> str:
    file = StringIO()
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(_COLUMNS.split())
    for trial in history.trials.values():
        names = [text_cell(name) for name in (trial.id, trial.state, trial.behaviour)]
        robot_times = [None if ms is None else ms / 1000 for ms in (trial.start_ms, trial.end_ms)]
        host_times = [None if time is None else round(time, 3) for time in (trial.start_time, trial.end_time)]
        reward = (
            None if trial.reward is None else int(trial.reward) if trial.reward % 1 == 0 else trial.reward
        )
        rows.writerow([*names, trial.how, trial.chance, *robot_times, *host_times, trial.outcome, reward])
    return file.getvalue()
