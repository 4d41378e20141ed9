"""What `record --wall -F 100` costs on 1,000 sleeping threads, and how its recording grows.

perf cannot sample a sleeping thread, so there is nothing to compare with."""

import os
import subprocess
import tempfile

from harness import KPERFCTL, read_line, workload
from measure import usage

THREADS = 1000
SHORT, LONG = 2, 12


def record(pid: int, seconds: int) -> tuple[float, int]:
    """The CPU time of kperfctl, its daemon and the helpers, and the recording's size."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "wall.kperf")
        used = usage(KPERFCTL, "--embedded", "record", "--wall", "-F", 100, "-d", f"{seconds}s",
                     "-o", path, "-p", pid)
        return used.cpu, os.path.getsize(path)


def run() -> list[tuple[str, str, str, str]]:
    command = [workload("parked_threads.c"), str(THREADS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        read_line(target)
        short_cpu, short_size = record(target.pid, SHORT)
        long_cpu, long_size = record(target.pid, LONG)
    # The difference leaves out starting up and naming the stacks.
    share = 100 * (long_cpu - short_cpu) / (LONG - SHORT)
    growth = long_size / short_size
    return [
        (f"--wall -F 100 on {THREADS} sleeping threads, share of one core", f"{share:.1f}%", "",
         "under 10%" if share < 10 else "OVER 10%"),
        (f"its recording after {SHORT} s and {LONG} s", f"{short_size} and {long_size} bytes", "",
         f"{growth:.1f}x for {LONG // SHORT}x the time"),
    ]
