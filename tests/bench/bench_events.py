"""What events and probes cost, and whether a stack on each write of dd, and on each malloc,
survives."""

import os
import re
import shutil
import statistics
import subprocess

from harness import KPERFCTL, workload
from measure import usage

WRITES = 5000
ALLOCATIONS = 400_000
DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={WRITES}", "status=none"]


def turn(process) -> int:
    process.stdin.write("go\n")
    process.stdin.flush()
    return int(process.stdout.readline().split()[0])


def bystander_slowdown() -> float:
    """The median of interleaved pairs, each of the best of three turns without and with a probe."""
    program = shutil.copy(workload("hot_loop.c"), "./hot_loop")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    ratios = []
    with subprocess.Popen([program, "20000000"], **pipes) as bystander:
        bystander.stdout.readline()
        for _ in range(21):
            alone = min(turn(bystander) for _ in range(3))
            with subprocess.Popen([KPERFCTL, "record", "--trace", f"uprobe:{program}:hot", "--",
                                   program], stderr=subprocess.DEVNULL, **pipes) as target:
                target.stdout.readline()
                turn(target)
                ratios.append(min(turn(bystander) for _ in range(3)) / alone)
    return statistics.median(ratios) - 1


def allocations_lost() -> float:
    """The median share of five runs. The probe is on a copy of the C library."""
    libc = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip()
    copy = os.path.abspath(shutil.copy(libc, "."))
    shares = []
    for _ in range(5):
        run = usage(KPERFCTL, "record", "--on", f"uprobe:{copy}:malloc:start", "--", "env",
                    f"LD_PRELOAD={copy}", workload("allocators.cc", compiler="g++"), 4, ALLOCATIONS)
        kept, lost = map(int, re.search(r"(\d+) samples.* (\d+) lost", run.stderr).groups())
        assert kept + lost >= ALLOCATIONS
        shares.append(lost / (kept + lost))
    return statistics.median(shares)


def run() -> list[tuple[str, str, str, str]]:
    program = workload("emit_cost.c")
    unheard = float(usage(program, 100_000_000).stdout)
    heard = float(usage(KPERFCTL, "record", "--trace", "program", "--", program, 100_000).stdout)

    ours = usage(KPERFCTL, "record", "--on", "syscall:write:end if arg0==1", "--", *DD)
    kept = int(re.findall(r"(\d+) samples", ours.stderr)[-1])
    # perf mounts tracefs when it is given a tracepoint.
    theirs = usage("unshare", "-m", "perf", "record", "-o", "perf.data", "--call-graph", "dwarf",
                   "-e", "syscalls:sys_exit_write", "--", *DD)
    kept_by_perf = int(re.findall(r"(\d+) samples", theirs.stderr)[-1])
    slowdown = bystander_slowdown()
    lost = allocations_lost()
    return [
        (f"stacks lost of {ALLOCATIONS:,} calls of malloc in four threads", f"{lost:.1%}", "",
         "under 1%" if lost < 0.01 else "OVER 1%"),
        ("a bystander's loop beside a probed target is slowed by", f"{slowdown:.1%}", "",
         "under 2%" if slowdown < 0.02 else "OVER 2%"),
        ("kdebug_trace() while nobody listens", f"{unheard:.1f} ns", "",
         "under 10 ns" if unheard < 10 else "OVER 10 ns"),
        ("kdebug_trace() while it is traced", f"{heard:.0f} ns", "", ""),
        (f"stacks kept of {WRITES} writes", str(kept), str(kept_by_perf),
         "none lost" if kept == WRITES else "SOME LOST"),
    ]
