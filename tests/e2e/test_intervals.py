"""`report --by event` and `--during`, against a program that times its own requests."""

import math
import os
import random

import pytest

from harness import kperfctl, record, report, workload
from planted import MS, Planted

WRITE = 0x040c0004
SIGNPOST = 0x210a0000


def events(*arguments):
    return {row["name"]: row for row in report("--by", "event", *arguments)["rows"]}


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def own_weights(*arguments):
    return {row["function"]: row["self"] // MS for row in report(*arguments)["rows"] if row["self"]}


def test_durations_are_those_that_the_program_measured():
    own = list(map(int, record("--trace", "signpost", "--", workload("requests.c"),
                               100).run.stdout.split()))
    row = events()["signpost:request"]
    assert row["count"] == 100 == events()["signpost:log"]["count"]
    assert row["p50"] == pytest.approx(percentile(own, 50), rel=0.02)
    # The thread may lose its CPU between a signpost and its own reading of the clock.
    assert row["total"] >= sum(own) and row["max"] >= max(own) >= 80 * MS
    table = kperfctl("report")
    assert "signpost:request" in table.stdout and "####" in table.stdout
    assert "no samples" not in table.stderr


@pytest.mark.parametrize("event", ["signpost:request", "uprobe:{program}:handle"])
def test_the_slow_path_leads_during_the_slow_calls(event):
    event = event.format(program=workload("requests.c"))
    stream = record("-F", 1000, "--trace", event, "--", workload("requests.c"), 150)
    assert len(stream.of_type("event")) == 300
    flat = ["--no-inline", "--frames", "language"]
    assert next(iter(own_weights(*flat))) == "hash"
    slow = own_weights(*flat, "--during", f"{event} if dur>75ms")
    assert next(iter(slow)) == "reload_cache" and "background" not in slow


def test_percentiles_are_exact_and_a_call_counts_once():
    generator = random.Random(3)
    durations = [int(10 ** generator.uniform(2, 9)) for _ in range(1000)]
    planted = Planted()
    for index, duration in enumerate(durations):
        with planted.interval(WRITE, "syscall:write", result=-9 if index < 7 else 1):
            planted.time += duration
    planted.event(planted.time, WRITE | 1, "syscall:write")
    planted.event(planted.time, 0x07000008, "exec")
    planted.save()
    row = events()["syscall:write"]
    assert [row[key]
            for key in ("count", "timed", "errors", "total")] == [1001, 1000, 7, sum(durations)]
    assert [row[key] for key in ("p50", "p90", "p99", "max")] == [
        percentile(durations, percent) for percent in (50, 90, 99, 100)]
    assert [each["count"] for each in row["histogram"]] == [
        sum(each["from"] <= duration < each["below"]
            for duration in durations) for each in row["histogram"]]
    assert sum(each["count"] for each in row["histogram"]) == 1000
    assert events()["exec"] == {"name": "exec", "count": 1}


@pytest.fixture
def nested():
    planted = Planted()
    planted.records[0]["config"]["stalls"] = {"over": "1ms"}
    other = planted.thread("other", 101)
    planted.sample(["before"], 2)
    planted.time += 1
    with planted.interval(SIGNPOST, "signpost", signpost="request"):
        planted.sample(["parse"], 3)
        planted.sample(["bystander"], 4, who=other)
        planted.time += 1
        with planted.interval(WRITE, "syscall:write", args=(5, 0, 0, 0), result=8):
            planted.sample(["flush"], 6)
        planted.stall(["commit"], 7 * MS)
    planted.stall(["outside"], 9 * MS)
    with planted.interval(WRITE, "syscall:write", args=(6, 0, 0, 0)):
        planted.time += 2 * MS
    planted.time -= 5 * MS
    planted.sample(["long_wait"], weight=10 * MS, off_cpu=True)
    planted.save()


@pytest.mark.parametrize("event, expected", [
    ("signpost:request", {"parse": 3, "flush": 6}),
    ("signpost if dur>19ms", {"parse": 3, "flush": 6}),
    ("syscall:write if arg0==5 && ret==8", {"flush": 6}),
    ("syscall", {"flush": 6, "long_wait": 2}),
])
def test_during_keeps_the_threads_own_samples_and_cuts_a_wait(nested, event, expected):
    assert own_weights("--during", event) == expected


def test_during_chooses_stalls_and_events_too(nested):
    during = "--during", "signpost:request"
    assert [row["function"] for row in report("--by", "stall", *during)["rows"]] == ["commit"]
    assert events(*during)["syscall:write"]["count"] == 1
    for view in ["dump"], ["stalls", "--replay"]:
        text = kperfctl(*view, "profile.kperf", *during).stdout
        assert "commit" in text and "outside" not in text


@pytest.mark.parametrize("event, status, message", [
    ("signpost:reqest", 0, 'the nearest is "signpost:request"'),
    ("signpost:request if dur>1s", 0, "the longest took 20 ms"),
    ("exec", 2, "is no interval"),
    ("syscall:wirte", 2, '"syscall:write"'),
])
def test_an_interval_that_is_not_there_is_explained(nested, event, status, message):
    assert message in kperfctl("report", "--during", event, status=status).stderr


def test_a_long_signposts_name_is_matched_whole():
    names = ["n" * length for length in (62, 63, 64, 126, 254)]
    source = "".join(f'kperf_signpost_begin("{name}");' for name in names)
    with open("names.c", "w") as file:
        file.write(f"#include <kperf/kdebug.h>\nint main(void) {{ {source} }}")
    wanted = [word for name in names[1::2] + names[-1:] for word in ("--trace", f"signpost:{name}")]
    stream = record(*wanted, "--", workload(os.path.abspath("names.c")))
    assert [len(each["signpost"]) for each in stream.of_type("event")] == [63, 126, 254]
