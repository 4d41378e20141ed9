"""Memory, and how it and the views' time grow with the length of a recording."""

import json
import os
import random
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


def write_distinct_stacks(path, count, place=lambda function: {}):
    """Each is 30 deep, of 5,000 functions, and shares 10 to 29 callers with an earlier one."""
    chance = random.Random(1)
    functions = range(1, 5001)
    with open(path, "w") as file:
        def put(kind, **members):
            print(json.dumps({"type": kind, **members}), file=file)

        put("session", format=1)
        put("module", id=1, name="app")
        put("thread", id=1, pid=1, tid=1, comm="app")
        for function in functions:
            put("frame", id=function, module=1, function=f"f{function}", **place(function))
        for stack in range(1, count + 1):
            base = {"base": chance.randrange(1, stack), "shared": chance.randrange(10, 30)} \
                if stack > 1 else {}
            put("stack", id=stack, end="root", **base,
                frames=chance.choices(functions, k=30 - base.get("shared", 0)))
            put("sample", time=stack, who=1, weight=1000, ustack=stack)
        put("summary")


def distinct_row(count):
    write_distinct_stacks("distinct.kperf", count)
    command = [KPERFCTL, "report", "distinct.kperf"]
    return (f"`report`, {count:,} distinct stacks", f"{usage(*command, quiet=True).cpu:.2f} s", "",
            f"{max(footprints(*command)):.0f} MB")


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
                   view_row("export", "--format", "html"),
                   distinct_row(100_000), distinct_row(1_000_000)]
