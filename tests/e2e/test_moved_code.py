"""Code that is not where its file says, odd unwind tables, other stacks, and gaps."""

import os
import re
from pathlib import Path

import pytest

from harness import WORKLOADS, kperfctl, read_line, record, workload
from naming import notes, run, section, symbols
from needs import need_program
from stacks import assert_whole, attach, calls, chains

HOT = ["hot_leaf", "hot_mid", "main"]
LAYOUTS = [(), ("-no-pie",), ("-fuse-ld=lld",), ("-fuse-ld=mold",), ("-Wl,-z,noseparate-code",),
           ("-Wl,-z,max-page-size=0x200000",)]


def gdb_backtrace(process):
    text = run("gdb", "-batch", "-ex", "set backtrace past-main", "-ex", "bt", "-p",
               str(process.pid))
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", text, re.M)


@pytest.mark.parametrize("how", ["anonymous", "memfd", "remapped"])
def test_code_that_is_copied_over_itself(how):
    assert_whole(record("--", workload("stacks/moved.c"), how), HOT)


@pytest.mark.parametrize("flags", LAYOUTS)
def test_attaching_to_copied_code_gives_what_gdb_gives(client, spawn, flags):
    process = spawn(workload("stacks/moved.c", *flags), "anonymous",
                    env={**os.environ, "SPIN_FOREVER": "1"})
    read_line(process)
    assert re.search(r"r-xp 0+ 00:00 0 *\n.*/moved\n",
                     Path(f"/proc/{process.pid}/maps").read_text())
    attach(client, process)
    client.read_until(lambda: len(client.stream.samples) >= 20)
    assert gdb_backtrace(process)[:3] == HOT
    assert_whole(client.stream, HOT)


def test_a_library_inside_an_archive():
    Path("member.c").write_text('void in_member(long n) { while (n--) __asm__ volatile(""); }')
    run("gcc", "-O2", "-shared", "-nostdlib", "member.c", "-o", "member.so")
    Path("bundle").write_bytes(b"PK".ljust(3 * 4096) + Path("member.so").read_bytes() + b"more")
    address = symbols("member.so")["in_member"]
    stream = record("--", workload("stacks/moved.c"), "member", "bundle", 3 * 4096, address)
    assert_whole(stream, ["in_member", "hot_mid", "main"])


@pytest.mark.parametrize("escape, is_damage", [
    ("0x01,0,0,0,0", False), ("0x3f", True), ("0x07,0xff,0xff,0xff,0x3f", True),
])
def test_an_odd_entry_costs_only_its_own_function(escape, is_damage):
    stream = record("--", workload("stacks/odd_table.c", f'-DESCAPE="{escape}"'))
    assert_whole(stream, ["leaf", "middle", "main"])
    assert ("unwind table" in notes(stream)) == is_damage


def test_a_wrong_length_hides_no_later_entry():
    program = workload("stacks/odd_table.c", '-DESCAPE="0"')
    address = symbols(program)["never_called"]
    entry = re.search(rf"^(\w+) .* FDE .*pc=0*{address:x}", run("readelf", "-wf", program), re.M)
    data = bytearray(program.read_bytes())
    offset = section(program, ".eh_frame")[0] + int(entry[1], 16)
    data[offset:offset + 4] = b"\xf0\xff\xff\x0f"
    Path("program").write_bytes(data)
    Path("program").chmod(0o755)
    stream = record("--", "./program")
    assert_whole(stream, ["leaf", "middle", "main"])
    assert "unwind table" in notes(stream)


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_callers_past_generated_code_are_marked(flag):
    stream = record("--", workload("stacks/moved.c", flag), "generated")
    stacks = [each for each in stream.ustacks if each["frames"][0]["module"] == "[jit]"]
    gapped = [each for each in stacks if "[gap]" in calls(each)]
    assert len(gapped) >= 10 and stream.summary["inferred"] == len(gapped)
    assert "inferred past a gap" in stream.run.stderr
    assert "inferred past a gap" in kperfctl("report").stderr
    for stack in stacks:
        assert stack["end"] == "root" and ("inferred" in stack["flags"]) == (stack in gapped)
        assert calls(stack)[1:-3] in (["hot_mid", "main"], ["[gap]", "hot_mid", "main"],
                                      ["[gap]", "main"])
    assert "perf-PID.map" in notes(stream)
    assert not re.search("Java|V8|-XX|perf-basic|DOTNET", notes(stream))


@pytest.mark.parametrize("shift", [0, 16, 32, 48])
def test_a_call_that_has_returned_is_not_inferred(shift):
    """What the loader leaves on the stack depends on how that is aligned."""
    stream = record("--", "setarch", "-R", "env", "-i", "SHIFT=" + "x" * shift,
                    workload("stacks/moved.c", "-Wl,-z,now"), "stale")
    stacks = [calls(each) for each in stream.ustacks if each["frames"][0]["module"] == "[jit]"]
    assert sum(names[1:4] == ["[gap]", "after_the_clock", "main"] for names in stacks) >= 10
    assert not any("clock_gettime" in names for names in stacks)


@pytest.mark.slow
def test_luajit_has_the_callers_that_its_interpreter_has():
    need_program("luajit")
    script = "local x = 0 for i = 1, 1e8 do x = (x + i * 3) % 7 end"
    walked = max((calls(each) for each in record("--", "luajit", "-joff", "-e", script).ustacks),
                 key=lambda names: "lua_pcall" in names)
    stream = record("--", "luajit", "-e", script)
    stacks = [each for each in stream.ustacks if each["frames"][0]["module"] == "[jit]"]
    assert len(stacks) > 50 and "LuaJIT" in notes(stream)
    for stack in stacks:
        assert stack["end"] == "root" and "inferred" in stack["flags"]
        assert calls(stack)[1:] == ["[gap]", *walked[walked.index("lua_pcall"):]]


@pytest.mark.slow
@pytest.mark.parametrize("library", ["-lboost_context", "-l:libboost_context.a"])
def test_a_boost_fiber_has_a_root(library):
    run("g++", "-O2", "-g", "-pthread", WORKLOADS / "stacks/fibers.cc", library, "-o", "fibers")
    stream = record("--", "./fibers")
    assert len({each["tid"] for each in stream.under("spin")}) == 2
    for names, end in chains(stream, "spin"):
        assert names[1] == "in_fiber" and "fiber_entry" in names[2] and end == "root"
