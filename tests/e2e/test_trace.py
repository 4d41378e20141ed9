"""The event stream, `kperfctl trace` and `kperfctl events`."""

import collections
import json
import os
import re
import subprocess

import pytest

from harness import PYTHON, ROOT, WORKLOADS, kperfctl, read_line, record, wait_until, workload

DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "status=none"]


def trace(*arguments, **options):
    kperfctl("trace", "--json", "-o", "log", *arguments, **options)
    with open("log") as log:
        records = [json.loads(line) for line in log]
    assert records[-1]["lost"] == 0
    return [each for each in records if each["type"] == "event"]


def named(events, name, func=None):
    return [each for each in events if each["name"] == name and func in (None, each["func"])]


def test_syscall_counts_agree_with_strace():
    command = ["sh", "-c", "ls /absent /usr 2>/dev/null | wc -l >/dev/null; exit 0"]
    subprocess.run(["strace", "-f", "-c", "-U", "name,calls,errors", "-o", "counts", *command],
                   check=True)
    with open("counts") as counts:
        rows = [line.split() + ["0"] for line in counts if re.match(r"\w+ +\d", line)]
    # How many signals and waits the shell needs depends on when its children exit.
    varying = {"total", "wait4", "rt_sigreturn"}
    expected = {row[0]: (int(row[1]), int(row[2])) for row in rows if row[0] not in varying}

    results = collections.defaultdict(list)
    for event in trace("syscall:end", "--", *command):
        results[event["name"].removeprefix("syscall:")].append(event["ret"])
    assert expected == {
        name: (len(values), sum(value < 0 for value in values))
        for name, values in results.items() if name not in varying
    }


def test_a_burst_of_half_a_million_events_is_not_lost():
    run = kperfctl("record", "--trace", "syscall:write", "--", *DD, "count=250000")
    assert re.search(r"\b500000 events.* 0 lost", run.stderr)


def test_a_syscall_has_arguments_paths_and_a_signed_result():
    long_path = "/absent" + "/folder" * 100
    program = f"import os\ntry: os.rename('/absent/a', '{long_path}')\nexcept OSError: pass"
    events = trace("syscall:rename", "path", "--", PYTHON, "-Sc", program)
    start, source, destination, end = events[events.index(named(events, "syscall:rename")[0]):][:4]
    assert (start["debugid"], end["debugid"]) == (0x040C0149, 0x040C014A)
    assert (source["debugid"], source["path"]) == (0x03010090, "/absent/a")
    assert (destination["path"], destination["args"][2]) == (long_path, start["args"][1])
    assert (end["ret"], end["args"][0], end["source"]) == (-2, "0x2", "kernel")
    assert end["duration"] == end["time"] - start["time"]


def test_a_sleep_shows_its_timer_its_switches_and_its_wakeup():
    events = trace("sched", "timer", "irq", "callback", "--", "sleep", "0.05")
    [timer] = [each for each in named(events, "timer:set") if each["callback"] == "hrtimer_wakeup"]
    sleeper = timer["tid"]
    assert 40e6 < int(timer["args"][0], 16) < 51e6
    later = [each for each in events if each["time"] > timer["time"]]
    asleep = next(each for each in named(later, "sched:switch") if each["reason"] == "sleep"
                  and each["tid"] == sleeper)
    fired, woken, running = (
        next(each for each in named(later, name)
             if each.get("other", {}).get("tid") == sleeper and each["time"] > asleep["time"])
        for name in ("timer:fired", "sched:wakeup", "sched:switch")
    )
    assert timer["time"] + 40e6 < fired["time"] <= woken["time"] <= running["time"]
    deadline = timer["time"] + int(timer["args"][0], 16)
    assert fired["lateness"] == fired["time"] - deadline
    assert running["bystander"] and running["other"]["comm"] == "sleep"
    assert int(running["args"][3], 16) == 120 + os.nice(0)


def test_a_busy_thread_shows_the_timer_interrupts_that_it_takes():
    events = trace("irq", "callback:hrtimer", "--", workload("split.c"), 5)
    ticks = [each for each in named(events, "irq:hard") if each["handler"] == "local_timer"]
    assert any(each.get("at", "").startswith(("spin", "heavy", "light")) for each in ticks)
    assert all(each["duration"] > 0 for each in ticks if each["func"] == "end")
    assert any("tick" in each["callback"] for each in named(events, "callback:hrtimer", "end"))


def test_threads_are_followed_from_creation_to_exit():
    events = trace("thread", "--", "sh", "-c", "printf renamed >/proc/self/comm; /bin/false; :")
    assert [each["name"] for each in events] == [
        "exec", "thread:rename", "thread:new", "thread:rename", "exec", "thread:exit",
        "thread:exit",
    ]
    _, rename, new, _, child_exec, child_exit, _ = events
    assert (rename["other"]["comm"], rename["new_comm"]) == ("sh", "renamed")
    assert (new["comm"], new["other"]["tid"]) == ("renamed", child_exec["tid"])
    assert (child_exec["path"], child_exit["args"][1]) == ("/bin/false", "0x100")


@pytest.mark.parametrize("compiler", ["gcc", "clang++"])
def test_a_launched_program_is_heard_from_its_first_event(compiler):
    program = workload("emit.c", "-DEARLY", "-Wl,--gc-sections", compiler=compiler)
    commands = ("event 0x21010004 1 2 3 0xffffffffffffffff\nevent 0x07000008 0 0 0 0\n"
                "event 0x01400000 0 0 0 0\ngetpid\n")
    events = trace("program", "C0x07", "S0x0140 if arg2==0", "syscall:getpid:end", "--", program,
                   input=commands)
    own = [each for each in events if each["source"] == "program"]
    assert [each["debugid"] for each in own] == [0x21EE0004, 0x21010004, 0x01400000, 0x21010004]
    assert own[1]["args"] == ["0x1", "0x2", "0x3", "0xffffffffffffffff"]
    assert len(named(events, "syscall:getpid")) == 1


def test_signposts_are_paired_by_name():
    commands = "begin a\nsleep 20\nbegin b\x1b\"\nend a\nbegin a\nend a\nend b\x1b\"\nend c\n"
    stream = record("--trace", "signpost", "--", workload("emit.c"), input=commands)
    events = stream.of_type("event")
    assert [each["signpost"] for each in events] == ["a", 'b\x1b"', "a", "a", "a", 'b\x1b"', "c"]
    for start, end in [(0, 2), (3, 4), (1, 5)]:
        assert events[end]["duration"] == events[end]["time"] - events[start]["time"]
    assert "duration" not in events[6]


def test_a_running_program_emits_only_while_a_session_listens(client, spawn):
    process = spawn(workload("emit.c", "-s"))

    def is_enabled():
        process.stdin.write(b"event 0x21010004 0 0 0 0\nenabled\n")
        return read_line(process) == "1"

    assert not is_enabled()
    session = client.start({"target": {"pids": [process.pid]}, "trace": ["C0x21"]})
    assert is_enabled()
    client.call("session.configure", session=session, config={"trace": ["exec"]})
    assert not is_enabled()
    client.call("session.stop", session=session)
    assert len(client.stream.of_type("event")) == 1


def test_a_program_that_starts_later_is_heard_without_the_environment(client, spawn):
    process = spawn("sh", "-c", f"echo ready; read line; exec {workload('emit.c')}")
    assert read_line(process) == "ready"
    session = client.start({"target": {"pids": [process.pid]}, "trace": ["signpost"]})
    process.stdin.write(b"\n")

    def is_enabled():
        process.stdin.write(b"enabled\n")
        return read_line(process) == "1"

    wait_until(is_enabled, "the semaphore")
    process.stdin.write(b"begin late\nsync\n")
    read_line(process)
    client.call("session.stop", session=session)
    assert [each["signpost"] for each in client.stream.of_type("event")] == ["late"]


def test_an_unheard_program_makes_no_syscall_for_its_events():
    run = subprocess.run(["strace", "-e", "getpid", workload("emit.c")], input="begin a\n",
                         capture_output=True, text=True, check=True)
    assert run.stdout == "done\n" and "getpid" not in run.stderr


@pytest.mark.parametrize("compiler, standard", [("gcc", "c99"), ("g++", "c++11"), ("clang", "c11")])
def test_the_header_compiles_without_warnings(compiler, standard):
    subprocess.run([compiler, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
                    "-D_GNU_SOURCE", f"-I{ROOT / 'include'}", "-c", WORKLOADS / "emit.c"],
                   check=True)


def test_the_log_is_readable_and_stays_text():
    run = kperfctl("trace", "syscall:openat:end", "path", "--", "cat", "/absent\x1b[2J", status=1)
    assert re.search(r' cat +path +"/absent\\x1b\[2J"\n'
                     r'.* cat +< syscall:openat += -2 ENOENT  <[\d.]+ \w?s>\n', run.stdout)


def test_every_listed_event_can_be_explained(client):
    names = client.call("event.list")["names"]
    assert {"syscall:write", "sched:switch", "irq", "signpost", "perf:cycles"} <= set(names)
    assert set(names) <= set(kperfctl("events").stdout.split())
    for name in names:
        assert client.call("event.explain", event=name)["event"] == name

    write = client.call("event.explain", event="syscall:write:end if arg0 == 3 && dur>5ms")
    assert (write["match_type"], write["value"]) == (5, "0x040c0006")
    assert write["condition"] == "arg0==3 && dur>5000000ns"
    assert client.refused("event.explain", event="sched:swich").name == "invalid_config"
    explained = kperfctl("events", "--explain", "perf:L1-dcache-load-misses/10000").stdout
    assert "PERF_COUNT_HW_CACHE_RESULT_MISS" in explained and "sample_period=10000" in explained
