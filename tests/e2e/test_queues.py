"""The `dispatch` sampler, on the real libdispatch and on <kperf/queue.h>."""

import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import record, workload

TAKE = "--take", "ustack,dispatch,thread"


@pytest.fixture
def libraries():
    """The folder that holds libdispatch.so."""
    if not os.environ.get("KPERF_LIBDISPATCH"):
        assert os.environ.get("KPERF_TEST_ALL") != "1", "KPERF_LIBDISPATCH is not set"
        pytest.skip("KPERF_LIBDISPATCH names no prefix with libdispatch")
    return Path(os.environ["KPERF_LIBDISPATCH"]) / "lib"


def linked(libraries):
    return workload("dispatch_queues.c", f"-L{libraries}", "-Wl,--no-as-needed", "-ldispatch",
                    f"-Wl,-rpath,{libraries}")


def without_serial(sample):
    return {key: value for key, value in sample["dispatch"].items() if key != "serial"}


@pytest.mark.parametrize("how", ["linked", "dlopen", "stripped"])
def test_two_libdispatch_queues_are_told_apart(libraries, how, monkeypatch):
    library = libraries / "libdispatch.so"
    if how == "stripped":
        subprocess.run(["strip", "-o", "libdispatch.so", library], check=True)
        library = Path("libdispatch.so").resolve()
        monkeypatch.setenv("LD_LIBRARY_PATH", str(libraries))
    command = [workload("dispatch_queues.c"), "split", library]
    if how == "linked":
        command = [linked(libraries), "split"]
    samples = record(*TAKE, "--", *command).under("work")

    queues = Counter((each["dispatch"].get("serial"), each["dispatch"].get("label"))
                     for each in samples)
    heavy, light = queues[17, "app.heavy"], queues[18, "app.light"]
    assert heavy + light > 0.97 * len(samples)
    assert abs(100 * heavy / (heavy + light) - 75) < 5


def test_odd_libdispatch_queues_do_no_harm(libraries):
    stream = record(*TAKE, "--", linked(libraries), "odd")
    by_serial = {each["dispatch"].get("serial"): without_serial(each)
                 for each in stream.under("work")}
    assert by_serial[18] == {"reason": "null_label"}
    assert by_serial[19] == {"label": "x" * 64, "truncated": True}
    wild = [each["dispatch"] for each in stream.under("wild_work")]
    assert {"reason": "unreadable_queue"} in wild


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-flto", "-Wl,--gc-sections", "-static"]),
    ("clang++", ["-Wno-deprecated", "-s"]),
])
def test_the_header_names_work_whatever_the_label(compiler, flags):
    stream = record(*TAKE, "--wall", "--", workload("header_queues.c", *flags, compiler=compiler))
    samples = [each for each in stream.samples if "dispatch" in each]
    assert {each["dispatch"].get("serial"): without_serial(each) for each in samples} == {
        None: {"reason": "no_queue"},
        1: {"label": "app.db"},
        2: {"reason": "null_label"},
        3: {"label": "x" * 63, "truncated": True},
        4: {"reason": "unreadable_label"},
        5: {"label": "edge"},
        6: {"label": "never read"},
        7: {"label": '"a"\n\ufffd'},
        8: {"label": "child"},
        9: {"label": "waiting"},
    }
    assert not any("serial" in each["dispatch"] for each in stream.under("outside"))
    slots = {each["dispatch"].get("serial"): each["thread"].get("queue_slot") for each in samples}
    assert slots[1] == slots[7] != slots[9]


def test_a_pended_queue_comes_with_the_stack_and_can_be_added_live(client, spawn, libraries):
    target = spawn("sh", "-c", 'while "$0" split; do :; done', linked(libraries))
    action = {"id": 1, "samplers": ["ustack"]}
    session = client.start({"actions": [action], "target": {"pids": [target.pid]},
                            "timers": [{"period": "500us", "action": 1}]})
    client.read_until(lambda: client.stream.under("work"))
    action.update(samplers=["ustack", "dispatch"], defer="always")
    client.call("session.configure", session=session, config={"actions": [action]})
    client.read_until(lambda: any(
        each.get("dispatch", {}).get("label") == "app.heavy"
        and "deferred" in each["ustack"]["flags"] for each in client.stream.samples))
