"""The exports, read back by Go's pprof and by speedscope."""

import base64
import json
import re
import subprocess
from pathlib import Path

import pytest

from browser import Browser
from harness import PATIENCE, kperfctl, wait_until, workload
from node_packages import node_modules
from planted import AWKWARD_NAMES, MS, Planted, awkward, night, service

SYSCALL_READ, SIGNPOST, SWITCH, WAKEUP = 0x040c0000, 0x210a0000, 0x01400000, 0x01400018


def pprof(*options, window=()):
    kperfctl("export", "--format", "pprof", "-o", "profile.pb.gz", *window)
    return subprocess.run(
        ["go", "tool", "pprof", "-unit=ms", *options, "profile.pb.gz"],
        check=True, capture_output=True, text=True, timeout=PATIENCE,
    ).stdout


def pprof_totals(*options):
    table = re.findall(r"% +(\d+)(?:ms)? +[\d.]+% +(.*)", pprof("-top", *options))
    return {name: int(total) for total, name in table}


@pytest.mark.slow
def test_pprof_finds_a_planted_split():
    kperfctl("record", "--", workload("split.c"), 25)
    totals = pprof_totals()
    assert abs(totals["heavy"] / (totals["heavy"] + totals["light"]) - 0.75) < 0.04
    assert "File: split" in pprof("-top")


@pytest.mark.slow
def test_pprof_takes_the_program_for_the_main_file_though_threads_begin_in_a_library():
    planted = Planted()
    planted.sample([{"function": "clone3", "module": "libc.so.6"},
                    {"function": "serve", "module": "app"},
                    {"function": "memcpy", "module": "libc.so.6"}])
    planted.save()
    assert "File: app" in pprof("-top")


@pytest.mark.slow
def test_pprof_reads_labels_lines_inlined_frames_and_waiting():
    service().save()
    assert pprof_totals("-lines", "-tagfocus=queue=app.db") == {
        "mix mix.h:7 (inline)": 150, "heavy app.c:12": 150, "serve": 150, "start": 150}
    assert pprof_totals("-tagfocus=thread=worker")["start"] == 200
    assert pprof_totals()["start"] == 400
    assert "nap" not in pprof_totals("-sample_index=cpu")
    assert pprof_totals("-sample_index=off_cpu")["nap"] == 200


@pytest.mark.slow
def test_pprof_has_the_time_of_day_and_the_time_with_data(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    night().save()
    table = pprof("-top")
    assert "Duration: 2.50hrs" in table and "no data from 2024-01-02 00:00" in table
    assert "Time: 2024-01-02 06:30:05 " in pprof("-raw", window=["--from", "-30m"])


@pytest.mark.slow
def test_pprof_reads_awkward_names():
    awkward().save()
    totals = pprof_totals()
    assert len(totals) == len(AWKWARD_NAMES) + 1
    assert totals["</script><b>"] == totals["\\x1b[31mred"] == 10


@pytest.fixture(scope="module")
def speedscope(tmp_path_factory):
    """Opens an export in speedscope, and returns each function's total, in percent."""
    browser = Browser(tmp_path_factory.mktemp("chromium"))

    def totals(name, *options):
        kperfctl("export", "--format", name, "-o", "exported", *options)
        contents = base64.b64encode(Path("exported").read_bytes()).decode()
        Path("load.js").write_text(f"speedscope.loadFileFromBase64('exported', '{contents}')")
        browser.open(node_modules() / "speedscope/dist/release/index.html",
                     f"#localProfilePath={Path('load.js').resolve()}&view=sandwich")
        table = wait_until(lambda: browser.evaluate(
            "[...document.querySelectorAll('tr')].filter((row) => row.textContent.includes('%)'))"
            ".map((row) => [...row.cells].map((cell) => cell.textContent))"), "speedscope's table")
        return {row[2]: float(re.search(r"([\d.]+)%", row[0])[1]) for row in table}

    yield totals
    browser.close()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["folded", "perf-script", "perfetto", "pprof"])
def test_speedscope_opens(speedscope, name):
    planted = Planted()
    for _ in range(3):
        planted.sample(["main", "heavy"], 30)
        planted.sample(["main", "light"], 10)
        planted.sample(["main", "nap"], weight=60 * MS, off_cpu=True, trigger="pet")
    planted.save()
    totals = speedscope(name)
    shares = [totals["heavy"], totals["light"], totals["nap"]]
    assert shares == pytest.approx([30, 10, 60], abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["folded", "perf-script", "perfetto"])
def test_speedscope_reads_awkward_names(speedscope, name):
    planted = Planted()
    for each in AWKWARD_NAMES:
        planted.sample([{"function": each, "module": each}], 10, who=planted.thread("#;\n"))
    planted.save()
    totals = speedscope(name)
    assert len([share for share in totals.values() if 7 < share < 10]) == len(AWKWARD_NAMES)
    assert "</script><b>" in totals


def test_perf_script_has_perfs_layout():
    service().save()
    assert kperfctl("export", "--format", "perf-script").stdout.split("\n\n")[0].splitlines() == [
        "worker 100/101 [000] 1.001000:    1000000 wall-clock: ",
        "\t              40 mix (app)",
        "\t              40 heavy (app)",
        "\t               0 serve (app)",
        "\t               0 start (app)",
    ]


def test_perf_script_survives_the_rules_of_its_readers():
    names = ["(anonymous namespace)::run", "work(int)", "work(double)",
             "f()::{lambda()#1}::operator()",
             "f()::{lambda()#2}::operator()", "app+0x1130", "app+0x1140", "main.(*T).run"]
    planted = Planted()
    for name in names:
        planted.sample([{"function": name, "module": "app (copy)"}])
    planted.save()
    text = kperfctl("export", "--format", "perf-script").stdout
    firefox = [re.sub(r"\+0x[\da-f]+$", "", name)
               for name in re.findall(r"^\t\s*\w+ (.+) \([^)]*\)$", text, re.M)]
    assert len({name for name in firefox if not name.startswith("(")}) == len(names)
    assert {"app+0x1130", "main.(*T).run"} < set(firefox)
    flame_graph = {name if re.search(r"\.\(.*\)\.", name) else name.split("(")[0]
                   for name in firefox}
    assert len(flame_graph) == len(names)


def trace_events(*options):
    return json.loads(kperfctl("export", "--format", "perfetto", *options).stdout)["traceEvents"]


def slices(category, *options):
    return [(event["name"], round(event["ts"] / 1000), round(event["dur"] / 1000))
            for event in trace_events(*options) if event["cat"] == category and event["ph"] == "X"]


def test_perfetto_has_signposts_syscalls_states_and_stalls():
    planted = Planted()
    main, idle = planted.thread(), planted.thread("swapper/0", 0, 0)
    planted.event(0, SWITCH, "sched:switch", idle, reason="preempted", other={"who": main})
    planted.event(1 * MS, SIGNPOST | 1, "signpost", signpost="load")
    planted.event(2 * MS, SYSCALL_READ | 1, "syscall:read")
    planted.event(3 * MS, SWITCH, "sched:switch", reason="sleep", other={"who": idle})
    planted.event(23 * MS, WAKEUP, "sched:wakeup", idle, other={"who": main})
    planted.event(25 * MS, SWITCH, "sched:switch", idle, reason="preempted", other={"who": main})
    planted.event(26 * MS, SYSCALL_READ | 2, "syscall:read", ret=-4, duration=24 * MS)
    planted.time = 2 * MS
    planted.stall(["main", "read"], 24 * MS, syscall="read", waker={"interrupt": "timer"})
    planted.event(30 * MS, SIGNPOST | 2, "signpost", signpost="load", duration=29 * MS)
    planted.save()
    assert slices("events") == [("syscall:read", 2, 24), ("load", 1, 29)]
    assert slices("stalls") == [("stall", 2, 24)]
    assert slices("state") == slices("state", "--thread", "main") == [
        ("running", 0, 3), ("sleeping", 3, 20), ("runnable", 23, 2), ("running", 25, 5)]
    named = {event["name"]: event for event in trace_events()}
    assert named["syscall:read"]["tid"] == 100 and named["syscall:read"]["args"]["ret"] == -4
    assert named["stall"]["args"]["stack"] == ["read", "main"]
    assert named["stall"]["args"]["waker"] == "interrupt (timer)"


def test_perfetto_keeps_overlapping_and_unfinished_signposts():
    planted = Planted()
    for time, function, name in (1, 1, "a"), (2, 1, "b"), (3, 2, "a"), (4, 2, "b"), (5, 1, "c"):
        planted.event(time * MS, SIGNPOST | function, "signpost", signpost=name)
    planted.save()
    assert [(event["name"], event["ph"], event["ts"]) for event in trace_events()[:4]] == [
        ("a", "b", 1000), ("a", "e", 3000), ("b", "X", 2000), ("c", "X", 5000)]
