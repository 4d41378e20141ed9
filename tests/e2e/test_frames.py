"""`--frames`, on recordings whose contents are known."""

import json
import random
from collections import Counter

import pytest

from harness import functions, kperfctl
from planted import Planted


def python(name):
    return {"function": name, "runtime": "python", "module": "[python]", "file": "a.py", "line": 3}


def machinery(name):
    return {"function": name, "machinery": True, "module": "python3"}


def folded(*arguments):
    """Without the name of the thread."""
    lines = kperfctl("export", "--format", "folded", *arguments).stdout.splitlines()
    rows = (line.split(";", 1)[1].rsplit(" ", 1) for line in lines)
    return {stack: int(count) for stack, count in rows}


@pytest.fixture
def mixed():
    planted = Planted()
    calls = ["main", machinery("evaluate"), python("serve")]
    planted.sample([*calls, machinery("multiply")], count=6)
    planted.sample([*calls, machinery("call"), "deflate"], count=3)
    planted.sample(["main", machinery("collect")])
    planted.stall([*calls, machinery("acquire"), "__futex_wait"], 30_000_000)
    planted.records[0]["config"]["stalls"] = {"over": "20ms"}
    planted.save()


def test_tables_show_the_language_and_json_keeps_everything(mixed):
    table = kperfctl("report").stdout
    assert table.splitlines()[2].split()[0::6] == ["60.0%", "serve"]
    assert "multiply" not in table and "deflate" in table and "collect" in table
    assert "multiply" not in kperfctl("diff", "profile.kperf", "profile.kperf").stdout
    table = kperfctl("diff", "--flame", "page.html", "profile.kperf", "profile.kperf").stdout
    assert "serve" in table and "multiply" not in table
    assert "acquire" not in kperfctl("stalls", "--stacks", "--replay", "profile.kperf").stdout

    assert json.loads(kperfctl("report", "--json").stdout)["rows"][0]["function"] == "multiply"
    row = json.loads(kperfctl("report", "--json", "--frames", "language").stdout)["rows"][0]
    assert (row["function"], row["runtime"]) == ("serve", "python")
    assert "main;evaluate;serve;multiply" in folded()


def test_dump_takes_the_choice_too(mixed):
    def first_stack(*arguments):
        records = map(json.loads, kperfctl("dump", "--json", *arguments).stdout.splitlines())
        return functions(next(each["ustack"] for each in records if each["type"] == "sample"))

    assert first_stack() == ["multiply", "serve", "evaluate", "main"]
    assert first_stack("--frames", "native") == ["multiply", "evaluate", "main"]
    assert "language" in kperfctl("dump", "--frames", "python", status=2).stderr


@pytest.mark.parametrize("shown, left_out", [("language", "machinery"), ("native", "runtime")])
def test_stacks_that_share_frames_are_sifted_as_if_they_did_not(shown, left_out):
    chance = random.Random(1)
    choices = [python("p"), python("q"), machinery("m"), machinery("n"), {"function": "c"}]
    planted, expected, frames = Planted(), Counter(), []
    for _ in range(500):
        frames = frames[:chance.randint(0, len(frames))] + chance.choices(choices, k=3)
        planted.sample([{"function": "main"}, *frames])
        has_language = any("runtime" in frame for frame in frames)
        kept = [frame["function"] for frame in frames if not (has_language and left_out in frame)]
        expected[";".join(["main", *kept])] += 1
    planted.save()
    assert folded("--frames", shown) == expected


def test_diff_is_not_misled_by_an_edit_that_moves_namesakes():
    def lambda_at(file, line):
        return {**python("<lambda>"), "file": file, "defined_in": f"{file}:{line}"}

    for name, first in ("before", 5), ("after", 6):
        planted = Planted()
        planted.sample([lambda_at("a.py", first)], count=7)
        planted.sample([lambda_at("a.py", first), lambda_at("a.py", first + 1)], count=2)
        planted.sample([lambda_at("b.py", 1)])
        planted.save(name)
    rows = json.loads(kperfctl("diff", "--json", "before", "after").stdout)["rows"]
    totals = {row["function"]: row["total"] for row in rows}
    assert totals["<lambda> (a.py)"]["after"] == 9 * totals["<lambda> (b.py)"]["after"]
    assert [total["change"] for total in totals.values()] == [0, 0]
