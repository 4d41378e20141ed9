"""The events of a user without privileges, through a daemon that has them."""

import json
import os
import re

import pytest

from harness import functions, read_line, workload
from users import ALICE, as_user, connect_as, open_site

STACKS = [{"id": 1, "samplers": ["ustack"]}]


@pytest.fixture
def site():
    with open_site() as opened:
        yield opened


@pytest.fixture
def program(site):
    return site.share(workload("probed.c", "-no-pie"))


def start_waiting(spawn, program, **options):
    process = spawn(program, "wait", **options)
    assert read_line(process) == "ready"
    return process


def work(process):
    process.stdin.write(b"go\n")
    read_line(process)


def test_events_show_no_kernel_address_and_no_other_user(site, spawn, program):
    alice = connect_as(site.start(), ALICE)
    process = start_waiting(spawn, program, **as_user(ALICE))
    session = alice.start({"target": {"pids": [process.pid]},
                           "trace": ["sched", "irq", "timer", "fault", "callback"]})
    work(process)
    alice.call("session.stop", session=session)
    events = alice.stream.of_type("event")
    assert {"sched:wakeup", "timer:set", "fault"} <= {each["name"] for each in events}
    assert not re.search(r"0xffff[89a-f][0-9a-f]{11}", json.dumps(
        [each["args"][1:] if each["name"].startswith("timer") else each for each in events]
    ))
    threads = [thread for each in events for thread in (each, each.get("other")) if thread]
    others = {(each["tid"], each["comm"]) for each in threads
              if each["pid"] != process.pid and not each["comm"].startswith("swapper")}
    assert (0, "another user") in others
    assert not any(tid == os.getpid() for tid, _ in others)


def test_probes_are_set_in_the_target_alone(site, spawn, program):
    alice = connect_as(site.start(), ALICE)
    own = start_waiting(spawn, program, **as_user(ALICE))
    roots = start_waiting(spawn, program)

    def code_of(process):
        with open(f"/proc/{process.pid}/maps") as maps:
            line = next(line for line in maps if " r-xp " in line and str(program) in line)
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(start)
            return memory.read(end - start)

    untouched = code_of(roots)
    events = [f"uprobe:{program}:descend:start", f"usdt:{program}:shop:sale"]
    session = alice.start({"target": {"pids": [own.pid]}, "actions": STACKS,
                           "triggers": [{"on": event, "action": 1} for event in events]})
    assert code_of(own) != untouched and code_of(roots) == untouched
    work(roots)
    work(own)
    alice.call("session.stop", session=session)
    leaves = [functions(stack)[0] for stack in alice.stream.ustacks]
    assert leaves == ["descend"] * 4 + ["sell"] * 3


def test_what_would_reveal_more_is_refused(site, spawn, program):
    private = site.share(workload("emit.c"))
    os.chmod(private, 0o700)
    alice = connect_as(site.start(), ALICE)
    process = start_waiting(spawn, program, **as_user(ALICE))
    session = alice.start({"target": {"pids": [process.pid]}, "actions": STACKS})
    for event in ["tracepoint:sched:sched_switch", "watch:0xffffffff81000000/8:w",
                  f"uprobe:{private}:main"]:
        refusal = alice.refused("session.configure", session=session,
                                config={"triggers": [{"on": event, "action": 1}]})
        assert refusal.name == "permission_denied", refusal.message
