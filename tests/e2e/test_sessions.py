"""Sessions and streams, through plain sockets."""

import os
import signal
from pathlib import Path

import pytest

from harness import read_line, wait_until, workload


def timer_config(pid, period="1ms"):
    return {
        "target": {"pids": [pid]},
        "actions": [{"id": 1, "samplers": ["ustack", "kstack"]}],
        "timers": [{"period": period, "action": 1}],
    }


@pytest.fixture
def target(spawn):
    process = spawn(workload("split.c"), 100000)
    read_line(process)
    return process


def cpu_ms(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6


def test_a_session_goes_through_its_states(client, target):
    session = client.call("session.create", config=timer_config(target.pid, "1us"))["session"]
    created = client.call("session.get", session=session)
    assert created["state"] == "created" and created["config"]["timers"][0]["period"] == 20_000
    client.call("session.configure", session=session, config=timer_config(target.pid))
    client.call("stream.subscribe", session=session, resolved=True)

    for _ in range(2):
        client.records.clear()
        for _ in range(2):
            assert client.call("session.start", session=session)["state"] == "running"
        client.read_until(lambda: client.stream.under("heavy"))
        assert client.refused("session.configure", session=session,
                              config={"timers": []}).name == "busy"
        for _ in range(2):
            stopped = client.call("session.stop", session=session)
            assert stopped["state"] == "stopped"
        assert client.records[0]["type"] == "session"
        assert stopped["summary"]["samples"] == client.stream.summary["samples"] > 0
    assert [each["params"]["reason"] for each in client.notifications] == ["stopped", "stopped"]

    reset = client.call("session.reset", session=session)
    assert reset["state"] == "created" and "timers" not in reset["config"]
    client.call("session.destroy", session=session)
    assert client.refused("session.get", session=session).name == "not_found"


def test_a_session_ends_with_its_target(client, target):
    client.start(timer_config(target.pid))
    target.kill()
    assert client.read_to_end() == "target_exited"
    assert client.stream.summary["lost"] == 0


def test_a_session_goes_with_its_connection_unless_persistent(daemon, target):
    first, second = daemon.connect(), daemon.connect()
    first.start(timer_config(target.pid))
    kept = first.call("session.create", persistent=True)["session"]
    first.close()
    wait_until(lambda: [each["session"] for each in second.call("session.list")["sessions"]]
               == [kept])
    wait_until(lambda: not daemon.helpers("worker") and not daemon.helpers("capturer"))


@pytest.mark.parametrize("mishap", ["disconnect", "worker", "capturer"])
def test_one_session_failing_costs_the_other_nothing(daemon, target, mishap):
    unlucky, other = daemon.connect(), daemon.connect()
    unlucky.start(timer_config(target.pid, "500us"))
    session = other.start(timer_config(target.pid, "2ms"))
    before = cpu_ms(target.pid)
    unlucky.read_until(lambda: unlucky.stream.samples)
    assert unlucky.stream.samples[0]["weight"] == 500_000

    if mishap == "disconnect":
        unlucky.close()
    else:
        os.kill(daemon.helpers(mishap)[0], signal.SIGKILL)
        assert unlucky.read_to_end() == "failed"
    other.read_until(lambda: len(other.stream.samples) > 400)
    spent = cpu_ms(target.pid) - before
    other.call("session.stop", session=session)
    assert other.stream.summary["lost"] == 0 and other.stream.share_complete() == 1
    assert 2 * len(other.stream.samples) > 0.8 * spent


def test_only_a_subscriber_that_asks_is_told_how_far_the_stream_is_whole(daemon, target):
    plain, asker = daemon.connect(), daemon.connect()
    session = plain.start(timer_config(target.pid))
    asker.call("stream.subscribe", session=session, progress=True)
    assert asker.refused("stream.subscribe", session=session).name == "busy"

    def marks(client):
        return [each["time"] for each in client.records if each["type"] == "progress"]

    asker.read_until(lambda: len(marks(asker)) >= 2)
    plain.call("session.stop", session=session)
    first, second = marks(asker)[:2]
    assert second - first >= 200_000_000 and not marks(plain)
    times = [each["time"] for each in asker.records if each["type"] in ("sample", "progress")]
    assert times == sorted(times)


def test_a_late_subscriber_gets_the_definitions_it_needs(daemon, target):
    early, late = daemon.connect(), daemon.connect()
    session = early.start(timer_config(target.pid), resolved=False)
    early.read_until(lambda: len(early.stream.samples) > 100)
    late.call("stream.subscribe", session=session)
    late.read_until(lambda: len(late.stream.samples) > 100)

    assert late.records[0]["type"] == "session"
    defined = set()
    for each in late.records:
        needs = {("stack", each.get(key)) for key in ("ustack", "kstack", "base") if key in each}
        needs |= {("frame", frame) for frame in each.get("frames", [])}
        needs |= {(kind, each[key]) for kind, key in [("thread", "who"), ("module", "module")]
                  if key in each}
        assert needs <= defined
        assert (each["type"], each.get("id")) not in defined
        if "id" in each:
            defined.add((each["type"], each["id"]))


def test_a_paused_reader_loses_its_own_records_and_is_told(daemon, spawn):
    target = spawn(workload("deep_spin.c"), 400)
    read_line(target)
    paused, steady = daemon.connect(), daemon.connect()
    session = paused.call("session.create", config=timer_config(target.pid))["session"]
    paused.call("stream.subscribe", session=session, resolved=True)
    steady.call("stream.subscribe", session=session)
    steady.call("session.start", session=session)
    steady.read_until(lambda: len(steady.stream.samples) > 600)
    steady.call("session.stop", session=session)
    assert steady.stream.summary["lost"] == 0

    assert paused.read_to_end() == "stopped"
    lost = sum(each["count"] for each in paused.stream.of_type("lost"))
    assert lost == paused.stream.summary["lost"] > 0
    assert len(paused.stream.samples) + lost == len(steady.stream.samples)


def test_the_worker_is_sandboxed(daemon, client, target):
    client.start(timer_config(target.pid))
    worker = daemon.helpers("worker")[0]
    for task in Path(f"/proc/{worker}/task").iterdir():
        status = dict(line.split(":\t", 1) for line in (task / "status").read_text().splitlines())
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert int(status["CapPrm"], 16) == int(status["CapAmb"], 16) == 0
        assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    # The kernel gives an undumpable process's files to root.
    assert Path(f"/proc/{worker}/mem").stat().st_uid == 0
