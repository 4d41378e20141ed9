"""How often `diff --fail-over 10%` is wrong, with one run of about a second on each side."""

import subprocess

from harness import KPERFCTL, workload
from measure import usage

PAIRS = 20


def fails(before, after):
    return subprocess.run([KPERFCTL, "diff", "--fail-over", "10%", before, after],
                          capture_output=True).returncode == 3


def run():
    same = slower = 0
    for _ in range(PAIRS):
        for name, parse in ("before", 40), ("same", 40), ("slower", 52):
            usage(KPERFCTL, "--embedded", "record", "-o", name, "--", workload("fixed_work.c"),
                  parse, 80, 40)
        same += fails("before", "same")
        slower += fails("before", "slower")
    return [("Identical runs that fail", f"{same} of {PAIRS}", "", ""),
            ("Runs that fail when a quarter of the program is 30% slower", f"{slower} of {PAIRS}",
             "", "")]
