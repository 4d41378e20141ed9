"""Whatever a report can name, a probe can find by that name."""

import shutil
from pathlib import Path

import pytest

from harness import kperfctl, record, workload
from naming import SOURCES, copy_of, notes, run, split, symbols
from needs import need_program

FLAGS = "-O3", "--param=ipa-cp-eval-threshold=1"


@pytest.fixture
def program():
    return copy_of("probed_names.cc", *FLAGS, compiler="g++")


def calls(path, name, *command, suffix=""):
    stream = record("--trace", f"uprobe:{path}:{name}{suffix}", "--", *(command or [path]))
    kinds = [each["func"] for each in stream.of_type("event")]
    assert kinds.count("end") == (0 if suffix else kinds.count("start"))
    return kinds.count("start"), notes(stream)


def refusal(path, name):
    return kperfctl("record", "--trace", f"uprobe:{path}:{name}", "--", path, status=None).stderr


@pytest.mark.parametrize("name, count, note", [
    ("cloned", 15, "copies of cloned with other parameters"),
    ("eng::handle", 15, '"eng::handle(double)"'),
    ("eng::handle(int)", 5, None),
    ("_ZN3eng6handleEd", 10, None),
    ("eng::start", 5, None),
    ("eng::tagged[abi:cxx11]", 5, None),
    ("eng::Queue::operator<<", 5, None),
    ("(anonymous namespace)::hidden", 5, None),
    ("chosen", 5, "IFUNC"),
])
def test_every_call_is_seen(program, name, count, note):
    assert any(each.startswith("cloned.constprop") for each in symbols(program))
    seen, said = calls(program, name)
    assert seen == count and (note in said if note else "probed" not in said), said


def test_an_inlined_function_has_starts_and_no_ends(program):
    seen, said = calls(program, "inlined", suffix=":start")
    assert seen == 10 and "where it is inlined" in said
    assert "add :start" in refusal(program, "inlined")


def test_a_stub_is_probed(program):
    name, = {each for each in run("nm", "-Du", program).split() if "strtol" in each}
    assert calls(program, f"{name.split('@')[0]}@plt", suffix=":start")[0] == 5


def test_a_symbol_that_only_the_debug_file_has(program):
    address = symbols(program)["_ZN3eng5startEv"]
    debug_file = split(program, "program.debug")
    assert calls(program, "eng::start")[0] == 5
    debug_file.unlink()
    assert "stripped and has no debug file" in refusal(program, "eng::start")
    assert calls(program, f"program+{address:#x}")[0] == 5
    assert "no function" in refusal(program, f"program+{address + 1:#x}")


@pytest.mark.parametrize("name", ["strlen", "memcpy"])
def test_an_ifunc_of_the_c_library(name):
    library = Path(shutil.copy(run("gcc", "-print-file-name=libc.so.6").strip(), ".")).resolve()
    Path("user.c").write_text("""
        #include <stdlib.h>
        #include <string.h>
        int main(int argc, char **argv) {
            char copy[8];
            for (int i = atoi(argv[1]); i > 0; i--) memcpy(copy, argv[1], strlen(argv[1]));
        }""")
    run("gcc", "-fno-builtin", "user.c", "-o", "user", f"-Wl,-rpath,{Path.cwd()}")
    few, many = (calls(library, name, "./user", count)[0] for count in (0, 100))
    assert many - few == 100


@pytest.mark.parametrize("name", ["gettimeofday", "time"])
def test_an_ifunc_that_picks_the_vdso_is_refused(name):
    library = Path(shutil.copy(run("gcc", "-print-file-name=libc.so.6").strip(), ".")).resolve()
    result = kperfctl("record", "--trace", f"uprobe:{library}:{name}", "--", "true", status=None)
    assert "vDSO" in result.stderr


def test_a_folded_function_says_that_others_count():
    folded = workload("names/folded.c", "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all")
    for name in "really_hot", "idle | really_hot":
        seen, said = calls(folded, name)
        assert seen == 1 and "same code as other functions" in said


@pytest.mark.parametrize("wrong, meant", [
    ("handle", "eng::handle"), ("eng::hadnle", "eng::handle"), ("engine::start", "eng::start"),
    ("hidden", "(anonymous namespace)::hidden"), ("Cloned", "cloned"),
])
def test_the_first_suggestion_is_what_was_meant(program, wrong, meant):
    assert refusal(program, wrong).split("the nearest ")[1].split('"')[1] == meant


def test_nothing_far_fetched_is_suggested(program):
    assert "none has a name like it" in refusal(program, "zzyzx")


@pytest.mark.parametrize("wrong, meant", [
    ("--rate", "--frequency"), ("--time", "--duration"), ("--flamegraph", "--flame"),
    ("--stalled", "--stalls"), ("--buffer_size", "--buffer-size"), ("--wlal", "--wall"),
    ("--max-depth", "--depth"),
])
def test_a_wrong_option_gets_the_one_that_was_meant(wrong, meant):
    assert f"the nearest is {meant}" in kperfctl("record", wrong, "--help", status=None).stderr


@pytest.mark.slow
def test_a_stripped_go_program():
    need_program("go")
    run("go", "build", "-ldflags=-s -w", "-o", "spin", SOURCES / "spin.go")
    assert calls(Path("spin").resolve(), "main.main")[0] == 1
