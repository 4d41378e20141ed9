"""`kperfctl doctor`, held to what perf finds on the same machine."""

import subprocess
from pathlib import Path

from harness import kperfctl, wait_until


def verdicts(run):
    """{name: (works, text)}"""
    return {line[4:26].strip(): (line.startswith("ok"), line[26:])
            for line in run.stdout.splitlines() if line.startswith(("ok ", "no "))}


def test_it_reports_what_works_through_the_named_daemon(daemon, client):
    found = verdicts(kperfctl("--socket", daemon.path, "doctor"))
    assert str(daemon.path) in found["daemon"][1]
    assert client.call("session.list")["sessions"] == []

    counted = subprocess.run(["perf", "stat", "-e", "cycles", "true"], capture_output=True)
    works, text = found.pop("hardware counters")
    assert works == (counted.returncode == 0 and b"not supported" not in counted.stderr)
    assert works or ("PERF_COUNT_HW_CPU_CYCLES" in text and "unsupported" in text)
    assert {"CPU sampling", "kernel events", "breakpoints", "latency"} <= found.keys()
    assert [each for each in found.items() if not each[1][0]] == []


def test_it_lists_the_modules_of_a_process(spawn):
    process = spawn("cat")
    wait_until(lambda: "libc" in Path(f"/proc/{process.pid}/maps").read_text(), "the C library")
    assert "libc.so.6" in kperfctl("doctor", "-p", process.pid).stdout
    assert "--pid" in kperfctl("doctor", "-p", "12x", status=2).stderr


def test_a_daemon_that_is_not_there_is_a_failure_with_its_fix():
    works, text = verdicts(kperfctl("--socket", "absent.sock", "doctor", status=1))["daemon"]
    assert not works and "absent.sock" in text and "--embedded" in text
