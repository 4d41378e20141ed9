"""Stacks through the frames of Go, Node.js and Java."""

import subprocess
from pathlib import Path

import pytest

from harness import WORKLOADS, record
from needs import need_program
from stacks import assert_nearly_all_whole, assert_whole, calls, chains

pytestmark = pytest.mark.slow
SOURCES = WORKLOADS / "stacks"


def remove_perf_maps(stream):
    for pid in {sample["pid"] for sample in stream.samples}:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",), ("-buildmode=pie",)])
def test_go_stacks_reach_their_goroutines_entry(go_build, flags):
    stream = record("-F", 2000, "--", go_build(SOURCES / "mixed.go", *flags), 25)
    assert_nearly_all_whole(stream)
    assert_whole(stream, ["main.leaf"] + ["main.descend"] * 100 + ["main.work"], "runtime.goexit")
    roots = {calls(each)[-1] for each in stream.ustacks if each["end"] == "root"
             and any(name.startswith("main.") for name in calls(each))}
    assert roots == {"runtime.goexit"}
    in_vdso = [calls(each) for each in stream.ustacks if each["frames"][0]["module"] == "[vdso]"]
    assert sum("main.readClock" in names for names in in_vdso) > 0.7 * len(in_vdso) > 0
    assert any("main.allocate" in names for names, _ in chains(stream, "runtime.systemstack", 1))


def test_c_that_go_called_leads_back_to_the_goroutine(go_build):
    stream = record("--", go_build(SOURCES / "withc.go"))
    for names, end in chains(stream, "c_leaf", least=100):
        assert "runtime.cgocall" in names and "main.callC" in names
        assert (names[-1], end) == ("runtime.goexit", "root")


def test_node_stacks_reach_their_root_through_mixed_frames():
    need_program("node")
    stream = record("--", "node", "--perf-basic-prof", SOURCES / "mixed.js", 1)
    remove_perf_maps(stream)
    assert_nearly_all_whole(stream)
    in_leaf = [calls(each) for each in stream.ustacks if "reviver" in " ".join(calls(each))]
    assert len(in_leaf) > 100
    for names in in_leaf:
        text = " ".join(names)
        assert text.index("reviver") < text.index("JsonParse") < text.rindex("JSEntry"), names
        assert names[-1] == "_start"


def test_java_stacks_reach_their_root_through_mixed_frames():
    need_program("javac")
    subprocess.run(["javac", "-d", ".", SOURCES / "Mixed.java"], check=True)
    stream = record("--", "java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
                    "-XX:+DumpPerfMapAtExit", "-cp", ".", "Mixed", 1)
    remove_perf_maps(stream)
    assert_nearly_all_whole(stream)
    for names, end in chains(stream, "deflate"):
        assert "JavaMain" in names or "JavaCalls::call_helper" in " ".join(names)
        assert end == "root"
