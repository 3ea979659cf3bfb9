"""The table of behaviours: lines of text that scroll, with a cursor."""

from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Table(ScrollView, can_focus=False):
    """Only the lines in sight are rendered, and nothing is cached, as the figures keep changing."""

    def __init__(self) -> None:
        super().__init__(id="table")
        self.cursor = 0
        self._lines: list[Text] = []

    def update(self, lines: list[Text]) -> None:
        if lines != self._lines:
            self._lines = lines
            self.virtual_size = Size(0, len(lines))
            self.refresh()

    def move_to(self, row: int) -> None:
        self.cursor = max(0, min(row, len(self._lines) - 1))
        self.scroll_to_region(Region(0, max(0, self.cursor - 1), 1, 2), animate=False, force=True)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        row, style = y + self.scroll_offset.y, self.rich_style
        line = self._lines[row] if row < len(self._lines) else Text()
        if row == self.cursor:
            style += Style(bgcolor="#2c4a6e")
        strip = Strip(line.render(self.app.console)).apply_style(style)
        return strip.crop_extend(0, self.size.width, style)
