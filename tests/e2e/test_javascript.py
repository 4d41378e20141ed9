"""Node.js's frames, with no flags."""

import itertools
import re
import shutil
from collections import Counter

import pytest

from harness import functions, kperfctl, read_line, record
from runtimes import (NODES, SOURCES, assert_called_by, assert_planted_split, line_of, profile,
                      program_of, run_unwatched, spoken, spoken_names)
from stacks import assert_nearly_all_whole, attach
from users import ALICE, as_user, connect_as, open_site, timer_config

SPLIT = SOURCES / "split.js"
SCENES = SOURCES / "scenes.js"


@pytest.fixture(params=NODES)
def node(request):
    return program_of("nodejs", request.param, "node")


def scene(node, name, *flags):
    stream = record("--", node, "--expose-gc", *flags, SCENES, name)
    assert_nearly_all_whole(stream)
    return stream


def assert_split(stream, source=SPLIT):
    assert_planted_split(stream, "js", str(source), ("heavy", "function heavy"),
                         ("light", "function light"), ["inner", "middle", "outer"])


@pytest.mark.parametrize("how", ["launched", "attached"])
def test_a_planted_split_is_found_at_its_functions(node, how, spawn):
    stream = profile(how, spawn, node, SPLIT)
    assert_split(stream)
    assert "node::Start" in functions(stream.under("light")[-1]["ustack"])
    assert any(spoken(each["ustack"])[0].get("inlined") for each in stream.under("heavy"))
    assert kperfctl("report").stdout.splitlines()[2].endswith("heavy  [js]")


@pytest.mark.parametrize("flags", [["--jitless"], ["--no-opt", "--always-sparkplug"]],
                         ids=["interpreted", "lower tiers"])
def test_each_way_to_run_a_function(node, flags):
    assert_split(profile("launched", None, node, *flags, SPLIT))


def test_a_module_is_named_by_its_path(node, tmp_path):
    source = tmp_path / "two words" / "split.mjs"
    source.parent.mkdir()
    shutil.copy(SPLIT, source)
    stream = record("--", node, source, 0.3)
    assert {spoken(each["ustack"])[0]["file"] for each in stream.under("heavy")} == {str(source)}


def test_methods_generators_promises_workers_and_native_calls(node):
    stream = scene(node, "shapes", "--no-opt")
    assert_called_by(stream, "total", "shop.checkOut", "shapes")
    assert_called_by(stream, "produce", "shapes")
    assert_called_by(stream, "request")
    assert_called_by(stream, "inWorker")
    arrows = Counter((frames[1]["function"].split()[0], frames[1]["line"])
                     for frames in map(spoken, (each["ustack"] for each in stream.under("合計")))
                     if frames[0]["function"] == "spin")
    assert list(arrows) == [("(anonymous)", line_of("scenes.js", "the arrow"))]
    squeezing = [spoken_names(each["ustack"]) for each in stream.under("deflate")]
    assert len(squeezing) > 50
    assert sum("squeeze" in names for names in squeezing) > 0.9 * len(squeezing)


def test_closures_keep_their_names_across_collections(node):
    stream = scene(node, "garbage")
    assert_called_by(stream, "add", "adding", "garbage", least=100)
    assert_called_by(stream, "join", "joining", "garbage", least=100)
    assert len(stream.under("[unknown]")) < 0.15 * len(stream.samples)


def test_a_function_that_takes_the_place_of_another_never_has_its_name(node):
    seen = set()
    for frames in map(spoken, scene(node, "replaced").ustacks):
        for frame, caller in zip(frames, frames[1:]):
            if re.fullmatch(r"made\d+", frame["function"]):
                number = int(frame["function"][4:])
                assert caller["function"] in ("odd" if number % 2 else "even", "[unknown]")
                assert (frame["file"], frame.get("line", number)) == (f"made{number}.js", number)
                seen.add(number)
    assert len(seen) >= 10


@pytest.mark.privileged
def test_nor_does_it_when_the_other_was_never_read(node, daemon, client, spawn):
    process = spawn(node, "--expose-gc", "--no-compilation-cache", "--no-compact", SCENES,
                    "replacedUnseen")
    read_line(process)
    attach(client, process)
    client.read_until(lambda: client.stream.under("odd"))
    run_unwatched(daemon, process)
    client.read_until(lambda: client.stream.under("made1020"))
    calls = (["odd", "replaced"], ["even", "replaced"])
    stacks = [names for names in map(spoken_names, client.stream.ustacks)
              if names[:1] == ["spin"] and names[2:4] in calls]
    turns = [(caller, {names[1] for names in group})
             for caller, group in itertools.groupby(stacks, lambda names: names[2])]
    assert [caller for caller, _ in turns] == ["odd", "even", "odd", "even", "odd"], turns
    for number, (_, called) in enumerate(turns, 1015):
        assert called <= {f"made{number}", "[unknown]"}, turns


@pytest.mark.slow
def test_an_ordinary_user_gets_them_through_a_reader_that_has_only_their_rights(spawn):
    with open_site() as site:
        daemon = site.start()
        client = connect_as(daemon, ALICE)
        process = spawn(program_of("nodejs", "installed", "node"), site.share(SPLIT), 1000, cwd="/",
                        **as_user(ALICE))
        read_line(process)
        client.start(timer_config(process.pid))
        client.read_until(lambda: len(client.stream.under("light")) > 30)
        assert_called_by(client.stream, "light", "inner", "middle", "outer")
        [capturer] = daemon.helpers("capturer")
        [reader] = open(f"/proc/{capturer}/task/{capturer}/children").read().split()
        status = open(f"/proc/{reader}/status").read()
        assert f"Uid:\t0\t{ALICE}\t" in status and "CapPrm:\t0000000000000000" in status
