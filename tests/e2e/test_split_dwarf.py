"""Debug information in .dwo, .dwp and supplementary files names frames as if it were not."""

import shutil
from pathlib import Path

import pytest

from harness import record
from naming import SOURCES, assert_fully_named, notes, run


def build(compiler, *flags, name="program"):
    """With another unit first, so that the one that matters starts nowhere at offset 0."""
    Path("first.c").write_text("static int twice(int n) { return n > 9 ? rand() : 2 * n; }\n"
                               "int first(int n) { return twice(n) + twice(rand()); }")
    for source in "first.c", SOURCES / "inlined.c":
        run(compiler, "-O2", "-g", "-D_GNU_SOURCE", "-include", "stdlib.h", *flags, "-c", source)
    run(compiler, "first.o", "inlined.o", "-o", name)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-gdwarf-5", "-gdwarf-4", "-gz", "-ffunction-sections"])
def test_dwo_files(compiler, flag):
    build(compiler, "-gsplit-dwarf", flag)
    assert_fully_named(record("--", "./program"))


def test_the_split_half_may_be_in_the_object_file():
    build("clang", "-gsplit-dwarf=single")
    assert_fully_named(record("--", "./program"))


@pytest.mark.parametrize("compiler, version, packer", [("gcc", 4, "dwp"), ("clang", 5, "llvm-dwp")])
def test_a_package(compiler, version, packer):
    build(compiler, "-gsplit-dwarf", f"-gdwarf-{version}")
    run(packer, "-e", "program", "-o", "program.dwp")
    for each in Path().glob("*.dwo"):
        each.unlink()
    assert_fully_named(record("--", "./program"))


def test_files_that_moved_with_the_program_are_found_and_stale_ones_are_not():
    build("gcc", "-gsplit-dwarf")
    Path("elsewhere").mkdir()
    for name in "program", "inlined.dwo":
        shutil.move(name, "elsewhere")
    assert_fully_named(record("--", "elsewhere/program"))
    shutil.move("first.dwo", "elsewhere/inlined.dwo")
    stream = record("--", "elsewhere/program")
    assert not stream.under("inner") and stream.under("outer") and "inlined.dwo" in notes(stream)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_address_has_the_frames_that_it_has_without_splitting(compiler):
    found = []
    for flag in "-g", "-gsplit-dwarf":
        run(compiler, "-O2", "-g", flag, SOURCES / "namesakes.cc", "-o", "program")
        stacks = record("--", "./program").ustacks
        found.append({tuple((each["function"], each.get("file"), each.get("line"))
                            for each in stack["frames"][:2])
                      for stack in stacks if stack["frames"][0].get("inlined")
                      and stack["frames"][0]["module"] == "program"})
    assert {each[1] for each in found[0]} == {each[1] for each in found[1]}
    assert len({each[0][0] for each in found[0]} & {each[0][0] for each in found[1]}) == 4


def test_a_supplementary_file():
    build("gcc")
    shutil.copy("program", "twin")
    run("dwz", "--dwarf-5", "-m", "shared.sup", "program", "twin")
    assert ".debug_sup" in run("readelf", "-S", "program")
    assert_fully_named(record("--", "./program"))
