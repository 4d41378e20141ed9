"""`annotate`, against a planted line, perf and objdump."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PYTHON, WORKLOADS, kperfctl
from planted import Planted


def build(*flags):
    subprocess.run(["gcc", "-O2", "-g", f"-I{WORKLOADS}", "-o", "divide", "divide.c", *flags],
                   check=True)


@pytest.fixture
def divide():
    shutil.copy(WORKLOADS / "divide.c", ".")
    build()
    kperfctl("record", "-F", 4000, "--", "./divide")


def sheet(*arguments):
    (only,) = json.loads(kperfctl("annotate", "--json", *arguments).stdout)["files"]
    return only


def test_the_hottest_instruction_is_perfs_and_the_listing_is_objdumps(divide):
    subprocess.run(["perf", "record", "--no-bpf-event", "-qe", "cpu-clock", "-F", "4000",
                    "./divide"], check=True)
    text = subprocess.check_output(["perf", "annotate", "--stdio", "-s", "reduce"], text=True)
    perfs = {int(address, 16): float(share)
             for share, address in re.findall(r"^ +([\d.]+) +: +([0-9a-f]+):", text, re.M)}
    rows = sheet("--asm", "--context", 100, "reduce")["rows"]
    hottest = max(rows, key=lambda row: row["self"])
    assert int(hottest["address"], 16) == max(perfs, key=perfs.get)
    listing = subprocess.check_output(["objdump", "--no-show-raw-insn", "--disassemble=reduce",
                                       "divide"], text=True)
    assert [row["address"][2:] for row in rows] == re.findall(r"^ +([0-9a-f]+):", listing, re.M)
    assert "div" in rows[rows.index(hottest) - 1]["text"]
    assert re.search(rf"% > +{hottest['address'][2:]} ",
                     kperfctl("annotate", "--asm", "reduce").stdout)


def test_a_call_has_the_total_of_its_callee(divide):
    row = max(sheet("--asm", "main")["rows"], key=lambda row: row["total"])
    assert re.fullmatch(r"call \w+ <reduce>", row["text"]) and row["self"] < row["total"] / 10
    assert re.search(r"% +> +\d+ +reduce\(100000\);", kperfctl("annotate", "main").stdout)


def test_a_changed_source_or_program_is_noticed(divide):
    assert "changed" not in kperfctl("annotate", "reduce").stderr
    Path("divide.c").write_text("/* new */\n" + Path("divide.c").read_text())
    assert "divide.c has changed since the recording" in kperfctl("annotate", "reduce").stderr
    assert sheet("reduce")["changed"] and not sheet("--asm", "reduce")["changed"]
    kperfctl("record", "--", "./divide")
    assert "has changed since" in kperfctl("annotate", "reduce").stderr
    build("-DSTEP=5")
    run = kperfctl("annotate", "--asm", "reduce")
    assert "divide has changed since the recording" in run.stderr
    assert not any("text" in row for row in sheet("--asm", "reduce")["rows"])


def test_a_source_that_has_moved_is_found_where_it_is_said_to_be(divide):
    os.renames("divide.c", "elsewhere/divide.c")
    assert "--source" in kperfctl("annotate", "reduce").stderr
    assert "the hot line" in kperfctl("annotate", "--source", "elsewhere", "reduce").stdout


def test_a_script_has_its_lines():
    Path("app.py").write_text("def work():\n    x = 1\n    return sum(range(20_000_000))\nwork()\n")
    kperfctl("record", "--", PYTHON, "app.py")
    assert re.search(r"% > +3 +return sum", kperfctl("annotate", "work").stdout)
    assert "leave out --asm" in kperfctl("annotate", "--asm", "work", status=1).stderr


@pytest.mark.parametrize("start, ending", [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"", b"\r")])
def test_a_source_reads_the_same_however_it_was_saved(start, ending):
    Path("a.c").write_bytes(start + ending.join([b"one", b"\ttwo \x1b[1m", b"caf\xe9"]))
    planted = Planted()
    planted.sample([{"function": "f", "file": "a.c", "line": 2}], 3)
    planted.sample([{"function": "f", "file": "a.c", "line": 3}, "g"])
    planted.save()
    assert [(row["line"], row["text"], row["self"] // 10 ** 6, row["total"] // 10 ** 6)
            for row in sheet("f")["rows"]] == [
        (1, "one", 0, 0), (2, "        two \\x1b[1m", 3, 3), (3, "caf\\xe9", 0, 1)]


def test_a_recording_cannot_make_it_wait_on_a_pipe():
    os.mkfifo("pipe")
    planted = Planted()
    planted.add("module", id=9, name="pipe", path=os.path.abspath("pipe"))
    planted.add("frame", id=9, module=9, function="f", file="pipe", line=1, address="0x10")
    planted.add("stack", id=9, end="root", frames=[9])
    planted.add("sample", ustack=9, weight=1)
    planted.save()
    assert "no regular file" in kperfctl("annotate", "f").stderr
    assert "no ELF file" in kperfctl("annotate", "--asm", "f").stderr
