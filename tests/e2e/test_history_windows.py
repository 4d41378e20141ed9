"""What `save` makes of a history that a test has written: windows, gaps, clocks and damage."""

import json
import os
import shutil
import tempfile
import time
from collections import Counter
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from harness import ROOT, Stream, dump, functions, wait_until
from histories import SECOND, Keeper, rfc3339, steady, wall_of
from planted import Planted
from users import Site

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE


@pytest.fixture
def keeper():
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        made = Keeper(Site(Path(folder)))
        yield made
        made.site.daemon.stop()


@pytest.fixture
def origin():
    """A whole minute, some three hours ago."""
    return (time.time_ns() - 3 * HOUR) // MINUTE * MINUTE


def plant_minutes(keeper, origin, *names):
    return [keeper.plant(1 + index, origin + index * MINUTE, MINUTE, steady(name, 60))
            for index, name in enumerate(names)]


def leaves(stream):
    return Counter(functions(each["ustack"])[0] for each in stream.samples)


def gaps(stream):
    """Each as its start and end in seconds, and its cause."""
    return [(round((note["time"] - note["gap"]) / SECOND), round(note["time"] / SECOND),
             note["message"]) for note in stream.of_type("note") if "gap" in note]


def window(origin, start, end):
    return "--from", rfc3339(origin + start * SECOND), "--to", rfc3339(origin + end * SECOND)


def spoil(path):
    data = bytearray(path.read_bytes())
    data[-200] ^= 0x10
    path.write_bytes(data)


def test_a_window_reads_only_its_own_segments(keeper, origin):
    first, *_, last = plant_minutes(keeper, origin, "a", "b", "c", "d")
    keeper.start_idle()
    first.write_text("spoilt")
    last.unlink()
    stream = keeper.save(*window(origin, 100, 130))
    assert leaves(stream) == {"b": 20, "c": 10} and not stream.of_type("note")
    assert stream.records[0]["wall_start"] == rfc3339(origin + 100 * SECOND)
    assert [each["time"] for each in stream.samples] == \
        [second * SECOND + SECOND // 2 for second in range(30)]
    assert stream.summary["time"] == 30 * SECOND and keeper.status["damaged"] == 0
    assert leaves(keeper.save("--from", "100s", "--to", "130s")) == {"b": 20, "c": 10}


def test_times_from_now_and_by_the_users_clock(keeper, origin):
    plant_minutes(keeper, origin, "a", "b", "c")
    keeper.plant(4, origin + 90 * MINUTE, MINUTE, steady("later", 60), after="stopped")
    keeper.start_idle()
    assert leaves(keeper.save("--from", "-2h", "--to", "-1h")) == {"later": 60}
    early = keeper.save("--from", "-5h", "--to", "-2h")
    assert len(early.samples) == 180 and "holds only" in early.run.stderr

    india = {"env": os.environ | {"TZ": "IST-5:30"}}
    local = datetime.fromtimestamp(origin // SECOND, timezone(timedelta(hours=5.5)))
    start, end = (f"{local + timedelta(minutes=count):%H:%M}" for count in (1, 2))
    assert leaves(keeper.save("--from", start, "--to", end, **india)) == {"b": 60}
    shown = f"{local:%Y-%m-%d %H:%M:%S} +05:30"
    assert shown in keeper.ctl("sessions", **india).stdout
    assert shown in keeper.ctl("save", "web", "--to", "2020-01-01 03:00", status=1, **india).stderr


def test_a_time_of_day_that_came_twice_is_refused(keeper, origin):
    keeper.plant(1, origin - 24 * HOUR, MINUTE, steady("yesterday", 60))
    keeper.plant(2, origin, MINUTE, steady("today", 60), after="stopped")
    keeper.start_idle()
    utc = {"env": os.environ | {"TZ": "UTC0"}}
    stamp = rfc3339(origin + 30 * SECOND)
    refused = keeper.ctl("save", "web", "--from", stamp[11:19], status=1, **utc).stderr
    assert "more than one day" in refused and stamp[:10] in refused
    assert leaves(keeper.save("--from", f"{stamp[:10]} {stamp[11:19]}", **utc)) == {"today": 30}


def test_a_reboot_a_suspend_and_a_clock_that_was_set_back(keeper, origin):
    keeper.plant(1, origin, MINUTE, steady("old", 60), uptime=HOUR)
    rebooted = {"boot": "second", "length": MINUTE}
    keeper.plant(2, origin + 2 * MINUTE, planted=steady("new", 60), uptime=0, after="stopped",
                 **rebooted)
    keeper.plant(3, origin + 10 * MINUTE, planted=steady("awake", 60), uptime=8 * MINUTE,
                 after="suspended", **rebooted)
    keeper.plant(4, origin - HOUR, planted=steady("stepped", 60), uptime=9 * MINUTE, **rebooted)
    keeper.start_idle()
    stream = keeper.save("--to", "12m")
    assert list(leaves(stream).items()) == [(name, 60) for name in
                                            ["old", "new", "awake", "stepped"]]
    assert gaps(stream) == [(60, 120, "the machine was restarted"),
                            (180, 600, "the machine was suspended")]
    [step] = [note for note in stream.of_type("note") if "wall" in note]
    assert (step["time"], wall_of(step["wall"])) == (11 * MINUTE, origin - HOUR)
    assert leaves(keeper.save(*window(origin - HOUR, 10, 20))) == {"stepped": 10}


def test_damage_costs_only_its_segment(keeper, origin):
    _, spoilt, _, headless, _, removed, _ = plant_minutes(keeper, origin, *"abcdefg")
    headless.write_bytes(b"\0" * 100)
    removed.unlink()
    (keeper.folder / "notes.txt").write_text("not ours")
    keeper.start_idle()
    assert keeper.status["damaged"] == 1 and headless.name in keeper.log
    spoil(spoilt)
    stream = keeper.save(*window(origin, 0, 420))
    assert leaves(stream) == dict.fromkeys("aceg", 60)
    assert [gap[:2] for gap in gaps(stream)] == [(60, 120), (180, 240), (300, 360)]
    assert [gap[2].split()[-1] for gap in gaps(stream)] == ["damaged", "damaged", "removed"]
    wait_until(lambda: keeper.status["damaged"] == 2)
    assert spoilt.name in keeper.log and "names: 2" in keeper.ctl("sessions").stdout


def test_it_keeps_to_keep_and_leaves_other_files_alone(keeper, origin):
    keeper.plant(1, origin, MINUTE, steady("old", 60))
    kept = keeper.plant(2, origin + 2 * HOUR, MINUTE, steady("recent", 60), after="stopped")
    (keeper.folder / "saved.kperf").write_text("not ours")
    keeper.start_idle(keep="2h")
    assert keeper.files() == [kept, keeper.folder / "saved.kperf"]


def test_a_storm_of_incidents_leaves_the_history_its_half(keeper):
    """Each planted file is some 4 KiB, and there is room for seven."""
    origin = time.time_ns() - 60 * SECOND
    planted = steady(os.urandom(3600).hex(), 1)
    segments = [keeper.plant(each + 1, origin + each * SECOND, SECOND, planted)
                for each in range(3)]
    for each in range(10):
        keeper.plant(3, origin + (3 + each) * SECOND, SECOND, planted, "-incident", cause="stall")
    keeper.start_idle(max_bytes=32768)
    assert keeper.files()[:3] == segments
    assert keeper.status["incidents"] == 4 and keeper.status["skipped"] == 6


def test_an_incident_keeps_two_gaps_with_one_cause(keeper, origin):
    plant_minutes(keeper, origin, "a")
    planted = steady("a", 1)
    for end in (20, 40):
        planted.add("note", time=end * SECOND, message="it was not running", gap=10 * SECOND)
    keeper.plant(1, origin, MINUTE, planted, "-incident", cause="stall")
    keeper.start_idle()
    assert [gap[:2] for gap in gaps(keeper.save("--triggered"))] == [(10, 20), (30, 40)]


def test_a_wait_counts_from_the_start_of_the_window(keeper, origin):
    plant_minutes(keeper, origin, "a")
    planted = Planted()
    planted.time = -45 * SECOND
    planted.sample(["main", "nap"], weight=50 * SECOND, trigger="wait", off_cpu=True, userdata=0)
    keeper.plant(2, origin + MINUTE, MINUTE, planted)
    keeper.start_idle()
    for start, seconds in [(0, 50), (55, 10), (62, 3)]:
        assert keeper.save(*window(origin, start, 70)).samples[-1]["weight"] == seconds * SECOND


def test_a_history_outlasts_its_process(keeper, origin):
    plant_minutes(keeper, origin, "a")
    keeper.start({"target": {"pids": [2**22 - 1]}})
    wait_until(lambda: keeper.status["segments"], "the folder to be listed")
    assert "there is no process" in keeper.ctl("sessions").stdout
    assert leaves(keeper.save()) == {"a": 60}


def test_a_late_name_holds_in_both_forms(keeper, origin):
    planted = steady("[unknown]", 60)
    planted.add("rename", frame=2, function="late")
    keeper.plant(1, origin, MINUTE, planted)
    keeper.start_idle()
    assert leaves(keeper.save("--to", "10s")) == {"late": 10}
    keeper.client.call("session.save", session="web", resolved=True, to=10 * SECOND)
    assert leaves(Stream(keeper.client.records)) == {"late": 10}


def test_the_segment_of_version_0_2_opens_whole_and_is_served(keeper):
    [segment] = (ROOT / "tests/fixtures/history-1").iterdir()
    expected = [json.loads(line) for line in segment.parent.with_suffix(".resolved.jsonl").open()]
    assert dump(segment) == expected
    # However old it grows, this has the machine start a minute after it, by a clock that is behind.
    keeper.plant(2, wall_of(expected[0]["wall_start"]) + MINUTE, SECOND, steady("later", 1),
                 boot=Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
                 uptime=time.clock_gettime_ns(time.CLOCK_BOOTTIME))
    shutil.copy(segment, keeper.folder)
    keeper.start_idle()
    assert keeper.save("--to", "10s").samples == Stream(expected).samples != []
