"""A probe changes nothing that a program does, touches no other process, and misses no call."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (KPERFCTL, ROOT, WORKLOADS, functions, kperfctl, read_line, record, wait_until,
                     workload)
from naming import notes
from stacks import assert_nearly_all_whole, attach


def kernel_version():
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


def calls_program():
    return shutil.copy(workload("calls.cc", compiler="g++"), "./calls")


def starts_and_ends(stream):
    events = stream.of_type("event")
    return ([each for each in events if each["func"] == func] for func in ("start", "end"))


def unfinished(stream):
    count = stream.summary.get("unfinished", 0)
    assert count == sum(map(int, re.findall(r"(\d+) unfinished", notes(stream))))
    return count


@pytest.mark.parametrize("function, n_calls, results", [
    ("throws", 6, [0, 2, 4]),
    ("catches", 6, [0, -1, 2, -3, 4, -5]),
    ("jumps", 6, [0, 2, 4]),
    ("yields", 6, [0, 1, 2, 3, 4]),
    ("tail", 6, range(100, 106)),
    ("tail_to_library", 6, [42] * 6),
    ("tail_to_pointer", 6, range(100, 106)),
    ("table", 6, range(7, 13)),
    ("deep", 300, range(1, 301)),
    ("loops", 6, [5] * 6),
    ("ping", 18, [5] * 6),
    ("vector_first", 6, range(1, 7)),
    ("with_data", 6, [0xc3c3c3c3] * 6),
    ("empty", 6, None),
])
def test_calls_that_return_are_paired_and_the_others_counted(function, n_calls, results):
    program = calls_program()
    stream = record("--trace", f"uprobe:{program}:{function}", "--", program, function)
    starts, ends = starts_and_ends(stream)
    assert len(starts) == n_calls == len(ends) + unfinished(stream)
    assert [each["ret"] for each in ends] == list(results) if results else len(ends) == n_calls
    assert {end["time"] - end["duration"] for end in ends} <= {each["time"] for each in starts}
    if function in ("tail", "tail_to_pointer"):
        assert all(each["duration"] >= 2e6 for each in ends)


def test_a_loop_back_to_the_first_instruction_is_one_call():
    program = calls_program()
    assert len(record("--on", f"uprobe:{program}:loops:start", "--", program, "loops").samples) == 6


@pytest.mark.parametrize("event, advice", [("only_by_pointer", "add :start"),
                                           ("locked_first:start", "cannot probe safely")])
def test_what_cannot_be_probed_safely_is_refused_before_anything_runs(event, advice):
    run = kperfctl("record", "--on", f"uprobe:{calls_program()}:{event}", "--", "touch", "ran",
                   status=125)
    assert advice in run.stderr and not Path("ran").exists()


def test_a_death_by_a_copied_probe_is_explained():
    program = calls_program()
    subprocess.run([program, "copied"], check=True)
    stream = record("--on", f"uprobe:{program}:empty:start", "--", program, "copied",
                    status=128 + signal.SIGTRAP)
    assert "copies or emulates its own code" in stream.run.stderr


def test_a_probe_under_valgrind_is_refused_and_the_program_lives(spawn):
    program = shutil.copy(workload("hot_loop.c"), "./hot_loop")
    running = spawn("valgrind", "-q", "--tool=none", program, 3)
    assert read_line(running) == "ready"
    for target in (["-p", running.pid], ["--", "valgrind", "touch", "ran"]):
        run = kperfctl("record", "--on", f"uprobe:{program}:hot", *target, status=125)
        assert "without Valgrind" in run.stderr
    assert turn(running) == "untouched" and not Path("ran").exists()


def test_a_32_bit_programs_calls_are_paired():
    program = shutil.copy(workload("hot_loop.c", "-m32"), "./hot_loop")
    stream = record("--trace", f"uprobe:{program}:hot", "--", program, 4, input="go\n")
    assert [each["ret"] for each in list(starts_and_ends(stream))[1]] == [0, 1, 3, 6]


@pytest.mark.slow
def test_a_go_functions_calls_are_paired_across_stack_growth(go_build):
    program = go_build(WORKLOADS / "stacks/grows.go")
    stream = record("--trace", f"uprobe:{program}:main.descend", "--", program)
    starts, ends = starts_and_ends(stream)
    assert sorted(int(each["args"][0], 16) for each in starts) == sorted(4 * list(range(100)))
    assert sorted(each["ret"] for each in ends) == sorted(4 * list(range(100)))


def start_loop(spawn, count):
    if not Path("hot_loop").exists():
        shutil.copy(workload("hot_loop.c"), "hot_loop")
    process = spawn("./hot_loop", count)
    assert read_line(process) == "ready"
    return process


def turn(process):
    process.stdin.write(b"go\n")
    return read_line(process).split()[1]


def probe_config(pid, **more):
    return {"target": {"pids": [pid]}, "trace": [f"uprobe:{Path.cwd()}/hot_loop:hot"], **more}


@pytest.mark.parametrize("everywhere, bystander", [(False, "untouched"), (True, "probed")])
def test_a_bystander_is_touched_only_on_request(client, spawn, everywhere, bystander):
    target, earlier = start_loop(spawn, 5), start_loop(spawn, 7)
    session = client.start(probe_config(target.pid, probe_everywhere=everywhere))
    later = start_loop(spawn, 7)
    assert [turn(each) for each in (target, earlier, later)] == ["probed", bystander, bystander]
    client.call("session.stop", session=session)
    assert len(client.stream.of_type("event")) == 2 * 5
    wait_until(lambda: turn(target) == "untouched", "the probe to go")


def test_probe_everywhere_keeps_only_the_targets_calls(spawn):
    bystander = start_loop(spawn, 7)
    run = spawn(KPERFCTL, "--embedded", "trace", "--probe-everywhere", "-o", "log",
                "uprobe:./hot_loop:hot:start", "--", "./hot_loop", 3)
    assert read_line(run) == "ready"
    assert turn(bystander) == turn(run) == "probed"
    run.stdin.close()
    assert run.wait() == 0
    assert Path("log").read_text().count("uprobe:") == 3


def test_no_first_call_of_a_new_process_is_missed(spawn):
    bystander = start_loop(spawn, 1)
    script = "(for i in $(seq 40); do echo | ./hot_loop 3 & done; wait); :"
    stream = record("--on", "uprobe:./hot_loop:hot:start", "--", "sh", "-c", script)
    if kernel_version() < (6, 12) and "calls may be missing" in notes(stream):
        pytest.skip("this kernel lets new processes trade their probes, and kperfd said so")
    assert len(stream.samples) == 40 * 3 and not notes(stream)
    assert turn(bystander) == "untouched"


def test_stacks_are_whole_in_a_process_that_another_session_probes(daemon, spawn):
    target = start_loop(spawn, 100_000)
    prober, sampler = daemon.connect(), daemon.connect()
    config = probe_config(target.pid)
    config["trace"][0] += " if arg0==999999"
    prober.start(config)
    session = attach(sampler, target, "250us")
    turn(target)
    sampler.call("session.stop", session=session)
    stream = sampler.stream
    assert_nearly_all_whole(stream)
    assert len(stream.under("hot")) > 100
    assert all(functions(each["ustack"])[:2] == ["hot", "main"] for each in stream.under("hot")
               if each["ustack"]["end"] == "root")
    assert "[jit]" not in {frame["module"] for stack in stream.ustacks for frame in stack["frames"]}


def definitions():
    script = "mount -t tracefs none /mnt && cat /mnt/uprobe_events"
    lines = subprocess.check_output(["unshare", "-m", "sh", "-c", script], text=True).splitlines()
    return {line.split()[0] for line in lines}


@pytest.mark.parametrize("victim", ["client", "daemon", "capturer"])
def test_no_definition_outlasts_a_kill(daemon, spawn, victim):
    target = start_loop(spawn, 1)
    client = daemon.connect()
    client.start(probe_config(target.pid))
    (capturer,) = daemon.helpers("capturer")
    # Other tests have definitions too. The capturer keeps the lines that remove its own.
    own = {name for name in definitions() if holds_text(capturer, name.split("/")[1])}
    assert len(own) == 2
    if victim == "client":
        client.close()
    else:
        os.kill(daemon.process.pid if victim == "daemon" else capturer, signal.SIGKILL)
    wait_until(lambda: turn(target) == "untouched", "the probe to go")

    def are_gone():
        if victim == "capturer":
            record("--on", "uprobe:./hot_loop:main:start", "--", "true")
        return not own & definitions()

    wait_until(are_gone, "the definitions to go")


def holds_text(pid, text):
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        lines = maps.read().splitlines()
        last = max(index for index, line in enumerate(lines) if "kperfd-capturer" in line)
        for line in lines[last:last + 2]:
            start, end = (int(address, 16) for address in line.split()[0].split("-"))
            memory.seek(start)
            if text.encode() in memory.read(end - start):
                return True
    return False


def test_a_program_that_may_make_no_syscall_still_emits():
    stream = record("--trace", "signpost", "--on", "signpost:start", "--",
                    shutil.copy(workload("confined.c"), "./confined"))
    assert [each["signpost"] for each in stream.of_type("event")] == ["confined"] * 2
    assert "main" in functions(stream.ustacks[0]) and stream.share_complete() == 1


def test_a_program_under_valgrind_lives_and_is_heard(client, spawn):
    command = ["valgrind", "-q", "--error-exitcode=9", shutil.copy(workload("emit.c"), "./emit")]
    script = "begin a\nend a\nevent 0x21010004 1 2 3 4\n"
    launched = record("--trace", "program", "--", *command, input=script)

    running = spawn(*command)
    running.stdin.write(b"enabled\n")
    assert read_line(running) == "0"
    session = client.start({"target": {"pids": [running.pid]}, "trace": ["program"]})
    running.stdin.write(script.encode() + b"sync\n")
    assert read_line(running) == "synced"
    client.call("session.stop", session=session)

    for stream in (launched, client.stream):
        start, end, event = stream.of_type("event")
        assert (start["signpost"], end["func"]) == ("a", "end")
        assert [int(each, 16) for each in event["args"]] == [1, 2, 3, 4]


def test_the_first_header_is_heard_and_its_death_by_seccomp_is_explained():
    old = [f"-include{ROOT}/tests/fixtures/header-1/kperf/kdebug.h"]
    stream = record("--trace", "signpost", "--", workload("emit.c", *old), input="begin a\nend a\n")
    assert [each["func"] for each in stream.of_type("event")] == ["start", "end"]
    stream = record("--trace", "signpost", "--", workload("confined.c", *old),
                    status=128 + signal.SIGSYS)
    assert re.search("seccomp filter.*getpid.*rebuild", stream.run.stderr)


def test_a_program_that_waits_in_vain_for_its_probe_is_heard_by_a_syscall():
    subprocess.run(["objcopy", "--remove-section=.note.stapsdt", workload("emit.c"), "emit"],
                   check=True)
    stream = record("--trace", "signpost", "--trace", "syscall:write:start", "--", "./emit",
                    input="begin a\nend a\n")
    assert [each["name"] for each in stream.of_type("event")] == [
        "signpost", "signpost", "syscall:write"]
