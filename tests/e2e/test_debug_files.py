"""Names, lines and inlined calls from wherever debug information is kept, whole or damaged."""

import os
import random
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from harness import KPERFCTL, PATIENCE, Stream, dump, read_line, record, workload
from naming import (
    assert_fully_named, assert_unnamed, build_id_path, copy_of, leaves, notes, run, section, split,
    with_mount,
)

DEBUG_FOLDER = "/usr/lib/debug"


@pytest.mark.parametrize("compiler, flag", [
    ("gcc", "-gdwarf-4"), ("clang", "-gdwarf-5"), ("gcc", "-m32"), ("gcc", "-gz=zlib-gnu"),
    ("gcc", "-gz"),
])
def test_debug_information_in_the_program(compiler, flag):
    assert_fully_named(record("--", copy_of("inlined.c", flag, compiler=compiler)))


@pytest.mark.parametrize("place, compression, flags", [
    ("program.debug", "none", []),
    (".debug/program", "zlib", []),
    ("program.debug", "zstd", ["-Wl,--build-id=none"]),
])
def test_a_debug_link(place, compression, flags):
    program = copy_of("inlined.c", *flags)
    split(program, place, f"--compress-debug-sections={compression}")
    stream = record("--", program)
    assert_fully_named(stream)
    assert notes(stream) == ""


@pytest.mark.parametrize("by_build_id", [True, False])
def test_the_debug_folder_of_the_target(by_build_id):
    program = copy_of("inlined.c")
    place = build_id_path("debug", program) if by_build_id else f"debug{program}.debug"
    split(program, place, link=not by_build_id)
    assert_fully_named(record("--", *with_mount("debug", DEBUG_FOLDER, program)))


@pytest.mark.privileged
def test_the_debug_folder_of_the_host_serves_a_container():
    program = copy_of("inlined.c")
    split(program, build_id_path("debug", program), link=False)
    os.mkdir("empty")
    command = [KPERFCTL, "record", "--", *with_mount("empty", DEBUG_FOLDER, program)]
    subprocess.run(with_mount("debug", DEBUG_FOLDER, *command), check=True, timeout=PATIENCE)
    assert_fully_named(Stream(dump()))


@pytest.mark.parametrize("link", ["shared/common", "{}/shared/common", "/nowhere/common"])
def test_a_dwz_file(link):
    program = copy_of("inlined.c")
    os.mkdir("shared")
    sibling = copy_of("inlined.c", "-DROUNDS=7", name="sibling")
    run("dwz", "-m", "shared/common", "-M", link.format(Path.cwd()), program, sibling)
    split(program, "program.debug")
    by_build_id = build_id_path("debug", "shared/common")
    by_build_id.parent.mkdir(parents=True)
    if link.startswith("/nowhere"):
        stream = record("--", program)
        assert "/nowhere/common, which was not found" in notes(stream)
        assert stream.under("outer") and not stream.under("inner")
        shutil.copy("shared/common", by_build_id)
    assert_fully_named(record("--", *with_mount("debug", DEBUG_FOLDER, program)))


def test_mini_debug_info():
    program = copy_of("inlined.c")
    split(program, "mini", link=False)
    run("objcopy", "--strip-all", "--keep-symbol=outer", "--keep-symbol=main", "mini")
    run("xz", "mini")
    run("objcopy", "--add-section", ".gnu_debugdata=mini.xz", program)
    frames = record("--", program).under("outer")[0]["ustack"]["frames"]
    assert "main" in [frame["function"] for frame in frames]


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_debug_file_from_another_build_is_ignored(flags):
    program = copy_of("inlined.c", *flags)
    split(program, "program.debug")
    split(copy_of("inlined.c", "-DROUNDS=7", *flags, name="other"), "program.debug")
    stream = record("--", program)
    assert_unnamed(stream)
    assert "program.debug" in notes(stream) and "another build" in notes(stream)
    assert "another build" in stream.run.stderr


def overwrite(path, offset, contents):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(contents)


def scramble(path, name, skip=0):
    offset, size = section(path, name)
    overwrite(path, offset + skip, random.Random(1).randbytes(size - skip))


def claim_size(path, name, size):
    """Changes the size that a compressed section says it will have."""
    overwrite(path, section(path, name)[0] + 8, struct.pack("<Q", size))


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("damage, note", [
    (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
    (lambda path: path.write_text("not ELF"), "is damaged"),
    (lambda path: scramble(path, ".debug_info", skip=24), "is damaged"),
    (lambda path: claim_size(path, ".debug_info", 1 << 40), "too large"),
    (replace_with_fifo, ""),
], ids=["cut", "text", "scrambled", "bomb", "fifo"])
def test_a_bad_debug_file_costs_only_its_own_names(damage, note):
    program = copy_of("inlined.c")
    damage(split(program, "program.debug", "--compress-debug-sections=zlib"))
    stream = record("--", program)
    assert note in notes(stream) and not stream.under("inner")
    assert len(stream.under("__libc_start_main")) > 20 and stream.summary["lost"] == 0


@pytest.mark.parametrize("damage, note", [
    (lambda path: os.truncate(path, section(path, ".symtab")[0]), "section table"),
    (lambda path: scramble(path, ".debug_info"), "debug information"),
    (lambda path: scramble(path, ".debug_abbrev"), "debug information"),
    (lambda path: scramble(path, ".debug_line"), "debug information"),
    (lambda path: scramble(path, ".symtab"), ""),
    (lambda path: os.truncate(path, 20 << 30), ""),
], ids=["cut", "info", "abbrev", "line", "symtab", "huge"])
def test_a_bad_program_costs_only_its_own_names(damage, note):
    program = copy_of("inlined.c")
    damage(program)
    stream = record("--", program)
    assert note in notes(stream)
    assert len(leaves(stream, "program")) > 20 and len(stream.under("__libc_start_main")) > 20


def test_attaching_finds_the_same(spawn):
    program = copy_of("inlined.c")
    split(program, "program.debug")
    process = spawn(program, 100000)
    read_line(process)
    assert_fully_named(record("-d", "300ms", "-p", process.pid))


def test_the_c_librarys_debug_package_gives_lines_and_inlined_calls():
    stream = record("--on", "syscall:write:start", "--", workload("steps.c"), "say", "hello")
    in_libc = [frame for frame in stream.ustacks[0]["frames"] if frame["module"] == "libc.so.6"]
    assert "damaged" not in notes(stream)
    assert all(frame["line"] > 0 for frame in in_libc)
    assert any(frame["file"].endswith("ioputs.c") for frame in in_libc)

    stream = record("--on", "syscall:exit_group", "--on", "fault", "--", "ls", "-l", "/")
    assert any(frame.get("inlined") and frame["module"] == "libc.so.6"
               for stack in stream.ustacks for frame in stack["frames"])
