"""Callers, callees, trees and the filters by function, from a file and over the socket."""

import json
import os
import random
import re
import subprocess
from collections import Counter
from datetime import datetime, timedelta

import pytest

from harness import KPERFCTL, PYTHON, kperfctl, read_line, report, wait_until, workload
from needs import need_program
from planted import MS, Planted, service
from users import timer_config


def totals(*arguments, key="total"):
    return {row["function"]: row[key] // MS for row in report(*arguments)["rows"] if row[key]}


def paths(node, path=()):
    """Each node's total, by the functions that lead to it."""
    found = {path: node["total"] // MS} if path else {}
    for child in node["children"]:
        found |= paths(child, (*path, child["function"]))
    return found


@pytest.fixture
def recursive():
    generator = random.Random(2)
    stacks = [generator.choices("abcde", k=generator.randint(1, 9)) for _ in range(300)]
    planted = Planted()
    for stack in stacks:
        planted.sample(stack)
    planted.save()
    return stacks


def test_callers_split_as_planted_and_recursion_counts_once():
    kperfctl("record", "--", workload("requests.c"), 150)
    callers = totals("--callers", "hash")
    assert set(callers) == {"lookup", "store"} and sum(callers.values()) == totals()["hash"]
    assert abs(callers["lookup"] / totals()["hash"] - 0.75) < 0.06
    assert list(totals("--callees", "handle"))[0] == "lookup"


def test_each_call_weighs_the_samples_that_have_it(recursive):
    calls = Counter(call for stack in recursive for call in set(zip(stack, stack[1:])))
    assert totals("--callers", "a") == {name: calls[name, "a"] for name in "bcde"}
    assert totals("--callees", "a") == {name: calls["a", name] for name in "bcde"}


def test_calls_agree_with_pprof(recursive):
    need_program("go")
    kperfctl("export", "--format", "pprof", "-o", "profile.pb.gz")
    text = subprocess.check_output(
        ["go", "tool", "pprof", "-unit=ms", "-peek", "^a$", "-edgefraction=0", "-symbolize=none",
         "profile.pb.gz"], text=True)
    above, below = re.split(r"\n.*\| a\n", text)
    for option, part in ("--callers", above), ("--callees", below):
        calls = re.findall(r"(\d+)ms +[\d.]+% \|   (\w)", part)
        assert totals(option, "a") == {name: int(weight) for weight, name in calls}


def test_a_tree_has_every_path_in_either_direction(recursive):
    for options, step in ((), 1), (("--inverted",), -1):
        tree = report("--tree", *options)["tree"]
        assert tree["total"] == len(recursive) * MS
        assert paths(tree) == Counter(tuple(stack[::step][:length + 1])
                                      for stack in recursive for length in range(len(stack)))


def test_a_limit_keeps_the_heaviest_part_of_a_tree(recursive):
    whole, answer = paths(report("--tree")["tree"]), report("--tree", "--limit", 12)
    kept = paths(answer["tree"])
    assert sorted(kept.values()) == sorted(whole.values())[-12:]
    assert answer["omitted"] == len(whole) - 12


def test_a_tree_is_drawn():
    service().save()
    lines = kperfctl("report", "--tree", "--on-cpu").stdout.splitlines()[2:]
    assert [line[26:] for line in lines] == [
        "start  app", "serve  app", "|- heavy  app", "|  mix  app", "`- light  app"]


@pytest.mark.parametrize("choice, expected", [
    ("--focus ^heavy$", {"mix": 150}),
    ("--focus sched", {"schedule": 200}),
    ("--focus serve --ignore (?i)MIX|nap", {"light": 50}),
    ("--no-inline --on-cpu", {"heavy": 150, "light": 50}),
    ("--frames language --off-cpu", {"nap": 200}),
])
def test_filters_by_function(choice, expected):
    service().save()
    assert totals(*choice.split(), key="self") == expected


@pytest.mark.parametrize("view", ["dump", "export --format folded", "export --format perf-script",
                                  "export --format html", "diff profile.kperf profile.kperf"])
def test_every_view_takes_them(view):
    service().save()
    text = kperfctl(*view.split(), "--focus", "heavy", "--no-inline").stdout
    assert "heavy" in text and "app.c:20" not in text and not re.search(r"\bnap\b|mix\.h", text)


def test_a_name_that_comes_late_is_focused_on():
    planted = Planted()
    planted.sample(["main", "0x1000"], 3)
    planted.sample(["main"])
    planted.add("rename", frame=planted.frame("0x1000"), function="late")
    planted.save()
    assert totals("--focus", "late") == {"main": 3, "late": 3}


def test_a_process_is_known_by_name_while_its_main_thread_sleeps():
    script = ("import threading, ctypes, time\n"
              "def spin():\n"
              "    ctypes.CDLL(None).prctl(15, b'helper')\n"
              "    print(flush=True)\n"
              "    while True: pass\n"
              "threading.Thread(target=spin).start()")
    with subprocess.Popen([PYTHON, "-c", script], stdout=subprocess.PIPE) as target:
        try:
            read_line(target)
            kperfctl("record", "-d", "200ms", "-p", target.pid)
        finally:
            target.kill()
    assert "helper" in {row["comm"]
                        for row in report("--by", "thread", "--process", "python3")["rows"]}
    assert [row["comm"] for row in report("--by", "process")["rows"]] == ["python3"]


def test_sorting_by_total():
    service().save()
    assert list(totals("--sort", "total", "--on-cpu")) == ["serve", "start", "mix", "heavy",
                                                           "light"]


def test_a_table_of_waiting_leads_with_the_programs_function():
    planted = Planted()
    sleep = {"function": "clock_nanosleep", "module": "libc.so.6"}
    planted.sample(["main", "nap", sleep], kernel=["do_nanosleep", "schedule"], off_cpu=True)
    planted.save()
    for options in (), ("--tree", "--inverted"):
        assert kperfctl("report", *options).stdout.splitlines()[2].endswith(" nap  app")
    assert "schedule" in kperfctl("report", "--frames", "all").stdout.splitlines()[2]


@pytest.mark.parametrize("words, status, message", [
    ("--callers haevy", 1, 'the nearest is "heavy"'),
    ("--focus haevy", 0, 'no function matches --focus "haevy"; the nearest is "heavy"'),
    ("--ignore ligth", 0, 'the nearest is "light"'),
    ("--focus (heavy", 2, "bad regular expression"),
    ("--process mian", 0, 'no process matches --process "mian"; the nearest is'),
    ("--thread wroker", 0, 'the nearest is "worker"'),
    ("--focus heavy --off-cpu", 0, "nothing passes the filter"),
    ("--from 1m", 0, "the last record is at 400 ms"),
    ("--tree --callers mix", 2, "only one of"),
    ("--inverted", 2, "add --tree"),
    ("--tree --by thread", 2, "not by thread"),
    ("--by event --focus mix", 2, "no stack"),
    ("--by stall --on-cpu", 2, "only samples"),
])
def test_mistakes_are_explained(words, status, message):
    service().save()
    assert message in kperfctl("report", *words.split(), status=status).stderr


def test_a_runaway_expression_is_refused():
    planted = Planted()
    planted.sample(["a" * 60 + "!"])
    planted.save()
    assert "simplify" in kperfctl("report", "--focus", "^(a+)+$", status=1).stderr


def test_long_names_fit_and_can_be_asked_for_as_shown():
    name = "std::map<" + ", ".join(["std::pair<std::vector<int>, long>"] * 20) + ">::insert"
    planted = Planted()
    planted.sample(["main", name], 2)
    planted.sample(["main", "日本語" * 40 + "_end"])
    planted.sample(["main", "twin<int>"])
    planted.sample(["main", "twin<long>"])
    planted.save()
    for view in "report", "report --tree", "diff profile.kperf profile.kperf":
        text = kperfctl(*view.split(),
                        env={**os.environ, "COLUMNS": "80", "LC_ALL": "C.UTF-8"}).stdout
        assert all(len(line) + sum(ord(each) > 255 for each in line) <= 80
                   for line in text.splitlines())
        assert "std::map<...>::insert" in text and "_end" in text and "twin<long>" in text
    assert "std::map<...>::insert" in kperfctl("report").stdout and name in totals()
    assert totals("--callers", "std::map<...>::insert") == totals("--callers",
                                                                  "std::map::insert") == {"main": 2}
    assert totals("--callers", "twin#2") == {"main": 1}
    assert totals("--focus", "std::map<...>::insert") == {name: 2, "main": 2}
    assert '"twin<int>", "twin<long>"' in kperfctl("report", "--callers", "twin", status=1).stderr


def test_a_table_fits_a_real_terminal(tmux):
    planted = Planted()
    planted.sample(["main", "sort<" + "std::less<int>, " * 50 + "int>"])
    planted.save()
    tmux("new-session", "-d", "-x", "60", "-y", "20", f"env -u COLUMNS {KPERFCTL} report; cat")
    screen = wait_until(lambda: re.search(r"(?s).*lost", tmux("capture-pane", "-p")))[0]
    assert screen.splitlines()[2].endswith("sort<...>  app")


QUESTIONS = [
    ({"view": "tree"}, "--tree"),
    ({"view": "tree", "inverted": True, "limit": 9}, "--tree --inverted --limit 9"),
    ({"view": "callers", "function": "hash"}, "--callers hash"),
    ({"view": "callees", "function": "handle", "sort": "self"}, "--callees handle --sort self"),
    ({"by": "event"}, "--by event"),
    ({"by": "stall"}, "--by stall"),
    ({"by": "line", "filter": {"focus": "hash", "ignore": "store", "no_inline": True}},
     "--by line --focus hash --ignore store --no-inline"),
    ({"filter": {"during": "signpost:request if dur>70ms", "process": "requests"}},
     ["--during", "signpost:request if dur>70ms", "--process", "requests"]),
    ({"filter": {"thread": "backgruond", "from": "1ms"}}, "--thread backgruond --from 1ms"),
    ({"filter": {"from": 1, "to": "-20ms"}}, "--from 1ns --to -20ms"),
]


def test_the_socket_answers_as_report_does(client, spawn):
    held = spawn("sh", "-c", f"read go; KPERF_KDEBUG=1 exec {workload('requests.c')} 60 >/dev/null")
    session = client.start({
        "target": {"pids": [held.pid]}, "actions": [{"id": 1, "samplers": ["ustack"]}],
        "timers": [{"period": "1ms", "action": 1}], "trace": ["signpost"], "stalls": {"over": "1ms"}
    }, resolved=False)
    held.stdin.close()
    client.read_to_end()
    with open("profile.kperf", "w") as recording:
        recording.writelines(json.dumps(each) + "\n" for each in client.records)
    for parameters, words in QUESTIONS:
        expected = report(*(words.split() if isinstance(words, str) else words))
        assert client.call("profile.get", session=session, **parameters) == expected | {"since": 0}
    times = [each["time"] for each in client.records if each["type"] == "sample"]
    middle = datetime.fromisoformat(client.records[0]["wall_start"]) + timedelta(
        microseconds=times[len(times) // 2] // 1000)
    assert client.call("profile.get", session=session, filter={"to": middle.isoformat()}) == report(
        "--to", middle.isoformat()) | {"since": 0}
    for time, words in (("15:38", "your time zone"), ("2100-01-01T00:00:00Z", "which run from")):
        assert words in client.refused("profile.get", session=session,
                                       filter={"from": time}).message
    refusal = client.refused("profile.get", session=session, view="callers", function="hahs")
    assert refusal.name == "not_found" and '"hash"' in refusal.message
    assert "bad regular" in client.refused("profile.get", session=session,
                                           filter={"focus": "("}).message


def test_a_deep_tree_comes_through_the_library(daemon, client, spawn):
    script = "def f(n):\n  if n: f(n - 1)\n  print(flush=True)\n  while True: pass\nf(100)"
    target = spawn(PYTHON, "-c", script)
    read_line(target)
    session = client.start(timer_config(target.pid))
    client.read_until(lambda: client.stream.under("f"))
    answer = kperfctl("--socket", daemon.path, "call", "profile.get",
                      json.dumps({"session": session, "view": "tree"})).stdout
    assert max(path.count("f") for path in paths(json.loads(answer)["tree"])) == 101


def test_a_narrow_table_keeps_the_file_and_the_line():
    planted = Planted()
    planted.sample([{"function": "std::" + "partition" * 5, "line": 1867,
                     "file": "/usr/include/c++/12/bits/stl_algo.h"}])
    table = kperfctl("report", "--by", "line", planted.save(), env={**os.environ, "COLUMNS": "80"})
    assert "stl_algo.h:1867  " in table.stdout
