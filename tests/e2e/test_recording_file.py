"""Recordings that are old, cut, damaged, too new or too large, and a disk that fills."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import KPERFCTL, PATIENCE, ROOT, Stream, dump, functions, kperfctl, report, workload

FIXTURES = ROOT / "tests" / "fixtures"
SESSION = b'{"type":"session","format":1}\n'


def test_the_format_1_recording_opens_whole():
    expected = [json.loads(line) for line in (FIXTURES / "format-1.resolved.jsonl").open()]
    assert dump(FIXTURES / "format-1.kperf") == expected
    assert functions(Stream(expected).under("heavy")[0]["ustack"])[-1] == "_start"


def test_the_recording_with_language_frames_opens_whole():
    path = FIXTURES / "format-1-languages.kperf"
    assert dump(path) == [json.loads(line) for line in path.with_suffix(".resolved.jsonl").open()]
    heavy = {(row["runtime"], row["function"]) for row in report(path)["rows"]
             if row["function"].endswith("heavy")}
    assert heavy == {("python", "Cart.heavy"), ("java", "com.shop.Split.heavy"), ("js", "heavy")}


def test_the_format_1_configuration_still_runs():
    kperfctl("record", "--config", FIXTURES / "format-1.json", "--", workload("split.c"), 2)
    assert Stream(dump()).under("heavy")[0]["userdata"] == 7


def test_a_recording_can_be_piped():
    piped = kperfctl("record", "-o", "-", "--", "sh", "-c", f"{workload('split.c')} 2 >&2",
                     text=False).stdout
    assert b"heavy" in kperfctl("dump", "--json", "-", input=piped, text=False).stdout


def test_a_cut_recording_keeps_everything_up_to_the_last_flush():
    lines = subprocess.check_output(["zstd", "-dc", FIXTURES / "format-1.kperf"]).splitlines(True)
    first, second = (subprocess.check_output(["zstd", "-c"], input=b"".join(half))
                     for half in (lines[:-20], lines[-20:]))
    flushed = sum(b'"type":"sample"' in line for line in lines[:-20])
    for tail, warning in [(second[:len(second) // 2], "truncated"), (b"garbage", "damaged")]:
        Path("profile.kperf").write_bytes(first + tail)
        assert warning in kperfctl("report").stderr
        assert len(Stream(dump()).samples) == flushed


@pytest.mark.privileged
def test_a_full_disk_keeps_what_was_written_and_spares_the_command():
    script = f"""
        mkdir small && mount -t tmpfs -o size=4k none small
        {KPERFCTL} record -F 2000 -o small/p.kperf -- sh -c '{workload("split.c")} 40; touch done'
        echo status $?; cp small/p.kperf profile.kperf"""
    run = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True,
                         timeout=PATIENCE)
    assert "status 125" in run.stdout and "No space left" in run.stderr
    assert Path("done").exists() and dump()[0]["type"] == "session"


@pytest.mark.parametrize("contents, words", [
    (b'{"type":"session","format":2}\n', "unsupported: profile.kperf, line 1: this is format 2"),
    (b"", "holds no recording"),
    (b"PERFILE2" + bytes(100), "holds no recording"),
    (b'{"type":"sample"}\n', "not a session record"),
    (SESSION + b'{"type":"sample","ustack":5}\n', "line 2: stack 5 is used before"),
    (SESSION + b"{oops}\n", "line 2"),
], ids=["newer", "empty", "perf", "headless", "undefined", "malformed"])
def test_what_cannot_be_read_is_refused_by_name(contents, words):
    Path("profile.kperf").write_bytes(contents)
    assert words in kperfctl("report", status=1).stderr


def test_unknown_records_and_keys_are_ignored():
    Path("profile.kperf").write_bytes(
        SESSION + b'{"type":"hologram","who":9}\n{"type":"summary","novel":1}')
    assert kperfctl("dump", "--json").stdout.splitlines()[-1] == '{"type":"summary","novel":1}'


def test_a_compression_bomb_is_refused():
    subprocess.run("head -c 100M /dev/zero | zstd -q -o profile.kperf", shell=True, check=True)
    assert "limit_exceeded" in kperfctl("dump", status=1).stderr


CLEAN = """{"actions": [{"id": 1, "samplers": ["ustack"]}],
"timers": [{"period": "250us", "action": 1}]}"""


@pytest.mark.parametrize("text", [
    "\ufeff" + CLEAN,
    CLEAN.replace("\n", "\r\n") + "\r\n",
    "// A comment.\n" + CLEAN.replace("\n", " /* another */\n") + " // and a last",
    CLEAN.replace("}]", ",},]").removesuffix("}") + ",}",
    CLEAN.replace("250us", "250 US"),
    CLEAN.replace("250us", "250µs"),
    CLEAN.replace("250us", "0.25MS"),
], ids=["mark", "crlf", "comments", "commas", "spaced", "micro", "capitals"])
def test_a_configuration_as_people_save_it_means_the_same(text):
    Path("c.json").write_text(text, encoding="utf-8", newline="")
    kperfctl("record", "--config", "c.json", "--", "true")
    assert dump()[0]["config"]["timers"] == [{"period": 250_000, "action": 1}]
