"""How `report` grows with the number of distinct stacks."""

import json
import random
from statistics import median

from harness import KPERFCTL
from measure import peak_usage

RUNS = 3
STACKS = 1_200_000
DEPTH = 30


def write_distinct_stacks(path, count, place=lambda function: {}, shares_callers=True):
    """Each is 30 deep, of 5,000 functions, and may share 10 to 29 callers with an earlier one."""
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
            base = {"base": chance.randrange(1, stack), "shared": chance.randrange(10, DEPTH)} \
                if shares_callers and stack > 1 else {}
            put("stack", id=stack, end="root", **base,
                frames=chance.choices(functions, k=DEPTH - base.get("shared", 0)))
            put("sample", time=stack, who=1, weight=1000, ustack=stack)
        put("summary")


def rows(kind, shares_callers):
    paths = {count: f"{count}.kperf" for count in (STACKS // 10, STACKS)}
    for count, path in paths.items():
        write_distinct_stacks(path, count, shares_callers=shares_callers)
    runs = [[peak_usage(KPERFCTL, "report", path) for path in paths.values()] for _ in range(RUNS)]
    few, many = (map(median, zip(*each)) for each in zip(*runs))
    return [(f"{measure} of `report`, {STACKS:,} stacks {kind}", form.format(large), "",
             f"{large / small:.1f}× that of a tenth")
            for measure, form, small, large
            in zip(("CPU", "Peak memory"), ("{:.2f} s", "{:.0f} MB"), few, many)]


def run():
    return rows("that share callers", True) + rows("that share none", False)
