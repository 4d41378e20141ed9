"""Saved raw records, played through the real worker. Nothing here needs privilege.

tests/replay/save-tapes says what each tape is of. A .txt file has what its workload measured.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, ROOT, Stream, dump, functions
from stacks import assert_whole, calls, chains

TAPES = ROOT / "tests/replay/tapes"
PROGRAMS = [BUILD / "tests/replay/play", BUILD / "daemon/kperfd-worker"]
MS = 1_000_000
NOBODY = 65534


def play(name, programs=PROGRAMS, **options):
    tape = subprocess.check_output(["zstd", "-dc", TAPES / f"{name}.zst"])
    run = subprocess.run(programs, input=tape, capture_output=True, timeout=PATIENCE, **options)
    assert (run.returncode, run.stderr) == (0, b"")
    return run.stdout


def replay(name):
    Path("profile.kperf").write_bytes(play(name))
    stream = Stream(dump())
    times = [each["time"] for each in stream.records if "time" in each]
    assert times == sorted(times) and stream.summary["lost"] == 0
    return stream


def measured(name):
    return [int(word) for word in (TAPES / f"{name}.txt").read_text().split()]


def weight(samples):
    return sum(each["weight"] for each in samples)


def stalls_in(stream, function):
    return [each for each in stream.of_type("stall") if function in functions(each.get("ustack"))]


def test_a_tape_gives_the_same_stream_each_time_and_to_any_user():
    as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        copies = [shutil.copy(each, folder) for each in PROGRAMS]
        stream = play("pended", copies, cwd=folder, **as_nobody)
    assert b"stay_in_kernel" in stream and stream == play("pended")


def test_odd_frames_are_walked_through_a_c_library_without_tables():
    stream = replay("frames")
    assert_whole(Stream(stream.under("hole")), ["leaf", "hole", "run", "main"])
    assert all("sort" in names and end == "root" for names, end in chains(stream, "compare"))
    roads = {tuple(names[names.index("interrupted"):names.index("main")])
             for names, _ in chains(stream, "handler")}
    assert roads == {("interrupted", "in_handler", "run"),
                     ("interrupted", "in_handler", "on_signal_stack", "run")}
    for names, end in chains(stream, "descend", least=3):
        # The innermost may have yet to make its frame.
        assert end == "stack_limit" and 120 < names.count("descend") <= 129


@pytest.mark.parametrize("case", ["bare", "misdescribed", "endless", "computed"])
def test_assembly_gets_its_true_caller_even_under_a_signal(case):
    stream = replay("assembly")
    assert_whole(stream, [case, "caller", "main"])
    assert Stream(stream.under("finish")).under(case)


def test_no_caller_is_made_up_and_generated_code_keeps_its_own():
    stream = replay("assembly")
    assert {(*names, end) for names, end in chains(stream, "hopeless")} == {
        ("hopeless", "no_unwind_info")}
    generated = [each for each in stream.ustacks if each["frames"][0]["module"] == "[jit]"]
    assert len(generated) > 10
    assert all(calls(each)[1:4] == ["call_generated", "caller", "main"] for each in generated)


def test_an_async_chain_follows_the_root():
    stacks = [each for each in replay("async").ustacks if calls(each)[0] == "busy"]
    assert stacks
    for stack in stacks:
        assert functions(stack)[stack["async_index"] - 1:] == [
            "_start", "resume_inner", "resume_outer"]


def test_the_samples_of_one_long_syscall_are_joined_to_a_few_captures():
    stream = replay("pended")
    pended = stream.under("stay_in_kernel")
    assert 0.9 * 400 * MS < weight(pended) < 1.1 * 400 * MS
    assert_whole(stream, ["stay_in_kernel", "main"])
    assert all("deferred" in each["ustack"]["flags"] for each in pended)
    assert stream.summary["captures"] <= 10


@pytest.mark.parametrize("name", ["pet", "lightweight_pet"])
def test_wall_time_is_split_as_the_program_measured_it(name):
    stream = replay(name)
    spun, slept, _ = measured(name)
    assert weight(stream.under("spinning")) == pytest.approx(spun, rel=0.15)
    assert weight(stream.under("sleeping")) == pytest.approx(slept, rel=0.03)


def test_a_thread_that_never_wakes_has_its_whole_life_in_a_few_samples():
    parked = replay("pet").under("never_wakes")
    assert 2 <= len(parked) < 10 and all(each["off_cpu"] for each in parked)
    assert weight(parked) == pytest.approx(measured("pet")[2], rel=0.02)


def test_a_wait_for_a_mutex_has_the_stack_that_unlocked_it():
    stalls = stalls_in(replay("mutex"), "cache_lookup")
    assert len(stalls) == 3
    for stall, waited in zip(stalls, measured("mutex")):
        assert stall["syscall"] == "futex" and 40 * MS < stall["duration"] <= waited
        assert stall["ustack"]["end"] == "root" and stall["waker"]["comm"] == "janitor"
        assert "compact_cache" in functions(stall["waker"]["ustack"])


def test_a_thread_kept_off_its_cpu_names_the_hog():
    stalls = stalls_in(replay("hog"), "await_work")
    assert [each["hog"]["comm"] for each in stalls] == ["hog"] * 3
    assert all(each["runnable"] >= 30 * MS for each in stalls)


def test_a_syscall_of_many_short_waits_is_one_stall():
    stalls = stalls_in(replay("pipe"), "write_much")
    assert [each["duration"] for each in stalls] == pytest.approx(measured("pipe"), rel=0.05)
    assert all(each["waits"] >= 20 for each in stalls)
