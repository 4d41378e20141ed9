"""Clock times, times from the end, gaps, and two windows of one recording, in every view."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import kperfctl, report
from planted import MINUTE, MS, Planted, night

# In this zone the night runs from 04:30. Its gap is from 05:30 to 06:00, and it is suspended from
# 06:30 to 11:30. It ends at 12:30.
ZONE = "IST-5:30"
RANGE = "2024-01-02 04:30:00 +05:30 to 2024-01-02 12:30:00 +05:30 (3h)"
GAP = ("no data from 2024-01-02 05:30:00 +05:30 to 2024-01-02 06:00:00 +05:30 (30m): "
       "kperfd was not running")
JUMP = "jumped from 2024-01-02 06:30:00.000 +05:30 to 2024-01-02 11:30:00.000 +05:30: suspended"
VIEWS = ["report", "annotate main", "dump", "stalls --replay", "export -f folded",
         "export -f html", "export -f perfetto", "export -f perf-script", "export -f pprof -o out"]


@pytest.fixture(autouse=True)
def in_the_zone(monkeypatch):
    monkeypatch.setenv("TZ", ZONE)


def counts(*options):
    return {row["function"]: row["self_samples"] for row in report(*options)["rows"] if row["self"]}


@pytest.mark.parametrize("options, expected", [
    ("--from -2m", {"dawn": 12}),
    ("--from -70m --to -55m", {"midnight": 60, "dawn": 30}),
    ("--from 5:20 --to 06:01:30", {"dusk": 60, "midnight": 9}),
    ("--from 2024-01-02T06:30:00Z", {"dawn": 180}),
    ("--from 59m --to 2024-01-02T06:05", {"dusk": 6, "midnight": 30}),
])
def test_a_window_keeps_what_was_planted_in_it(options, expected):
    night().save()
    assert counts(*options.split()) == expected


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_gives_the_same_for_a_duration_a_clock_time_and_a_pipe(view):
    def output(*options, **keys):
        run = kperfctl(*view.split(), *options, **keys)
        assert GAP in run.stderr and "jumped" not in run.stderr
        text = gzip.decompress(Path("out").read_bytes()) if "pprof" in view else run.stdout
        return re.sub(r'"filter":{.*?}', "", text) if "html" in view else text

    path = Path(night().save("profile"))
    expected = output(path, "--from", "59m", "--to", "91m")
    assert "midnight" in str(expected) or view.startswith("annotate")
    assert output(path, "--from", "05:29", "--to", "-89m") == expected
    assert output("-", "--from", "05:29", "--to", "-89m", input=path.read_text()) == expected


def test_only_the_lapses_inside_the_window_are_stated():
    night().save()
    gap, jump = report()["warnings"]
    assert gap == GAP and jump.endswith(JUMP)
    for view in ("report", "dump"):
        for window in (["--to", "05:30"], ["--from", "06:00", "--to", "06:29"]):
            run = kperfctl(view, *window)
            assert "not running" not in run.stdout + run.stderr and "warning" not in run.stderr
    assert report("--from", "05:40", "--to", "05:50")["warnings"] == [
        "no data from 2024-01-02 05:40:00 +05:30 to 2024-01-02 05:50:00 +05:30 (10m): "
        "kperfd was not running"]


@pytest.mark.parametrize("command, status, words", [
    ("report --from 13:00", 1, "--from 13:00 is past the end"),
    ("dump --to 2023-12-31", 1, "--to 2023-12-31 is before the start"),
    ("stalls --replay profile.kperf --from 09:00", 1, "the clock jumped past that"),
    ("export -f perfetto --from 12:00 --to 05:00", 1, "must be later"),
    ("diff --base-from 4h --from 1h", 1, "--base-from 4h is past the end"),
    ("report --from -1d", 0, "--from -1d is before the start"),
    ("report --from 12:00 --to 13:00", 0, "--to 13:00 is past the end"),
    ("report --from 4h", 0, "nothing is between"),
])
def test_a_time_outside_gets_the_range(command, status, words):
    night().save()
    said = kperfctl(*command.split(), status=status).stderr
    assert words in said and RANGE in said


@pytest.mark.parametrize("command, words", [
    ("report --from -1m --to -2m", "--to must be later than --from"),
    ("report --from 25:00", "-5m from the end"),
    ("diff --from -1m profile.kperf", "two windows of one FILE"),
    ("diff --base-to 1m --from 1m one other", "give only one FILE"),
    ("stalls --from -1m -- true", "choose from a recording"),
    ("latency --from -1m", "choose from a recording"),
])
def test_a_wrong_command_line_is_refused(command, words):
    assert words in kperfctl(*command.split(), status=2).stderr


def test_the_range_starts_with_the_session_and_without_a_summary_ends_with_the_last_record():
    planted = Planted()
    planted.time = planted.records[0]["time"] = 10 * MINUTE
    planted.sample(["late"], 100)
    planted.save()
    assert counts("--from", "-9500us") == {"late": 10}
    assert "08:44:05.000 +05:30 to 2024-01-02 08:44:05.100" in kperfctl(
        "report", "--to", "08:40", status=1).stderr


def test_a_time_that_a_recording_cannot_place_is_refused():
    planted = night()
    planted.summary["time"] = 30 * 60 * MINUTE
    planted.save("long")
    assert '"2024-01-02 12:00:00 +05:30" or "2024-01-03 12:00:00 +05:30"' in kperfctl(
        "report", "--from", "12:00", "long", status=1).stderr
    assert "2 recordings joined" in kperfctl("report", "--from", "-1m", "-", status=1,
                                             input=Path("long").read_text() * 2).stderr
    assert "give it as a file" in kperfctl(
        "dump", "--from", "-1m", "-", status=1, input=Path("long").read_text(),
        env={**os.environ, "TMPDIR": "missing"}).stderr


@pytest.mark.parametrize("keys, count, status, words", [
    ({"gap": -1}, 1, 1, '"gap": -1 is not a whole number'),
    ({"wall": "03:00"}, 1, 1, "is not an RFC 3339 time"),
    ({"gap": 2 ** 63 - 1, "wall": "2262-01-01T00:00:00Z"}, 3, 0, "no data from"),
    ({"gap": MS}, 25, 0, "and 15 more gaps or jumps of the clock"),
    ({"gap": MS}, 100_001, 1, "more gaps and jumps of the clock than the limit"),
])
def test_odd_notes(keys, count, status, words):
    planted = Planted()
    for index in range(count):
        planted.add("note", time=2 * MS * (index + 1), **keys)
    assert words in kperfctl("report", planted.save(), status=status).stderr


def test_stalls_follow_the_clock_and_give_a_new_date(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    lines = kperfctl("stalls", "--replay", night().save()).stdout.splitlines()
    times = [line.split()[0] for line in lines if re.match(r"\d\d:|\d{4}-", line)]
    assert times[359:362] == ["23:59:55.031", "2024-01-02", "00:30:05.031"]
    assert times[540:542] == ["00:59:55.031", "06:00:05.031"]


def test_perfetto_has_the_gap_and_the_clock():
    planted = night()
    at = next(index for index, each in enumerate(planted.records) if "gap" in each)
    event = [each for each in planted.records[:at] if each["type"] == "event"][-1]
    planted.records.insert(at, event | {"func": "start", "signpost": "open"})
    events = json.loads(kperfctl("export", "-f", "perfetto", planted.save()).stdout)["traceEvents"]
    slices = {each["name"]: (each["ts"] / 60e6, (each["ts"] + each["dur"]) / 60e6)
              for each in events if each["ph"] == "X"}
    assert slices["no data"] == (60, 90)
    assert slices["open"][1] == 60
    assert slices["2024-01-02 06:29:00 +05:30"] == pytest.approx((119, 120))
    assert slices["2024-01-02 11:30:00 +05:30"] == pytest.approx((120, 121))


def test_dump_finds_intervals_in_a_pipe():
    planted = Planted()
    planted.sample(["outside"], 3)
    with planted.interval(0x040c0004, "syscall:write"):
        planted.sample(["inside"], 2)
    text = kperfctl("dump", "--during", "syscall:write", "--from", "-1500us", "-",
                    input=Path(planted.save()).read_text()).stdout
    assert Counter(re.findall("inside|outside", text)) == {"inside": 2}


def windows(*options, **keys):
    answer = json.loads(kperfctl("diff", "--json", *options, **keys).stdout)
    return answer, {row["function"]: (row["total"]["before"], row["total"]["after"])
                    for row in answer["rows"]}


def test_diff_tells_two_windows_apart():
    answer, rows = windows("--base-from", "04:30", "--base-to", "05:30", "--from", "-1h", "-",
                           input=Path(night().save()).read_text())
    assert rows == {"dusk": (360 * MS, 0), "dawn": (0, 360 * MS), "main": (360 * MS, 360 * MS)}
    assert "warnings" not in answer and answer["windows"]["scale"] == 1
    assert answer["windows"]["after"] == {
        "from": 120 * MINUTE, "to": 180 * MINUTE, "covered": 60 * MINUTE,
        "wall_start": "2024-01-02T06:00:00.000000000Z"}


def test_diff_compares_the_rates_of_unlike_windows():
    night().save()
    options = ["--base-from", "40m", "--base-to", "90m", "--from", "-1h", "--fail-over", "10"]
    answer, rows = windows(*options)
    assert rows["main"] == (360 * MS, 360 * MS) and answer["gate"]["verdict"] == "pass"
    gap, rates = answer["warnings"]
    assert gap == f"the window before: {GAP}" and "20m and 1h of data" in rates
    assert "(50m), 20m with data, times 3\n" in kperfctl("diff", *options).stdout
    assert "overlap by 10m" in kperfctl("diff", "--base-to", "20m", "--from", "10m").stderr


def test_the_gate_finds_a_shorter_window_that_is_busier():
    planted = Planted()
    planted.sample(["main", "serve"], 400)
    planted.time = 4000 * MS
    planted.sample(["main", "serve"], 300)
    planted.summary["time"] = 5000 * MS
    answer, rows = windows("--base-to", "4s", "--from", "4s", "--fail-over", "50", planted.save(),
                           status=3)
    assert rows["serve"] == (100 * MS, 300 * MS)


def test_diff_of_two_recordings_says_which_has_a_gap():
    planted = Planted()
    planted.sample(["main"])
    said = kperfctl("diff", night().save("old"), planted.save("new")).stderr
    assert f"old: {GAP}" in said and "old: its weights lack 30m" in said
