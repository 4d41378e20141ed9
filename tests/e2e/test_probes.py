"""Uprobes, USDT probes, tracepoints, counters and breakpoints."""

import shutil
import subprocess

import pytest

from harness import functions, kperfctl, read_line, record, workload


@pytest.fixture
def program():
    """A copy, so that no other test's process runs the file that is probed."""
    return shutil.copy(workload("probed.c", "-no-pie"), "./probed")


def address_of(program, symbol):
    lines = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    return next(int(line.split()[0], 16) for line in lines.splitlines()
                if line.endswith(f" {symbol}"))


def signed(text):
    return (int(text, 16) + 2**63) % 2**64 - 2**63


def test_a_uprobe_gives_arguments_results_and_durations(program):
    stream = record("--trace", f"uprobe:{program}:triple", "--trace", f"uprobe:{program}:descend",
                    "--on", f"uprobe:{program}:triple:end if arg1>0 && dur>50ms && ret==6",
                    "--", "sh", "-c", f"{program}; :")
    events = stream.of_type("event")
    assert [signed(each["args"][0]) for each in events[:20:2]] == list(range(-2, 8))
    assert [each["ret"] for each in events[1:20:2]] == list(range(-6, 24, 3))
    starts, ends = events[20:24], events[24:]
    assert [end["duration"] for end in ends] == [
        end["time"] - start["time"] for start, end in zip(reversed(starts), ends)
    ]
    [sample] = stream.samples
    assert functions(sample["ustack"])[:3] == ["triple", "work", "main"]


def test_stacks_are_whole_inside_a_function_whose_return_is_probed(program):
    stream = record("--on", f"uprobe:{program}:descend", "--", program)
    assert [functions(stack).count("descend") for stack in stream.ustacks] == [
        1, 2, 3, 4, 4, 3, 2, 1
    ]
    assert stream.share_complete() == 1


def test_a_usdt_probe_raises_its_semaphore_and_reads_its_arguments(program):
    stream = record("--trace", f"usdt:{program}:shop:sale",
                    "--on", f"usdt:{program}:shop:sale if arg1<-1", "--", program)
    assert [list(map(signed, each["args"])) for each in stream.of_type("event")] == [
        [0, 10, -7, 42], [1, -20, -7, 42], [2, 30, -7, 42]
    ]
    assert len(stream.samples) == len(stream.under("sell")) == 1


def test_a_tracepoint_gives_its_first_fields():
    event = "tracepoint:syscalls:sys_enter_write"
    stream = record("--trace", event, "--on", f"{event} if arg2==7", "--",
                    "dd", "if=/dev/zero", "of=/dev/null", "bs=7", "count=3", "status=none")
    assert [(each["name"], each["args"][0], each["args"][2])
            for each in stream.of_type("event")] == [(event, "0x1", "0x7")] * 3
    assert len(stream.samples) == 3 and stream.share_complete() == 1


def test_a_breakpoint_gives_a_stack_for_each_store(program):
    watch = f"watch:{address_of(program, 'watched'):#x}/8:w"
    stream = record("--on", "perf:major-faults/1000", "--on", watch, "--",
                    "sh", "-c", f"{program}; :")
    assert len(stream.samples) == 300 and stream.share_complete() == 1
    assert {(each["trigger"], each["event"], *functions(each["ustack"])[:3])
            for each in stream.samples} == {("counter", watch, "store", "work", "main")}


def test_page_faults_agree_with_getrusage(program):
    stream = record("--on", "perf:page-faults/1", "--on", "perf:page-faults/100",
                    "--trace", "fault", "--", program)
    faults = int(stream.run.stdout)
    weights = [sample["weight"] for sample in stream.under("touch_pages")]
    assert abs(weights.count(1) - faults) <= 2
    assert abs(100 * weights.count(100) - faults) <= 100
    pages = [int(each["args"][0], 16) for each in stream.of_type("event")]
    assert sum(after - before == 4096 for before, after in zip(pages, pages[1:])) >= 1999


def test_a_hardware_counter_samples_or_says_why_not():
    run = kperfctl("record", "--on", "perf:instructions/1000000", "--", workload("split.c"), 2,
                   status=None)
    if "no hardware counters" in run.stderr:
        assert run.returncode == 125 and "unsupported" in run.stderr
        pytest.skip("this machine has no hardware counters")
    assert run.returncode == 0 and " 0 samples" not in run.stderr


@pytest.mark.parametrize("descendants", [True, False])
def test_probes_come_and_go_while_a_session_runs(client, spawn, program, tmp_path, descendants):
    process = spawn(program, "wait")
    assert read_line(process) == "ready"
    session = client.start({"target": {"pids": [process.pid], "descendants": descendants},
                            "actions": [{"id": 1, "samplers": ["ustack"]}]})
    for events in [[f"uprobe:{tmp_path}/probed:descend:start"], [],
                   [f"watch:{address_of(program, 'triple'):#x}/1:x"], []]:
        triggers = [{"on": event, "action": 1} for event in events]
        client.call("session.configure", session=session, config={"triggers": triggers})
        process.stdin.write(b"go\n")
        read_line(process)
    client.call("session.stop", session=session)
    leaves = [functions(stack)[0] for stack in client.stream.ustacks]
    assert leaves == ["descend"] * 4 + ["triple"] * 10
