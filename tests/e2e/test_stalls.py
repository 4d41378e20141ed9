"""Stalls, against waits that a workload plants and times for itself."""

import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness import functions, kperfctl, read_line, record, wait_until, workload
from planted import Planted
from users import ALICE, as_user, connect_as, open_site

MS = 1_000_000


def planted(kind, rounds, milliseconds):
    return "--", workload("stalls.c"), kind, rounds, milliseconds


def stalls_in(stream, function):
    return [each for each in stream.of_type("stall") if function in functions(each.get("ustack"))]


def own_times(stream):
    return [int(line) for line in stream.run.stdout.split()]


def test_mutex_waits_name_the_blocked_function_and_the_unlocking_one():
    stream = record("--stalls", "20ms", *planted("mutex", 5, 60))
    stalls = stalls_in(stream, "cache_lookup")
    assert len(stalls) == 5
    for stall, measured in zip(stalls, own_times(stream)):
        assert stall["syscall"] == "futex" and stall["tid"] == stall["pid"]
        assert 40 * MS < stall["blocked"] <= stall["duration"] <= measured
        assert stall["duration"] == stall["blocked"] + stall["runnable"] + stall.get("running", 0)
        assert "handle_request" in functions(stall["ustack"]) and stall["ustack"]["end"] == "root"
        assert any("futex" in name for name in functions(stall["kstack"]))
        assert stall["waker"]["comm"] == "janitor" and stall["waker"]["tid"] != stall["tid"]
        assert "compact_cache" in functions(stall["waker"]["ustack"])
    assert not stream.samples
    assert stream.summary["stalls"] == len(stream.of_type("stall"))


def test_a_woken_thread_kept_off_its_cpu_is_runnable_and_names_the_hog():
    stalls = stalls_in(record("--stalls", "20ms", *planted("hog", 5, 30)), "await_work")
    assert len(stalls) == 5
    for stall in stalls:
        assert stall["runnable"] >= 30 * MS
        assert stall["hog"]["comm"] == "hog" and stall["hog"]["held"] > 20 * MS


def test_a_preempted_thread_has_its_stack_and_no_syscall():
    stalls = stalls_in(record("--stalls", "20ms", *planted("preempt", 3, 30)), "stay_runnable")
    stalls = [each for each in stalls if each.get("hog", {}).get("comm") == "hog"]
    assert len(stalls) == 3
    for stall in stalls:
        assert stall["blocked"] == 0 and stall["runnable"] >= 30 * MS
        assert "syscall" not in stall and "waker" not in stall
        assert stall["ustack"]["end"] == "root"


def test_a_timer_interrupt_is_the_waker_and_not_the_thread_it_hit(spawn):
    spawn("taskset", "-c", "0", "sh", "-c", "while :; do :; done")
    command = ("--", "taskset", "-c", "0", *planted("sleep", 3, 30)[1:])
    stalls = stalls_in(record("--stalls", "20ms", *command), "nap")
    wakers = [each["waker"] for each in stalls if "waker" in each]
    assert len(stalls) == 3 and len(wakers) >= 2
    assert wakers == [{"interrupt": "timer"}] * len(wakers)


def test_a_syscall_of_many_short_waits_is_one_stall():
    stream = record("--stalls", "20ms", *planted("pipe", 2, 40))
    stalls = stalls_in(stream, "write_much")
    assert len(stalls) == 2
    for stall, measured in zip(stalls, own_times(stream)):
        assert stall["syscall"] == "write" and stall["waits"] >= 20
        assert 35 * MS < stall["duration"] <= measured
        assert "read_slowly" in functions(stall["waker"]["ustack"])


def test_one_fsync_is_one_stall():
    stream = record("--stalls", "100us", *planted("fsync", 2, 0))
    stalls = [each for each in stalls_in(stream, "commit") if each.get("syscall") == "fsync"]
    if not stalls:
        pytest.skip("fsync does not wait on this file system")
    assert len(stalls) == 2


def wakers_of_cat(client, cat):
    """Wakes CAT from this process until it has stalled."""
    client.start({"target": {"pids": [cat.pid]}, "stalls": {"over": "10ms"}})
    for _ in range(3):
        cat.stdin.write(b"line\n")
        read_line(cat)
        wait_until(lambda: "pipe" in Path(f"/proc/{cat.pid}/wchan").read_text())
        time.sleep(0.02)
    cat.stdin.close()
    client.read_to_end()
    stalls = [each for each in client.stream.of_type("stall") if each.get("syscall") == "read"]
    return [each["waker"] for each in stalls if each["blocked"] > 10 * MS]


def test_a_waker_outside_the_target_has_an_id_and_no_stack(client, spawn):
    wakers = wakers_of_cat(client, spawn("cat"))
    assert wakers and all(each["tid"] == os.getpid() and "ustack" not in each for each in wakers)


def test_a_user_learns_nothing_of_another_users_waker(spawn):
    with open_site() as site:
        alice = connect_as(site.start(), ALICE)
        wakers = wakers_of_cat(alice, spawn("cat", **as_user(ALICE)))
    assert wakers and all(each == {"comm": "another user"} for each in wakers)
    frames = [frame for each in alice.stream.of_type("stall") for frame in each["kstack"]["frames"]]
    assert any("pipe" in frame["function"] for frame in frames)
    assert not any("address" in frame or "0x" in frame["function"] for frame in frames)


@pytest.mark.privileged
def test_a_user_learns_nothing_of_another_users_hog(spawn):
    spin = ["taskset", "-c", "0", "sh", "-c", "echo; while :; do :; done"]
    spawn(*spin)
    own = spawn("nice", "-19", *spin, **as_user(ALICE))
    read_line(own)
    with open_site() as site:
        alice = connect_as(site.start(), ALICE)
        # Each session of processes may get an equal share, so a wait can be as short as a slice.
        alice.start({"target": {"pids": [own.pid]}, "stalls": {"over": "500us"}})
        alice.read_until(lambda: any("hog" in each for each in alice.records))
    hog = next(each["hog"] for each in alice.records if "hog" in each)
    assert hog == {"comm": "another user", "held": hog["held"]}


def test_the_view_tells_what_the_waker_was_doing():
    text = kperfctl("stalls", "--over", "40ms", *planted("mutex", 3, 100)).stdout
    stories = re.findall(
        r"^\d\d:\d\d:\d\d\.\d{3}  stalls/main \[\d+/\d+\]  (\d+) ms = ([\d.]+) futex.* runnable.*"
        r"  in cache_lookup < handle_request\n"
        r" {14}woken by janitor \[\d+/\d+\] in compact_cache, "
        r"which spent \d+% of the wait in rebuild_index$",
        text, re.MULTILINE)
    assert len(stories) == 3, text
    assert all(60 < float(blocked) <= int(total) + 1 for total, blocked in stories)


def test_a_replay_tells_what_the_hog_was_doing():
    record("--stalls", "20ms", "-F", 1000, *planted("hog", 3, 30))
    text = kperfctl("stalls", "--replay", "profile.kperf").stdout
    shares = re.findall(r"kept off its CPU by hog .*, which spent (\d+)% of that time in burn",
                        text)
    assert len(shares) == 3 and max(map(int, shares)) > 80, text
    assert kperfctl("stalls", "--over", "1m", "--replay", "profile.kperf").stdout == ""
    assert "stalls.c:" in kperfctl("stalls", "--stacks", "--replay", "profile.kperf").stdout


@pytest.mark.parametrize("kind, function", [("sleep", "nap"), ("poll", "await_events")])
def test_idle_waits_are_hidden_unless_asked_for(kind, function):
    hidden = kperfctl("stalls", "--over", "200ms", *planted(kind, 1, 250))
    told, _, idle = hidden.stdout.partition("idle wait")
    assert function not in told and function in idle and "--idle" in hidden.stderr
    # Some sandboxes' kernels report no wake-up while their own agent has the CPU, so wait twice.
    shown = kperfctl("stalls", "--over", "200ms", "--idle", *planted(kind, 2, 250)).stdout
    assert f"in {function} < main\n              woken by interrupt (timer)" in shown


def test_a_thread_that_is_stuck_throughout_is_shown_where_it_waits(spawn):
    stuck = spawn(*planted("sleep", 1, 600_000)[1:])
    wait_until(lambda: "nanosleep" in Path(f"/proc/{stuck.pid}/wchan").read_text())
    text = kperfctl("stalls", "--idle", "-d", "200ms", "-p", stuck.pid).stdout
    assert re.search(r"stalls/main \S+  at least \S+ m?s = \S+ clock_nanosleep  in nap < main\n"
                     r" +still blocked\n", text), text


@pytest.mark.parametrize("kind, seen, unseen",
                         [("poll", "poll", "poll"), ("sleep", "clock_nanosleep", "nanosleep")])
def test_a_resumed_wait_keeps_the_name_of_its_call(client, spawn, kind, seen, unseen):
    waiter = spawn(*planted(kind, 1, 600_000)[1:])

    def is_in(function):
        return function in Path(f"/proc/{waiter.pid}/wchan").read_text()

    def interrupt():
        waiter.send_signal(signal.SIGSTOP)
        wait_until(lambda: is_in("signal_stop"))
        waiter.send_signal(signal.SIGCONT)
        wait_until(lambda: Path(f"/proc/{waiter.pid}/syscall").read_text().startswith("219 "))

    wait_until(lambda: is_in(kind))
    for expected in seen, unseen:
        client.records.clear()
        client.notifications.clear()
        config = {"target": {"pids": [waiter.pid]}, "stalls": {"over": "1ms", "partial": True}}
        session = client.start(config)
        interrupt()
        time.sleep(0.01)
        client.call("session.stop", session=session)
        client.read_to_end()
        assert client.stream.of_type("stall")[-1]["syscall"] == expected


def test_bad_requests_name_their_fix(client):
    assert "at least" in kperfctl("stalls", "--over", "0ms", "--", "true", status=2).stderr
    record("--", "true")
    assert "--stalls" in kperfctl("stalls", "--replay", "profile.kperf", status=1).stderr
    refusal = client.refused("session.create", config={"stalls": {"ovre": "1ms"}})
    assert refusal.name == "invalid_config" and '"over"' in refusal.message


def test_a_replay_says_what_its_threshold_leaves_out():
    recording = Planted()
    recording.records[0]["config"]["stalls"] = {"over": "20ms"}
    recording.stall(["main", "lock"], 30 * MS)
    recording.add("note", message="names are missing")
    path = recording.save()
    lower = kperfctl("stalls", "--over", "1ms", "--replay", path)
    assert "in lock < main" in lower.stdout and "only the waits over 20 ms" in lower.stderr
    assert "names are missing" in lower.stderr
    higher = kperfctl("stalls", "--over", "1s", "--replay", path)
    assert higher.stdout == "" and "no wait was over the threshold" in higher.stderr
