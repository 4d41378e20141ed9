"""What the latency table costs a workload that does nothing but switch, and its agreement with
cyclictest."""

import json
import re
import statistics
from pathlib import Path

from harness import KPERFCTL
from measure import usage

ROUND_TRIPS = 100_000
REPEATS = 5
CYCLES = 5000
# On one CPU each round trip is two switches, and the result does not depend on where threads land.
PIPE = ["taskset", "-c", "0", "perf", "bench", "sched", "pipe", "-l", ROUND_TRIPS]
LATENCY = [KPERFCTL, "--embedded", "latency", "--json"]
# perf mounts tracefs, so it gets a mount namespace of its own.
PERF = ["unshare", "-m", "perf", "record", "-q", "-o", "perf.data",
        "-e", "sched:sched_switch,sched:sched_waking,timer:hrtimer_expire_entry"]


def microseconds(stdout: str) -> float:
    return float(re.search(r"([\d.]+) usecs/op", stdout)[1])


def figures(stdout: str) -> dict:
    return json.loads(stdout.splitlines()[-1])


def pipe_rows() -> list[tuple[str, str, str, str]]:
    alone, ours, perfs, lost, counts = [], [], [], 0, []
    for _ in range(REPEATS):
        alone.append(microseconds(usage(*PIPE).stdout))
        perfs.append(microseconds(usage(*PERF, "--", *PIPE).stdout))
        stdout = usage(*LATENCY, "--", *PIPE).stdout
        ours.append(microseconds(stdout))
        lost += figures(stdout)["lost"]
        counts.append(figures(stdout)["scheduler"]["count"])
    base = statistics.median(alone)
    our_cost, perf_cost = statistics.median(ours) - base, statistics.median(perfs) - base
    return [
        (f"time added to a {base:.2f} µs round trip of `perf bench sched pipe`",
         f"{our_cost:.2f} µs", f"{perf_cost:.2f} µs", f"{our_cost / perf_cost:.2f}x"),
        (f"events lost in {sum(counts):,} latencies", str(lost), "", "some" if lost else "none"),
    ]


def cyclictest_rows() -> list[tuple[str, str, str, str]]:
    ours = figures(usage(*LATENCY, "--priority", "19", "--", "cyclictest", "--default-system",
                         "--quiet", "--nsecs", "--priority=80", "--interval=1000",
                         f"--loops={CYCLES}", "--json=cyclictest.json").stdout)
    theirs = json.loads(Path("cyclictest.json").read_text())["thread"]["0"]
    interrupt, scheduler = ours["interrupt"]["mean"] / 1000, ours["scheduler"]["mean"] / 1000
    wakeups, average = ours["scheduler"]["count"], theirs["avg"] / 1000
    return [
        (f"wake-ups in {theirs['cycles']} cycles of cyclictest", str(wakeups), "",
         f"{wakeups / theirs['cycles']:.1%}"),
        (f"mean interrupt + scheduler latency, against cyclictest's {average:.1f} µs",
         f"{interrupt:.1f} + {scheduler:.1f} µs", "", f"{(interrupt + scheduler) / average:.0%}"),
    ]


def run() -> list[tuple[str, str, str, str]]:
    return pipe_rows() + cyclictest_rows()
