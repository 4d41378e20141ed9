"""Names of generated code, from perf maps, and of Go code, from its own table."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import functions, kperfctl, read_line, record, workload
from naming import SOURCES, leaves, line_of, notes, run, section, symbols, with_mount
from needs import need_program
from runtimes import conda

JAVA_MAP = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]


def with_own_tmp(*command):
    """COMMAND as process 1, with a /tmp that goes when it does. It still sees the test's folder."""
    script = 'exec 3<"$1" && mount -t tmpfs tmpfs /tmp && shift && exec /proc/self/fd/3 "$@"'
    return ["unshare", "-mpf", "sh", "-c", script, "sh", *command]


def generated(*steps):
    return record("--", *with_own_tmp(workload("names/generated.c"), *steps))


def jit_names(stream):
    return [frame["function"] for frame in leaves(stream, "[jit]")]


def remove_maps(stream):
    for pid in {sample["pid"] for sample in stream.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def test_a_map_in_the_targets_own_tmp_and_pid_namespace():
    name = 'JS:*odd "name" a@b.cold _Z1f'
    stream = generated(f"name={name}", "run")
    assert set(jit_names(stream)) == {name} and notes(stream) == ""
    assert functions(stream.under(name)[0]["ustack"])[-1] == "_start"


def test_a_map_that_is_written_at_exit_renames_earlier_frames():
    stream = generated("run", "!sleep 0.5", "name=late")
    assert set(jit_names(stream)) == {"late"} and notes(stream) == ""


@pytest.mark.privileged
def test_a_late_name_reaches_a_reader_whose_queue_is_full(daemon, spawn):
    name = "late" * 4000
    flood = f"!echo | ./flood 15 100 >{os.devnull}"
    shutil.copy(workload("long_names.c"), "flood")
    process = spawn(*with_own_tmp(workload("names/generated.c"), "wait", "run", flood, *["run"] * 6,
                                  "!sleep 0.5", f"name={name}"))
    read_line(process)
    child = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    steady, paused = daemon.connect(), daemon.connect()
    session = steady.start({"target": {"pids": [int(child)]},
                            "actions": [{"id": 1, "samplers": ["ustack"]}],
                            "timers": [{"period": "1ms", "action": 1}]}, resolved=False)
    paused.call("stream.subscribe", session=session, resolved=True)
    process.stdin.write(b"\n")
    assert steady.read_to_end() == paused.read_to_end() == "target_exited"
    assert paused.stream.summary["lost"] > 100
    assert {each["function"] for each in paused.stream.of_type("rename")} == {name}


@pytest.mark.parametrize("between", ["!true", '!: >"$MAP"'], ids=["appended", "rewritten"])
@pytest.mark.privileged
def test_an_address_that_is_used_again_has_each_name_in_its_time(between, client, spawn):
    steps = ["wait", "name=first", "run", "wait", between, "name=second", *["run"] * 400]
    process = spawn(*with_own_tmp(workload("names/generated.c"), *steps))
    read_line(process)
    child = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    client.start({"target": {"pids": [int(child)]}, "actions": [{"id": 1, "samplers": ["ustack"]}],
                  "timers": [{"period": "1ms", "action": 1}]})
    for name in "first", "second":
        process.stdin.write(b"\n")
        client.read_until(lambda: jit_names(client.stream)[-1:] == [name])
    assert jit_names(client.stream)[0] == "first"


@pytest.mark.parametrize("steps, note", [
    ([], "it has no perf map; if it generates code"),
    (["name=wrong", '!touch -d yesterday "$MAP"'], "an earlier process's"),
    (["name=wrong", '!chown 12345 "$MAP"'], "another user's"),
    (["name=wrong", '!mv "$MAP" /tmp/real && ln -s real "$MAP"'], "is a link"),
    (['!mkfifo "$MAP"'], "is a link"),
    (["name=wrong", '!truncate -s 20G "$MAP"'], "too large"),
], ids=["none", "stale", "foreign", "link", "fifo", "huge"])
def test_a_map_that_cannot_be_trusted_gives_no_names(steps, note):
    stream = generated(*steps, "run")
    assert jit_names(stream) and all(name.startswith("[jit]+0x") for name in jit_names(stream))
    assert note in notes(stream) and len(stream.under("main")) > 20


def test_the_good_lines_of_a_damaged_map_count():
    junk = '!{ head -c 100000 /bin/sh; echo; echo ffffffffffffffff ff wraps; } >"$MAP"'
    stream = generated(junk, "name=good", '!printf 12 >>"$MAP"', "run")
    assert set(jit_names(stream)) == {"good"} and "is damaged" in notes(stream)


@pytest.mark.slow
def test_node_is_named_as_its_map_grows():
    need_program("node")
    stream = record("--", "node", "--perf-basic-prof", SOURCES / "phases.js")
    remove_maps(stream)
    names = jit_names(stream)
    assert sum("earlyWork" in name for name in names) > 100
    assert sum("lateWork" in name for name in names) > 100
    assert not any(name.startswith("[jit]") for name in names)
    assert stream.under("node::Start") and stream.summary["lost"] == 0


def dumped_phases(script_name):
    """SCRIPT_NAME is JavaScript for a string that equals `path`."""
    need_program("node")
    loader = ("const path = process.argv[1];"
              f"vm.runInThisContext(fs.readFileSync(path, 'utf8'), {script_name})")
    stream = record("--", "node", "--perf-prof", "-e", loader, SOURCES / "phases.js")
    early = [each for each in leaves(stream, "[jit]") if "earlyWork" in each["function"]]
    assert len(early) > 100 and not any(name.startswith("[jit]") for name in jit_names(stream))
    return stream, early


@pytest.mark.slow
def test_a_jitdump_gives_names_and_lines():
    stream, early = dumped_phases("path")
    place, count = Counter((each.get("file"), each.get("line")) for each in early).most_common(1)[0]
    assert place == (str(SOURCES / "phases.js"), line_of("phases.js", "+ i) | 0;"))
    assert count > 0.8 * len(early) and "perf map" not in notes(stream)


@pytest.mark.slow
def test_garbled_lines_in_a_jitdump_are_left_out():
    """Node.js 20 frees its copy of a name that is part of another string, and then writes it."""
    stream, early = dumped_phases("(' ' + path).slice(1)")
    files = {each.get("file") for each in early}
    assert files <= {str(SOURCES / "phases.js"), None}
    assert files != {None} or "damaged line tables" in notes(stream)


@pytest.mark.slow
def test_a_map_adds_its_names_to_the_runtimes_own():
    need_program("node")
    stream = record("--", "node", "--perf-basic-prof", SOURCES / "phases.js")
    remove_maps(stream)
    assert len(stream.under("earlyWork")) > 100
    assert "JS:" not in kperfctl("report").stdout
    assert "JS:" in kperfctl("report", "--frames", "native").stdout


@pytest.mark.slow
def test_java_is_named_by_the_map_that_it_writes_at_exit():
    need_program("javac")
    run("javac", "-d", ".", SOURCES / "Spin.java")
    os.mkdir("own_tmp")
    java = ["java", "-XX:+PreserveFramePointer", *JAVA_MAP, "-cp", "/tmp", "Spin"]
    os.link("Spin.class", "own_tmp/Spin.class")
    stream = record("--", *with_mount("own_tmp", "/tmp", *java))
    hot = [name for name in jit_names(stream) if "Spin." in name]
    assert len(hot) > 0.7 * len(jit_names(stream)) and "void Spin.hotMethod()" in hot
    assert "JavaMain" in functions(stream.under("void Spin.hotMethod()")[-1]["ustack"])
    assert "-XX:" not in notes(stream)


@pytest.mark.slow
def test_a_java_that_is_not_known_is_told_its_flags():
    need_program("javac")
    run("javac", "--release", "11", "-d", ".", SOURCES / "Spin.java")
    hints = notes(record("--", conda("openjdk", "11") / "java", "Spin"))
    assert hints.count("is HotSpot 11, so its stacks have only native frames") == 1
    assert "-XX:+PreserveFramePointer" in hints and "-XX:+DumpPerfMapAtExit" in hints


@pytest.mark.slow
@pytest.mark.parametrize("flags", [
    [], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"],
    ["-ldflags=-s -w -linkmode=external"],
], ids=["plain", "stripped", "pie", "external"])
def test_go_has_names_lines_and_inlined_calls(go_build, flags):
    stream = record("--", go_build(SOURCES / "spin.go", *flags))
    assert "layout" not in notes(stream)
    frames = stream.under("main.mix")[0]["ustack"]["frames"]
    assert [frame["function"] for frame in frames][:4] == [
        "main.mix", "main.(*counter).spin", "main.main", "runtime.main"]
    assert frames[0]["inlined"] and frames[0]["line"] == line_of("spin.go", "the hot line")
    assert frames[1]["line"] == line_of("spin.go", "the call")
    assert frames[1]["file"] == str(SOURCES / "spin.go")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["magic", "functions", "module data"])
def test_a_go_table_of_an_unknown_layout_is_noted_and_not_read(go_build, change):
    """Go itself may give up on such a program, but not before it is sampled."""
    program = Path(go_build(SOURCES / "spin.go"))
    contents = bytearray(program.read_bytes())
    table, _ = section(program, ".gopclntab")
    if change == "magic":
        contents[table] = 0xf2
    elif change == "functions":
        contents[table + 32:table + 40] = (int.from_bytes(contents[table + 32:table + 40], "little")
                                           + 1).to_bytes(8, "little")
    else:
        pointer = symbols(program).get("go:func.*") or symbols(program)["go.func.*"]
        contents = contents.replace(pointer.to_bytes(8, "little"), bytes(8))
    program.write_bytes(contents)
    stream = record("--on", "syscall:arch_prctl", "-F", 1000, "--", "./program", status=None)
    assert "layout that kperfd does not know" in notes(stream)
    assert not stream.under("main.mix") or change != "module data"
