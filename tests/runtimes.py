"""The versions of Python, Java and Node.js that are tested, and what their tests share.

conda-forge's builds are installed on first use. `contrib/test --all` takes the oldest and the
newest of each, and with KPERF_EVERY_VERSION=1 those between.
"""

import fcntl
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import PYTHON, WORKLOADS, frozen, marked, read_line, record, workload
from needs import need_program
from stacks import assert_nearly_all_whole, resume

SOURCES = WORKLOADS / "languages"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kperfd"


def conda(package, version=None, *others):
    """The folder of programs of those packages."""
    prefix = CACHE / "-".join([package, version or "any", *others])
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "conda.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            need_program("micromamba")
            subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge",
                            f"{package}={version or '*'}", *others],
                           check=True, capture_output=True)
            (prefix / "installed").touch()
    return prefix / "bin"


def versions(*every):
    """Parameters for those of conda-forge."""
    chosen = every if os.environ.get("KPERF_EVERY_VERSION") else (every[0], every[-1])
    return [pytest.param(version, marks=pytest.mark.slow) for version in chosen]


PYTHONS = ["debian", *versions("3.9", "3.10", "3.11", "3.12", "3.13", "3.14"),
           pytest.param("shared", marks=pytest.mark.slow)]
JAVAS = [pytest.param("installed", marks=pytest.mark.slow), *versions("17", "21", "25")]
NODES = [pytest.param("installed", marks=pytest.mark.slow), *versions("18", "20", "22", "24")]


def python_of(version):
    if version == "debian":
        return PYTHON
    if version != "shared":
        return conda("python", version) / "python"
    name = subprocess.check_output([PYTHON, "-c", "import sysconfig as s; "
                                    "print(s.get_config_var('INSTSONAME'))"], text=True).strip()
    return workload("languages/shared_python.c", f"-l:{name}")


def program_of(package, version, name):
    if version != "installed":
        return conda(package, version) / name
    need_program(name)
    return name


def line_of(source, marker):
    return marked(SOURCES / source, marker)


def spoken(stack):
    """The frames of a language, leaf first."""
    return [frame for frame in stack["frames"] if "runtime" in frame]


def spoken_names(stack):
    return [frame["function"] for frame in spoken(stack)]


def callers(stream, function, least=20):
    """The language's functions in each stack that has FUNCTION, from there outwards."""
    found = Counter()
    for names in map(spoken_names, stream.ustacks):
        if function in names:
            found[tuple(names[names.index(function):])] += 1
    assert found.total() >= least, (function, found)
    return found


def assert_called_by(stream, *chain, least=20):
    """A sample may catch a thread between two links of its chain of frames."""
    found = callers(stream, chain[0], least)
    n_right = sum(count for names, count in found.items() if names[:len(chain)] == chain)
    assert n_right >= 0.98 * found.total() - 1, found


def profile(how, spawn, *command):
    """COMMAND takes its seconds of work as a last argument, and says when it is ready."""
    if how == "launched":
        return record("-F", 2000, "--", *command, 1.5)
    process = spawn(*command, 1000)
    assert read_line(process) == "ready"
    return record("-F", 2000, "-d", "1500ms", "-p", process.pid)


def run_unwatched(daemon, process):
    """Has PROCESS replace some code, with the session's worker held back until it has."""
    [worker] = daemon.helpers("worker")
    with frozen(worker):
        resume(process)
        assert read_line(process) == "replaced"


def assert_planted_split(stream, runtime, source, heavy, light, chain):
    """HEAVY and LIGHT are each a function and the marker of its line. CHAIN calls both."""
    assert_nearly_all_whole(stream)
    assert stream.summary["lost"] == 0 and not stream.of_type("note"), stream.of_type("note")
    counts = []
    for function, marker in heavy, light:
        assert_called_by(stream, function, *chain, least=100)
        frames = [frame for stack in stream.ustacks for frame in spoken(stack)
                  if frame["function"] == function]
        assert {(frame["runtime"], frame["file"]) for frame in frames} == {(runtime, source)}
        on_line = sum(frame.get("line") == line_of(Path(source).name, marker) for frame in frames)
        assert on_line >= 0.9 * len(frames), Counter(frame.get("line") for frame in frames)
        counts.append(len(frames))
    # Four points, and no less than four standard deviations where the machine gave few samples.
    assert counts[0] / sum(counts) == pytest.approx(0.75, abs=max(0.04, 1.75 / sum(counts) ** 0.5))
