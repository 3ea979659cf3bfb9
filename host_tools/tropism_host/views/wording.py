"""Numbers and names as people read them."""

from tropism_host.views.terminal import plain


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def reward_text(value: float | None, rewards: tuple[int, int]) -> str:
    """With as many decimals as the state's range of `rewards` makes worth reading."""
    decimals = max(1, 4 - len(str(rewards[1] - rewards[0])))
    return "–" if value is None else f"{value:.{decimals}f}"


def one_line(name: str) -> str:
    return plain(name).replace("\n", r"\n").replace("\t", r"\t")
