"""Estimates as text, as JSON and as the columns of a CSV file."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table

from tropism_host.runs.stats import Estimate
from tropism_host.views.terminal import out
from tropism_host.views.wording import one_line

FORMAT = 1


def with_margin(estimate: Estimate, decimals: int, sign: str = "") -> str:
    return f"{estimate.mean:{sign}z.{decimals}f} ± {estimate.margin:.{decimals}f}"


def verdict(lead: Estimate) -> str:
    return "more" if lead.low > 0 else "less" if lead.high < 0 else "cannot tell"


def columns(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate or [None] * 3, strict=True))


def print_table(headings: Sequence[str], sections: Iterable[Iterable[Sequence[str]]]) -> None:
    """The first column holds names, and the others figures."""
    table = Table(
        box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1), header_style="dim"
    )
    table.add_column(headings[0], overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, justify="right", no_wrap=True)
    for rows in sections:
        for row in rows:
            table.add_row(*map(one_line, row))
        table.add_section()
    out.print(table, soft_wrap=False)
