"""The memory of an idle daemon, before and after it has served sessions."""

import tempfile
from pathlib import Path

from harness import Daemon, kperfctl, wait_until, workload

IDLE_LIMIT_MB = 10
SESSIONS = 5


def resident_row(measure: str, pid: int) -> tuple[str, str, str, str]:
    status = Path(f"/proc/{pid}/status").read_text()
    megabytes = int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6
    verdict = "under" if megabytes < IDLE_LIMIT_MB else "OVER"
    return measure, f"{megabytes:.1f} MB", "", f"{verdict} {IDLE_LIMIT_MB} MB"


def run() -> list[tuple[str, str, str, str]]:
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        daemon = Daemon(folder)
        try:
            rows = [resident_row("idle daemon, resident", daemon.process.pid)]
            for _ in range(SESSIONS):
                kperfctl("--socket", daemon.path, "record", "-F", "10000", "-o",
                         Path(folder) / "profile.kperf", "--", workload("steps.c"), "before", "200")
            wait_until(lambda: not daemon.helpers("worker"))
            rows.append(resident_row(f"idle daemon after {SESSIONS} sessions", daemon.process.pid))
        finally:
            daemon.stop()
    return rows
