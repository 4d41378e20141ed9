"""What Python's frames cost, beside py-spy."""

import re
from statistics import median

from harness import KPERFCTL, PYTHON
from measure import usage
from runtimes import SOURCES, conda

PEER = "py-spy"
RUNS = 5
SECONDS = 10


def measure(python, *profiler):
    """The share of the target's time that was lost, and the profiler's CPU for each sample."""
    run = usage(*profiler, python, SOURCES / "gaps.py", SECONDS)
    lost, own_cpu = map(float, next(line for line in run.stdout.splitlines() if line[:1] == "0").split())
    count = re.search(r"Samples: (\d+)|(\d+) samples,", run.stdout + run.stderr)
    return lost, 1e6 * (run.cpu - own_cpu) / int(count[1] or count[2]) if count else 0


def run():
    spy = [conda("py-spy") / "py-spy", "record", "-r", 1000, "-f", "raw", "-o", "spy.txt"]
    profilers = [[], [KPERFCTL, "--embedded", "record", "-F", 1000, "--"], [*spy, "--"],
                 [*spy, "--nonblocking", "--"]]
    rows = []
    for name, python in ("Debian's", PYTHON), ("3.14", conda("python", "3.14") / "python"):
        runs = [[measure(python, *profiler) for profiler in profilers] for _ in range(RUNS)]
        alone, ours, theirs, running = ([median(figures) for figures in zip(*each)]
                                        for each in zip(*runs))
        rows += [(f"{name}: the target is slowed by", f"{ours[0] - alone[0]:.1%}",
                  f"{theirs[0] - alone[0]:.1%}", ""),
                 (f"{name}: CPU for each sample", f"{ours[1]:.0f} µs", f"{theirs[1]:.0f} µs",
                  f"{ours[1] / theirs[1]:.2f}×"),
                 (f"{name}: the same, against `--nonblocking`", f"{ours[1]:.0f} µs",
                  f"{running[1]:.0f} µs", f"{ours[1] / running[1]:.2f}×")]
    return rows
