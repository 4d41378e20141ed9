"""What the programmer sees as different functions stays apart, and one function stays together."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness import kperfctl, record, workload
from naming import SOURCES, leaves, run, split, symbols
from needs import need_program
from planted import Planted

PAIRS = [
    ("(anonymous namespace)::Parser::run", "(anonymous namespace)::Writer::run"),
    ("load()::", "save()::"),
    ("work(int)", "work(double)"),
]


def self_times(module):
    rows = json.loads(kperfctl("report", "--json").stdout)["rows"]
    return {row["function"]: row["self"] for row in rows if row["module"] == module and row["self"]}


def namesakes(*flags, compiler="g++"):
    return workload("names/namesakes.cc", *flags, compiler=compiler)


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []), ("g++", ["-flto"]), ("g++", ["-O0"]), ("g++", ["-gdwarf-4"]), ("clang++", []),
])
def test_namesakes_have_a_row_each(compiler, flags):
    record("--", namesakes(*flags, compiler=compiler))
    times = self_times("namesakes")
    for pair in PAIRS:
        (longer,), (shorter,) = ([times[n] for n in times if n.startswith(each)] for each in pair)
        assert longer > shorter


def test_an_inlined_function_has_the_name_that_its_symbol_would_have():
    listing = run("nm", "-C", namesakes("-O0"))
    record("--", namesakes())
    for name in self_times("namesakes"):
        assert re.search(rf" {re.escape(name)}(\(\).*)?$", listing, re.M), name


@pytest.mark.parametrize("view", [
    "dump", "dump --json", "report", "report --by line", "export --format folded -o -",
    "export --format perf-script -o -", "export --format html -o -",
    "export --format perfetto -o -",
])
def test_every_view_keeps_namesakes_apart(view):
    record("--", namesakes())
    text = kperfctl(*view.split(), errors="replace").stdout
    for name in "Parser::run", "Writer::run", "load..::", "save..::", "work.int", "work.double":
        assert re.search(name, text), name


def test_a_name_stays_short_while_it_is_not_ambiguous():
    source = (SOURCES / "namesakes.cc").read_text().replace("work(1.0);", "")
    Path("one.cc").write_text(source)
    run("g++", "-O2", "-g", "-o", "one", "one.cc")
    record("--", "./one")
    assert "work" in self_times("one")


def test_two_builds_match_in_a_diff():
    record("-o", "profile.kperf", "--", namesakes("-O0"))
    shutil.move("profile.kperf", "before.kperf")
    record("--", namesakes())
    rows = json.loads(kperfctl("diff", "--json", "before.kperf", "profile.kperf").stdout)["rows"]
    for name in (each for pair in PAIRS for each in pair):
        row, = (each for each in rows if each["function"].startswith(name))
        assert row["self"]["before"] > 0 and row["self"]["after"] > 0


@pytest.mark.parametrize("flags, second", [(["-g"], "util.c"), (["-g"], "more.c"), ([], "more.c")])
def test_static_functions_are_told_apart_by_their_files(flags, second):
    for folder, name, more in ("a", "util.c", "-DHAS_MAIN"), ("b", second, "-O2"):
        Path(folder).mkdir()
        shutil.copy(SOURCES / "private.c", f"{folder}/{name}")
        run("gcc", "-O2", *flags, more, "-DROUNDS=100000000", "-c", f"{folder}/{name}", "-o",
            f"{folder}.o")
    run("gcc", "a.o", "b.o", "-o", "program")
    record("--", "./program")
    expected = {"util.c": {"helper (a/util.c)", "helper (b/util.c)"},
                "more.c": {"helper (util.c)", "helper (more.c)"}}[second]
    assert {name for name in self_times("program") if "helper" in name} == expected


def test_nested_c_functions_are_told_apart_by_their_lines():
    inner = "__attribute__((noipa)) void inner(void) { for (volatile int i = 0; i < n; i++); }"
    Path("nested.c").write_text(f"void first(int n) {{ {inner} inner(); }}\n"
                                f"void second(int n) {{ {inner} inner(); }}\n"
                                "int main(void) { first(100000000); second(100000000); }\n")
    run("gcc", "-g", "nested.c", "-o", "program")
    record("--", "./program")
    names = {name for name in self_times("program") if "inner" in name}
    assert names == {"inner (nested.c:1)", "inner (nested.c:2)"}


def test_namesakes_in_two_libraries_are_apart_where_no_module_is_shown():
    planted = Planted()
    for module in "liba.so.1", "libb.so.2":
        planted.sample(["main", {"function": "init", "module": module}])
    planted.save()
    assert kperfctl("report").stdout.count(" init ") == 2
    for view in "export --format folded", "diff profile.kperf profile.kperf":
        text = kperfctl(*view.split()).stdout
        assert "init (liba.so)" in text and "init (libb.so)" in text


@pytest.mark.parametrize("linker", ["lld", "gold", "mold"])
def test_folded_functions_show_both_names(linker):
    program = workload("names/folded.c", "-ffunction-sections", f"-fuse-ld={linker}",
                       "-Wl,--icf=all")
    if linker == "mold" and "really_hot" not in symbols(program):
        pytest.skip("this mold keeps no symbol for a function that it folds")
    assert symbols(program)["idle"] == symbols(program)["really_hot"]
    stream = record("--", program)
    names = {each["function"] for each in leaves(stream, "folded")}
    assert names - {"main", "_start"} == {"idle | really_hot"}


def test_source_paths_are_clean():
    for folder in "src", "build":
        Path(folder).mkdir()
    shutil.copy(SOURCES / "namesakes.cc", "src/a.cc")
    remap = f"-ffile-prefix-map={Path.cwd()}=."
    for flags, expected in ([], Path("src/a.cc").resolve()), ([remap], "src/a.cc"):
        run("g++", "-O2", "-g", *flags, "../src/a.cc", "-o", "program", cwd="build")
        frames = leaves(record("--", "build/program"), "program")
        assert {each["file"] for each in frames if "file" in each} == {str(expected)}


@pytest.mark.slow
@pytest.mark.parametrize("has_dwarf", [True, False])
def test_d_is_named_as_it_was_written(has_dwarf):
    need_program("gdc")
    run("gdc", "-O2", "-g" if has_dwarf else "-g0", SOURCES / "shapes.d", "-o", "shapes")
    names = {each["function"] for each in leaves(record("--", "./shapes"), "shapes")}
    assert "shapes.Grid!(int).Grid.sum" in names
    assert " shapes.Grid!(int).Grid.sum(long)" in run("nm", "--demangle=dlang", "shapes")


@pytest.mark.slow
def test_fortran_is_named_as_gdb_names_it():
    need_program("gfortran")
    run("gfortran", "-O1", "-fno-inline", "-g", SOURCES / "solver.f90", "-o", "solver")
    split("solver", "solver.debug")
    frames = record("--", "./solver").under("solver::relax")[0]["ustack"]["frames"]
    trace = run("gdb", "-batch", "-ex", "break solver::relax", "-ex", "run", "-ex", "bt",
                "./solver")
    expected = re.findall(r"^#\d +(?:0x\w+ in )?(\S+)", trace, re.M)
    assert [each["function"] for each in frames[:2]] == expected[:2]
