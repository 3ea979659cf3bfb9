"""Reading what a page has drawn of the arena."""

from served import until

_PIXEL = """(canvas, [across, up]) => Array.from(
    canvas.getContext("2d").getImageData(across * canvas.width, (1 - up) * canvas.height, 1, 1).data
)"""


class Canvas:
    """Places are in the arena's millimetres."""

    def __init__(self, page, width, height, index=0):
        self.page, self.size, self.element = page, (width, height), page.locator("canvas").nth(index)

    def colour(self, x, y):
        """Such as "#3f7be0". None where nothing solid is drawn."""
        *rgb, alpha = self.element.evaluate(_PIXEL, [x / self.size[0], y / self.size[1]])
        return "#" + bytes(rgb).hex() if alpha == 255 else None

    def is_tinted(self, x, y):
        return self.element.evaluate(_PIXEL, [x / self.size[0], y / self.size[1]])[3] > 0

    def shows(self, name, x, y):
        """Waits for the colour that the styles call `name`."""
        wanted = self.element.evaluate(
            "(it, name) => getComputedStyle(it).getPropertyValue(name)", f"--{name}"
        )
        return until(lambda: self.colour(x, y) == wanted)

    def drag(self, start, end):
        self.page.mouse.move(*self._on_screen(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self._on_screen(*end))
        self.page.mouse.up()

    def _on_screen(self, x, y):
        box = self.element.bounding_box()
        return box["x"] + box["width"] * x / self.size[0], box["y"] + box["height"] * (1 - y / self.size[1])
