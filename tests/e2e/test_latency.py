"""`kperfctl latency` and `latency.get` on running programs."""

import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from harness import KPERFCTL, PYTHON, frozen, kperfctl, read_line, wait_until, workload

MS = 1000_000
VICTIM = ["--priority", "89", "--sched-threshold", "20ms"]
NAPS = """
import sys, time
print("ready", flush=True)
for line in sys.stdin:
    for _ in range(int(line)):
        time.sleep(0.001)
    print("done", flush=True)
"""


def latency(*arguments, **options):
    return kperfctl("--embedded", "latency", *arguments, **options)


def test_five_waits_behind_a_real_time_thread_are_five_latencies():
    figures = json.loads(latency(*VICTIM, "--json", "--", workload("kept_waiting.c")).stdout)
    scheduler = figures["scheduler"]
    assert (scheduler["over"], figures["lost"]) == (5, 0)
    assert sum(bucket["count"] for bucket in scheduler["buckets"][-4:]) == 5
    assert scheduler["total"] > 5 * 29 * MS


def test_a_replay_prints_the_live_table_and_its_windows_name_the_hog():
    live = latency(*VICTIM, "--per-cpu", "--csv", "live.csv", "--save", "run.kperf", "--",
                   workload("kept_waiting.c"))
    replayed = latency("--replay", "run.kperf", "--per-cpu", "--csv", "again.csv", "--log", "log")
    assert replayed.stdout == live.stdout
    assert "over threshold 5 -" in " ".join(live.stdout.split())
    assert Path("again.csv").read_text() == Path("live.csv").read_text()

    windows = [window.splitlines() for window in Path("log").read_text().split("=== ")[1:]]
    assert len(windows) == 5
    for title, _, *lines, _ in windows:
        assert "victim (" in title and "ran after hog (" in title
        (wakeup,) = [line for line in lines if line.startswith("**")]
        assert "victim (" in wakeup and wakeup.endswith(" hog")
        assert "sched:switch" in lines[-1] and float(lines[-1].split()[0]) > 29_000


def test_the_counts_and_the_means_agree_with_cyclictest():
    cycles = 500
    run = latency("--priority", "19", "--json", "--", "cyclictest", "--default-system", "--quiet",
                  "--nsecs", "--priority=80", "--interval=1000", f"--loops={cycles}",
                  "--json=cyclictest.json")
    ours = json.loads(run.stdout.splitlines()[-1])
    theirs = json.loads(Path("cyclictest.json").read_text())["thread"]["0"]
    assert theirs["cycles"] == cycles
    # A cycle whose deadline passes before the thread has left its CPU needs no switch.
    assert 0.9 * cycles <= ours["scheduler"]["count"] <= cycles + 5
    assert ours["interrupt"]["count"] >= 0.9 * cycles
    # Minimums resist the noise of a shared machine; the benchmark compares means.
    assert 0 < ours["interrupt"]["min"] + ours["scheduler"]["min"] <= theirs["min"]
    assert ours["interrupt"]["total"] + ours["scheduler"]["total"] > 0.2 * theirs["avg"] * cycles


def test_latency_get_counts_a_running_process_without_sending_events(client, spawn):
    napper = spawn(PYTHON, "-c", NAPS)
    read_line(napper)
    session = client.start({"target": {"pids": [napper.pid]}, "latency": {"sched_threshold": 1}})

    def scheduler():
        return client.call("latency.get", session=session)["scheduler"]

    napper.stdin.write(b"100\n")
    read_line(napper)
    wait_until(lambda: scheduler()["count"] >= 95, "the naps")
    client.call("session.stop", session=session)
    final = scheduler()
    assert 95 <= final["count"] == final["over"] <= 110
    assert client.stream.of_type("event") == []


def test_latency_get_equals_a_replay_of_the_same_stream(client, spawn):
    napper = spawn(PYTHON, "-c", NAPS)
    read_line(napper)
    session = client.start({"target": {"pids": [napper.pid]}, "latency": {"events": "measured"}},
                           resolved=False)
    napper.stdin.write(b"50\n")
    read_line(napper)
    client.call("session.stop", session=session)
    Path("stream").write_text(
        "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in client.records))
    figures = client.call("latency.get", session=session)
    assert figures["scheduler"]["count"] >= 45
    assert json.loads(latency("--replay", "stream", "--json").stdout) == figures


def test_a_full_buffer_is_counted_as_loss(daemon, client, spawn):
    napper = spawn(PYTHON, "-c", NAPS)
    read_line(napper)
    session = client.start({"target": {"pids": [napper.pid]}, "latency": {}, "buffer_bytes": 65536})
    (worker,) = daemon.helpers("worker")
    with frozen(worker):
        napper.stdin.write(b"400\n")
        read_line(napper)
    summary = client.call("session.stop", session=session)["summary"]
    figures = client.call("latency.get", session=session)
    assert 0 < figures["scheduler"]["count"] < 400
    # Each nap is a switch out, a timer, a wake-up and a switch in.
    assert figures["lost"] == summary["lost"] >= 3 * (400 - figures["scheduler"]["count"])


def test_a_session_without_latency_says_how_to_get_it(client, spawn):
    session = client.start({"target": {"pids": [spawn("cat").pid]}})
    assert '"latency"' in client.refused("latency.get", session=session).message
    refusal = client.refused("session.create", config={"latency": {"sched_treshold": "1ms"}})
    assert refusal.name == "invalid_config" and "sched_threshold" in refusal.message


def test_ctrl_c_still_prints_the_figures(spawn):
    # Python's own handler can sleep through a signal that comes just before the sleep.
    run = spawn(KPERFCTL, "--embedded", "latency", "--json", "--", PYTHON, "-c",
                "import signal, time; signal.signal(signal.SIGINT, signal.SIG_DFL); "
                "time.sleep(0.01); print('up', flush=True); time.sleep(600)",
                stderr=subprocess.DEVNULL)
    assert read_line(run) == "up"
    run.send_signal(signal.SIGINT)
    assert json.loads(read_line(run))["scheduler"]["count"] >= 1


@pytest.mark.privileged
def test_the_live_screen_follows_its_window(tmux, spawn):
    napper = spawn(PYTHON, "-c", NAPS)
    command = shlex.join([str(KPERFCTL), "--embedded", "latency", "-p", str(napper.pid)])
    tmux("new-session", "-d", "-x", "100", "-y", "50", f"{command}; echo status $?; exec cat")

    def shows(condition, what):
        wait_until(lambda: condition(tmux("capture-pane", "-p")), what)

    def count(screen):
        return sum(int(line.split()[1]) for line in screen.splitlines() if line.startswith("count"))

    shows(lambda screen: screen.count("<") == 32 and "q quit" in screen, "every bucket")
    tmux("resize-window", "-x", "80", "-y", "24")
    shows(lambda screen: screen.count("<") == 32 and screen.count("scheduler") == 2
          and "over threshold" in screen, "every bucket, in two halves")
    tmux("resize-window", "-x", "100", "-y", "50")
    napper.stdin.write(b"60\n")
    shows(lambda screen: count(screen) >= 55, "the naps")
    tmux("send-keys", "c")
    shows(lambda screen: "CPU 0" in screen, "the CPUs' columns")
    tmux("resize-window", "-x", "45", "-y", "14")
    shows(lambda screen: "<" not in screen and "CPU 0" not in screen and "q quit" in screen
          and "1 to 10 ms" in screen and "over threshold" in screen, "the short table")
    tmux("resize-window", "-x", "3", "-y", "2")
    tmux("resize-window", "-x", "100", "-y", "50")
    shows(lambda screen: screen.count("<") == 32 and "CPU 0" in screen, "the long table again")
    tmux("send-keys", "q")
    shows(lambda screen: "status 0" in screen and count(screen) >= 55, "the final table")
