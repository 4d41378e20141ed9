"""What Python's frames cost, beside py-spy."""

import re
import subprocess
from statistics import median

from harness import KPERFCTL, PYTHON
from measure import usage
from runtimes import SOURCES, conda

PEER = "py-spy"
RUNS = 3
SHORT, LONG = 2, 10


def kperfd(seconds):
    return [KPERFCTL, "--embedded", "record", "-F", 1000, "-d", f"{seconds}s"]


def py_spy(seconds):
    return [conda("py-spy") / "py-spy", "record", "-r", 1000, "-d", seconds, "-f", "raw",
            "-o", "spy"]


def watch(python, command):
    """The share of the target's time that went in gaps, the profiler's µs of CPU, its samples."""
    with subprocess.Popen([python, SOURCES / "gaps.py"], stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        run = usage(*command, "-p", target.pid) if command else usage("sleep", LONG)
        target.kill()
        lost = median(map(float, target.stdout))
    count = re.search(r"Samples: (\d+)|(\d+) samples,", run.stdout + run.stderr)
    return lost, 1e6 * run.cpu, int(count[1] or count[2]) if command else 0


def measure(python, profiler, alone):
    _, short_cpu, short_count = watch(python, profiler(SHORT))
    lost, cpu, count = watch(python, profiler(LONG))
    return lost - alone, (cpu - short_cpu) / (count - short_count), cpu / count


def run():
    rows = []
    for name, python in ("Debian's", PYTHON), ("3.14", conda("python", "3.14") / "python"):
        runs = []
        for _ in range(RUNS):
            alone = watch(python, None)[0]
            runs.append([measure(python, profiler, alone) for profiler in (kperfd, py_spy)])
        ours, theirs = ([median(figures) for figures in zip(*each)] for each in zip(*runs))
        rows.append((f"{name}: the target is slowed by", f"{ours[0]:.1%}", f"{theirs[0]:.1%}", ""))
        for index, measure_name in (1, "CPU for each sample"), (2, f"with start-up, over {LONG} s"):
            rows.append((f"{name}: {measure_name}", f"{ours[index]:.0f} µs",
                         f"{theirs[index]:.0f} µs", f"{ours[index] / theirs[index]:.2f}×"))
    return rows
