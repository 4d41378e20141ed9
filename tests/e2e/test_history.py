"""A running session's history: what reaches the disk, through crashes and failures to write."""

import json
import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import (
    KPERFD, PATIENCE, Stream, dump, frozen, kperfctl, process_status, read_line, wait_until,
    workload
)
from histories import SECOND, Keeper, rfc3339, wall_of
from users import ALICE, connect_as, open_site, timer_config

POKES = 300


@pytest.fixture
def keeper():
    with open_site() as site:
        yield Keeper(site)


class Poker:
    """A process that makes an exact number of calls, each a sample, whenever it is told to."""

    def __init__(self, spawn, *counts):
        steps = [word for count in counts for word in ["wait", "poke", count, "say", "ready"]]
        self.process = spawn(workload("steps.c"), "say", "ready", *steps, "wait")
        assert read_line(self.process) == "ready"
        self.config = {"target": {"pids": [self.process.pid]},
                       "actions": [{"id": 1, "samplers": ["ustack", "snapshot"]}],
                       "triggers": [{"on": "syscall:getppid:start", "action": 1}]}

    def poke(self):
        """Returns the clock's times before and after."""
        before = time.time_ns()
        self.process.stdin.write(b"\n")
        assert read_line(self.process) == "ready"
        return before, time.time_ns()


def start(keeper, config, **history):
    now = time.time_ns()
    keeper.start(config, **history)
    keeper.await_written(now)


def gaps(stream):
    return [note for note in stream.of_type("note") if "gap" in note]


def assert_complete(path):
    subprocess.run(["zstd", "-tq", path], check=True)
    assert "warning" not in kperfctl("report", path).stderr
    stream = Stream(dump(path))
    assert stream.summary["samples"] == len(stream.samples) == stream.summary["complete"]
    return stream


def test_one_recording_spans_a_kill_9(keeper, spawn):
    poker = Poker(spawn, POKES, 1, 2 * POKES)
    start(keeper, poker.config, keep="1h")
    first = poker.poke()
    keeper.await_written(first[1])
    for pid in keeper.site.daemon.helpers("archiver") + [keeper.site.daemon.process.pid]:
        os.kill(pid, signal.SIGKILL)
    keeper.site.daemon.process.wait()
    keeper.site.daemon.stop()
    unseen = poker.poke()
    [segment] = keeper.files()
    assert len(assert_complete(segment).under("planted_poke")) == POKES

    start(keeper, poker.config, keep="1h")
    second = poker.poke()
    whole = keeper.save()
    assert len(whole.samples) == whole.summary["samples"] == 3 * POKES
    origin = wall_of(whole.records[0]["wall_start"])
    walls = [origin + each["time"] for each in whole.samples]
    slack = SECOND // 1000
    assert first[0] - slack <= walls[0] and walls[POKES - 1] <= first[1] + slack
    assert second[0] - slack <= walls[POKES] and walls[-1] <= second[1] + slack
    woken = origin + whole.samples[-1]["snapshot"]["last_made_runnable"]
    assert second[0] - slack <= woken <= walls[-1]
    [gap] = gaps(whole)
    assert origin + gap["time"] - gap["gap"] < unseen[0] < unseen[1] < origin + gap["time"]
    assert "no data from" in whole.run.stderr and "was not running" in whole.run.stderr

    assert len(keeper.save("--to", rfc3339(unseen[0])).samples) == POKES
    assert len(keeper.save("--from", rfc3339(unseen[0])).samples) == 2 * POKES
    refused = keeper.ctl("save", "web", "--from", rfc3339(unseen[0]), "--to", rfc3339(unseen[1]),
                         status=1).stderr
    assert "was not running" in refused and "The history runs from" in refused
    assert "history: from " in keeper.ctl("sessions").stdout


def test_rotation_and_a_reload_neither_lose_nor_repeat(keeper, spawn):
    poker = Poker(spawn, 2000, POKES)
    start(keeper, poker.config, max_bytes=2**16)
    poker.poke()
    poker.poke()
    keeper.site.settings.write_text("{}")
    keeper.site.daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "reloaded" in keeper.log and not keeper.site.daemon.helpers("archiver"))
    files = keeper.files()
    assert len(files) > 1
    assert sum(len(assert_complete(path).samples) for path in files) == 2000 + POKES
    keeper.site.daemon.stop()
    keeper.start_idle()
    stream = keeper.save()
    assert len(stream.under("planted_poke")) == 2000 + POKES
    assert [gap["time"] for gap in gaps(stream)] == [stream.summary["time"]]


def test_it_keeps_to_max_bytes(keeper, spawn):
    poker = Poker(spawn, 20000)
    start(keeper, poker.config, max_bytes=32768)
    keeper.await_written(poker.poke()[1])
    keeper.client.call("session.stop", session="web")
    stream = keeper.save()
    assert 0 < len(stream.samples) < 20000
    assert "-000001." not in keeper.files()[0].name
    assert 16384 < sum(path.stat().st_size for path in keeper.files()) <= 32768


def test_a_failure_to_write_costs_only_its_time(keeper, spawn):
    poker = Poker(spawn, POKES, 7, POKES)
    start(keeper, poker.config)
    keeper.await_written(poker.poke()[1])
    [archiver] = keeper.site.daemon.helpers("archiver")
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(archiver, resource.RLIMIT_FSIZE, (0, unlimited))
    wait_until(lambda: "error" in keeper.status)
    poker.poke()
    wait_until(lambda: keeper.status["unstored"] == 7)
    assert "File too large" in keeper.ctl("sessions").stdout
    assert keeper.log.count("File too large") == 1

    resource.prlimit(archiver, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_until(lambda: "error" not in keeper.status)
    poker.poke()
    stream = keeper.save()
    assert len(stream.under("planted_poke")) == 2 * POKES and len(gaps(stream)) == 1
    assert "records that were not stored: 7" in keeper.ctl("sessions").stdout


def test_a_disk_that_hangs_holds_up_nothing_and_a_removed_folder_comes_back(keeper, spawn):
    poker = Poker(spawn, POKES, POKES)
    start(keeper, poker.config)
    with frozen(*keeper.site.daemon.helpers("archiver")):
        poker.poke()
        wait_until(lambda: keeper.client.call("profile.get", session="web")["rows"])
    assert len(keeper.save().samples) == POKES
    keeper.folder.rename(keeper.folder.with_name("gone"))
    subprocess.run(["rm", "-r", keeper.folder.with_name("gone")], check=True)
    wait_until(lambda: "written again" in keeper.log)
    poker.poke()
    assert len(keeper.save().samples) == POKES


def test_an_incident_outlasts_the_daemon(keeper, spawn):
    poker = Poker(spawn, 1)
    ring = {"keep": "1m", "after": "10ms", "save_on": ["syscall:getppid:start"]}
    start(keeper, poker.config | {"ring": ring})
    poker.poke()
    wait_until(lambda: keeper.status["unsaved_incidents"] == 1)
    keeper.site.daemon.stop()
    [incident] = keeper.folder.glob("*-incident.kperf")
    assert len(assert_complete(incident).under("planted_poke")) == 1

    keeper.start_idle()
    stream = keeper.save("--triggered")
    [event] = stream.of_type("event")
    assert stream.under("planted_poke") and "for the syscall:getppid" in stream.run.stderr
    assert abs(stream.summary["time"] - event["time"] - SECOND // 100) < 10
    wait_until(lambda: keeper.status["unsaved_incidents"] == 0)
    assert "no trigger" in keeper.ctl("save", "web", "--triggered", status=1).stderr
    assert keeper.status["incidents"] == 1


def test_only_those_who_may_see_the_session_can_read_it(keeper, spawn):
    start(keeper, Poker(spawn).config)
    stranger = connect_as(keeper.site.daemon, ALICE)
    assert stranger.refused("session.save", session="web").name == "permission_denied"
    assert stranger.call("session.list")["sessions"] == []
    modes = [stat.S_IMODE(path.stat().st_mode) for path in [keeper.folder, *keeper.files()]]
    assert modes == [0o700, 0o600]
    [archiver] = keeper.site.daemon.helpers("archiver")
    assert int(process_status(archiver, "CapPrm"), 16) == 0
    assert process_status(archiver, "Seccomp") == "2"
    for method, params in [("session.create", {}), ("session.configure", {"session": "web"})]:
        refusal = keeper.client.refused(method, config={"history": {}}, **params)
        assert "standing" in refusal.message


@pytest.mark.parametrize("changes, state, named", [
    ({}, [], "--state"),
    ({"name": "../web"}, ["--state", "."], "folder"),
    ({"history": {"keep": "1ms"}}, ["--state", "."], "keep"),
    ({"history": {"path": "/tmp"}}, ["--state", "."], "path"),
    ({"history": {"max_bytes": 1}}, ["--state", "."], "max_bytes"),
    ({"labels": {"my-service": "web"}}, ["--state", "."], "my-service"),
    ({"labels": {"port": 80}}, ["--state", "."], "string"),
])
def test_a_bad_history_is_refused_with_its_cause(changes, state, named):
    session = timer_config(1, name="web", history={}) | changes
    Path("bad.json").write_text(json.dumps({"sessions": [session]}))
    result = subprocess.run([KPERFD, "--stdio", "--config", "bad.json", *state], input="", env={},
                            capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and named in result.stderr


def test_a_ring_gives_a_window_too(client, daemon, spawn):
    poker = Poker(spawn, POKES, 5)
    session = client.call("session.create", config=poker.config | {"ring": {}})["session"]
    client.call("session.start", session=session)
    poker.poke()
    time.sleep(0.01)
    between = rfc3339(time.time_ns())
    time.sleep(0.01)
    poker.poke()
    client.call("session.stop", session=session)
    for option, count in [("--from", 5), ("--to", POKES)]:
        kperfctl("--socket", daemon.path, "save", session, option, between)
        assert len(Stream(dump()).samples) == count
    assert "zone" in client.refused("session.save", session=session, **{"from": "15:38"}).message
