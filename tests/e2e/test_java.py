"""HotSpot's frames, with no flags."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import functions, kperfctl, read_line, record, workload
from naming import run
from needs import need_program
from runtimes import (JAVAS, SOURCES, assert_called_by, assert_planted_split, conda, line_of,
                      profile, program_of, run_unwatched, spoken, spoken_names)
from stacks import assert_nearly_all_whole, attach

SPLIT = "com.shop.Split."
SCENES = "com.shop.Scenes."


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    need_program("javac")
    folder = tmp_path_factory.mktemp("classes")
    run("javac", "--release", "17", "-d", folder, SOURCES / "Split.java", SOURCES / "Scenes.java")
    return folder


@pytest.fixture(params=JAVAS)
def java(request, classes):
    return [program_of("openjdk", request.param, "java"), "-XX:-UsePerfData", "-cp", classes]


def scene(java, name, *flags):
    stream = record("--", *java, *flags, "com.shop.Scenes", name)
    assert_nearly_all_whole(stream)
    return stream


def assert_split(stream):
    assert_planted_split(stream, "java", "com/shop/Split.java", (SPLIT + "heavy", "the heavy line"),
                         (SPLIT + "light", "the light line"),
                         [SPLIT + name for name in ("inner", "middle", "outer", "main")])
    stack = stream.under(SPLIT + "light")[-1]["ustack"]
    assert spoken(stack)[1]["line"] == line_of("Split.java", "the light call")
    assert spoken(stack)[0]["suffix"] == "(long)" and "JavaMain" in functions(stack)


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_a_planted_split_is_found_on_its_lines(java, how, spawn):
    assert_split(profile(how, spawn, *java, "com.shop.Split"))
    assert kperfctl("report").stdout.splitlines()[2].endswith("Split.heavy  [java]")


@pytest.mark.parametrize("flags, is_inlined", [
    (["-Xint"], False), (["-XX:CompileCommand=quiet", "-XX:CompileCommand=inline,com.shop.Split::*",
                          "-XX:-TieredCompilation", "-XX:CompileThreshold=200"], True),
], ids=["interpreted", "inlined"])
def test_each_way_to_run_a_method(java, flags, is_inlined):
    stream = profile("launched", None, *java, *flags, "com.shop.Split")
    assert_split(stream)
    last = spoken(stream.under(SPLIT + "heavy")[-1]["ustack"])[0]
    assert last.get("inlined", False) == is_inlined


def test_java_and_c_interleave(java):
    headers = Path(shutil.which("javac")).resolve().parent.parent / "include"
    library = workload("languages/through_c.c", "-shared", "-fPIC", f"-I{headers}",
                       f"-I{headers}/linux")
    stream = scene(java, "jni", f"-Dlibrary={library}")
    order = [SCENES + "spin", SCENES + "calledBack", "Java_com_shop_Scenes_throughC",
             SCENES + "throughC", SCENES + "jni", "JavaMain"]
    found = Counter(tuple(name for name in functions(each["ustack"]) if name in order)
                    for each in stream.under(SCENES + "spin"))
    assert found[tuple(order)] >= max(50, 0.98 * found.total()), found


def test_time_in_a_stub_counts_for_its_caller(java):
    stream = scene(java, "stubs")
    assert_called_by(stream, SCENES + "copy", SCENES + "stubs", least=100)
    assert any(each["ustack"]["frames"][0].get("machinery")
               for each in stream.under(SCENES + "copy"))


def test_a_frame_outlasts_its_code(java):
    stream = scene(java, "deoptimised", "-Xbatch", "-XX:CompileCommand=quiet",
                   "-XX:CompileCommand=dontinline,com.shop.Scenes::*")
    draw = "com.shop.Scenes$Circle.draw"
    assert_called_by(stream, draw, SCENES + "third", SCENES + "second", least=50)
    assert {frame["line"] for each in stream.under(draw) for frame in spoken(each["ustack"])
            if frame["function"] == SCENES + "second"} == {line_of("Scenes.java", "outlasts")}


def test_a_class_that_takes_the_place_of_another_never_has_its_name(java):
    stream = scene(java, "unloaded", "-XX:+UseSerialGC")
    seen = Counter()
    for names in map(spoken_names, stream.ustacks):
        made = re.search(r"Made(\d+)\.run", " ".join(names))
        if made:
            assert SCENES + ("odd" if int(made[1]) % 2 else "even") in names
            seen[made[1]] += 1
    assert len(seen) >= 10, seen


def run_scene_unwatched(daemon, client, process, name):
    read_line(process)
    attach(client, process)
    client.read_until(lambda: client.stream.under(SCENES + name))
    run_unwatched(daemon, process)


@pytest.mark.privileged
@pytest.mark.parametrize("collector, clock", [
    ("Serial", 0), ("Parallel", 0), ("G1", 0), ("Z", 0), ("Serial", 100000), ("Serial", -60)])
def test_nor_does_it_when_the_other_was_never_read(java, collector, clock, daemon, client, spawn):
    namespace = ["unshare", "--time", f"--monotonic={clock}"] if clock else []
    process = spawn(*namespace, *java, f"-XX:+Use{collector}GC", "com.shop.Scenes", "replaced")
    run_scene_unwatched(daemon, client, process, "replaced")
    client.read_until(lambda: client.stream.under("com.shop.Scenes$Made1001.run"))
    callers = {spoken_names(each["ustack"])[1] for each in client.stream.under(SCENES + "even")
               if spoken_names(each["ustack"])[0] == SCENES + "spin"}
    assert callers == {"[unknown]"}


@pytest.mark.privileged
def test_nor_does_compiled_code_that_is_freed_between_collections(java, daemon, client, spawn):
    process = spawn(*java, "-XX:ReservedCodeCacheSize=4m", "com.shop.Scenes", "swept")
    run_scene_unwatched(daemon, client, process, "swept")
    client.read_until(lambda: client.stream.under("com.shop.Scenes$Made2000.run"))
    made = [set(re.findall(r"Made1\d+", " ".join(spoken_names(stack))))
            for stack in client.stream.ustacks]
    assert max(map(len, made)) == 1, [each for each in made if len(each) > 1]


def test_a_monitor_wait_names_the_programs_functions(java):
    told = kperfctl("stalls", "--over", "100ms", "--", *java, "com.shop.Scenes", "monitor").stdout
    assert re.search(rf"futex.* in {SCENES}lookUp < {SCENES}monitor\n +woken by indexer .* in "
                     rf"{SCENES}reindex", told), told


@pytest.mark.slow
def test_a_virtual_threads_frames_on_the_heap_are_a_gap(classes):
    stream = scene([conda("openjdk", "25") / "java", "-cp", classes], "virtual")
    assert_called_by(stream, SCENES + "spin", SCENES + "resumed", least=50)
    for each in stream.under(SCENES + "spin"):
        names = functions(each["ustack"])
        assert names.count(SCENES + "resumed") == 41 or "[gap]" in names


@pytest.mark.slow
def test_wall_time_and_triggers_have_them_too(classes, spawn):
    process = spawn("java", "-XX:-UsePerfData", "-cp", classes, "com.shop.Split", 1000)
    read_line(process)
    stream = record("--wall", "-d", "300ms", "-p", process.pid)
    assert_nearly_all_whole(stream)
    assert stream.under("java.lang.ref.Finalizer$FinalizerThread.run")
    stream = record("--on", "syscall:write", "--", "java", "-cp", classes, "com.shop.Split", 0.2)
    assert stream.under(SPLIT + "main") and stream.under("java.io.PrintStream.println")
