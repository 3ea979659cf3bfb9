"""The manual's programs run, its commands exist, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from tropism_host.cli import app
from tropism_host.project.build import build
from tropism_sim.testing import simulate

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in blocks(page, "python")
    if re.search("^STATES =", code, re.MULTILINE)
]
COMMANDS = [
    found
    for page in PAGES
    for block in blocks(page, "sh")
    for found in re.findall(r"(?:^|\| |uv run (?:--extra pico )?)tropism ([^|>&\n]*)", block, re.MULTILINE)
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_a_program_drives_in_the_arena_and_builds_for_a_pico(code, tmp_path):
    program = tmp_path / "program.py"
    program.write_text(code, encoding="utf-8")
    assert simulate(program, minutes=0.5).distance_mm > 200
    assert build(program, "pico")["program.py"] == code.encode()


def test_every_command_has_the_options_that_it_is_shown_with():
    assert len(COMMANDS) > 20
    for line in COMMANDS:
        command, words = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {
            name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if re.match("--?[a-z]", word)} <= known, line


@each_page
def test_links_lead_to_pages_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall("^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
