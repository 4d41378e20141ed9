"""How the benchmarks measure a command's time and memory."""

import os
import re
import resource
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass
class Usage:
    wall: float
    cpu: float  # of the command and every descendant that was waited for
    stdout: str
    stderr: str


def usage(*command, quiet=False, status=0):
    def children_cpu():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    cpu, start = children_cpu(), time.monotonic()
    run = subprocess.run(list(map(str, command)), text=True, stderr=subprocess.PIPE,
                         stdout=subprocess.DEVNULL if quiet else subprocess.PIPE)
    assert run.returncode == status, run.stderr
    return Usage(time.monotonic() - start, children_cpu() - cpu, run.stdout, run.stderr)


def peak_usage(*command):
    """CPU seconds, and the peak resident memory in MB. A child of this process would start from our
    own peak, so the small `time` stands between."""
    used = usage("time", "--format=%M", *command, quiet=True)
    return used.cpu, int(used.stderr.splitlines()[-1]) * 1024 / 1e6


def ratio_row(measure, ours, theirs, form):
    ratio = median(ours) / median(theirs)
    return measure, form.format(median(ours)), form.format(median(theirs)), f"{ratio:.2f}×"


def share_complete(stderr):
    return float(re.search(r"([\d.]+)% of user stacks complete", stderr)[1])


def own_processes(pid):
    """PID, a kperfctl, and its private daemon and helpers, but not the command that it runs."""
    found = [pid]
    for parent in found:
        for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            if Path(os.readlink(f"/proc/{child}/exe")).name.startswith("kperfd"):
                found.append(int(child))
    return found


def footprint(pid):
    """PSS in bytes, plus BPF maps. A map counts once, however often it is open or mapped."""
    total, maps = 0, {}
    for process in own_processes(pid):
        for mapping in re.split(r"\n(?=[0-9a-f]+-)", Path(f"/proc/{process}/smaps").read_text()):
            if mapping and "bpf-map" not in mapping.split("\n", 1)[0]:
                total += 1024 * int(re.search(r"\nPss:\s+(\d+)", mapping)[1])
        for info in Path(f"/proc/{process}/fdinfo").iterdir():
            fields = dict(re.findall(r"(\w+):\s+(\d+)", info.read_text()))
            if "map_id" in fields:
                is_ring = fields["map_type"] == "27"
                maps[fields["map_id"]] = max(int(fields["memlock"]),
                                             int(fields["max_entries"]) if is_ring else 0)
    return total + sum(maps.values())


def footprints(*command):
    """Runs a kperfctl, and returns its footprint in MB ten times a second."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL,
                               stderr=subprocess.DEVNULL)
    seen = []
    while process.poll() is None:
        try:
            seen.append(footprint(process.pid) / 1e6)
        except OSError:
            pass  # A process or a descriptor went while it was being read.
        time.sleep(0.1)
    assert process.returncode == 0
    return seen
