"""Memory, and how it and the views' time grow with the length of a recording."""

import os
from statistics import median

from harness import KPERFCTL, PYTHON, WORKLOADS, workload
from measure import footprints, usage

KPERF = [KPERFCTL, "--embedded", "record"]


def memory_row(measure, *arguments):
    seen = footprints(*KPERF, *arguments)
    halfway = max(seen[:len(seen) // 2 + 1])
    return f"Peak memory, {measure}", f"{max(seen):.0f} MB", "", f"{halfway:.0f} MB by halfway"


def view_row(*view):
    short, long = (median(usage(KPERFCTL, *view, path, quiet=True).cpu for _ in range(5))
                   for path in ("short.kperf", "long.kperf"))
    return (f"`{' '.join(view)}`, ten times the samples", f"{short:.3f} s, then {long:.3f} s", "",
            f"{long / short:.1f}×")


def run():
    python = ["-F", 4000, "--", PYTHON, WORKLOADS / "recurse.py", 60]
    rows = [
        memory_row("python3 for 3 s", "-o", "short.kperf", *python, 3),
        memory_row("python3 for 30 s", "-o", "long.kperf", *python, 30),
        memory_row("500,000 events", "--trace", "syscall:write", "--", "dd", "if=/dev/zero",
                   f"of={os.devnull}", "bs=1", "count=250000"),
        memory_row("100,000 short processes", "--", workload("short_processes.c"), 100000),
    ]
    return rows + [view_row("report"), view_row("export", "--format", "folded"),
                   view_row("export", "--format", "html")]
