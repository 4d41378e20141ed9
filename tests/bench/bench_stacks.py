"""The share of user stacks that reach their root, on programs that people really run.

perf is given both of its methods: its largest stack copy, and frame pointers. It does not say why
a stack ended, so one counts as whole if it got to where kperfd's whole stacks ended, or as far as
the C library's start-up code."""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import KPERFCTL, ROOT, WORKLOADS
from measure import usage

SOURCES = WORKLOADS / "stacks"
RATE = 199
GOAL = 98
ROOT_NAME = re.compile(r"_start|_dl_start\w*|__libc_start\w*|start_thread|_*(GI_*)?clone3?|"
                       r"runtime\.(goexit|mstart|rt0_go|mcall|morestack)(\.abi0)?")
PERF_FRAME = re.compile(r"\s*([0-9a-f]+) (.*) \((.*)\)")


def ours(command: str) -> tuple[float, set[tuple[str, int]]]:
    """The share, and the places where whole stacks ended."""
    usage(KPERFCTL, "--embedded", "record", "-F", RATE, "--", "sh", "-c", command, quiet=True)
    records = map(json.loads, usage(KPERFCTL, "dump", "--json").stdout.splitlines())
    stacks = [each["ustack"] for each in records if "ustack" in each]
    last = [each["frames"][-1] for each in stacks if each["end"] == "root"]
    roots = {(each["module"], int(each["address"], 16)) for each in last}
    return 100 * len(last) / len(stacks), roots


def perfs(command: str, method: str, roots: set[tuple[str, int]]) -> float:
    usage("perf", "record", "-N", "-F", RATE, "-e", "cpu-clock", "--call-graph", method, "--",
          "sh", "-c", command, quiet=True)
    text = usage("perf", "script", "-F", "ip,sym,dso", "--no-inline", "--max-stack", 8192).stdout
    whole = total = 0
    for sample in text.split("\n\n"):
        frames = [match for line in sample.splitlines() if (match := PERF_FRAME.match(line))
                  and int(match[1], 16) < 1 << 63]
        if not frames:
            continue
        total += 1
        whole += any(ROOT_NAME.fullmatch(name) or any(
            (Path(path).name, int(address, 16) - back) in roots for back in (0, 1))
            for address, name, path in (each.groups() for each in frames[-2:]))
    return 100 * whole / total


def build_command() -> str:
    usage("meson", "setup", "build", ROOT, "-Dtests=false")
    return "ninja -C build -t clean; CCACHE_DISABLE=1 ninja -C build"


def node_command() -> str:
    return f"node --perf-basic-prof {shlex.quote(str(SOURCES / 'mixed.js'))} 4"


def java_command() -> str:
    usage("javac", "-d", ".", SOURCES / "Mixed.java")
    return ("java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
            "-cp . Mixed 4")


def go_command() -> str:
    usage("go", "build", "-o", "mixed", SOURCES / "mixed.go")
    return "./mixed 400"


def postgres_command(seconds: int = 4) -> str:
    """The server listens on a socket in the scratch folder only, and refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    os.mkdir("database")
    shutil.chown("database", "nobody")
    home = Path("database").resolve()
    start = (f"export PATH={programs}:$PATH PGHOST={home} PGDATA={home}/data PGDATABASE=postgres; "
             f"cd {home}; [ -d data ] || initdb -N -A trust; "
             f"pg_ctl -w -l log -o \"-k {home} -h '' -F\" start && ")

    def as_nobody(script: str) -> str:
        whole = f"{start} {script}; status=$?; pg_ctl -w stop; exit $status"
        return f"setpriv --reuid nobody --regid nogroup --clear-groups sh -c {shlex.quote(whole)}"

    usage("sh", "-c", as_nobody("pgbench -q -i -s 2"))
    return as_nobody(f"pgbench -c 4 -T {seconds}")


PROGRAMS = {
    "a parallel build of kperfd": build_command,
    "Node.js": node_command,
    "Java": java_command,
    "Go": go_command,
    "PostgreSQL under pgbench": postgres_command,
}


@contextmanager
def scratch_folder() -> Iterator[None]:
    previous = Path.cwd()
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(previous)


def measure(name: str) -> tuple[str, str, str, str]:
    with scratch_folder():
        command = PROGRAMS[name]()
        share, roots = ours(command)
        dwarf, pointers = (perfs(command, method, roots) for method in ("dwarf,65528", "fp"))
    return (f"whole user stacks: {name}", f"{share:.1f}%",
            f"{dwarf:.1f}% by DWARF, {pointers:.1f}% by frame pointers",
            f"at least {GOAL}%" if share >= GOAL else f"UNDER {GOAL}%")


def run() -> list[tuple[str, str, str, str]]:
    return [measure(name) for name in PROGRAMS]
