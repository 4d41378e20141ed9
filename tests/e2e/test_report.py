"""`report`, `diff`, `dump` and folded stacks, on recordings whose contents are known."""

import json
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import kperfctl, workload
from planted import AWKWARD_NAMES, MS, Planted, awkward, service

CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def rows(*arguments):
    return json.loads(kperfctl("report", "--json", *arguments).stdout)["rows"]


def column(key, value, *arguments):
    return {row.get(key): row[value] // MS for row in rows(*arguments) if row[value]}


def folded(*arguments):
    lines = kperfctl("export", "--format", "folded", *arguments).stdout.splitlines()
    stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def test_a_real_split_is_in_the_report_and_the_folded_stacks():
    kperfctl("record", "--", workload("split.c"), 15)
    total = column("function", "total")
    assert abs(total["heavy"] / (total["heavy"] + total["light"]) - 0.75) < 0.06
    assert sum(n for stack, n in folded().items() if ";main;heavy" in stack) == total["heavy"]


@pytest.mark.parametrize("by, key, expected", [
    ("function", "function", {"mix": 150, "light": 50, "schedule": 200}),
    ("line", "line", {7: 150, 20: 50, None: 200}),
    ("module", "module", {"app": 200, "[kernel]": 200}),
    ("thread", "tid", {101: 200, 100: 200}),
    ("process", "comm", {"main": 400}),
    ("queue", "queue", {"app.db": 150, "app.ui": 50, "[no queue]": 200}),
])
def test_rows_by_each_key(by, key, expected):
    service().save()
    assert column(key, "self", "--by", by) == expected


def test_self_and_total_match_a_plain_count_of_random_recursive_stacks():
    generator = random.Random(1)
    planted, own, total = Planted(), Counter(), Counter()
    for _ in range(400):
        stack = generator.choices("abcdef", k=generator.randint(1, 12))
        stack = ["a", "b"] * generator.choice([0, 8, 20]) + stack
        planted.sample(stack)
        own[stack[-1]] += 1
        total.update(set(stack))
        if generator.random() < 0.02:
            planted.forget()
    planted.save()
    assert column("function", "self") == own
    assert column("function", "total") == total


def test_waiting_is_told_apart():
    service().save()
    assert column("function", "total_off_cpu") == dict.fromkeys(
        ["start", "main", "nap", "schedule"], 200)
    result = kperfctl("report")
    assert "200 ms on-CPU and 200 ms off-CPU" in result.stdout
    assert re.search(r"100.0% +400 ms +200 ms +200 ms +start", result.stdout)
    assert "201 samples, 100.0% of user stacks complete, 0 lost" in result.stderr
    assert folded()["main;start;main;nap;schedule;[off-cpu]"] == 200


@pytest.mark.parametrize("choice, expected", [
    ("--queue app.ui", {"light": 50}),
    ("--queue 17", {"mix": 150}),
    ("--thread worker", {"mix": 150, "light": 50}),
    ("--thread 100", {"schedule": 200}),
    ("--pid 100 --on-cpu", {"mix": 150, "light": 50}),
    ("--off-cpu", {"schedule": 200}),
    ("--from 140.5ms --to 230ms", {"mix": 10, "light": 50, "schedule": 30}),
    ("--from 250ms --to 260ms", {"schedule": 10}),
])
def test_filters(choice, expected):
    service().save()
    assert column("function", "self", *choice.split()) == expected
    assert len(folded(*choice.split())) == len(expected)


def test_a_filter_that_leaves_nothing_says_so():
    service().save()
    assert "report --by queue" in kperfctl("report", "--queue", "app.bd").stderr


def test_unlike_weights_are_never_added():
    planted = Planted()
    planted.sample(["f"], 2, weight=1, trigger="kdebug")
    planted.sample(["f"], 3)
    planted.sample(["f"], 4, weight=100, trigger="counter", event="perf:page-faults/100")
    planted.sample(["f"], 5, weight=1000, trigger="counter", event="perf:cycles/1000")
    planted.save()
    assert [(row["measure"], row["self"]) for row in rows()] == [
        ("time", 3 * MS), ("events", 2), ("page-faults", 400), ("cycles", 5000)]
    assert folded() == {"main;f": 3}
    assert "--measure cycles" in kperfctl("export", "--format", "folded").stderr
    assert folded("--measure", "page-faults") == {"main;f": 400}


def test_cut_and_missing_stacks_say_why():
    planted = Planted()
    planted.sample(["deep"], end="stack_limit")
    planted.sample(None, kernel=["do_exit"], no_ustack="exit")
    planted.sample(None)
    planted.save()
    assert list(folded()) == [
        "main;[cut: stack_limit];deep", "main;[exit];do_exit", "main;[no stack]"]


def test_late_names_are_in_every_view():
    planted = Planted()
    planted.sample(["main", "0x1000"])
    planted.add("rename", frame=planted.frame("0x1000"), function="Late.name", file="L.c", line=4)
    planted.forget()
    planted.sample(["main", "other"])
    planted.save()
    assert column("function", "self") == {"Late.name": 1, "other": 1}
    assert "L.c:4" in kperfctl("report", "--by", "line").stdout
    views = [["dump"], ["dump", "--json"]]
    views += [["export", "--format", name] for name in ("html", "perfetto", "perf-script")]
    for view in views:
        text = kperfctl(*view).stdout
        assert "Late.name" in text and "other" in text and "0x1000" not in text, view
    piped = kperfctl("dump", "-", input=Path("profile.kperf").read_text())
    assert "1 frames were named after" in piped.stderr


def test_dump_shows_every_key_and_stack():
    planted = Planted()
    waker = {"who": planted.thread("disk", 7), "ustack": planted.stack(["unlock"])}
    planted.stall([{"function": "save", "file": "io.c", "line": 9}], 25 * MS, syscall="fsync",
                  waker=waker, novel={"key": [1, "a b"]})
    planted.save()
    assert kperfctl("dump").stdout.splitlines()[1:-1] == [
        "0.025000 stall main[100/100] duration=25ms blocked=24ms runnable=1ms syscall=fsync"
        ' waker=disk[100/7] novel.key=[1,"a b"]',
        "    ustack: valid end=root",
        "      save  app  io.c:9",
        "    waker.ustack: valid end=root",
        "      unlock  app",
    ]


def test_diff_puts_what_got_slower_first_across_two_builds():
    for name, counts in ("old", (30, 20, 10, 0)), ("new", (30, 5, 50, 2)):
        planted = Planted(module=f"app-{name}")
        for function, count in zip(["same", "faster", "slower", "added"], counts):
            planted.sample(["main", function], count)
        planted.save(name)
    changes = json.loads(kperfctl("diff", "--json", "old", "new").stdout)["rows"]
    assert [(row["function"], row["self"]["change"] // MS) for row in changes] == [
        ("slower", 40), ("added", 2), ("main", 0), ("same", 0), ("faster", -15)]
    table = kperfctl("diff", "--limit", 2, "old", "new").stdout.splitlines()
    assert table[0] == "time: 60 ms before, 87 ms after: +27 ms (+45.0%)"
    assert re.match(r" +\+40 ms +10 ms +50 ms .* slower", table[2])
    assert re.match(r" +-15 ms .* faster", table[3])


def test_diff_refuses_unlike_weights():
    service().save("timed")
    planted = Planted()
    planted.sample(["f"], weight=1, trigger="kdebug")
    planted.save("counted")
    result = kperfctl("diff", "--flame", "page.html", "timed", "counted", status=1)
    assert "timed weighs time and counted weighs events" in result.stderr
    assert not Path("page.html").exists()


@pytest.mark.parametrize("view", [
    "dump", "diff profile.kperf profile.kperf", "diff --by queue profile.kperf profile.kperf",
    *(f"report --by {key}" for key in ("function", "line", "module", "thread", "queue")),
    "export --format folded", "export --format perf-script",
])
def test_names_stay_text_on_a_terminal(view):
    awkward().save()
    result = kperfctl(*view.split())
    assert not CONTROL.search((result.stdout + result.stderr).replace("\t", ""))
    assert "new\\x0aline" in result.stdout and "\\x1b[31mred" in result.stdout


def test_names_keep_the_shape_of_each_format():
    awkward().save()
    assert [len(stack.split(";")) for stack in folded()] == [3] * len(AWKWARD_NAMES)
    assert {row["function"] for row in rows()} == {"start", *AWKWARD_NAMES}
    trace = json.loads(kperfctl("export", "--format", "perfetto").stdout)
    assert {event["name"] for event in trace["traceEvents"]} >= set(AWKWARD_NAMES)


def test_a_real_program_with_an_awkward_name_is_in_every_view():
    program = Path(os.fsdecode(b'";\n\x1b[1m\xff<b>\xe2\x98')).resolve()
    shutil.copy(workload("split.c"), program)
    kperfctl("record", "--", program, 2)
    assert '";\n\x1b[1m\ufffd<b>\ufffd\ufffd' in column("comm", "self", "--by", "thread")
    assert any(stack.startswith('":\\x0a\\x1b[1m') for stack in folded())
    assert json.loads(kperfctl("export", "--format", "perfetto").stdout)["traceEvents"]
    for view in "dump", "report", "export --format perf-script", "export --format html":
        assert not CONTROL.search(kperfctl(*view.split()).stdout.replace("\t", "")), view


def test_bytes_that_are_not_utf8_do_not_spoil_an_export():
    planted = Planted()
    planted.sample(["NAME"], 2, who=planted.thread("NAME"), dispatch={"serial": 1, "label": "NAME"})
    path = Path(planted.save())
    path.write_bytes(path.read_bytes().replace(b"NAME", b"a\xffb\xe2\x98"))
    for name in "folded", "html", "perfetto", "perf-script":
        assert kperfctl("export", "--format", name, text=False).stdout.decode()
    assert rows()[0]["function"] == "a\ufffdb\ufffd\ufffd"


@pytest.mark.parametrize("words, status, message", [
    ("export", 2, "needs --format"),
    ("export --format pprf", 2, "pprof"),
    ("report --by thraed", 2, "thread"),
    ("report --by func", 2, 'the nearest is "function"'),
    ("report --o", 2, "--on-cpu or --off-cpu"),
    ("report -o out", 2, "--help lists the options\n"),
    ("report --from 0", 0, "201 samples"),
    ("stalls profile.kperf", 2, "after --replay"),
    ("trace syscall if ret==0 -- true", 2, "put quotes"),
    ("report --from 2s --to 1s", 2, "--to must be later"),
    ("report --from soon", 2, "not a duration"),
    ("report --on-cpu --off-cpu", 2, "or neither"),
    ("report absent.kperf", 1, "absent.kperf"),
    ("export --format folded -o no/such/folder", 1, "cannot write"),
    ("export --format folded -o profile.kperf", 1, "the recording itself"),
    ("export --format html -o /dev/full", 1, "No space left"),
    ("export --format perfetto -o profile.kperf /dev/null", 1, "holds no recording"),
    ("diff profile.kperf", 2, "BEFORE AFTER"),
])
def test_mistakes_are_explained_and_destroy_nothing(words, status, message):
    contents = Path(service().save()).read_bytes()
    assert message in kperfctl(*words.split(), status=status).stderr
    assert Path("profile.kperf").read_bytes() == contents


def test_an_empty_recording_has_empty_views():
    Planted().save()
    assert rows() == [] and folded() == {}
    assert json.loads(kperfctl("export", "--format", "perfetto").stdout) == {"traceEvents": []}
    for name in "html", "pprof", "perf-script":
        assert "0 samples" in kperfctl("export", "--format", name, "-o", name).stderr


def test_help_is_a_word_for_the_option():
    assert kperfctl("help").stdout == kperfctl("--help").stdout
    assert kperfctl("help", "report").stdout == kperfctl("report", "--help").stdout


def test_a_view_of_samples_says_why_there_are_none():
    planted = Planted()
    planted.stall(["main"], 30 * MS)
    planted.save()
    assert "--by stall" in kperfctl("report", "--by", "line").stderr
    assert "--by stall" in kperfctl("export", "--format", "folded").stderr
    Path("cut").write_text(json.dumps(planted.records[0]) + "\n")
    assert "no samples before the cut" in kperfctl("report", "cut").stderr


def test_a_dump_is_not_taken_for_a_damaged_recording():
    Path("dump.json").write_text(kperfctl("dump", "--json", service().save()).stdout)
    assert "give the recording itself" in kperfctl("report", "dump.json", status=1).stderr


def test_diff_says_when_only_one_side_sampled_waiting():
    running = Planted()
    running.sample(["main"], 10)
    files = running.save("cpu"), service().save("wall")
    assert "only wall has samples of waiting" in kperfctl("diff", *files).stderr
    assert "waiting" not in kperfctl("diff", "--on-cpu", *files).stderr


def test_a_pid_that_is_used_again_has_a_row_for_each_program():
    planted = Planted()
    for names in [["sh", "nginx"], ["nginx"], ["redis"]]:
        for name in names:
            planted.sample(["main"], count=10, who=planted.thread(name))
        planted.forget()
    planted.save()
    rows = json.loads(kperfctl("report", "--json", "--by", "process").stdout)["rows"]
    assert [(row["comm"], row["pid"], row["self_samples"]) for row in rows] == \
        [("nginx", 100, 30), ("redis", 100, 10)]
