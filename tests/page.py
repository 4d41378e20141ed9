"""The HTML page in a browser, and what a person would see of it."""

import pytest

from browser import Browser
from harness import kperfctl

ROW_HEIGHT = 18
UNITS = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "": 1}


def value_of(text):
    """Of a duration, in nanoseconds, or of a count."""
    number, _, unit = text.replace(",", "").replace("−", "-").partition(" ")
    return float(number) * UNITS[unit]


def as_shown(values):
    """The page gives three digits."""
    return pytest.approx(values, rel=0.005)


class Page(Browser):
    def show(self, planted, *options, fragment=""):
        kperfctl("export", "--format", "html", "-o", "page.html", *options, planted.save())
        self.open("page.html", fragment)

    def compare(self, before, after):
        kperfctl("diff", "--flame", "page.html", before.save("old"), after.save("new"))
        self.open("page.html")

    def drawn(self):
        """A name, and (x, y, width) in the window, for each box."""
        origin = self.bounds("#flame")
        top = origin["y"] - self.of("#graph", "scrollTop")
        boxes = self.evaluate(
            "flame.boxes.map((box) => [branchLabel(box.branch), box.x, box.row, box.width])")
        return [(name, (origin["x"] + x, top + row * ROW_HEIGHT, width))
                for name, x, row, width in boxes]

    def boxes(self):
        return dict(reversed(self.drawn()))

    def shares(self):
        boxes = self.boxes()
        return {name: round(100 * box[2] / boxes["all"][2], 1) for name, box in boxes.items()}

    def point(self, name, across=0.5):
        x, y, width = self.boxes()[name]
        return x + width * across, y + ROW_HEIGHT / 2

    def zoom(self, name):
        self.drag(self.point(name), self.point(name))

    def pixels(self, selector, x, y, width=1):
        origin = self.bounds(selector)
        data = self.of(selector, f"getContext('2d').getImageData({x - origin['x']}, "
                                 f"{y - origin['y']}, {width}, 1).data.join()").split(",")
        return [tuple(map(int, data[at:at + 4])) for at in range(0, len(data), 4)]

    def colour(self, name, across=0.9):
        return self.pixels("#flame", *self.point(name, across))[0]

    def table(self, selector="#table"):
        """Each row as a dict, by its headings."""
        headings, *rows = self.evaluate(
            f"[...document.querySelectorAll('{selector} :is(thead, tbody) tr')]"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))")
        return [dict(zip(headings, row)) for row in rows]

    def column(self, title):
        return [row[title] for row in self.table()]

    def section(self, title):
        """The table under that title, in the details."""
        titles = self.evaluate("[...document.querySelectorAll('h3')].map((h) => h.textContent)")
        (number,) = [at + 1 for at, each in enumerate(titles) if each.startswith(title)]
        return self.table(f"#details section:nth-of-type({number})")

    def click_row(self, number):
        self.click(f"#table tbody tr:nth-child({number}) td")

    def menu(self, selector):
        return self.evaluate(f"[...document.querySelector('{selector}')].map((o) => o.text)")

    def chosen(self, selector):
        return self.of(selector, "selectedOptions[0].text")
