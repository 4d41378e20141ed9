"""The page's figures: against what was planted, and against `report --json`."""

import os
import random
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import kperfctl, report
from page import as_shown, value_of
from planted import MS, Planted, night, service

pytestmark = pytest.mark.slow
WRITE = 0x040c0004


def varied():
    """Two programs, a language, recursion, queues, waits and events, all by chance."""
    generator = random.Random(2)
    planted = Planted()
    planted.records[0]["config"]["stalls"] = {"over": "20ms"}
    threads = [planted.thread(*each) for each in
               [("web", 100, 100), ("pool", 101, 100), ("pool", 102, 100), ("db", 200, 200)]]
    frames = [{"function": name, "file": "a.c", "line": line} for name in "abc" for line in (1, 2)]
    frames += [{"function": "evaluate", "machinery": True},
               {"function": "view", "runtime": "python", "file": "v.py", "line": 3}]
    for _ in range(150):
        stack = ["main", *generator.choices(frames, k=generator.randint(1, 5))]
        keys = {"who": generator.choice(threads),
                "dispatch": {"serial": 1, "label": generator.choice(["ui", "disk"])}}
        kind = generator.random()
        if kind < 0.7:
            planted.sample(stack, generator.randint(1, 9), **keys)
        elif kind < 0.8:
            planted.sample([*stack, {"function": "read", "module": "libc.so.6"}], weight=17 * MS,
                           kernel=["schedule"], trigger="pet", off_cpu=True, **keys)
        elif kind < 0.9:
            planted.stall(["main", generator.choice("xy")], generator.randint(21, 90) * MS,
                          who=keys["who"], runnable=generator.choice([0, 0, 20 * MS]),
                          syscall=generator.choice(["fsync", "accept"]))
        else:
            with planted.interval(WRITE, "syscall:write", who=keys["who"],
                                  result=int(kind < 0.95) - 1):
                planted.time += generator.randint(1, 30) * MS
            planted.time += MS - 1
    return planted


def figures(rows, name, *titles):
    return {(row[name], title.lower()): value_of(row[title]) for row in rows for title in titles}


def reported(rows, *keys):
    return {(row["function"], key): row[key] for row in rows for key in keys}


@pytest.mark.parametrize("address, options", [
    ("", ""),
    ("frames=all", "--frames all"),
    ("frames=native&thread=pool", "--frames native --thread pool"),
    ("process=web&queue=ui", "--process web --queue ui"),
    ("thread=101&cpu=on", "--thread 101 --on-cpu"),
    ("cpu=off&from=0.2005&to=1.1005", "--off-cpu --from 200500us --to 1100500us"),
    ("view=inverted&from=0.3005&to=0.9005", "--from 300500us --to 900500us"),
])
def test_functions_calls_and_lines_are_those_of_report(page, address, options):
    page.show(varied(), fragment=f"#{address}")
    options = options.split() + ["--frames", "language"] * ("--frames" not in options)
    assert figures(page.table(), "Function", "Self", "Total") == as_shown(
        reported(report(*options)["rows"], "self", "total"))
    page.click_row(page.column("Function").index("a") + 1)
    for title in "Callers", "Callees":
        assert figures(page.section(title), "Function", "Total") == as_shown(
            reported(report(f"--{title.lower()}", "a", *options)["rows"], "total"))
    assert figures(page.section("Lines"), "Line", "Self", "Total") == as_shown({
        (f"a.c:{row['line']}", key): row[key] for key in ("self", "total")
        for row in report("--by", "line", *options)["rows"] if row["function"] == "a"})


@pytest.mark.parametrize("address, options", [
    ("", ""), ("thread=pool&from=0.2&to=1.5", "--thread pool --from 200ms --to 1500ms")])
def test_stalls_and_events_are_those_of_report(page, address, options):
    page.show(varied(), fragment=f"#tab=stalls&{address}")
    rows = report("--by", "stall", *options.split())["rows"]
    assert [("idle" in row["Wait"], int(row["Count"])) for row in page.table()] == [
        (row["idle"], row["count"]) for row in rows]
    assert list(map(value_of, page.column("Total"))) == as_shown([row["total"] for row in rows])
    page.click("#show-events")
    (shown,), (row,) = page.table(), report("--by", "event", *options.split())["rows"]
    titles = "Count", "Total", "p50", "p90", "p99", "Max"
    assert [value_of(shown[title]) for title in titles] == as_shown(
        [row[title.lower()] for title in titles])
    assert int(shown["Failed"]) == row["errors"]
    page.click_row(1)
    assert [(value_of(each["From"]), int(each["Count"])) for each in page.section("Histogram")] == [
        (each["from"], each["count"]) for each in row["histogram"]]


def test_a_pattern_sees_the_frames_that_it_does_in_report(page):
    page.show(varied(), "--ignore", "evaluate")
    assert figures(page.table(), "Function", "Total") == as_shown(
        reported(report("--ignore", "evaluate", "--frames", "language")["rows"], "total"))


def test_it_shows_the_profile_and_loads_nothing_else(page):
    page.show(service())
    assert page.shares() == {"all": 100, "start": 100, "serve": 50, "heavy": 37.5, "mix": 37.5,
                             "light": 12.5, "main": 50, "nap": 50, "schedule": 50}
    assert page.text("#quality") == "201 samples, 100.0% of user stacks complete, 0 lost"
    assert page.column("Function")[:3] == ["nap", "mix", "light"]
    assert all(url.endswith("page.html") for url in page.requests())


def test_a_zoom_narrows_every_figure(page):
    planted = Planted()
    planted.sample(["main", "parse", "malloc"], 30)
    planted.sample(["main", "parse"], 10)
    planted.sample(["main", "print", "malloc"], 60)
    page.show(planted)
    page.zoom("parse")
    page.type("#search", "malloc")
    assert page.text("#matched") == "30 ms (75.0%) matched in the zoom; 90 ms in all"
    assert page.text("#scope") == "40 ms of 100 ms, zoomed into parse"
    assert page.column("Self") == ["30 ms"]


def test_it_states_the_filter_that_it_was_made_with(page):
    page.show(varied(), "--queue", "ui", "--thread", "pool", "--focus", "a|b")
    assert page.text("#filter") == "Made with --thread pool --queue ui --focus 'a|b'"
    assert [page.chosen("#queue"), page.chosen("#thread")] == ["Only ui", "Only pool"]


def test_programs_and_threads_come_by_their_weight(page):
    planted = Planted()
    for pid, name, count in (1, "as", 10), (2, "cc1", 20), (3, "cc1", 50), (4, "ld", 20):
        planted.sample([{"function": "main", "module": name}], count,
                       who=planted.thread(name, pid, pid))
    page.show(planted)
    assert [name for name, _ in page.drawn()][:4] == ["all", "cc1", "ld", "as"]
    assert page.menu("#process") == ["All programs", "cc1: 70 ms", "ld: 20 ms", "as: 10 ms"]
    assert page.menu("#thread")[1:3] == ["cc1 (all 2): 70 ms", "cc1 (3): 50 ms"]
    page.click_row(2)
    assert "Total 20 ms (20.0%)" in page.text("#details") and page.of("#search", "value") == ""
    page.choose("#process", "cc1")
    assert page.menu("#thread") == ["All threads", "cc1 (3): 50 ms", "cc1 (2): 20 ms"]


def test_languages_have_their_colours_and_a_switch(page):
    planted = Planted()
    planted.sample(["main", {"function": "evaluate", "machinery": True},
                    {"function": "view", "runtime": "python", "file": "v.py"}, "deflate"])
    page.show(planted)
    red, green, *_ = page.colour("view")
    assert green > red and page.colour("deflate")[0] > page.colour("deflate")[1]
    for frames, names in ("native", "evaluate"), ("all", "evaluate view"), ("language", "view"):
        page.choose("#frames", f"Frames: {frames}")
        assert [name for name, _ in page.drawn()][2:-1] == names.split()


def test_a_stall_marks_its_time_and_shows_its_waker(page):
    planted = Planted()
    janitor = planted.thread("janitor", 7)
    planted.stall(["tick"], 500 * MS, who=janitor, syscall="nanosleep", runnable=0)
    planted.sample(["tick", "compact"], 100, who=janitor)
    planted.time -= 100 * MS
    deep = ["main", *(f"a_long_name_for_step_{number}" for number in range(9)), "save"]
    planted.stall(deep, 100 * MS, syscall="futex", runnable=0,
                  waker={"who": janitor, "ustack": planted.stack(["tick", "unlock"])})
    page.show(planted, fragment="#tab=stalls")
    real, idle = page.column("Wait")
    assert real.startswith("save < ") and "woken by janitor [100/7]" in real and "idle" in idle
    strip = page.bounds("#strip")

    def mark(time):
        return page.pixels("#strip", strip["x"] + strip["width"] * time / 600, strip["y"] + 1)[0]

    assert mark(550)[0] > 200 > mark(250)[0]
    page.click_row(1)
    assert mark(550)[2] > mark(550)[0]
    assert page.section("What janitor (7)")[0]["In"] == "compact < tick"
    assert [row["Function"] for row in page.section("Where it waited")] == deep[::-1]
    assert page.of("#table", "scrollWidth") == page.of("#table", "clientWidth")
    page.click("#details > button")
    assert page.shares()["compact"] == 100 and page.chosen("#thread").startswith("janitor")
    page.show(planted, "--thread", "main", fragment="#tab=stalls&stall=0")
    assert "filter" in page.section("What janitor (7)")[0]["In"]


def test_a_comparison_leads_with_the_largest_changes_either_way(page):
    before, after = Planted(), Planted("renamed")
    steady = [f"steady{number}" for number in range(250)]
    for name, count in [("slower", 10), ("faster", 80), *((each, 1) for each in steady)]:
        before.sample(["main", name], count)
    for name, count in [*((each, 1) for each in steady), ("faster", 20), ("slower", 30)]:
        after.sample(["main", name], count)
    page.compare(before, after)
    changes = [("faster", "−60 ms", "−75.0%"), ("slower", "+20 ms", "+200.0%")]
    for widths, share in ("Widths: after", 10), ("Widths: before", 2.9):
        page.choose("#widths", widths)
        assert [(row["Function"], row["Self change"], row["Self ±%"])
                for row in page.table()[:2]] == changes
        assert page.shares()["slower"] == share
        assert page.colour("slower")[0] > page.colour("slower")[2]
        assert page.colour("faster")[0] < page.colour("faster")[2]
    for first in "slower", "faster":
        page.click("#table th:nth-child(2) button")
        assert page.column("Function")[0] == first

    page.go("about:blank")
    page.back()
    assert page.chosen("#widths") == "Widths: before" and page.shares()["slower"] == 2.9
    assert page.text("#scope").startswith("340 ms → 300 ms (−40 ms, −11.8%)")


def test_source_is_in_it_only_from_the_folder_that_is_given(page):
    os.mkdir("src")
    Path("src/a.c").write_text("cold();\n\thot(\"</script>\");\n")
    Path("secret").write_text("password\n")
    Path("src/link.c").symlink_to("../secret")
    planted = Planted()
    for file in "/gone/a.c", "link.c", os.path.abspath("secret"), "../secret":
        planted.sample([{"function": "f", "file": file, "line": 1 + file.endswith("a.c")}])
    assert "hot(" not in kperfctl("export", "-f", "html", planted.save()).stdout
    page.show(planted, "--source", "src")
    assert not any(word in Path("page.html").read_text() for word in ("password", "cold("))
    page.click_row(1)
    assert {row["Line"]: row["Source"] for row in page.section("Lines")}["a.c:2"] == (
        'hot("</script>");')
    assert "remove --source" in kperfctl("export", "-f", "pprof", "--source", ".", status=2).stderr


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
        assert page.text("#scope") == "100 s in all"
        assert 10 < len(page.drawn()) < 10_000


def test_a_night_has_its_clock_and_its_gap(page):
    def local(hour, minute):
        return datetime(2024, 1, 2, hour, minute, tzinfo=timezone.utc).astimezone()

    page.show(night(), fragment="#from=3000&to=9000")
    assert f"{local(6, 30):%H:%M}:00.000, of which 30m has no data" in page.text("#scope")
    assert page.text("#quality").endswith("no data for 30m")
    assert page.text("#started").split(" to ")[1].startswith(f"{local(6, 59):%F %R}")
    ticks = page.evaluate(
        "flame.view.profile.clock.ticks(900e9).map(({time, label}) => [time, label])")
    labels = {round(time / 60e9): label[-5:] for time, label in ticks}
    assert (labels[105], labels[135]) == (f"{local(0, 45):%R}", f"{local(6, 15):%R}")
    page.show(night())
    strip = page.bounds("#strip")
    busy, gap = (page.pixels("#strip", strip["x"] + strip["width"] * part, strip["y"] + 10)[0]
                 for part in (0.2, 0.35))
    assert gap == (0x52, 0x5b, 0x69, 255) != busy


def test_two_windows_are_drawn_as_rates(page):
    kperfctl("diff", "--flame", "page.html", "--base-to", "20m", "--from", "-1h", night().save())
    page.open("page.html")
    assert page.text("#scope").startswith("360 ms → 360 ms")
    assert "(20m); weights times 3" in page.text("#quality")
    assert page.text("#filter") == "Made with --base-to 20m --from -1h"
