"""CPython's frames, among the native ones."""

import re
import subprocess

import pytest

from harness import PYTHON, functions, kperfctl, read_line, record, workload
from naming import notes
from runtimes import (PYTHONS, SOURCES, assert_called_by, assert_planted_split, callers, conda,
                      line_of, profile, python_of, spoken, spoken_names)
from stacks import assert_nearly_all_whole
from users import ALICE, as_user, connect_as, open_site, timer_config

SCENES = SOURCES / "scenes.py"
GIL_WAIT = "[waiting for the GIL]"


@pytest.fixture(params=PYTHONS)
def python(request):
    return python_of(request.param)


def method(python, name):
    """Code has had its class's name since 3.11."""
    version = subprocess.check_output([python, "-V"], text=True)
    return name if int(version.split(".")[1]) >= 11 else name.split(".")[-1]


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_a_planted_split_is_found_on_its_lines(python, how, spawn):
    stream = profile(how, spawn, python, SOURCES / "split.py")
    assert_planted_split(stream, "python", str(SOURCES / "split.py"),
                         (method(python, "Cart.heavy"), "the heavy line"),
                         ("light", "the light line"), ["inner", "middle", "outer"])
    stack = stream.under("light")[0]["ustack"]
    assert spoken(stack)[1]["line"] == line_of("split.py", "the light call")
    assert "_PyEval_EvalFrameDefault" in functions(stack) and functions(stack)[-1] == "_start"
    assert kperfctl("report").stdout.splitlines()[2].endswith("heavy  [python]")


def test_threads_generators_coroutines_and_names_of_any_script(python):
    stream = record("--", python, SCENES, "shapes")
    assert_nearly_all_whole(stream)
    assert_called_by(stream, "in_thread")
    assert not any("shapes" in names for names in callers(stream, "in_thread"))
    assert_called_by(stream, "produce", "relay", "shapes")
    assert_called_by(stream, "leaf", "request")
    assert_called_by(stream, "größe", "合計", "shapes")
    made = [names for names in map(spoken_names, stream.ustacks)
            if names[:1] == ["spin"] and "__init__" in names[1]]
    assert len(made) > 20 and {names[2] for names in made} == {"shapes"}


def test_c_and_python_interleave(python):
    library = workload("languages/call_back.c", "-shared", "-fPIC")
    stream = record("--", python, SCENES, "interleaved", library)
    order = ["deflate", "squeeze", "callback", "call_back", "interleaved", "__libc_start_main"]
    stacks = [functions(each["ustack"]) for each in stream.under("deflate")]
    assert len(stacks) > 100
    for names in stacks:
        assert list(dict.fromkeys(name for name in names if name in order)) == order


def test_forked_workers_that_live_for_milliseconds(python):
    stream = record("--", python, SCENES, "forks")
    assert len({each["pid"] for each in stream.under("in_child")}) > 50
    assert_called_by(stream, "in_child", "forks", least=100)


def test_short_programs_have_their_frames():
    script = "def brief(): sum(range(300000))\nbrief()"
    stream = record("--", "sh", "-c", 'for _ in $(seq 30); do "$0" -ISc "$1"; done', PYTHON, script)
    assert len({each["pid"] for each in stream.under("brief")}) >= 24


def test_code_that_takes_the_place_of_freed_code_has_its_own_name(python):
    stream = record("--", python, SCENES, "replaced")
    seen = set()
    for frames in map(spoken, stream.ustacks):
        for frame, caller in zip(frames, frames[1:]):
            if frame["function"].startswith("made_"):
                number = int(frame["function"][5:])
                assert caller["function"] == ("odd" if number % 2 else "even")
                assert frame["file"] == f"made_{number}.py"
                seen.add(number)
    assert len(seen) > 300


@pytest.mark.parametrize("depth, end", [(900, "root"), (4500, "depth")])
def test_deep_recursion_is_whole_or_says_that_it_is_cut(depth, end):
    stacks = [each["ustack"] for each in record("--", PYTHON, SCENES, "deep", depth).under("spin")]
    assert len(stacks) > 20 and {stack["end"] for stack in stacks} == {end}
    assert {spoken_names(stack).count("descend") for stack in stacks} <= (
        {depth + 1} if end == "root" else set(range(4000, 4096)))


@pytest.mark.slow
def test_perf_trampolines_cut_no_stack():
    command = [conda("python", "3.14") / "python", "-X", "perf", SOURCES / "split.py"]
    stream = record("--", "unshare", "-m", "sh", "-c", 'exec 3<"$4" && mount -t tmpfs t /tmp'
                    ' && exec "$1" "$2" "$3" /proc/self/fd/3 1', "sh", *command)
    assert_nearly_all_whole(stream)
    assert_called_by(stream, "light", "inner", "middle", "outer")
    assert len(stream.under("py::light:/proc/self/fd/3")) > 100 and notes(stream) == ""
    assert "py::" not in kperfctl("report", "--limit", 10).stdout


def test_a_wait_for_the_gil_is_one_stall_that_names_the_holder(python):
    stream = record("--stalls", "100ms", "--", python, SCENES, "gil")
    holder = int(stream.run.stdout)
    stalls = [each for each in stream.of_type("stall")
              if each.get("lock") == "gil" and "tick" in functions(each.get("ustack"))]
    assert stalls and all(each["waits"] > 1 and GIL_WAIT in functions(each["ustack"])
                          for each in stalls)
    assert {each["waker"]["tid"] for each in stalls if "waker" in each} == {holder}
    told = kperfctl("stalls", "--replay", "profile.kperf").stdout
    assert re.search(rf"waiting for the GIL .* in tick < gil\n +held by .*/{holder}\] in hoard",
                     told), told


def test_wall_time_tells_a_wait_for_the_gil_from_other_waits():
    stream = record("--wall", "--", PYTHON, SCENES, "gil")

    def weight(*names):
        return sum(each["weight"] for each in stream.under(names[0])
                   if set(names) <= set(functions(each["ustack"])))

    assert weight("tick", GIL_WAIT) > 0.6 * weight("tick") > 200e6
    assert weight("hoard", GIL_WAIT) < 0.2 * weight("hoard")


def test_a_lock_wait_names_the_programs_functions(python):
    told = kperfctl("stalls", "--over", "100ms", "--", python, SCENES, "lock").stdout
    assert re.search(r"futex.* in look_up < lock\n +woken by .* in reindex", told), told


def test_a_thread_that_never_runs_has_its_frames(spawn):
    process = spawn(PYTHON, SCENES, "listen")
    read_line(process)
    stream = record("--wall", "--stalls", "50ms", "-d", "300ms", "-p", process.pid)
    assert stream.samples and stream.under("listen") == stream.samples


def test_a_syscall_trigger_has_the_line_that_made_the_call(client, spawn):
    process = spawn(PYTHON, SCENES, "listen")
    read_line(process)
    client.start({"target": {"pids": [process.pid]}, "actions": [{"id": 1, "samplers": ["ustack"]}],
                  "triggers": [{"on": "syscall:write", "action": 1}]})
    process.stdin.write(b"\n")
    client.read_until(lambda: client.stream.ustacks)
    assert [spoken(stack)[0]["line"] for stack in client.stream.ustacks][:1] == [
        line_of("scenes.py", '"heard"')]


def test_an_ordinary_user_of_the_service_gets_them(spawn):
    with open_site() as site:
        script = site.share(SOURCES / "split.py")
        client = connect_as(site.start(), ALICE)
        process = spawn(PYTHON, script, 1000, cwd="/", **as_user(ALICE))
        read_line(process)
        client.start(timer_config(process.pid))
        client.read_until(lambda: len(client.stream.under("light")) > 30)
        assert_called_by(client.stream, "light", "inner", "middle", "outer")


def test_an_unknown_version_has_native_frames_and_one_note():
    source = "const unsigned long Py_Version = 0x036300f0;" \
        "__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)" \
        "{ for (volatile int i = 0; i < 200000000; i++); }" \
        "int main(void) { _PyEval_EvalFrameDefault(); }"
    subprocess.run(["gcc", "-rdynamic", "-xc", "-", "-o", "future"], input=source, text=True,
                   check=True)
    stream = record("--", "./future")
    assert len(stream.of_type("note")) == 1 and "CPython 3.99" in notes(stream)
    assert stream.under("_PyEval_EvalFrameDefault") and not any(map(spoken, stream.ustacks))
