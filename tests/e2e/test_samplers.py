"""Each sampler's values, against what a program set or what /proc says; and editing actions."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import functions, kperfctl, read_line, record, workload

MS = 1_000_000
MIB = 1 << 20


def record_config(config, *command):
    Path("config.json").write_text(json.dumps(config))
    return record("--config", "config.json", "--", *command)


def timed(**action):
    return {"actions": [{"id": 1, **action}], "timers": [{"period": "1ms", "action": 1}]}


def kib_field(path, name):
    return 1024 * int(re.search(rf"^{name}:\s+(\d+) kB", Path(path).read_text(), re.M)[1])


def has_hardware_counters():
    result = subprocess.run(["perf", "stat", "-x,", "-e", "instructions", "true"],
                            capture_output=True, text=True)
    return result.stderr[:1].isdigit()


def test_samplers_show_the_state_that_a_program_set():
    take = "ustack,thread,sched,snapshot,task,memory,system,counters"
    stream = record("--take", take, "--", workload("thread_state.c"))
    cpu_time, faults, switches, page_ins = map(int, stream.run.stdout.split())

    batch = stream.under("as_batch")[0]
    assert (batch["sched"]["nice"], batch["sched"]["policy"]) == (0, os.SCHED_BATCH)
    assert batch["sched"]["requested_qos"] == batch["sched"]["effective_qos"] == 3
    assert (batch["snapshot"]["io_tier"], batch["snapshot"]["flags"]) == (1, [])

    first, *_, last = stream.under("at_last")
    assert last["thread"] == {"run_mode": ["running", "runnable"], "run_mode_word": 0xFFFC0003}
    sched = last["sched"]
    assert (sched["nice"], sched["base_priority"], sched["priority"]) == (10, 130, 130)
    assert (sched["requested_qos"], sched["promoted"], sched["timer_slack"]) == (2, False, 123456)
    assert 0 <= cpu_time - sched["user_time"] - sched["system_time"] < 25 * MS
    assert sched["runnable_time"] >= sched["user_time"] + sched["system_time"]
    snapshot = first["snapshot"]
    assert (snapshot["io_tier"], snapshot["flags"]) == (2, ["background"])
    assert stream.under("as_batch")[-1]["time"] < snapshot["last_made_runnable"] < first["time"]

    assert 199 * MIB < last["memory"]["anonymous"] < last["memory"]["footprint"] < 210 * MIB
    assert stream.under("short_lived")[0]["memory"]["footprint"] < 10 * MIB
    assert 45 * MS < last["task"]["ended_user_time"] + last["task"]["ended_system_time"] < 75 * MS
    assert page_ins - 5 <= last["task"]["page_ins"] <= page_ins
    assert 0 <= faults - last["counters"]["page-faults"] < 20
    assert 0 <= switches - last["counters"]["context-switches"] < 20
    assert 0 <= cpu_time - last["counters"]["task-clock"] < 25 * MS

    total = kib_field("/proc/meminfo", "MemTotal")
    assert abs(last["system"]["available"] - kib_field("/proc/meminfo", "MemAvailable")) < total / 4
    assert 200 * MIB <= last["system"]["anonymous"] < total - last["system"]["free"]

    own = [each["sched"] for each in stream.samples if each["tid"] == last["tid"]]
    for key in "user_time", "system_time", "runnable_time":
        assert [each[key] for each in own] == sorted(each[key] for each in own)


def test_a_stopped_process_agrees_with_proc(client, spawn):
    target = spawn(workload("parked_threads.c"), 1)
    read_line(target)
    target.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    config = timed(samplers=["thread", "snapshot", "task", "memory"])
    client.start({**config, "pet": {}, "target": {"pids": [target.pid]}})
    client.read_until(lambda: client.stream.samples)

    sample = client.stream.samples[0]
    assert sample["thread"]["run_mode"] == ["wait", "suspended"]
    assert sample["snapshot"]["suspend_count"] == sample["task"]["suspend_count"] == 1
    status = f"/proc/{target.pid}/status"
    assert sample["memory"]["page_tables"] == kib_field(status, "VmPTE")
    slack = os.cpu_count() * max(32, 2 * os.cpu_count()) * 4096
    assert abs(sample["memory"]["file"] - kib_field(status, "RssFile")) <= slack


def test_a_perf_counter_is_divided_among_threads_or_kept_per_cpu():
    config = timed(samplers=["ustack", "counters"], counters=["cpu-clock"])
    config["actions"].append(
        {"id": 2, "samplers": ["counters"], "counters": ["cpu-clock"], "counter_scope": "cpu"})
    config["timers"].append({"period": "5ms", "action": 2})
    stream = record_config(config, workload("wall_cycle.c"), 8, 40)
    spun, slept, _ = map(int, stream.run.stdout.split())

    own = [each["counters"]["cpu-clock"] for each in stream.under("spinning")]
    assert own == sorted(own)
    assert 0.5 * len(own) * MS < own[-1] - own[0] < spun + slept / 4

    per_cpu = [each for each in stream.samples if each["action"] == 2]
    for cpu in {each["cpu"] for each in per_cpu}:
        lags = [each["time"] - each["counters"]["cpu-clock"]
                for each in per_cpu if each["cpu"] == cpu]
        assert max(lags) - min(lags) < 40 * MS


def test_inscyc_counts_or_says_why_it_cannot():
    command = "--take", "ustack,inscyc", "--", workload("split.c"), 3
    if not has_hardware_counters():
        message = kperfctl("record", *command, status=125).stderr
        assert "unsupported" in message and "inscyc needs hardware counters" in message
        return
    first, *_, last = (each["inscyc"] for each in record(*command).under("heavy"))
    cycles = last["cycles"] - first["cycles"]
    assert 0.1 * cycles < last["instructions"] - first["instructions"] < 10 * cycles


def test_actions_have_their_own_filter_and_depth_and_can_be_edited(client, spawn):
    one, other = (spawn(workload("wall_cycle.c"), 10000, 10) for _ in range(2))
    config = timed(samplers=["ustack"], userdata=7, pid=one.pid, udepth=2)
    session = client.start({**config, "target": {"pids": [one.pid, other.pid]}})
    client.read_until(lambda: len(client.stream.under("spinning")) > 5)

    edited = {"id": 1, "samplers": ["ustack", "memory"], "userdata": 0xFFFFFFFF, "pid": other.pid}
    client.call("session.configure", session=session, config={"actions": [edited]})
    client.read_until(lambda: any(each["pid"] == other.pid for each in client.stream.under("main")))
    assert client.refused("session.configure", session=session, config={"pet": {}}).name == "busy"

    before = [each for each in client.stream.samples if each["userdata"] == 7]
    assert {each["pid"] for each in before} == {one.pid}
    assert any(each["ustack"]["end"] == "depth" for each in before)
    assert not any("memory" in each for each in before)
    after = [each for each in client.stream.samples if each["pid"] == other.pid]
    assert all(each["userdata"] == 0xFFFFFFFF and "memory" in each for each in after)


def test_a_swift_async_chain_follows_the_stack():
    stream = record("--", workload("async_frames.c", "-fno-omit-frame-pointer"))

    def own_frames(stack):
        return [frame["function"] for frame in stack["frames"] if not frame.get("inlined")]

    def in_leaf(name):
        return [stack for stack in stream.ustacks if own_frames(stack)[:1] == [name]]

    assert in_leaf("busy") and in_leaf("busy_in_a_cycle") and in_leaf("busy_alone")
    for stack in in_leaf("busy"):
        names, index = functions(stack), stack["async_index"]
        assert "has_async" in stack["flags"] and stack["end"] == "root"
        assert own_frames(stack)[:3] == ["busy", "async_function", "main"]
        assert names[index - 1] == "_start"
        assert names[index:] == ["resume_inner", "resume_outer"] and stack["async_length"] == 2
    for stack in in_leaf("busy_in_a_cycle"):
        assert (stack["async_length"], stack["end"]) == (512, "depth")
    assert not any("has_async" in stack["flags"] for stack in in_leaf("busy_alone"))


@pytest.mark.parametrize("config, words", [
    (timed(samplers=["counters"], counters=["page-fault"]), "page-faults"),
    (timed(samplers=["counters"], counters=[]), "1 to 8"),
    (timed(samplers=["ustack"], counters=["page-faults"]), 'add "counters"'),
    ({**timed(), "pet": {"timer": 1}}, "no timer 1"),
    ({**timed(), "pet": {"idle_rate": 0}}, "idle_rate"),
    ({**timed(), "lazy": {"wait": {"action": 1}}}, "threshold"),
    ({**timed(), "lazy": {"cpu": {"threshold": "1ms", "action": 2}}}, "no action 2"),
    ({**timed(), "lazy": {"wiat": {}}}, "wait"),
])
def test_a_bad_configuration_is_explained(client, config, words):
    error = client.refused("session.create", config=config)
    assert error.name == "invalid_config" and words in error.message
