"""The right name for each kind of symbol, stub and text."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import functions, kperfctl, record, workload
from naming import SOURCES, chains, copy_of, leaves, run, symbols
from needs import need_program


def library_user(*flags):
    abi = [flag for flag in flags if flag == "-m32"]
    copy_of("library.c", "-shared", "-fPIC", "-fno-toplevel-reorder", *abi,
            f"-Wl,--version-script={SOURCES / 'library.map'}", name="libfoo.so")
    run("gcc", "-O2", "-fomit-frame-pointer", "-D_GNU_SOURCE", SOURCES / "library_user.c", *flags,
        "-o", "program", "-L.", "-lfoo", "-Wl,-rpath,$ORIGIN")
    return Path("program").resolve()


def test_versioned_sizeless_and_cold_symbols():
    program = library_user()
    assert "with_cold_part.cold" in symbols(program)
    assert "versioned@@VERSION_2" in symbols("libfoo.so")
    stream = record("--", program)
    assert {("versioned", "main"), ("sizeless", "main"), ("with_cold_part", "main")} <= {
        tuple(name for name in chain if name != "spin_ms")[:2] for chain in chains(stream, 3)
    }


def test_a_stripped_library_has_one_name_for_each_function():
    program = library_user()
    starts = symbols("libfoo.so")
    assert starts["sizeless"] < starts["first_hidden"] < starts["work"]
    run("strip", "libfoo.so")
    stream = record("--", program)
    hidden = {f"libfoo.so+{starts[name]:#x}" for name in ("first_hidden", "second_hidden")}
    found = {frame["function"] for frame in leaves(stream, "libfoo.so")}
    assert hidden | {"sizeless", "versioned"} <= found
    assert {chain[0] for chain in chains(stream, 2) if chain[1:] == ("work",)} == hidden


def stubs_by_objdump(program):
    """For each address in a PLT, the name of its stub where binutils knows one."""
    names, name = {}, None
    for line in run("objdump", "-d", program).splitlines():
        if label := re.fullmatch(r"\w+ <(.*)>:", line):
            name = label[1] if re.fullmatch(r"\w+@plt", label[1]) else None
        elif name and (address := re.match(r" +(\w+):\t", line)):
            names[int(address[1], 16)] = name
    return names


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=bfd -fcf-protection -Wl,-z,now,-z,ibtplt", "-fuse-ld=bfd -m32",
    "-fuse-ld=lld", "-fuse-ld=lld -fcf-protection -Wl,-z,now,-z,force-ibt",
    "-fuse-ld=mold", "-fuse-ld=mold -s -no-pie",
])
def test_stubs_are_named_after_where_they_lead(flags):
    program = library_user(*flags.split())
    stream = record("-F", 10000, "--", program, "stubs")
    stubs = [frame for frame in leaves(stream, "program") if "empty@plt" in frame["function"]]
    assert stubs
    known = stubs_by_objdump(program)
    for frame in leaves(stream, "program"):
        assert known.get(int(frame["address"], 16), frame["function"]) == frame["function"]
    if "-s" not in flags.split():
        pairs = {chain for chain in chains(stream, 2) if chain and "empty@plt" in chain[0]}
        assert pairs <= {("empty@plt", "call_empty"), ("other_empty@plt", "call_other_empty")}


def test_the_vdso_is_named():
    stream = record("--", workload("names/clock.c"))
    assert any(frame["function"] == "__vdso_clock_gettime" for frame in leaves(stream, "[vdso]"))
    assert "main" in functions(stream.under("__vdso_clock_gettime")[0]["ustack"])


def test_cpp_names_are_demangled_however_long():
    program = workload("names/templates.cc", compiler="g++")
    assert max(map(len, symbols(program))) > 4000
    stream = record("--", program)
    assert stream.under("geometry::Shape<double>::area")
    assert stream.under(f"geometry::lengthy<{', '.join(map(str, range(850)))}>")


@pytest.mark.slow
@pytest.mark.parametrize("flags, name", [
    ([], r"generics::shapes::Grid<T>::scan|<generics::shapes::Grid<u8>>::scan"),
    (["-Csymbol-mangling-version=v0"], r"<generics::shapes::Grid<u8>>::scan"),
])
def test_rust_names_are_demangled(flags, name):
    need_program("rustc")
    run("rustc", "-O", *flags, SOURCES / "generics.rs")
    names = {frame["function"] for frame in leaves(record("--", "./generics"), "generics")}
    assert any(re.fullmatch(name, each) for each in names), names
    assert not any(each.startswith(("_ZN", "_R")) for each in names)


def test_kernel_frames_agree_with_kallsyms():
    stream = record("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=64k", "count=20000")
    rows = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    base = next(int(row[0], 16) for row in rows if row[2] == "_stext")
    starts = sorted((int(row[0], 16) - base, row[2]) for row in rows if row[1] in "tTwW")
    frames = {
        (int(frame["address"], 16), frame["function"])
        for sample in stream.samples for frame in sample.get("kstack", {}).get("frames", [])
    }
    assert "vfs_read" in {name for _, name in frames}
    for address, name in sorted(frames)[:30]:
        start = max(each for each, _ in starts if each <= address)
        assert name in {alias.split(".")[0] for each, alias in starts if each == start}


def test_the_profilers_frames_are_left_out_of_a_tracepoints_stack():
    Path("config.json").write_text(json.dumps({
        "actions": [{"id": 1, "samplers": ["kstack"], "kdepth": 2}],
        "triggers": [{"on": "sched:switch", "action": 1}],
    }))
    stream = record("--config", "config.json", "--", "sleep", "0.01")
    stacks = [functions(sample["kstack"]) for sample in stream.samples]
    assert ["__schedule", "schedule"] in stacks
    assert all(stack[0] == "__schedule" and len(stack) == 2 for stack in stacks)


def test_a_very_large_library_is_named_and_loses_no_sample():
    source = SOURCES / "templates.cc"
    stream = record("-F", 2000, "--", "clang", "-O2", "-S", "-D_GNU_SOURCE", source, "-o", "out")
    frames = [frame for stack in stream.ustacks for frame in stack["frames"]]
    assert any(frame["function"].startswith("llvm::") and frame["module"].startswith("libLLVM")
               for frame in frames)
    assert stream.summary["lost"] == 0


@pytest.mark.parametrize("text", [
    b'a"b;c\nd\\', b"</script>", b"\x1b[31m\xff", b"12345678901234\xc3",
])
def test_odd_bytes_in_names_stay_text(text, client, spawn):
    file_name = os.fsdecode(text.replace(b"/", b"|"))
    program = copy_of("odd_text.c", "-g0", name=file_name)
    run("objcopy", "--redefine-sym", b"to_be_renamed=" + text, program)
    expected = text.decode(errors="replace")

    stream = record("--", program, os.fsdecode(text), errors="strict")
    sample = stream.under(expected)[0]
    assert sample["comm"] == expected
    assert expected.replace("/", "|") in [frame["module"] for frame in sample["ustack"]["frames"]]
    assert "\x1b" not in kperfctl("dump", "--json").stdout + stream.run.stderr

    process = spawn("sh", "-c", 'read line; exec "$@"', "sh", program, os.fsdecode(text))
    session = client.start({"target": {"pids": [process.pid]}, "actions": [
        {"id": 1, "samplers": ["ustack"]}], "timers": [{"period": "1ms", "action": 1}]})
    process.stdin.write(b"\n")
    client.read_to_end()
    assert client.stream.under(expected)[0]["comm"] == expected
    rows = client.call("profile.get", session=session, by="function")["rows"]
    assert expected in [row["function"] for row in rows]
