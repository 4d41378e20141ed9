"""`kperfctl record` on planted and stock workloads."""

import json
import os
import pty
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import (KPERFCTL, PATIENCE, PYTHON, WORKLOADS, Stream, dump, functions, kperfctl,
                     read_line, record, wait_until, workload)


def test_a_planted_split_comes_out_right():
    stream = record("--", workload("split.c"), 40)
    heavy, light = len(stream.under("heavy")), len(stream.under("light"))
    assert abs(100 * heavy / (heavy + light) - 75) < 4
    cpu_ms = int(stream.run.stdout.split()[-1]) / 1e6
    assert abs(len(stream.samples) - cpu_ms) < 0.1 * cpu_ms

    own = Counter(tuple(functions(each["ustack"])) for each in stream.under("heavy"))
    assert own.most_common(1)[0][0] == (
        "spin_ms", "heavy", "main", "__libc_start_call_main", "__libc_start_main", "_start")


def test_frames_have_lines_and_inlined_calls():
    stream = record("--", workload("split.c"), 3)
    sample = next(each for each in stream.under("heavy")
                  if functions(each["ustack"])[0] == "spin_ms")
    inlined, caller = sample["ustack"]["frames"][:2]
    assert inlined["inlined"] and inlined["file"].endswith("/spin.h")
    assert "inlined" not in caller and caller["module"] == "split"
    source = (WORKLOADS / "split.c").read_text().splitlines()
    assert source[caller["line"] - 1].strip() == "spin_ms(30);"


def test_the_stream_is_whole_and_in_order():
    stream = record("-F", 2000, "--", workload("split.c"), 5)
    session = stream.records[0]
    assert (session["type"], session["format"], session["backend"]) == ("session", 1, "bpf")
    assert session["config"]["timers"] == [{"period": 500_000, "action": 1}]
    times = [each["time"] for each in stream.records if "time" in each]
    assert times == sorted(times)
    assert stream.summary["samples"] == len(stream.samples)
    assert stream.summary["complete"] == sum(each["end"] == "root" for each in stream.ustacks)
    assert f"{len(stream.samples)} samples" in stream.run.stderr.splitlines()[-1]

    text = subprocess.run(["zstd", "-dc", "profile.kperf"], capture_output=True, check=True).stdout
    assert json.loads(text.splitlines()[-1]) == stream.summary


def test_xz_has_whole_stacks():
    subprocess.run(["tar", "-cf", "input.tar", "-C", "/usr/include/linux", "netfilter", "usb"],
                   check=True)
    stream = record("-F", 4000, "--", "xz", "-kT1", "-9e", "input.tar")
    assert stream.share_complete() >= 0.98
    assert len(stream.under("lzma_code")) > len(stream.ustacks) / 2


def test_deep_python_has_every_frame():
    stream = record("-F", 400, "--", PYTHON, WORKLOADS / "recurse.py", 300, 0.5)
    assert stream.share_complete() >= 0.98
    # The module's own frame, and descend() from 300 down to 0.
    depths = Counter(functions(each).count("_PyEval_EvalFrameDefault") for each in stream.ustacks)
    assert depths.most_common(1)[0][0] == 301


def test_short_compilers_have_whole_stacks():
    Path("a.c").write_text("#include <stdio.h>\nint main(void) { return puts(\"a\"); }\n")
    stream = record("--", "sh", "-c", "for i in $(seq 12); do gcc -O2 a.c; done")
    assert len({each["pid"] for each in stream.samples if each["comm"] == "cc1"}) == 12
    assert stream.share_complete() >= 0.98
    reasons = {each["no_ustack"] for each in stream.samples if "ustack" not in each}
    assert reasons <= {"exec", "exit"}


def test_a_cut_stack_says_why():
    stream = record("--depth", 3, "--", workload("split.c"), 3)
    stack = stream.under("heavy")[0]["ustack"]
    assert stack["end"] == "depth" and "truncated" in stack["flags"]
    assert sum(not frame.get("inlined") for frame in stack["frames"]) == 3
    assert " depth" in stream.run.stderr


def test_deferred_samples_share_a_capture():
    stream = record("--defer", "--", "dd", "if=/dev/urandom", "of=/dev/null", "bs=16M", "count=12")
    reading = [each for each in stream.samples if "vfs_read" in functions(each.get("kstack"))
               and "asm_exc_page_fault" not in functions(each["kstack"])]
    assert len(reading) > 50
    for sample in reading:
        assert "deferred" in sample["ustack"]["flags"] and sample["ustack"]["end"] == "root"
        assert any("read" in name for name in functions(sample["ustack"])[:4])
    assert stream.summary["captures"] < len(stream.samples) / 5


def test_a_thread_still_in_the_kernel_at_stop_keeps_its_stack(client, spawn):
    target = spawn(workload("long_syscall.c"))
    read_line(target)
    session = client.start({
        "target": {"pids": [target.pid]},
        "actions": [{"id": 1, "samplers": ["ustack", "kstack"], "defer": "always"}],
        "timers": [{"period": "1ms", "action": 1}],
    })
    target.stdin.write(b"\n")
    client.read_until(lambda: len(client.stream.under("stay_in_kernel")) > 20)
    client.call("session.stop", session=session)
    last = client.stream.samples[-1]["ustack"]
    assert "stay_in_kernel" in functions(last) and "deferred" in last["flags"]
    assert client.stream.share_complete() == 1


def test_the_command_keeps_its_streams():
    run = kperfctl("record", "--", "sh", "-c", "cat; echo problem >&2", input="text\n")
    assert run.stdout == "text\n" and run.stderr.startswith("problem\n")


def test_descendants_can_be_waited_for():
    script = f"{workload('split.c')} 5 >/dev/null 2>&1 &"
    assert len(record("--wait", "--", "sh", "-c", script).under("heavy")) > 100


def test_a_duration_ends_the_command():
    stream = record("-d", "300ms", "--", workload("split.c"), 100000)
    assert stream.summary["samples"] > 0


def test_progress_is_shown_on_a_terminal_only():
    ours, theirs = pty.openpty()
    subprocess.run([KPERFCTL, "record", "--", "sleep", "0.2"], stderr=theirs, check=True)
    assert b"recording, " in os.read(ours, 65536)
    assert "recording, " not in kperfctl("record", "--", "sleep", "0.2").stderr
    os.close(ours)
    os.close(theirs)


def test_a_killed_recorder_leaves_a_file_that_opens(spawn):
    target = spawn(workload("split.c"), 100000)
    recorder = spawn(KPERFCTL, "record", "-p", target.pid)
    wait_until(lambda: '"sample"' in kperfctl("dump", "--json", status=None).stdout, "a flush")
    recorder.kill()
    recorder.wait()
    assert "truncated" in kperfctl("dump", "--json").stderr
    assert Stream(dump()).under("main")
    assert target.poll() is None


def test_an_interrupt_ends_an_attached_recording(spawn):
    target = spawn(workload("split.c"), 100000)
    recorder = spawn(KPERFCTL, "record", "-p", target.pid)
    wait_until(lambda: os.path.exists("profile.kperf") and os.path.getsize("profile.kperf"))
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait(PATIENCE) == 0
    assert Stream(dump()).summary["lost"] == 0


def dead_pid():
    process = subprocess.Popen(["true"])
    process.wait()
    return process.pid


@pytest.mark.parametrize("arguments, config, status, words", [
    (["--config", "c.json"], '{"timers": [}', 125, ["invalid_config", "line 1"]),
    (["--config", "c.json"], '{"timmers": []}', 125, ["timmers", '"timers"']),
    (["--config", "c.json"], '{"timers": [{"action": 3}]}', 125, ["no action 3"]),
    (["--config", "c.json"], '{"timers": [{"period": "1 parsec"}]}', 125, ["period", "duration"]),
    (["--config", "c.json"], '{"trace": [], /* "name": */ "name": "\\"name\\":",\n"trace": []}',
     125, ["line 2", '"trace" is given twice']),
    (["--config", "c.json", "-o", "c.json"], "{}", 125, ["is the configuration"]),
    (["--config", "c.json", "--flame", "c.json"], "{}", 125, ["is the configuration"]),
    (["-d", "soon"], "", 125, ["--duration", "soon"]),
    (["-F", "0"], "", 125, ["--frequency"]),
    (["--take", "ustak"], "", 125, ["ustak", '"ustack"']),
    (["--flame", "/nonexistent/f.html"], "", 125, ["/nonexistent/f.html"]),
    (["--socket", "nothing.sock"], "", 125, ["nothing.sock"]),
    (["--dept-h", "3"], "", 125, ["--depth"]),
    (["--ring", "1s", "--save-on", "stalls"], "", 125, ['write "stall"']),
    (["--take", "kstack", "--depth", "9"], "", 125, ["add ustack"]),
    (["--wall", "-F", "4000"], "", 125, ["1000, the range for --wall"]),
    (["-p", "1"], "", 125, ["one target"]),
])
def test_bad_input_is_refused_before_anything_runs(arguments, config, status, words):
    Path("c.json").write_text(config)
    Path("profile.kperf").write_text("precious")
    run = kperfctl("record", *arguments, "--", "touch", "ran", status=status)
    assert all(word in run.stderr for word in words), run.stderr
    assert not Path("ran").exists() and Path("profile.kperf").read_text() == "precious"


def test_an_unwritable_output_is_refused_before_anything_runs():
    run = kperfctl("record", "-o", "/nonexistent/p.kperf", "--", "touch", "ran", status=125)
    assert "/nonexistent/p.kperf" in run.stderr and not Path("ran").exists()


def test_a_missing_target_destroys_and_creates_nothing():
    Path("profile.kperf").write_text("precious")
    pid = dead_pid()
    run = kperfctl("record", "-p", pid, status=125)
    assert f"not_found: there is no process {pid}" in run.stderr
    assert "not found" in kperfctl("record", "--", "no-such-command", status=127).stderr
    kperfctl("record", "-o", "new.kperf", "--", "no-such-command", status=127)
    assert Path("profile.kperf").read_text() == "precious" and not Path("new.kperf").exists()


def test_a_configuration_in_utf_16_is_refused_by_name():
    Path("c.json").write_text("{}", encoding="utf-16")
    assert "UTF-16" in kperfctl("record", "--config", "c.json", "--", "true", status=125).stderr


def test_defer_needs_something_to_defer():
    kperfctl("record", "--take", "dispatch", "--defer", "--", "true")
    run = kperfctl("record", "--take", "kstack", "--defer", "--", "true", status=125)
    assert "add one to --take" in run.stderr


def test_a_second_timer_is_pointed_out():
    config = '{"actions": [{"id": 1, "samplers": ["ustack"]}], "timers": [{"action": 1}]}'
    run = kperfctl("record", "--config", "-", "-F", 99, "--", "true", input=config)
    assert "-F adds a timer" in run.stderr
