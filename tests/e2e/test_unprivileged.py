"""The plain perf-event backend, as a user with no service and no capabilities meets it."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, PROGRAMS, Stream, dump, functions, wait_until, workload

IS_ROOT = os.geteuid() == 0
# Locked memory is counted for each user, so tests that run side by side may not share one.
NOBODY = 70000 + os.getpid()
AS_NOBODY = (["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"] if IS_ROOT
             else [])

pytestmark = pytest.mark.skipif(
    int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2,
    reason="kernel.perf_event_paranoid denies perf events to plain users")


@pytest.fixture(scope="module")
def home():
    """A folder of the user's own, with the programs: the build's may be out of their reach."""
    with tempfile.TemporaryDirectory(prefix="kperf-") as name:
        for program in PROGRAMS:
            Path(name, program).parent.mkdir(exist_ok=True)
            shutil.copy(BUILD / program, Path(name, program))
        for source in "split.c", "stalls.c":
            shutil.copy(workload(source), name)
        if IS_ROOT:
            os.chown(name, NOBODY, NOBODY)
        yield Path(name)


def run_as_nobody(home, *arguments, status=0, before=()):
    command = [*before, *AS_NOBODY, "client/kperfctl", "--embedded", *map(str, arguments)]
    run = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == status and "Sanitizer" not in run.stderr, run.stderr
    return run


def record_as_nobody(home, *arguments, **options):
    run = run_as_nobody(home, "record", *arguments, **options)
    return Stream(dump(home / "profile.kperf"), run)


def test_a_commands_children_give_whole_stacks_and_one_note(home):
    stream = record_as_nobody(home, "--", "sh", "-c", "./split 30; true")
    assert stream.records[0]["backend"] == "perf"
    heavy, light = stream.under("heavy"), stream.under("light")
    assert abs(100 * len(heavy) / (len(heavy) + len(light)) - 75) < 6
    cpu_ms = int(stream.run.stdout.split()[-1]) / 1e6
    assert abs(len(stream.samples) + stream.summary["lost"] - cpu_ms) < 0.2 * cpu_ms
    assert all(functions(each["ustack"])[-1] == "_start" for each in heavy)
    assert {each["comm"] for each in heavy} == {"split"}
    assert stream.run.stderr.count("kperfd.socket") == 1


def test_running_threads_and_children_are_attached_to(home, spawn):
    shell = spawn(*AS_NOBODY, "sh", "-c", "./stalls mutex 10000 20; true", cwd=home)
    children = Path(f"/proc/{shell.pid}/task/{shell.pid}/children")
    child = int(wait_until(children.read_text))
    wait_until(lambda: len(os.listdir(f"/proc/{child}/task")) == 2)
    samples = record_as_nobody(home, "-d", "500ms", "-p", shell.pid).under("rebuild_index")
    assert {(each["pid"], each["comm"]) for each in samples} == {(child, "janitor")}
    assert all(each["ustack"]["end"] == "root" for each in samples)


@pytest.mark.privileged
def test_two_timers_keep_their_own_actions_with_no_locked_memory(home):
    (home / "two.json").write_text(json.dumps({
        "actions": [{"id": 1, "samplers": ["ustack"]}, {"id": 2, "samplers": ["ustack"]}],
        "timers": [{"period": "2ms", "action": 1}, {"period": "8ms", "action": 2}]}))
    stream = record_as_nobody(home, "--config", "two.json", "--", "./split", 20,
                              before=["prlimit", "--memlock=0"])
    weights = {(each["action"], each["weight"]) for each in stream.under("heavy")}
    assert weights == {(1, 2_000_000), (2, 8_000_000)}


@pytest.mark.parametrize("options", [
    ["--wall"], ["--stalls", "10ms"], ["--on", "syscall:write"], ["--take", "ustack,sched"]])
def test_anything_else_is_unsupported(home, options):
    run = run_as_nobody(home, "record", *options, "--", "touch", "ran", status=125)
    assert "unsupported" in run.stderr and "kperfd.socket" in run.stderr
    assert not (home / "ran").exists()


@pytest.mark.privileged
def test_another_users_process_is_refused(home, spawn):
    run = run_as_nobody(home, "record", "-p", spawn("cat").pid, status=125)
    assert "permission_denied" in run.stderr
