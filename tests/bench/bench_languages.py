"""What Python's frames cost, beside py-spy."""

import re
import subprocess
from statistics import median

from harness import KPERFCTL, PYTHON
from measure import usage
from runtimes import SOURCES, conda

PEER = "py-spy"
RUNS = 3
SECONDS = 10


def measure(python, profiler):
    """The share of the target's time that was lost, and the profiler's CPU for each sample."""
    with subprocess.Popen([python, SOURCES / "gaps.py"], stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        run = usage(*profiler, "-p", target.pid) if profiler else usage("sleep", SECONDS)
        target.kill()
        lost = median(map(float, target.stdout))
    count = re.search(r"Samples: (\d+)|(\d+) samples,", run.stdout + run.stderr)
    return lost, 1e6 * run.cpu / int(count[1] or count[2]) if profiler else 0


def run():
    spy = [conda("py-spy") / "py-spy", "record", "-r", 1000, "-d", SECONDS, "-f", "raw", "-o", "spy"]
    profilers = [None, [KPERFCTL, "--embedded", "record", "-F", 1000, "-d", f"{SECONDS}s"], spy,
                 [*spy, "--nonblocking"]]
    rows = []
    for name, python in ("Debian's", PYTHON), ("3.14", conda("python", "3.14") / "python"):
        runs = [[measure(python, profiler) for profiler in profilers] for _ in range(RUNS)]
        alone, ours, theirs, running = ([median(figures) for figures in zip(*each)]
                                        for each in zip(*runs))
        rows += [(f"{name}: the target is slowed by", f"{ours[0] - alone[0]:.1%}",
                  f"{theirs[0] - alone[0]:.1%}", ""),
                 (f"{name}: CPU for each sample", f"{ours[1]:.0f} µs", f"{theirs[1]:.0f} µs",
                  f"{ours[1] / theirs[1]:.2f}×"),
                 (f"{name}: the same, against `--nonblocking`", f"{ours[1]:.0f} µs",
                  f"{running[1]:.0f} µs", f"{ours[1] / running[1]:.2f}×")]
    return rows
