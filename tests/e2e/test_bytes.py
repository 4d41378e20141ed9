"""Triggers with a weight, and what a descriptor or a string argument was."""

import os
import re

import pytest

from descriptors import check_descriptors
from harness import kperfctl, record, report, workload

MIB = 1 << 20


def writers():
    return "--", workload("writers.c")


@pytest.mark.parametrize("event, field, failed", [
    ("syscall:write:end", "ret", 0), ("syscall:write", "ret", 0), ("syscall:write", "arg2", MIB)])
def test_a_writer_of_large_blocks_outweighs_a_busy_logger(event, field, failed):
    stream = record("--on", event, "--weight", field, *writers())
    assert len(stream.under("log_lines")) == 500
    rows = {row["function"]: row for row in report()["rows"]}
    assert [rows[name]["total"]
            for name in ("save_blocks", "log_lines", "fail_to_write")] == [3 * MIB, 1000, failed]
    assert rows["main"]["measure"] == field
    assert "save_blocks" in kperfctl("report").stdout.splitlines()[2]


def test_a_duration_weighs_time_and_an_address_nothing():
    record("--on", "syscall:read", "--weight", "dur", *writers())
    assert re.search(r" \d+ ms +read_pipe", kperfctl("report").stdout.splitlines()[2])
    stream = record("--on", "syscall:write", "--weight", "arg1", *writers())
    assert "an address" in stream.run.stderr and not any(each["weight"] for each in stream.samples)


@pytest.mark.parametrize("words, message", [
    ("--weight ret", "add that"),
    ("--on syscall --weight size", "arg0"),
    ("--on syscall:write:start --weight ret", "only an end"),
    ("--on perf:page-faults --weight arg0", "weighs its count"),
])
def test_a_weight_that_cannot_be_had_is_refused(words, message):
    assert message in kperfctl("record", *words.split(), "--", "true", status=125).stderr


def test_one_event_cannot_have_two_weights(client):
    refusal = client.refused("session.create", config={
        "actions": [{"id": 1, "samplers": ["ustack"]}],
        "triggers": [{"on": "syscall", "action": 1},
                     {"on": "syscall:write", "action": 1, "weight": "ret"}]})
    assert "another weight" in refusal.message


def test_each_call_has_its_descriptor_as_it_was_then():
    stream = record("--trace", "syscall", "--stalls", "100ms", *writers())
    check_descriptors(stream, os.getcwd())
    assert re.search(r"read on pipe:\[\d+\] .* in read_pipe",
                     kperfctl("stalls", "--replay", "profile.kperf").stdout)


def test_an_end_alone_has_it_too_and_trace_prints_it():
    text = kperfctl("trace", "syscall:write:end if ret>100", "syscall:read:end if dur>100ms",
                    *writers()).stdout
    assert text.count(f"= {MIB}  {os.getcwd()}/blocks  <") == 3 and "= 1  pipe:[" in text


def test_a_very_long_path_keeps_its_end():
    folder = "/".join(["d" * 200] * 5)
    os.makedirs(folder)
    stream = record("--trace", "syscall:write:start", "--", "sh", "-c", f"echo >{folder}/file")
    assert stream.of_type("event")[0]["descriptor"]["name"] == f".../{folder[402:]}/file"


@pytest.mark.parametrize("request_, expected", [
    (":start string=arg0", "blocks"), (":end string=arg1/arg2 if arg2==5", "first")])
def test_a_probe_can_ask_for_a_string(request_, expected):
    event = f"uprobe:{workload('writers.c')}:save_blocks{request_}"
    assert [each["string"]
            for each in record("--trace", event, *writers()).of_type("event")] == [expected]
    assert f'"{expected}"' in kperfctl("trace", event, *writers()).stdout
    assert "trace the event" in kperfctl("record", "--on", event, "--", "true", status=125).stderr
