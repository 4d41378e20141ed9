"""What a standing session with a history costs: CPU, disk and memory, and the time of a save.

KPERF_HISTORY_SECONDS sets how long each service is watched. A segment defines its own frames, so
a run that is shorter than one, 900 s, overstates the disk."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench_stacks import SOURCES, postgres_command, scratch_folder
from harness import KPERFCTL, PYTHON, WORKLOADS, Stream, dump, wait_until, workload
from histories import SECOND, Keeper, rfc3339, steady
from measure import own_processes, usage
from users import open_site, timer_config

Row = tuple[str, str, str, str]
SECONDS = int(os.environ.get("KPERF_HISTORY_SECONDS", "60"))
WARM_UP = 12
CPU_LIMIT, DISK_LIMIT = 0.3, 50
SOAK_SAVES = 400
KILLS = 10
SEGMENT_SECONDS = 900
SERVICES = {
    "an idle service": lambda seconds: f"sleep {seconds}",
    "PostgreSQL under pgbench": postgres_command,
    "Python": lambda seconds: f"{PYTHON} {WORKLOADS / 'languages/split.py'} {seconds}",
    "Node.js": lambda seconds: f"node {shlex.quote(str(SOURCES / 'mixed.js'))} {seconds}",
}


@contextlib.contextmanager
def watched(command: str, period: str, **history: str) -> Iterator[Keeper]:
    with open_site() as site, subprocess.Popen(
            ["sh", "-c", f"read go; {command}"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL, start_new_session=True) as service:
        keeper = Keeper(site)
        keeper.start(timer_config(service.pid, period=period), **history)
        wait_until(lambda: keeper.status["segments"])
        service.stdin.close()
        yield keeper
        # A database is left to stop by itself, since its server is in another group.
        if "pgbench" not in command:
            os.killpg(service.pid, signal.SIGKILL)


def cpu_seconds(pids: list[int]) -> float:
    """By each process's CPU clock, which also has its threads that have ended."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def cost_rows(name: str) -> list[Row]:
    with scratch_folder(), watched(SERVICES[name](SECONDS + WARM_UP + 2), "52.63ms") as keeper:
        time.sleep(WARM_UP)
        pids = own_processes(keeper.site.daemon.process.pid)
        cpu = cpu_seconds(pids)
        time.sleep(SECONDS)
        share = 100 * (cpu_seconds(pids) - cpu) / SECONDS
        status = keeper.status
        rate = keeper.client.call("session.get", session="web")["summary"]["samples"]
    seconds = status["duration"] / SECOND
    daily = status["bytes"] / seconds * 86400 / 1e6
    return [(f"19 Hz on {name} ({rate / seconds:.0f} samples a second), share of one core",
             f"{share:.2f}%", "", f"{'under' if share < CPU_LIMIT else 'OVER'} {CPU_LIMIT}%"),
            ("its disk in a day", f"{daily:.1f} MB", "",
             f"{'under' if daily < DISK_LIMIT else 'OVER'} {DISK_LIMIT} MB")]


def anonymous_megabytes(pids: list[int]) -> float:
    return sum(int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
               for pid in pids) * 1024 / 1e6


def soak_row() -> Row:
    with watched(f"{workload('split.c')} {10**6}", "1ms", keep="16s") as keeper:
        pids = own_processes(keeper.site.daemon.process.pid)
        sizes = []
        for _ in range(SOAK_SAVES):
            keeper.ctl("save", "web", "--from", "-1s")
            sizes.append(anonymous_megabytes(pids))
        rotations = int(keeper.files()[-1].stem.split("-")[1])
    return (f"memory after a quarter, and all, of {rotations} segments and {len(sizes)} saves",
            f"{sizes[len(sizes) // 4]:.1f} MB and {sizes[-1]:.1f} MB", "", "")


def loss_row() -> Row:
    losses = []
    for round_number in range(KILLS):
        with watched(f"{workload('split.c')} {10**6}", "1ms") as keeper:
            time.sleep(1 + round_number / KILLS)
            pids = own_processes(keeper.site.daemon.process.pid)
            killed = time.monotonic_ns()
            for pid in reversed(pids):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            keeper.site.daemon.process.wait()
            stream = Stream(dump(keeper.files()[-1]))
            losses.append(killed - int(stream.records[0]["start"]) - stream.samples[-1]["time"])
    return (f"lost by kill -9 of every process, worst of {KILLS}", f"{max(losses) / 1e6:.0f} ms",
            "", "under 1 s" if max(losses) < SECOND else "OVER 1 s")


def save_rows() -> list[Row]:
    rows = []
    planted = steady("work", SEGMENT_SECONDS)
    planted.records += [each for each in planted.records if each["type"] == "sample"] * 18
    planted.records.sort(key=lambda each: each.get("time", -1))
    for hours, windows in [(2, [15]), (168, [15, 60, 1440])]:
        with open_site() as site:
            keeper = Keeper(site)
            origin = time.time_ns() - hours * 3600 * SECOND
            for index in range(hours * 3600 // SEGMENT_SECONDS):
                keeper.plant(index + 1, origin + index * SEGMENT_SECONDS * SECOND,
                             SEGMENT_SECONDS * SECOND, planted)
            keeper.start_idle(keep="8d")
            for minutes in windows:
                start = origin + 100 * SECOND
                took = median(usage(KPERFCTL, "--socket", site.daemon.path, "save", "web", "--from",
                                    rfc3339(start), "--to", rfc3339(start + minutes * 60 * SECOND)
                                    ).wall for _ in range(5))
                rows.append((f"saving {minutes} minutes of a {hours}-hour history",
                             f"{took * 1000:.0f} ms", "", ""))
    return rows


def run() -> list[Row]:
    return [*(row for name in SERVICES for row in cost_rows(name)), soak_row(), loss_row(),
            *save_rows()]
