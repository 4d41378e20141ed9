"""The HTML page, used in headless Chromium as a person would use it."""

import random

import pytest

from browser import Browser
from harness import kperfctl
from planted import AWKWARD_NAMES, MS, Planted, awkward, service

pytestmark = pytest.mark.slow


class Page(Browser):
    def show(self, planted):
        kperfctl("export", "--format", "html", "-o", "page.html", planted.save())
        self.open("page.html")

    def boxes(self):
        """What is drawn: name -> (x, y, width) in the window."""
        origin = self.bounds("#flame")
        drawn = self.evaluate(
            "page.flame.boxes.map((box) => [page.flame.labelOf(box), box.x, box.y, box.width])")
        return {name: (origin["x"] + x, origin["y"] + y, width) for name, x, y, width in drawn}

    def shares(self):
        boxes = self.boxes()
        return {name: round(100 * box[2] / boxes["all"][2], 1) for name, box in boxes.items()}

    def middle(self, name, across=0.5):
        x, y, width = self.boxes()[name]
        return x + width * across, y + 1

    def colour(self, name, across=0.5):
        x, y = self.middle(name, across)
        origin = self.bounds("#flame")
        return self.evaluate("[...byId('flame').getContext('2d').getImageData("
                             f"{x - origin['x']}, {y - origin['y']}, 1, 1).data]")[:3]

    def table(self, name):
        return self.evaluate(f"[...byId('{name}').tBodies[0].rows]"
                             ".map((row) => [...row.cells].map((cell) => cell.textContent))")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    browser = Page(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


def test_it_shows_the_profile_and_loads_nothing_else(page):
    page.show(service())
    assert page.shares() == {"all": 100, "start": 100, "serve": 50, "heavy": 37.5, "mix": 37.5,
                             "light": 12.5, "main": 50, "nap": 50, "schedule": 50}
    assert page.text("#quality") == "201 samples, 100.0% of user stacks complete, 0 lost"
    assert page.table("functions")[1] == [
        "37.5%", "150 ms", "37.5%", "150 ms", "150 ms", "0", "mix", "app"]
    assert len(page.seen("Network.requestWillBeSent")) == 1


def test_waiting_is_blue(page):
    page.show(service())
    for name, across, is_blue in ("heavy", 0.5, False), ("nap", 0.5, True), ("start", 0.75, True):
        red, _, blue = page.colour(name, across)
        assert (blue > red) == is_blue
    page.choose("#state", "On-CPU")
    assert page.shares()["heavy"] == 75


def test_hover_and_zoom(page):
    page.show(service())
    page.mouse("mouseMoved", *page.middle("light"))
    assert "50 ms (12.5%)" in page.text("#tooltip")
    page.drag(page.middle("serve"), page.middle("serve"))
    assert page.shares()["heavy"] == 75 and "nap" not in page.shares()
    page.drag(page.middle("all"), page.middle("all"))
    assert page.shares()["nap"] == 50


def test_search(page):
    page.show(service())
    plain = page.colour("light")
    page.type("#search", "/^(light|serve)$/")
    assert page.text("#matched") == "200 ms (50.0%) matched"
    assert [row[-2] for row in page.table("functions")] == ["light", "serve"]
    assert page.colour("light") != plain
    page.click("#reset")
    assert page.colour("light") == plain


def test_filters_and_the_time_strip(page):
    page.show(service())
    page.choose("#thread", "worker (101)")
    assert page.shares()["light"] == 25
    page.choose("#queue", "app.ui")
    assert page.shares()["light"] == 100
    page.click("#reset")
    strip = page.bounds("#strip")
    page.drag(*[(strip["x"] + strip["width"] * ms / 400, strip["y"] + 9) for ms in (125, 225)])
    shares = page.shares()
    assert [shares["heavy"], shares["light"], shares["nap"]] == pytest.approx([25, 50, 25], abs=2)


def test_the_inverted_graph_starts_from_the_leaves(page):
    planted = Planted()
    planted.sample(["main", "parse", "malloc"], 3)
    planted.sample(["main", "print", "malloc"], 1)
    page.show(planted)
    page.click("#show-inverted")
    boxes = page.boxes()
    assert page.shares()["malloc"] == 100 and page.shares()["parse"] == 75
    assert boxes["malloc"][1] < boxes["parse"][1] < boxes["main"][1]


def test_stalls(page):
    planted = Planted()
    waker = {"who": planted.thread("disk", 7), "ustack": planted.stack(["unlock"])}
    planted.stall(["main", "poll"], 10 * MS, waker={"interrupt": "timer"})
    planted.stall(["main", "save"], 30 * MS, syscall="fsync", waker=waker)
    page.show(planted)
    assert page.table("stalls")[0] == [
        "30 ms", "29 ms", "1 ms", "0.040 s", "main (100)", "fsync", "disk (7)", "", "save ← main"]
    assert page.shares()["save"] == 75
    page.click("#stalls tbody tr")
    assert "Woken from\nunlock" in page.text("#stalls .stacks")


def test_names_stay_text(page):
    page.show(awkward())
    names = [row[-2] for row in page.table("functions")]
    assert len(names) == len(AWKWARD_NAMES) + 1 and "</script><b>" in names
    page.choose("#queue", "</script><b>")
    page.mouse("mouseMoved", *page.middle("</script><b>"))
    assert page.text("#tooltip").startswith("</script><b>")
    assert page.evaluate("document.querySelectorAll('b, script').length") == 2


def test_a_comparison_is_red_where_it_got_slower(page):
    for name, slower, faster in ("old", 10, 30), ("new", 30, 10):
        planted = Planted()
        planted.sample(["main", "slower"], slower)
        planted.sample(["main", "faster"], faster)
        planted.save(name)
    kperfctl("diff", "--flame", "page.html", "old", "new")
    page.open("page.html")
    assert page.table("functions")[0][:3] == ["+20 ms", "10 ms", "30 ms"]
    for widths, share in ("Widths: after", 75), ("Widths: before", 25):
        page.choose("#side", widths)
        assert page.shares()["slower"] == share
        assert page.colour("slower")[0] > page.colour("slower")[2]
        assert page.colour("faster")[0] < page.colour("faster")[2]


def test_100000_stacks_draw_no_more_boxes_than_fit(page):
    generator = random.Random(1)
    planted = Planted()
    frames = [planted.frame(f"f{index}") for index in range(1000)]
    who = planted.thread()
    for index in range(1, 100_001):
        outer = [frames[int(digit)] for digit in f"{index - 1:05}"]
        stack = (outer + generator.choices(frames, k=3))[::-1]
        planted.add("stack", id=index, flags=["valid"], end="root", frames=stack)
        planted.add("sample", time=index * MS, who=who, trigger="timer", weight=MS, ustack=index)
    page.show(planted)
    for view in "#show-inverted", "#show-flame":
        page.click(view)
        assert page.text("#selection") == "100 s in all"
        assert 10 < page.evaluate("page.flame.boxes.length") < 10_000
