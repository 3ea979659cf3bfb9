"""A run as one HTML page, which needs no other file, no network and no scripts."""

from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import tostring

from tropism_host.files import check_output, write_file
from tropism_host.runs.history import History
from tropism_host.runs.recording import starts_with
from tropism_host.views.page.arena import arena_section
from tropism_host.views.page.colours import choose_colours
from tropism_host.views.page.markup import tag
from tropism_host.views.page.sections import log_section, masthead, state_section

_MARK = "<!DOCTYPE html><!-- Made by Tropism, which may write over this file. -->"
_TITLE = "What the robot learned"
_HEAD = f"""<html lang="en"><head><meta charset="utf-8"><title>{_TITLE}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""


def check_page_path(path: Path) -> None:
    """Raises TropismError unless a page can go to `path` without harm to anything but an earlier page."""
    cure = "It is not a page that Tropism made. Move it, or name another."
    check_output(path, is_ours=lambda _: starts_with(path, _MARK.encode()), cure=cure)


def write_page(history: History, path: Path) -> None:
    check_page_path(path)
    colours = choose_colours(history)
    style = files(__name__).joinpath("style.css").read_text(encoding="utf-8")
    body = tag(
        "body",
        masthead(history, _TITLE),
        arena_section(history, colours),
        *(state_section(history, state, colours) for state in history.states.values()),
        log_section("What happened", history.news),
        log_section("What the program printed", history.prints),
    )
    text = tostring(body, encoding="unicode", method="html")
    write_file(path, f"{_MARK}\n{_HEAD}<style>{style}</style></head>{text}</html>\n")
