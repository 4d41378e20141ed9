"""The flight recorder: what it keeps, and when it is written."""

from pathlib import Path

import pytest

from harness import PYTHON, Stream, dump, functions, kperfctl, record, wait_until, workload

MS = 1_000_000
SPIN = "while :; do :; done"
TIMER = {"actions": [{"id": 1, "samplers": ["ustack"]}], "timers": [{"period": "1ms", "action": 1}]}
# Spins before and after each of its COUNT calls of getsid.
MARKS = """
import os, sys, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
for _ in range(int(sys.argv[1])):
    spin(float(sys.argv[2]))
    os.getsid(0)
spin(float(sys.argv[2]))
"""


def times(stream):
    return [each["time"] for each in stream.samples]


def recordings():
    return sorted(path.name for path in Path().glob("*.kperf"))


def samples_so_far(client, session):
    return client.call("session.get", session=session)["summary"]["samples"]


def test_without_a_trigger_the_end_of_the_run_is_written():
    stream = record("--ring", "200ms", "--", PYTHON, "-c", MARKS, 0, 1)
    assert times(stream)[0] > 700 * MS and 0 < times(stream)[-1] - times(stream)[0] <= 200 * MS
    assert stream.records[0]["type"] == "session"
    assert stream.summary["samples"] == len(stream.samples)
    assert any("_start" in functions(stack) for stack in stream.ustacks)


def test_an_event_saves_what_led_to_it_and_a_little_after():
    stream = record("--ring", "400ms", "--save-on", "syscall:getsid:start", "--",
                    PYTHON, "-c", MARKS, 1, 0.7)
    [event] = stream.of_type("event")
    assert event["time"] - 400 * MS <= times(stream)[0] < event["time"] - 200 * MS
    assert event["time"] < times(stream)[-1] <= event["time"] + 100 * MS
    assert recordings() == ["profile.kperf"]


def test_a_hold_off_stops_a_storm_of_files():
    stream = record("--ring", "100ms", "--save-on", "syscall:getsid:start", "--",
                    PYTHON, "-c", MARKS, 20, 0.02)
    assert recordings() == ["profile.kperf"] and "19 more triggers" in stream.run.stderr


def test_each_stall_gets_a_file_and_older_files_are_kept():
    Path("profile-2.kperf").write_text("precious")
    kperfctl("record", "--ring", "100ms", "--stalls", "200ms", "--save-on", "stall", "--hold-off",
             "1ms", "--", workload("stalls.c"), "mutex", 3, 300)
    assert Path("profile-2.kperf").read_text() == "precious"
    for name in "profile.kperf", "profile-3.kperf", "profile-4.kperf":
        [stall] = Stream(dump(name)).of_type("stall")
        assert "cache_lookup" in functions(stall["ustack"])


def test_a_sleep_triggers_nothing():
    run = record("--ring", "1s", "--stalls", "200ms", "--save-on", "stall", "--", "sleep", 0.3).run
    assert "nothing triggered" in run.stderr


def test_save_writes_a_running_sessions_ring_again_and_again(daemon, client, spawn):
    config = {**TIMER, "target": {"pids": [spawn("sh", "-c", SPIN).pid]}, "ring": {"keep": "300ms"}}
    session = client.call("session.create", config=config)["session"]
    client.call("session.start", session=session)
    ends = []
    for _ in range(2):
        wanted = samples_so_far(client, session) + 350
        wait_until(lambda: samples_so_far(client, session) > wanted)
        kperfctl("--socket", daemon.path, "save", session, "-o", "now.kperf")
        saved = times(Stream(dump("now.kperf")))
        assert 0 < saved[-1] - saved[0] <= 300 * MS
        ends += [saved[0], saved[-1]]
    assert ends == sorted(ends)

    assert client.call("session.save", session=session, resolved=True)["saved"]
    assert client.records[0]["type"] == "session"
    assert client.stream.summary["samples"] == len(client.stream.ustacks) > 0
    nothing = kperfctl("--socket", daemon.path, "save", session, "--triggered", status=1)
    assert "not_found" in nothing.stderr and recordings() == ["now.kperf"]


def test_the_latest_windows_wait_for_a_client_to_collect_them(client, spawn):
    marks = spawn(PYTHON, "-c", "input()" + MARKS, 6, 0.02)
    ring = {"keep": "5ms", "hold_off": 0, "save_on": ["syscall:getsid:start"]}
    config = {"target": {"pids": [marks.pid]}, "ring": ring}
    session = client.call("session.create", config=config)["session"]
    client.call("session.start", session=session)
    marks.stdin.write(b"\n")
    client.read_to_end()
    results = [client.call("session.save", session=session, triggered=True) for _ in range(5)]
    assert [each["saved"] for each in results] == [True] * 4 + [False]
    assert results[0]["skipped"] == 2 and results[0]["cause"] == "syscall:getsid"
    assert [each["time"] for each in client.stream.of_type("event")] == [
        each["time"] for each in results[:4]]


def test_a_full_ring_keeps_the_newest_and_says_so(client, spawn):
    config = {**TIMER, "actions": [{"id": 1, "samplers": ["kstack"]}], "buffer_bytes": 65536,
              "target": {"pids": [spawn("sh", "-c", SPIN).pid]}, "ring": {"keep": "10m"}}
    session = client.call("session.create", config=config)["session"]
    client.call("session.start", session=session)
    wait_until(lambda: samples_so_far(client, session) > 800)
    total = client.call("session.stop", session=session)["summary"]["samples"]
    client.call("session.save", session=session, resolved=True)
    assert 100 < len(client.stream.samples) < total
    assert any("buffer_bytes" in each["message"] for each in client.stream.of_type("note"))


@pytest.mark.parametrize("arguments, hint", [
    (["--save-on", "stall"], "--ring"),
    (["--ring", "1s", "--hold-off", "1s"], "--save-on"),
    (["--ring", "soon"], "--ring"),
    (["--ring", "1s", "--save-on", "syscall:wirte"], "write"),
    (["--ring", "1s", "--save-on", "stall", "-o", "/dev/null"], "regular file"),
    (["--flame", "page.html", "-o", "/dev/null"], "regular file"),
    (["--flame", "absent/page.html"], "absent/page.html"),
])
def test_bad_options_fail_before_the_command_runs(arguments, hint):
    run = kperfctl("record", *arguments, "--", "touch", "ran", status=None)
    assert run.returncode in (2, 125) and hint in run.stderr
    assert not list(Path().iterdir())


def test_a_ring_can_end_in_a_flame_graph():
    kperfctl("record", "--ring", "10s", "--flame", "page.html", "--", workload("split.c"), 5)
    assert Path("page.html").read_text().lower().startswith("<!doctype html")


def test_a_session_without_a_ring_has_nothing_to_save(client):
    session = client.call("session.create", config={})["session"]
    assert '"ring"' in client.refused("session.save", session=session).message
    refusal = client.refused("session.create", config={"ring": {"save_on": ["stall"]}})
    assert '"stalls"' in refusal.message
