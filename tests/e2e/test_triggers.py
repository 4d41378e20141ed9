"""Triggers: which events give a sample, and whose stack it is."""

import random
import struct

import pytest

from harness import Stream, functions, read_line, record, workload

MASKS = [0xFF000000, 0xFF000003, 0xFFFF0000, 0xFFFF0003, 0xFFFFFFFC, 0xFFFFFFFF]
STACKS = [{"id": 1, "samplers": ["ustack"]}]
NEIGHBOURS = [
    0x21010004, 0x21010005, 0x21010006, 0x21010008, 0x21010009, 0x21020004, 0x21020005,
    0x22010004, 0x22010005,
]


def pack(entries):
    types = bytearray(16)
    for index, (kind, _) in enumerate(entries[:32]):
        types[index // 2] |= kind << (index % 2 * 4)
    return (types + b"".join(struct.pack("<I", value) for _, value in entries)).hex()


def script(debugids):
    return "".join(f"event {debugid} 0 0 0 0\n" for debugid in debugids)


class Emitter:
    """A running program whose events a session samples."""

    def __init__(self, client, spawn, **config):
        self.client = client
        self.process = spawn(workload("emit.c"))
        self.run("")
        self.session = client.start(
            {"target": {"pids": [self.process.pid]}, "actions": STACKS, **config}
        )

    def run(self, commands):
        self.process.stdin.write(f"{commands}sync\n".encode())
        assert read_line(self.process) == "synced"

    def configure(self, **config):
        self.client.call("session.configure", session=self.session, config=config)

    def stop(self):
        self.client.call("session.stop", session=self.session)
        return Stream(self.client.records)


@pytest.mark.parametrize("kind, text", list(enumerate([
    "C0x21", "C0x21:start", "S0x2101", "S0x2101:start", "D0x21010004", "D0x21010004:start",
])))
def test_each_match_type_samples_exactly_its_events(kind, text):
    stream = record("--on", text, "--", workload("emit.c"), input=script(NEIGHBOURS))
    expected = [each for each in NEIGHBOURS if each & MASKS[kind] == 0x21010005 & MASKS[kind]]
    assert [sample["debugid"] for sample in stream.samples] == expected
    for sample in stream.samples:
        assert (sample["trigger"], sample["weight"]) == ("kdebug", 1)
        assert sample["ustack"]["end"] == "root"
        names = functions(sample["ustack"])
        assert names[names.index("emitter"):][:3] == ["emitter", "obey", "main"]
    assert not stream.of_type("event")


def test_the_kernel_matches_packed_filters_as_the_mask_table_says(client, spawn):
    chance = random.Random(4)

    def any_id():
        return (chance.choice([0x21, 0x22, 0x25, 0xA1]) << 24 | chance.choice([0, 1, 0xFF]) << 16
                | chance.choice([0, 1, 0x3FFF]) << 2 | chance.randrange(3))

    emitter = Emitter(client, spawn, trace=["D0x21770000"])
    expected = []
    for count in [1, 2, 3, 5, 8, 13, 32, 0] * 3:
        kinds = chance.choices(range(6), weights=[1, 2, 4, 8, 8, 8], k=count)
        entries = [(kind, any_id() & MASKS[kind]) for kind in kinds]
        emitter.configure(triggers=[{"filter": pack(entries) if entries else "", "action": 1}])
        debugids = [any_id() for _ in range(100)]
        emitter.run(script(debugids))
        expected += [
            each for each in debugids
            if each >> 24 != 0x25 and any(each & MASKS[kind] == value for kind, value in entries)
        ]
    assert 200 < len(expected) < 2000
    assert [sample["debugid"] for sample in emitter.stop().samples] == expected


def test_the_profilers_class_is_traced_but_never_triggers():
    stream = record("--on", "C0x25", "--trace", "C0x25", "--", workload("emit.c"),
                    input=script([0x25010004]))
    assert [event["debugid"] for event in stream.of_type("event")] == [0x25010004]
    assert not stream.samples


def test_each_matching_action_runs_once(client, spawn):
    triggers = [{"on": "C0x21", "action": 1}, {"on": "S0x2101", "action": 1},
                {"on": "S0x2101", "action": 32}, {"on": "S0x2102", "action": 2}]
    actions = [{"id": number, "samplers": ["ustack"]} for number in (1, 2, 32)]
    emitter = Emitter(client, spawn, triggers=triggers, actions=actions)
    emitter.run(script([0x21010004]))
    stream = emitter.stop()
    assert [sample["action"] for sample in stream.samples] == [1, 32]
    assert stream.summary["captures"] == 1


def test_conditions_are_judged_on_arguments_results_and_durations(client, spawn):
    values = [0, 3, 6, 2**32 - 100, 2**64 - 100, 2**63]
    cases = {
        "arg0==3": [3],
        "arg0 != 3 && arg0<7": [0, 6],
        "arg0>=0x8000000000000000": [2**64 - 100, 2**63],
        "arg0==-100": [2**32 - 100, 2**64 - 100],
        "arg0&2": [3, 6],
        "arg0==0 || arg0>3 && arg0<=6 || arg3==1": [0, 6],
    }
    emitter = Emitter(client, spawn)
    for condition in cases:
        emitter.configure(trace=[f"C0x21 if {condition}"])
        emitter.run("".join(f"event 0x21010004 {value} 0 0 0\n" for value in values))
    emitter.configure(trace=["S0x2102:end if arg1==7 && dur>40ms && ret<0"])
    for argument, pause, result in [(7, 50, 2**64 - 1), (7, 50, 1), (8, 50, 2**64 - 2)]:
        emitter.run(f"event 0x21020001 0 {argument} 0 0\nsleep {pause}\n"
                    f"event 0x21020002 {result} 0 0 0\n")
    emitter.configure(trace=["S0x2102:end if dur>5m"])
    emitter.run(script([0x21020001, 0x21020002]))
    seen = [int(event["args"][0], 16) for event in emitter.stop().of_type("event")]
    assert seen == sum(cases.values(), []) + [2**64 - 1]


def test_a_rate_limit_counts_what_it_skips(client, spawn):
    triggers = [{"on": "C0x22", "action": 1}, {"on": "C0x21", "action": 1, "max_rate": 10}]
    emitter = Emitter(client, spawn, triggers=triggers)
    emitter.run(script([0x21010004, 0x22010004] * 300))
    stream = emitter.stop()
    times = [sample["time"] for sample in stream.samples]
    limited = [sample for sample in stream.samples if sample["debugid"] == 0x21010004]
    assert len(stream.samples) - len(limited) == 300
    assert 10 <= len(limited) <= 10 * (1 + (times[-1] - times[0]) // 10**9)
    losses = stream.of_type("lost")
    assert {(lost["reason"], lost["trigger_index"]) for lost in losses} == {("rate_limit", 1)}
    assert sum(lost["count"] for lost in losses) == 300 - len(limited)


def test_a_refused_change_points_at_its_cause_and_keeps_the_old_triggers(client, spawn):
    old = [{"on": "S0x2101", "action": 1}]
    emitter = Emitter(client, spawn, triggers=old)
    program = workload("emit.c")
    refusals = [
        ({"on": "syscall:wirte"}, '"syscall:write"'),
        ({"on": "write"}, 'nearest are "syscall:write"'),
        ({"on": "perf:page-fault/10"}, '"page-faults"'),
        ({"on": "syscall if arg4==1"}, 'at "arg4==1"'),
        ({"on": "syscall if arg0==1 &&"}, "at the end of the condition"),
        ({"on": "syscall:write:start if ret<0"}, "only an end"),
        ({"on": f"uprobe:{program}:emiter"}, 'no function "emiter"; the nearest is "emitter"'),
        ({"on": f"usdt:{program}:no:such"}, 'no USDT probe "no:such"'),
        ({"on": "tracepoint:sched:sched_swich"}, '"sched:sched_switch"'),
        ({"on": "watch:0x1001/8:w"}, "multiple of the length"),
        ({"filter": pack([(0, 0x21000000)] * 33)}, "33 entries"),
        ({"filter": pack([(0, 0x21000000)] * 32)}, "33 entries"),
        ({"filter": pack([(0, 0), (6, 0)])}, "entry 1 has type 6"),
        ({"filter": pack([(0, 0x21010000)])}, "outside"),
        ({"filter": pack([(0, 0)]) + "00"}, "ragged"),
    ]
    for trigger, expected in refusals:
        triggers = [{"on": "C0x22", "action": 1}, {**trigger, "action": 1}]
        error = client.refused("session.configure", session=emitter.session,
                               config={"triggers": triggers})
        assert error.name == "invalid_config", error.message
        assert "triggers[1]" in error.message and expected in error.message
    error = client.refused("session.configure", session=emitter.session,
                           config={"triggers": old * 33})
    assert "triggers[32]" in error.message

    assert client.call("session.get", session=emitter.session)["config"]["triggers"] == old
    emitter.run(script([0x22010004, 0x21010004]))
    assert [sample["debugid"] for sample in emitter.stop().samples] == [0x21010004]


def test_every_write_of_dd_gives_a_whole_stack():
    stream = record("--on", "syscall:write:end if arg0==1", "--",
                    "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=5000")
    assert (len(stream.samples), stream.summary["lost"]) == (5000, 0)
    assert stream.share_complete() == 1
    assert all("write" in " ".join(functions(stack)[:4]) for stack in stream.ustacks)


def test_a_syscalls_start_and_end_share_one_capture():
    stream = record("--on", "syscall:write if arg0==1", "--",
                    "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10")
    assert (len(stream.samples), stream.summary["captures"]) == (20, 10)
    assert all("deferred" in stack["flags"] for stack in stream.ustacks)
