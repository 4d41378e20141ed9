"""What a program's own events cost, and whether a stack on each write of dd survives."""

import re

from harness import KPERFCTL, workload
from measure import usage

WRITES = 5000
DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={WRITES}", "status=none"]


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
    return [
        ("kdebug_trace() while nobody listens", f"{unheard:.1f} ns", "",
         "under 10 ns" if unheard < 10 else "OVER 10 ns"),
        ("kdebug_trace() while it is traced", f"{heard:.0f} ns", "", ""),
        (f"stacks kept of {WRITES} writes", str(kept), str(kept_by_perf),
         "none lost" if kept == WRITES else "SOME LOST"),
    ]
