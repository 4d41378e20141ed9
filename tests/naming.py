"""What the tests of names share: building, stripping and splitting programs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import WORKLOADS, functions, workload

SOURCES = WORKLOADS / "names"


def run(*command, **options):
    return subprocess.run(
        list(map(os.fspath, command)), check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def copy_of(source, *flags, name="program", **options):
    """A built workload in the test's folder, where it may be changed."""
    return Path(shutil.copy(workload(f"names/{source}", *flags, **options), name)).resolve()


def split(program, debug_file, *flags, link=True):
    """Moves PROGRAM's symbols and debug information to DEBUG_FILE."""
    Path(debug_file).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", *flags, program, debug_file)
    run("strip", program)
    if link:
        run("objcopy", f"--add-gnu-debuglink={debug_file}", program)
    return Path(debug_file)


def build_id(path):
    listing = run("readelf", "-n", path, stderr=subprocess.DEVNULL)
    return re.search(r"Build ID: (\w+)", listing)[1]


def build_id_path(folder, path):
    digits = build_id(path)
    return Path(folder) / ".build-id" / digits[:2] / f"{digits[2:]}.debug"


def symbols(path):
    rows = [line.split(maxsplit=2) for line in run("nm", "--defined-only", path).splitlines()]
    return {name: int(address, 16) for address, _, name in rows}


def section(path, name):
    """Its offset and size in the file."""
    row = re.search(rf" {re.escape(name)} +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", path))
    return int(row[1], 16), int(row[2], 16)


def line_of(source, marker):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(marker))


def with_mount(source, target, *command):
    """COMMAND, in a mount namespace where the folder SOURCE is seen at TARGET."""
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh", Path(source).resolve(), target, *command]


def notes(stream):
    return "\n".join(note["message"] for note in stream.of_type("note"))


def leaves(stream, module):
    """The innermost frames that are in MODULE."""
    frames = [stack["frames"][0] for stack in stream.ustacks if stack["frames"]]
    return [frame for frame in frames if frame["module"] == module]


def chains(stream, length):
    return {tuple(functions(stack)[:length]) for stack in stream.ustacks}


def assert_fully_named(stream):
    """For a recording of inlined.c."""
    assert stream.under("inner"), notes(stream)
    inner, outer, main = stream.under("inner")[0]["ustack"]["frames"][:3]
    assert (inner["function"], outer["function"], main["function"]) == ("inner", "outer", "main")
    assert inner["inlined"] and "inlined" not in outer
    assert inner["line"] - line_of("inlined.c", "the hot line */") in (-1, 0)
    assert outer["line"] == line_of("inlined.c", "the call */")
    assert inner["file"] == outer["file"] == str(SOURCES / "inlined.c")


def assert_unnamed(stream, module="program"):
    frames = [each for each in leaves(stream, module) if not each["function"].endswith("@plt")]
    assert frames and all(frame["function"].startswith(f"{module}+0x") for frame in frames)
