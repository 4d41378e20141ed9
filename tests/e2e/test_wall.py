"""PET, lightweight PET and lazy sampling: where a thread's time goes when it does not run."""

import json
import os
import signal
from pathlib import Path

import pytest

from harness import functions, read_line, record, wait_until, workload

MS = 1_000_000
STACKS = {"id": 1, "samplers": ["ustack", "kstack"]}


def weight(samples):
    return sum(each["weight"] for each in samples)


def record_config(config, *command):
    Path("config.json").write_text(json.dumps(config))
    return record("--config", "config.json", "--", *command)


def check_split(stream):
    """The program measures its own split, which is 10:90 unless the machine is busy."""
    spun, slept, _ = map(int, stream.run.stdout.split())
    spinning, sleeping = weight(stream.under("spinning")), weight(stream.under("sleeping"))
    assert abs(spinning / (spinning + sleeping) - spun / (spun + slept)) < 0.04
    assert abs(spinning + sleeping - spun - slept) < 0.05 * (spun + slept)
    assert {each["trigger"] for each in stream.samples} == {"pet"}
    times = [each["time"] for each in stream.samples]
    assert times == sorted(times)

    asleep = max(stream.under("sleeping"), key=lambda each: each["weight"])
    assert asleep["off_cpu"] and asleep["ustack"]["end"] == "root"
    assert any("nanosleep" in name for name in functions(asleep["kstack"]))
    assert any("off_cpu" not in each for each in stream.under("spinning"))


@pytest.mark.parametrize("frequency", [100, 1000])
def test_wall_time_is_split_and_adds_up_to_each_lifetime(frequency):
    stream = record("--wall", "-F", frequency, "--", workload("wall_cycle.c"), 20)
    check_split(stream)
    lifetime = int(stream.run.stdout.split()[2])
    for function in "main", "never_wakes":
        tid = stream.under(function)[0]["tid"]
        total = weight(each for each in stream.samples if each["tid"] == tid)
        assert lifetime - 30 * MS < total < lifetime + 200 * MS
    assert len(stream.under("never_wakes")) < 10


def test_lightweight_pet_shows_where_a_thread_slept():
    config = {"actions": [STACKS], "timers": [{"period": "1ms", "action": 1}],
              "pet": {"lightweight": True}}
    check_split(record_config(config, workload("wall_cycle.c"), 15))


def test_idle_threads_are_walked_rarely_and_written_more_rarely(client, spawn):
    target = spawn(workload("parked_threads.c"), 200)
    read_line(target)
    session = client.start({"actions": [STACKS], "timers": [{"period": "10ms", "action": 1}],
                            "pet": {"idle_rate": 20}, "target": {"pids": [target.pid]}})
    client.read_until(lambda: any(each["weight"] >= 1000 * MS for each in client.records
                                  if each["type"] == "sample"))
    client.call("session.stop", session=session)

    stream = client.stream
    by_thread = {}
    for sample in stream.under("parked"):
        by_thread.setdefault(sample["tid"], []).append(sample)
    assert len(by_thread) == 200 and all(len(each) <= 6 for each in by_thread.values())
    totals = [weight(each) for each in by_thread.values()]
    assert 1000 * MS < min(totals) and max(totals) <= stream.samples[-1]["time"]
    assert max(totals) - min(totals) < 0.2 * max(totals)
    assert 201 < stream.summary["captures"] <= 201 * (3 + max(totals) / (20 * 10 * MS))


def test_the_period_in_force_is_read_back(client):
    config = {"actions": [STACKS], "timers": [{"period": "1us", "action": 1}] * 2,
              "pet": {"timer": 1}}
    session = client.call("session.create", config=config)["session"]
    in_force = client.call("session.get", session=session)["config"]
    assert [timer["period"] for timer in in_force["timers"]] == [20_000, MS]
    assert in_force["pet"]["idle_rate"] == 15


@pytest.mark.parametrize("defer", ["auto", "never"])
def test_lazy_wait_takes_one_sample_per_long_sleep(defer):
    config = {"actions": [{**STACKS, "defer": defer}],
              "lazy": {"wait": {"threshold": "50ms", "action": 1}}}
    stream = record_config(config, workload("wall_cycle.c"), 6)
    sleeps = stream.under("sleeping")
    # Some sandboxes' kernels hide about one return to the CPU in a thousand from BPF.
    assert len(sleeps) in (5, 6) and not stream.under("spinning")
    for sample in sleeps:
        assert sample["trigger"] == "wait" and sample["off_cpu"] and sample["weight"] > 80 * MS
        assert ("deferred" in sample["ustack"]["flags"]) == (defer == "auto")
        assert any("nanosleep" in name for name in functions(sample["kstack"]))
    assert weight(sleeps) <= int(stream.run.stdout.split()[1])


def test_lazy_wait_passes_over_short_sleeps():
    config = {"actions": [STACKS], "lazy": {"wait": {"threshold": "200ms", "action": 1}}}
    stream = record_config(config, workload("wall_cycle.c"), 20, 2)
    assert not stream.under("sleeping") and len(stream.samples) <= 2


def test_a_wait_outside_a_syscall_is_captured_on_the_way_out(client, spawn):
    target = spawn(workload("wall_cycle.c"), 100000, 0)
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 2)
    client.start({"actions": [STACKS], "lazy": {"wait": {"threshold": "1us", "action": 1}},
                  "target": {"pids": [target.pid]}})

    def stops_while_spinning():
        target.send_signal(signal.SIGSTOP)
        os.waitpid(target.pid, os.WUNTRACED)
        target.send_signal(signal.SIGCONT)
        client.receive()
        return client.stream.under("spinning")

    stack = wait_until(stops_while_spinning)[0]["ustack"]
    assert stack["end"] == "root" and "deferred" not in stack["flags"]


def test_lazy_cpu_samples_without_a_timer():
    config = {"actions": [STACKS], "lazy": {"cpu": {"threshold": "5ms", "action": 1}}}
    stream = record_config(config, workload("split.c"), 15)
    assert {each["trigger"] for each in stream.samples} == {"cpu"}
    assert 0.5 < weight(stream.samples) / int(stream.run.stdout.split()[-1]) < 1.5
    assert weight(stream.under("heavy")) > weight(stream.under("light")) > 0
    for cpu in {each["cpu"] for each in stream.samples}:
        times = [each["time"] for each in stream.samples if each["cpu"] == cpu]
        assert all(after - before > 4 * MS for before, after in zip(times, times[1:]))
