"""The page's controls, used in each browser as a person would use them."""

import pytest

from planted import AWKWARD_NAMES, Planted, awkward, service

pytestmark = pytest.mark.slow


def flat():
    """600 functions under each of two callers, all too narrow to draw, and one that is wide."""
    planted = Planted()
    planted.sample(["main", "wide"], 800)
    for number in range(1200):
        planted.sample(["main", "parse" if number % 2 else "print", f"small{number}"])
    return planted


def deep():
    planted = Planted()
    planted.sample([f"f{number}" for number in range(80)], 5)
    planted.sample(["f0", "other"], 5)
    return planted


def test_waiting_is_blue(page):
    page.show(service())
    for name, across, is_blue in ("heavy", 0.5, False), ("nap", 0.5, True), ("start", 0.75, True):
        red, _, blue, _ = page.colour(name, across)
        assert (blue > red) == is_blue
    page.choose("#cpu", "On-CPU")
    assert page.shares()["heavy"] == 75


def test_menus_and_the_time_strip(page):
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


def test_the_view_survives_a_reload_and_a_link_and_back_undoes_a_step(page):
    def everything():
        return (page.drawn(), page.text("#panes"), page.text("#scope"), page.chosen("#thread"),
                page.of("#search", "value"), page.of("#show-inverted", "ariaPressed"))

    page.show(service())
    strip = page.bounds("#strip")
    views = []
    for step in [lambda: page.choose("#thread", "worker"),
                 lambda: page.drag(*[(strip["x"] + x, strip["y"] + 9) for x in (100, 500)]),
                 lambda: page.click("#show-inverted"),
                 lambda: page.zoom("heavy"),
                 lambda: page.type("#search", "mix")]:
        views.append(everything())
        step()
    last, link = everything(), page.evaluate("location.hash")
    assert last not in views
    page.reload()
    assert everything() == last
    for view in reversed(views):
        page.back()
        assert everything() == view
    page.open("page.html", link)
    assert everything() == last


def test_an_address_that_means_nothing_here_is_shown_as_it_is_applied(page):
    page.show(service(), fragment="#view=x&measure=x&zoom=1-x.y&from=9&to=1&sort=x&function=x")
    assert page.text("#scope").startswith("400 ms in all") and page.shares()["nap"] == 50
    page.open("page.html", "#queue=ghost")
    assert page.chosen("#queue") == "ghost" and page.drawn() == []


@pytest.mark.parametrize("text, matched, rows", [
    ("/^(light|serve)$/", "200 ms (50.0%) matched", ["light", "serve"]),
    ("/LIGHT/i", "50 ms (12.5%) matched", ["light"]),
    (" Light ", "50 ms (12.5%) matched", ["light"]),
    ("mix.h", "150 ms (37.5%) matched", ["mix in mix.h"]),
    ("[kernel]", "200 ms (50.0%) matched", ["schedule"]),
    ("/(/", "Bad regular expression", []),
    ("absent", "No function, file or module matches", []),
])
def test_search(page, text, matched, rows):
    page.show(service())
    page.type("#search", text)
    assert page.text("#matched").startswith(matched) and page.column("Function") == rows


def luminance(colour):
    red, green, blue = [part / 3294.6 if part <= 10 else ((part / 255 + 0.055) / 1.055) ** 2.4
                        for part in colour[:3]]
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def test_labels_keep_their_contrast_during_a_search(page):
    page.show(service())
    assert page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    page.zoom("serve")
    page.type("#search", "light")
    assert page.colour("light") != page.colour("heavy")
    for name in "all", "start", "heavy", "light":
        fill = page.colour(name)
        ink = min(map(luminance, page.pixels("#flame", *page.point(name, 0.005), 50)))
        assert fill[3] == 255 and (luminance(fill) + 0.05) / (ink + 0.05) >= 4.5


def test_a_match_that_is_too_narrow_is_marked_and_can_be_reached(page):
    page.show(flat())
    page.type("#search", "/^small(77|78)$/")
    x, y = page.point("app: 600 small functions", 0)
    red, green, *_ = page.pixels("#flame", x + 1, y)[0]
    assert red > green + 50
    reached = set()
    for _ in range(2):
        page.press("Enter")
        reached.add(page.drawn()[-1][0])
    assert reached == {"small77", "small78"}


def test_small_functions_are_gathered_by_their_callers_when_inverted(page):
    page.show(flat(), fragment="#view=inverted")
    assert page.shares()["parse → 600 small functions"] == 30
    page.click("#show-inverted")
    page.zoom("parse → 600 small functions")
    page.reload()
    assert page.text("#scope").startswith("600 ms of 2 s")
    assert set(page.column("Function")[:2]) < {f"small{number}" for number in range(1, 1200, 2)}


def test_escape_leaves_a_deep_zoom_even_from_the_search(page):
    page.show(deep())
    page.type("#search", "f70")
    page.press("Enter")
    assert page.of("#graph", "scrollTop") > 0 and "other" not in page.boxes()
    page.click("#show-flame")
    assert "other" not in page.boxes()
    page.click("#search")
    page.press("Escape")
    assert page.of("#graph", "scrollTop") == 0 and page.shares()["other"] == 50
    assert page.of("#search", "value") == "f70"


def test_the_tooltip_follows_a_scroll(page):
    page.show(deep())
    page.move(*page.point("f3"))
    assert page.text("#tooltip").split("\n") == ["f3", "app", "5 ms (50.0%)"]
    page.of("#graph", "scrollBy(0, 180)")
    assert page.text("#tooltip").startswith("f13\n")


def test_a_sort_starts_at_the_top_and_copying_a_name_selects_nothing(page):
    page.show(flat())
    page.of("#table", "scrollBy(0, 500)")
    page.click("#table th:nth-child(4) button")
    assert page.of("#table", "scrollTop") == 0 and page.column("Function")[0] == "main"
    cell = page.bounds("#table td.name")
    page.drag(*[(cell["x"] + x, cell["y"] + 10) for x in (5, 100)])
    assert page.evaluate("String(getSelection())") == "main"
    assert "function" not in page.evaluate("location.hash")
    page.click("#table tfoot button")
    assert len(page.table()) == 400


def test_a_caller_can_be_copied_and_followed(page):
    page.show(service())
    page.zoom("heavy")
    page.click("#details td.name")
    assert page.text("#details h2") == "heavy"
    page.click("#details tbody button")
    assert page.text("#details h2") == "serve"


def test_the_keyboard_reaches_the_strip_frames_headings_and_rows(page):
    def tab_to(selector):
        for _ in range(20):
            page.press("Tab")
            if page.evaluate(f"document.activeElement.matches('{selector}')"):
                return page.evaluate("getComputedStyle(document.activeElement).outlineStyle")

    page.show(service())
    page.click("#title")
    assert tab_to("#strip") == "solid"
    page.press("Right", "Right", "Shift+Right")
    assert "from 0.020 s to 0.060 s" in page.text("#scope")
    page.press("Delete")
    assert tab_to("#graph") == "solid"
    edge = page.point("light", 0.5)[0], page.boxes()["light"][1] + 1
    plain = page.pixels("#flame", *edge)
    page.press("Down", "Down", "Down", "Right")
    assert page.text("#tooltip").startswith("light") and page.pixels("#flame", *edge) != plain
    page.press("Up", "Enter")
    assert page.shares()["heavy"] == 75
    assert tab_to("th button") == "solid"
    page.press("Enter")
    assert page.evaluate("document.activeElement.parentNode.ariaSort") == "ascending"
    assert tab_to("#table tr") == "solid"
    page.press("Down", "Enter")
    assert page.text("#details h2") == page.evaluate("document.activeElement.cells[4].textContent")


def test_names_stay_text(page):
    page.show(awkward())
    names = page.column("Function")
    assert len(names) == len(AWKWARD_NAMES) + 1 and {"</script><b>", "\\x1b[31mred"} < set(names)
    page.choose("#queue", "</script><b>")
    page.move(*page.point("</script><b>"))
    assert page.text("#tooltip").startswith("</script><b>")
    for tab in "functions", "stalls", "events", "notes":
        page.click(f"#show-{tab}")
        page.click_row(1)
        assert page.evaluate("document.querySelectorAll('b, script').length") == 2
