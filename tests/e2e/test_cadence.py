"""Samples do not fall into step with a program that has a cycle of its own."""

import os
import statistics
import subprocess

import pytest

from harness import KPERFCTL, PATIENCE, Stream, dump, record, workload
from users import timer_config

PHASES = ["phase_a", "phase_b", "phase_c", "phase_d"]
# A busy machine makes any timer's samples random ones, and this is five standard deviations of
# the fewest here. A timer that is in step is off by 25 points or more.
POINTS = 9


def assert_true_to_the_program(stream, off_cpu=False):
    weights = [sum(each["weight"] for each in stream.under(phase)
                   if off_cpu or not each.get("off_cpu")) for phase in PHASES]
    taken = list(map(int, stream.run.stdout.split()))
    assert [100 * each / sum(weights) for each in weights] == pytest.approx(
        [100 * each / sum(taken) for each in taken], abs=POINTS)
    assert sum(weights) == pytest.approx(sum(taken), rel=0.2)


@pytest.mark.parametrize("options, microseconds", [
    ([], 1000), (["-F", 500], 1000), (["-F", 4000], 250), (["-F", 777], 1287),
    (["--on", "perf:cpu-clock/1000000"], 1000), (["--wall"], 1000),
])
def test_each_phase_gets_its_share(options, microseconds):
    turns = (1_200_000 if options[:1] == ["-F"] and options[1] < 1000 else 700_000) // microseconds
    assert_true_to_the_program(record(*options, "--", workload("cycle.c"), microseconds, turns))


def test_each_phase_gets_its_share_of_sleep():
    stream = record("--wall", "--", workload("cycle.c"), 1000, 3000, "sleep")
    assert_true_to_the_program(stream, off_cpu=True)


@pytest.mark.privileged
@pytest.mark.parametrize("given, more, taken", [
    (0, {"pet": {}}, -20), (5, {"pet": {}}, 5), (0, {"pet": {"lightweight": True}}, 0), (0, {}, 0),
])
def test_only_rounds_go_ahead_of_other_work(daemon, spawn, given, more, taken):
    os.setpriority(os.PRIO_PROCESS, daemon.process.pid, given)
    target = spawn(workload("steps.c"), "wait")
    daemon.connect().start(timer_config(target.pid, **more))
    (capturer,), (worker,) = daemon.helpers("capturer"), daemon.helpers("worker")
    assert os.getpriority(os.PRIO_PROCESS, capturer) == taken
    assert os.getpriority(os.PRIO_PROCESS, worker) >= given


@pytest.mark.privileged
def test_each_phase_gets_its_share_without_bpf():
    run = subprocess.run([workload("deny.c"), "321", KPERFCTL, "--embedded", "record", "--",
                          workload("cycle.c"), "1000", "1000"], capture_output=True, text=True,
                         timeout=PATIENCE, check=True)
    stream = Stream(dump(), run)
    assert stream.records[0]["backend"] == "perf"
    assert_true_to_the_program(stream)


def test_the_rate_and_the_weights_are_the_ones_asked_for():
    """Stretches of 100 ms in which the program never left its CPU should have 100 samples."""
    stream = record("--", "chrt", "-f", 1, workload("cycle.c"), 1000, 700)
    times = sorted(each["time"] for phase in PHASES for each in stream.under(phase))
    spans = [later - earlier for earlier, later in zip(times, times[100:])]
    assert statistics.median(spans) == pytest.approx(100e6, rel=0.02)
    assert {each["weight"] for each in stream.samples} == {1_000_000}
