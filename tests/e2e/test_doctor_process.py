"""`kperfctl doctor -p`."""

import os
import re
import sys
from pathlib import Path

import pytest

from harness import PYTHON, kperfctl, read_line, workload
from naming import copy_of, run, split
from needs import need_program
from runtimes import conda


def examine(process):
    """For each module's file name: its unwind tables, symbols and lines, and the advice."""
    read_line(process)
    report = kperfctl("doctor", "-p", process.pid, status=None).stdout
    table = report[report.index("UNWIND TABLES"):]
    rows = re.findall(r"^(\S.{14}) (.{9}) (.{6}) (.+)\n((?:    .*\n)*)", table, re.MULTILINE)
    return {
        Path(module).name: (tuple(cell.strip() for cell in cells), advice)
        for *cells, module, advice in rows
    }


@pytest.mark.parametrize("flags, cells, advice", [
    ([], ("yes", "yes", "yes"), ""),
    (["-g0"], ("yes", "yes", "no"), "for lines, build it with -g"),
    (["-s", "-rdynamic"], ("yes", "exported", "no"), "for names and lines"),
    (["-g0", "-fno-asynchronous-unwind-tables"], ("partly", "yes", "no"), "-fasynchronous"),
])
def test_each_lack_is_named_with_its_cure(flags, cells, advice, spawn):
    modules = examine(spawn(copy_of("inlined.c", *flags), 100000))
    assert modules["program"][0] == cells and advice in modules["program"][1]
    assert bool(advice) == bool(modules["program"][1])
    assert modules["libc.so.6"] == (("yes", "yes", "yes"), "")
    assert "[vdso]" in modules and "[jit]" not in modules


def test_a_packaged_program_gets_the_name_of_its_debug_package(spawn):
    assert "install dash-dbgsym" in examine(spawn("dash", "-c", "echo; read line"))["dash"][1]


def test_a_debug_file_counts_unless_it_is_damaged(spawn):
    program = copy_of("inlined.c", name="odd\x1b[31m")
    debug_file = split(program, "program.debug")
    assert examine(spawn(program, 100000))["odd\\x1b[31m"][0] == ("yes", "yes", "yes")
    os.truncate(debug_file, 3000)
    cells, advice = examine(spawn(program, 100000))["odd\\x1b[31m"]
    assert cells == ("yes", "no", "no") and "is damaged" in advice


def test_a_perf_map_is_counted(spawn):
    process = spawn(workload("names/generated.c"), "name=code", "wait")
    try:
        cells, advice = examine(process)["[jit]"]
    finally:
        os.unlink(f"/tmp/perf-{process.pid}.map")
    assert cells[1] == "yes" and "has 1 name" in advice


def test_python_is_named_with_its_version(spawn):
    process = spawn(PYTHON, "-uc", "print(); input()")
    assert "it is CPython 3.%d," % sys.version_info.minor in str(examine(process))


@pytest.mark.slow
def test_node_is_named_with_its_version_and_needs_no_flag(spawn):
    need_program("node")
    process = spawn("node", "-e", "console.log(); process.stdin.resume()")
    version = ".".join(run("node", "-p", "process.versions.v8").split(".")[:2])
    rows = examine(process)
    assert f"it is V8 {version}," in str(rows) and rows["[jit]"] == (("yes",) * 3, "")


@pytest.mark.slow
def test_java_is_named_with_its_version_and_needs_no_flag(spawn):
    Path("Idle.java").write_text('void main() { IO.println(); IO.readln(); }')
    process = spawn(conda("openjdk", "25") / "java", "Idle.java")
    rows = examine(process)
    assert "it is HotSpot 25," in str(rows) and rows["[jit]"] == (("yes",) * 3, "")


def test_a_process_that_has_gone(spawn):
    process = spawn("true")
    process.wait()
    assert "there is no process" in kperfctl("doctor", "-p", process.pid, status=1).stderr
