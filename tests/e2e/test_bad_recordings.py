"""Planted recordings that are costly, damaged, wrong or lossy. Nothing here needs privilege."""

import fcntl
import json
import os
import random
import resource
import subprocess
from pathlib import Path

import pytest

import costly
from harness import IS_SANITIZED, KPERFCTL, PATIENCE, ROOT, kperfctl
from planted import Planted

VIEWS = {
    "report": ["report", "--json"],
    "table": ["report", "--ignore", "main", "--no-inline"],
    "tree": ["report", "--tree", "--inverted", "--json"],
    "waits": ["report", "--by", "stall", "--json"],
    "events": ["report", "--by", "event", "--during", "syscall"],
    "gate": ["diff", "--fail-over", "10%", "profile.kperf"],
    "diff": ["diff", "--flame", "/dev/null", "profile.kperf"],
    "dump": ["dump"],
    "json": ["dump", "--json"],
    **{name: ["export", "--format", name]
       for name in ("folded", "html", "pprof", "perfetto", "perf-script")},
    "stalls": ["stalls", "--stacks", "--replay"],
    "latency": ["latency", "--log", "-", "--sched-threshold", "1ns", "--replay"],
}


def limit_resources():
    # This stops a runaway, which takes minutes. On a slow, busy processor a refusal can take 4 s.
    resource.setrlimit(resource.RLIMIT_CPU, (60 if IS_SANITIZED else 15,) * 2)
    if not IS_SANITIZED:
        # A buffer that doubles has address space that it never touches.
        resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)


def view_within_limits(view):
    """Returns "" for a result, and else the refusal."""
    run = subprocess.run([KPERFCTL, *VIEWS[view], "profile.kperf"], stdout=subprocess.DEVNULL,
                         stderr=subprocess.PIPE, text=True, preexec_fn=limit_resources,
                         timeout=PATIENCE)
    assert run.returncode in (0, 1) and "Sanitizer" not in run.stderr, (view, run.stderr[-500:])
    assert "runtime error" not in run.stderr
    return run.stderr.splitlines()[-1] if run.returncode else ""


@pytest.mark.parametrize("shape, results, refusals, words", [
    ("long_name", "report diff html pprof", "json folded perf-script", "more output"),
    ("redefine", "", "report dump stalls latency", "line 6: stack 1 is defined twice"),
    ("forget", "report diff dump json folded html pprof perfetto perf-script stalls", "", ""),
    ("deep_base", "report", "folded", "more output"),
    ("deep_samples", "", "perfetto stalls", "more output"),
    ("deep_kernel", "", "report", "more memory"),
    ("inlined", "html", "pprof", "more memory"),
    ("long_wait", "perf-script", "", ""),
    ("measures", "", "report", "kinds of counter"),
    ("huge_configuration", "", "stalls latency", "no larger than a configuration"),
    ("tiny_records", "", "html", "more records"),
    ("blank_lines", "", "dump", "more text"),
], ids=lambda value: value if value in costly.SHAPES else "")
def test_a_tiny_file_gives_a_result_or_a_refusal(shape, results, refusals, words):
    costly.save("profile.kperf", costly.lines(shape))
    for view in results.split():
        assert view_within_limits(view) == ""
    for view in refusals.split():
        assert words in view_within_limits(view)


@pytest.mark.slow
@pytest.mark.parametrize("shape", costly.SHAPES)
def test_no_view_of_any_costly_shape_runs_away(shape):
    costly.save("profile.kperf", costly.lines(shape))
    for view in VIEWS:
        refusal = view_within_limits(view)
        assert not refusal or "profile.kperf" in refusal


def test_a_trusted_file_has_no_limits():
    costly.save("profile.kperf", costly.lines("measures", lambda size: min(size, 200)))
    assert "KPERF_UNLIMITED=1" in kperfctl("report", status=1).stderr
    report = kperfctl("report", "--json", env={**os.environ, "KPERF_UNLIMITED": "1"}).stdout
    assert len(json.loads(report)["totals"]) == 200


def test_a_long_name_is_shortened_visibly_and_kept_apart():
    planted = Planted()
    names = ["w" * 16384, "é" * 100_000 + "a", "é" * 100_000 + "b"]
    for count, name in zip((3, 2, 1), names):
        planted.sample([name], count)
    planted.save()
    rows = json.loads(kperfctl("report", "--json").stdout)["rows"]
    assert [row["self_samples"] for row in rows] == [3, 2, 1] and rows[0]["function"] == names[0]
    assert "éé...[cut from 200001 bytes, " in rows[1]["function"]
    assert len(rows[1]["function"].encode()) <= 16384


def test_a_long_name_may_be_on_many_frames():
    planted = Planted()
    for address in range(300):
        planted.sample([{"function": "x" * 200_000, "address": hex(address)}])
    rows = json.loads(kperfctl("report", "--json", "-", text=False,
                               input=compress(planted.records)).stdout)["rows"]
    assert [row["self_samples"] for row in rows] == [300]


def test_deep_recursion_that_seldom_repeats_opens():
    """A recursive parser gives this: 1.4 million frames that take little room in the file."""
    planted = Planted()
    usual, rare = planted.frame("usual"), planted.frame("rare")
    generator = random.Random(1)
    for number in range(1, 401):
        frames = [usual] * 3500
        for index in generator.sample(range(3500), 30):
            frames[index] = rare
        planted.add("stack", id=number, end="root", frames=frames)
        planted.add("sample", ustack=number, weight=1)
    rows = json.loads(kperfctl("report", "--json", "-", text=False,
                               input=compress(planted.records)).stdout)["rows"]
    assert [row["total"] for row in rows] == [400, 400]


def test_a_stack_shares_any_part_of_any_base():
    planted = Planted()
    frames = [planted.frame(f"f{number}") for number in range(7)]
    stacks = [[]]
    for number in range(1, 400):
        base = number - 1 if number < 200 else number * 7919 % 200
        shared = len(stacks[base]) if number < 200 else number * 104729 % (len(stacks[base]) + 1)
        own = [frames[(number + each) % 7] for each in range(number % 3)]
        planted.add("stack", id=number, frames=own[::-1],
                    **({"base": base, "shared": shared} if base else {}))
        planted.add("sample", ustack=number)
        stacks.append(stacks[base][:shared] + own)
    planted.save()
    samples = map(json.loads, kperfctl("dump", "--json").stdout.splitlines()[1:-1])
    assert [[frame["function"] for frame in each["ustack"]["frames"]] for each in samples] == [
        [f"f{frame - 1}" for frame in stack[::-1]] for stack in stacks[1:]]


def test_a_frame_keeps_its_name_past_the_65536th():
    planted = Planted()
    frames = [planted.frame(f"f{number}") for number in range(65536)]
    planted.add("stack", id=1, end="root", frames=[frames[-1], frames[0]])
    planted.add("stack", id=2, end="root", frames=[planted.frame("last")], base=1, shared=2)
    planted.add("sample", ustack=2, weight=1)
    planted.save()
    assert kperfctl("export", "--format", "folded").stdout == "[unknown];f0;f65535;last 1\n"


@pytest.mark.parametrize("n_callers", [0, 14, 15, 40])
def test_folded_lines_are_sorted_as_text(n_callers):
    planted = Planted()
    stacks = [["f", "g"], ["f.cold"], ["f"], ["f<int>", "a"], ["f", "g", "h"], ["f0", "a"]]
    for comm in "ab", "a", "a.b", "a":
        for stack in stacks:
            planted.sample(["caller"] * n_callers + stack, who=planted.thread(comm))
    planted.save()
    lines = [line.split() for line in kperfctl("export", "--format", "folded").stdout.splitlines()]
    assert lines == sorted([";".join([comm, *["caller"] * n_callers, *stack]), count]
                           for comm, count in (("a", "2"), ("a.b", "1"), ("ab", "1"))
                           for stack in stacks)


def compress(records):
    text = "".join(json.dumps(record) + "\n" for record in records)
    return subprocess.check_output(["zstd", "-c"], input=text.encode())


def flip(data, bit):
    damaged = bytearray(data)
    damaged[bit // 8] ^= 1 << bit % 8
    Path("profile.kperf").write_bytes(damaged)


def test_every_view_keeps_what_is_before_the_damage():
    planted = Planted()
    planted.records[0]["config"]["stalls"] = {}
    planted.event(0, costly.WAKEUP, "wakeup")
    planted.sample(["early"], 10)
    n_early = len(planted.records)
    # More than the reader decompresses at once, so that text comes long before its checksum.
    planted.sample(["late"], 12_000)
    data = compress(planted.records[:n_early]) + compress(planted.records[n_early:])
    flip(data, 8 * len(data) - 1)
    for view in VIEWS.values():
        assert b"is damaged" in kperfctl(*view, "profile.kperf", text=False).stderr
    assert kperfctl("export", "--format", "folded").stdout == "main;early 10\n"
    assert "the recording is damaged" in kperfctl("export", "--format", "html").stdout

    Path("profile.kperf").write_bytes(data)
    assert kperfctl("export", "--format", "folded").stdout == "main;early 10\nmain;late 12000\n"


def test_a_flipped_bit_never_changes_what_a_released_recording_shows():
    path = ROOT / "tests/fixtures/format-1.kperf"
    data, whole = path.read_bytes(), kperfctl("dump", "--json", path).stdout
    for bit in range(0, 8 * len(data), 797):
        flip(data, bit)
        run = kperfctl("dump", "--json", status=None)
        assert whole.startswith(run.stdout) and (run.stdout == whole or "damaged" in run.stderr)


@pytest.mark.parametrize("lines, words", [
    ('{"type":"sample","weight":-1}', 'line 2: "weight": -1 is not a whole number'),
    ('{"type":"sample","weight":1.5}', '"weight": 1.5 is not'),
    ('{"type":"sample","weight":1e3}', '"weight": 1e3 is not'),
    ('{"type":"sample","weight":"7"}', '"weight": "7" is not'),
    ('{"type":"sample","weight":null}', '"weight": null is not'),
    ('{"type":"sample","weight":1,"weight":2}', '"weight" is given twice'),
    ('{"type":"sample","time":18446744073709551617}', '"time": 18446744073709551617 is not'),
    ('{"type":"sample","off_cpu":"no"}', "is not true or false"),
    ('{"type":"sample","dispatch":{"serial":-3}}', '"dispatch": "serial": -3'),
    ('{"type":"sample","weight":9223372036854775807}\n{"type":"sample","weight":1}',
     "line 3: the weights add up"),
    ('{"type":"lost","count":9223372036854775807}\n{"type":"lost","count":1}', "counts add up"),
    ('{"type":"stall","duration":-5}', '"duration": -5'),
    ('{"type":"event","args":["0x1","0x10000000000000000"]}', "16 hex digits"),
    ('{"type":"thread","id":1,"pid":4294967296}', "from 0 to 4294967295"),
    ('{"type":"thread","id":1.5}', '"id": 1.5'),
    ('{"type":"frame","id":1,"function":7}', '"function": 7 is not a string'),
    ('{"type":"stack","id":1,"frames":[-1]}', '"frames": -1'),
    ('{"type":"session","format":1,"wall_start":"yesterday"}', "RFC 3339"),
    ('{"type":"session","format":1,"start":"-4"}', '"start"'),
    ('{"type":"sample" "weight":1}', "not a JSON object"),
    ('{"type":"sample",}', "not a JSON object"),
    ('{"type":"sample","x":}', "not a JSON object"),
    ('{"type":"sample"}}', "not a JSON object"),
    ('{"type":"sample"', "not a JSON object"),
])
def test_a_bad_value_is_refused_with_its_line(lines, words):
    Path("profile.kperf").write_text('{"type":"session","format":1}\n' + lines + "\n")
    assert words in kperfctl("report", status=1).stderr


@pytest.mark.parametrize("view", ["json", "perfetto"])
def test_bytes_that_would_spoil_json_are_refused(view):
    Path("profile.kperf").write_bytes(b'{"type":"session"}\n{"type":"event","path":"\xff"}\n')
    assert "line 2: byte 25 is not UTF-8" in kperfctl(*VIEWS[view], status=1).stderr


@pytest.mark.parametrize("losses, ending", [
    ([("buffer_full", 20), ("buffer_full", 5)],
     "25 lost (25.0%: buffer_full; raise --buffer-size or lower -F)"),
    ([("novel", 5), ("rate_limit", 70)],
     "75 lost (50.0%: 70 rate_limit, 5 novel; raise --max-rate)"),
    ([("capture_buffer_full", 15)],
     "15 lost (20.0%: capture_buffer_full; raise --buffer-size or lower -F)"),
])
def test_the_quality_line_explains_a_loss(losses, ending):
    planted = Planted()
    planted.sample(["main"], 75)
    for reason, count in losses:
        planted.add("lost", time=planted.time, count=count, reason=reason)
    planted.save()
    assert kperfctl("report").stderr.endswith(f"complete, {ending}\n")
    assert ending in kperfctl("export", "--format", "html").stdout


def test_an_export_spares_a_file_that_is_being_written():
    Planted().save()
    with open("out", "w") as first:
        first.write("precious")
        first.flush()
        fcntl.lockf(first, fcntl.LOCK_EX)
        assert "already being written" in kperfctl("export", "-f", "html", "-o", "out",
                                                   status=1).stderr
    assert Path("out").read_text() == "precious"
