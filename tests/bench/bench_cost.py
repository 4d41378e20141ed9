"""What a recording costs, beside perf. Each figure is a median of interleaved runs."""

import os
import re
import subprocess
from statistics import median

from harness import KPERFCTL, PYTHON, WORKLOADS, read_line, wait_until, workload
from measure import ratio_row, share_complete, usage

RUNS = 3
PAIRS = 20
KPERF = [KPERFCTL, "--embedded", "record"]
PERF = ["perf", "record", "-q", "-o", "perf.data"]
# The workload reports its own CPU time, which is not the profiler's.
DEEP_PYTHON = [PYTHON, WORKLOADS / "recurse.py", 60, 3]


def cpu_and_size():
    ours, theirs, our_sizes, their_sizes, shares = [], [], [], [], []
    for _ in range(RUNS):
        recorded = usage(*KPERF, "-F", 4000, "--", *DEEP_PYTHON)
        exported = usage(KPERFCTL, "export", "--format", "folded", quiet=True)
        ours.append(recorded.cpu - float(recorded.stdout) + exported.cpu)
        our_sizes.append(os.path.getsize("profile.kperf") / 1e3)
        shares.append(share_complete(recorded.stderr))

        recorded = usage(*PERF, "-F", 4000, "--call-graph", "dwarf,65528", "--", *DEEP_PYTHON)
        exported = usage("perf", "script", "-i", "perf.data", "--no-inline", "--max-stack", 4096,
                         quiet=True)
        theirs.append(recorded.cpu - float(recorded.stdout) + exported.cpu)
        os.unlink("perf.data")
        usage(*PERF, "-F", 4000, "-g", "--", *DEEP_PYTHON)
        their_sizes.append(os.path.getsize("perf.data") / 1e3)
    return [ratio_row("CPU from start to folded stacks", ours, theirs, "{:.2f} s"),
            ratio_row("Recording size", our_sizes, their_sizes, "{:.0f} kB"),
            ("Whole stacks in those runs", f"{min(shares)}%", "", "")]


def time_taken_from_target():
    program = workload("tsc_gaps.c")
    pairs = [(float(usage(*KPERF, "-F", 10000, "--", program).stdout),
              float(usage(*PERF, "-F", 10000, "-g", "--", program).stdout)) for _ in range(PAIRS)]
    ours, theirs = zip(*pairs)
    ratio = median(left / right for left, right in pairs)
    return [("Time taken from the target per sample", f"{median(ours):.1f} µs",
             f"{median(theirs):.1f} µs", f"{ratio:.2f}×")]


def start_to_finish():
    """Unless it is told not to look for BPF programs, perf idles for a second."""
    commands = [*KPERF, "--"], [*PERF, "--no-bpf-event", "-g"], [*PERF, "-g"]
    rounds = [[usage(*command, "true") for command in commands] for _ in range(11)]
    ours, fastest, default = ([1e3 * run.wall for run in runs] for runs in zip(*rounds))
    our_cpu, their_cpu, _ = ([1e3 * run.cpu for run in runs] for runs in zip(*rounds))
    return [ratio_row("`record -- true`, against `--no-bpf-event`", ours, fastest, "{:.0f} ms"),
            ratio_row("The CPU of those runs", our_cpu, their_cpu, "{:.0f} ms"),
            ratio_row("`record -- true`, against perf's defaults", ours, default, "{:.0f} ms")]


def events():
    counts = []
    for _ in range(RUNS):
        run = usage(*KPERF, "--trace", "syscall:write", "--", "dd", "if=/dev/zero", "of=/dev/null",
                    "bs=1", "count=250000", "status=none")
        counts.append(int(re.search(r"(\d+) events", run.stderr)[1]))
    return [("Events of 250,000 writes, worst run", f"{min(counts):,}", "", "of 500,000")]


def bystander():
    """A syscall loop on one CPU, with and without a recording of a busy program on another."""
    def loop():
        return float(usage("taskset", "-c", 0, workload("syscall_loop.c")).stdout)

    target = subprocess.Popen(["taskset", "-c", "1", workload("split.c"), "100000"],
                              stdout=subprocess.PIPE)
    read_line(target)
    slowdowns = []
    for number in range(PAIRS):
        alone = loop()
        path = f"{number}.kperf"
        recorder = subprocess.Popen([*KPERF, "-o", path, "-p", str(target.pid)],
                                    stderr=subprocess.DEVNULL)
        wait_until(lambda: os.path.exists(path) and os.path.getsize(path))
        loop()  # Debug information loads meanwhile.
        beside = loop()
        recorder.terminate()
        recorder.wait()
        slowdowns.append(2 * beside / (alone + loop()) - 1)
    target.kill()
    target.wait()
    return [("Another process's syscall loop is slowed by", f"{median(slowdowns):.1%}", "", "")]


def run():
    return cpu_and_size() + time_taken_from_target() + start_to_finish() + events() + bystander()
