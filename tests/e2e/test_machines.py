"""Machines that differ from this one: without BPF or a part of it, with a shifted clock, or with
two kinds of core. Each is made in a namespace of the test's own."""

import os
import subprocess
from pathlib import Path

import pytest

from harness import (KPERFCTL, KPERFD, PATIENCE, Stream, dump, functions, read_line,
                     wait_until, workload)
from naming import notes, with_mount
from users import ALICE, as_user, open_site

pytestmark = pytest.mark.privileged
SYS_BPF = "321"


def run_in(prefix, *arguments, status=0):
    run = subprocess.run([*prefix, KPERFCTL, "--embedded", *map(str, arguments)],
                         capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == status and "Sanitizer" not in run.stderr, run.stderr
    return run


def record_in(prefix, *arguments):
    run = run_in(prefix, "record", *arguments)
    return Stream(dump(), run)


def kernel_without(*names):
    """Its BTF has a letter changed in each of NAMES, or is absent if there are none."""
    Path("btf").mkdir()
    if names:
        types = Path("/sys/kernel/btf/vmlinux").read_bytes()
        for name in map(str.encode, names):
            assert b"\0" + name + b"\0" in types
            types = types.replace(b"\0" + name + b"\0", b"\0" + name[:-1] + b"Z\0")
        Path("btf/vmlinux").write_bytes(types)
    return with_mount("btf", "/sys/kernel/btf")


@pytest.mark.parametrize("machine, cause", [
    (kernel_without, "no BTF"),
    (lambda: kernel_without("start_stack"), "the verifier of Linux"),
    (lambda: kernel_without("btf_trace_task_newtask"), "no tracepoint task_newtask"),
    (lambda: [workload("deny.c"), SYS_BPF], "seccomp"),
    (lambda: ["setpriv", "--bounding-set=-bpf,-sys_admin"], "lacks the capabilities CAP_BPF"),
], ids=["btf", "verifier", "tracepoint", "seccomp", "capability"])
def test_without_bpf_a_plain_record_says_why_once_and_goes_on(machine, cause):
    prefix = machine()
    stream = record_in(prefix, "--", workload("steps.c"), "before", 100)
    assert stream.records[0]["backend"] == "perf"
    assert stream.run.stderr.count(cause) == 1
    assert "6.1" not in notes(stream).replace(os.uname().release, "")
    assert len(stream.under("before")) > 30
    assert all(each["ustack"]["end"] == "root" for each in stream.under("before"))
    assert cause in run_in(prefix, "record", "--wall", "--", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()


def test_the_service_without_bpf_still_samples_only_a_users_own(spawn):
    with open_site() as site:
        program, socket = site.share(workload("steps.c")), site.folder / "socket"
        spawn(*kernel_without(), KPERFD, "--socket", socket)
        wait_until(socket.exists)
        # The shell is alice's, and one of its children is root's.
        shell = spawn("sh", "-c", f"""{program} say root before 60000 & exec setpriv \
            --reuid={ALICE} --regid={ALICE} --clear-groups {program} say alice after 60000""")
        assert {read_line(shell), read_line(shell)} == {"root", "alice"}
        run = subprocess.run(
            [site.share(KPERFCTL), "--socket", socket, "record", "-o", "-", "-d", "300ms", "-p",
             str(shell.pid)], capture_output=True, check=True, cwd="/", **as_user(ALICE))
        Path("profile.kperf").write_bytes(run.stdout)
    stream = Stream(dump())
    assert stream.under("after") and not stream.under("before")
    assert "no BTF" in notes(stream) and "not yours" in notes(stream)


def test_a_missing_tracepoint_costs_only_its_own_feature():
    prefix = kernel_without("btf_trace_irq_work_entry", "btf_trace_sched_process_exit")
    stream = record_in(prefix, "-F", 1000, "--trace", "irq", "--",
                       workload("steps.c"), "before", 50)
    assert stream.records[0]["backend"] == "bpf" and stream.under("before")
    assert "local_timer" in {each["handler"] for each in stream.of_type("event")}
    assert notes(stream).count("no tracepoint irq_work_entry") == 1

    lines = run_in(prefix, "doctor").stdout.splitlines()
    verdicts = {line[4:26].strip(): (line[:2], line[26:]) for line in lines}
    assert verdicts["CPU sampling"][0] == verdicts["stalls"][0] == "ok"
    assert "irq_work_entry" in verdicts["interrupt events"][1]
    assert verdicts["waiting threads"][0] == "no"
    assert "no tracepoint sched_process_exit" in verdicts["waiting threads"][1]


@pytest.mark.parametrize("offset", ["-5", "100000"])
def test_times_are_right_in_a_time_namespace(offset):
    prefix = ["unshare", "-Tf", "--monotonic", offset, "--boottime", offset]
    steps = [workload("steps.c"), "before", 100, "nap", 200]
    stream = record_in(prefix, "--", *steps)
    assert len(stream.under("before")) > 50
    assert all(each["ustack"]["end"] == "root" for each in stream.under("before"))

    stream = record_in(prefix, "--wall", "--stalls", "100ms", "--", *steps)
    (stall,) = [each for each in stream.of_type("stall")
                if "planted_nap" in functions(each.get("ustack"))]
    slept = sum(each["weight"] for each in stream.under("planted_nap"))
    assert stall["duration"] >= 200e6 and abs(slept - stall["duration"]) < 0.25 * stall["duration"]
    assert 300e6 <= stall["time"] < PATIENCE * 1e9


def test_a_hybrid_cpu_gets_an_event_for_each_kind_of_core():
    """Both made-up PMUs are the software one, whose raw event 2 counts page faults."""
    for kind, cpus in ("cpu_core", "0"), ("cpu_atom", "1-4095"):
        Path("pmus", kind).mkdir(parents=True)
        Path("pmus", kind, "type").write_text("1\n")
        Path("pmus", kind, "cpus").write_text(f"{cpus}\n")
    prefix = with_mount("pmus", "/sys/bus/event_source/devices")
    stream = record_in(prefix, "--on", "perf:r2/100", "--", workload("probed.c"))
    assert abs(50 * len(stream.under("touch_pages")) - int(stream.run.stdout)) <= 100


def test_a_go_thread_of_an_unknown_layout_is_noted():
    assert "Go runtime" in notes(record_in([], "--", workload("odd_go_thread.c")))
