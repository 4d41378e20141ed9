"""What one session can cost in memory, and that whatever it then leaves out is told."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (IS_SANITIZED, WORKLOADS, RpcError, Stream, functions, read_line, record,
                     wait_until, workload)
from stacks import assert_whole
from users import ALICE, BOB, as_user, connect_as, open_site, timer_config

MIB = 1 << 20


@pytest.fixture
def site(monkeypatch):
    # What the sanitizer keeps after it is freed would count as the worker's.
    monkeypatch.setenv("ASAN_OPTIONS", os.getenv("ASAN_OPTIONS", "") + ":quarantine_size_mb=1")
    with open_site() as opened:
        yield opened


@pytest.fixture
def ready(site, spawn):
    def start(program, *arguments, **options):
        copy = site.folder / program.name
        process = spawn(copy if copy.exists() else site.share(program), *arguments, **options)
        assert read_line(process) == "ready"
        return process

    return start


def peak_bytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def used_bytes(pids):
    return sum(int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0]) * 1024
               for pid in pids)


def notes(client):
    return " ".join(each["message"] for each in client.stream.of_type("note"))


def lost(stream, reason):
    return sum(each["count"] for each in stream.of_type("lost") if each["reason"] == reason)


def chain(count, name_length, padding=0):
    """Builds a program that says "ready", waits for a line, and spins at the end of a chain of
    COUNT functions. PADDING more functions are never called."""
    names = [f"f{index}_".ljust(name_length, "x") for index in range(count)] + ["spin"]
    lines = [".globl enter", "enter: jmp " + names[0]]
    for name, callee in zip(names, names[1:]):
        lines.append(f".type {name},@function\n{name}: .cfi_startproc; push %rax\n"
                     f".cfi_def_cfa_offset 16; call {callee}; pop %rax; ret; .cfi_endproc")
    lines += [f"p{index}: ret" for index in range(padding)]
    Path("chain.s").write_text("\n".join([*lines, '.section .note.GNU-stack,""\n']))
    Path("chain.c").write_text(
        '#include "spin.h"\n#include <stdio.h>\nvoid enter(void);\n'
        "void spin(void) { spin_ms(100); }\n"
        'int main(void) { puts("ready"); fflush(stdout); getchar(); enter(); return 0; }\n')
    subprocess.run(["gcc", f"-I{WORKLOADS}", "-o", "chain",
                    "chain.c", "chain.s"], check=True)
    return Path("chain").resolve()


def test_long_names_are_cut_and_stay_apart():
    stream = record("--", workload("long_names.c"), 0, 50, input="\n")
    names = {name for stack in stream.ustacks for name in functions(stack) if "abab" in name}
    assert len(names) == 2
    for name in names:
        assert len(name) == 16384 and re.fullmatch(r"(ab)+\.\.\.#[0-9a-f]{16}", name)
    assert any("16 KiB" in each["message"] for each in stream.of_type("note"))


def test_a_long_name_in_a_perf_map_is_cut_too():
    stream = record("--", workload("names/generated.c"), "name=" + "j" * 100_000, "run",
                    "!echo $MAP")
    os.unlink(stream.run.stdout.strip())
    assert any(name.startswith("j" * 16000) and len(name) == 16384
               for stack in stream.ustacks for name in functions(stack))


def test_a_record_too_large_for_a_line_is_counted(site, ready):
    daemon = site.start()
    process = ready(workload("long_names.c"), 4000, 100)
    resolved, compact = daemon.connect(), daemon.connect()
    config = timer_config(process.pid, period="5ms", ring={"keep": "1m"})
    session = resolved.start(config)
    compact.call("stream.subscribe", session=session)
    process.stdin.write(b"\n")
    assert resolved.read_to_end() == compact.read_to_end() == "target_exited"

    total = len(compact.stream.samples)
    assert total > 20 and compact.stream.summary["lost"] == 0
    live = Stream(resolved.records)
    resolved.records = []
    resolved.call("session.save", session=session, resolved=True)
    for stream in [live, resolved.stream]:
        assert stream.summary["lost"] == lost(stream, "too_large") == total - len(stream.samples)
    assert "compact form" in notes(resolved)
    rows = resolved.call("profile.get", session=session)["rows"]
    assert sum("abab" in row["function"] for row in rows) == 2
    assert peak_bytes(daemon.helpers("worker")[0]) < 150 * MIB


def test_a_stack_of_many_long_names_is_delivered(site, ready):
    daemon = site.start()
    process = ready(chain(400, 16000))
    client = daemon.connect()
    client.start(timer_config(process.pid, period="30ms"))
    process.stdin.write(b"\n")
    assert client.read_to_end() == "target_exited"
    stack = functions(client.stream.under("spin")[0]["ustack"])
    assert [name.split("_")[0] for name in stack if "xxx" in name] == [
        f"f{index}" for index in reversed(range(400))]
    assert "cut to 128 bytes" in notes(client)


def test_readers_that_have_stopped_share_one_limit(site, ready):
    daemon = site.start(limits={"session_memory_bytes": 128 * MIB})
    process = ready(workload("long_names.c"), 15, 100)
    steady, *paused = [daemon.connect() for _ in range(25)]
    session = steady.start(timer_config(process.pid), resolved=False)
    for client in paused:
        client.call("stream.subscribe", session=session, resolved=True)
    process.stdin.write(b"\n")
    assert steady.read_to_end() == paused[0].read_to_end() == "target_exited"
    assert steady.stream.summary["lost"] == 0
    assert lost(paused[0].stream, "slow_reader") == paused[0].stream.summary["lost"] > 100
    # A whole queue for each would be 288 MiB.
    assert peak_bytes(daemon.helpers("worker")[0]) < 144 * MIB


def test_a_stream_that_loses_its_end_has_failed(site, ready):
    daemon = site.start()
    process = ready(workload("long_names.c"), 15, 20)
    paused, other = daemon.connect(), daemon.connect()
    session = paused.start(timer_config(process.pid))
    process.stdin.write(b"\n")
    wait_until(lambda: other.call("session.get", session=session)["state"] == "stopped")
    os.kill(daemon.helpers("worker")[0], signal.SIGKILL)
    assert paused.read_to_end() == "failed"
    assert "worker" in paused.notifications[-1]["params"]["message"]


@pytest.mark.skipif(IS_SANITIZED, reason="ASan alone takes the 32 MiB")
def test_a_session_short_of_memory_does_without_names(site, ready):
    client = site.start(limits={"session_memory_bytes": 32 * MIB}).connect()
    process = ready(chain(1, 8, padding=450_000))
    client.start(timer_config(process.pid))
    process.stdin.write(b"\n")
    assert client.read_to_end() == "target_exited", client.notifications
    assert len(client.stream.samples) > 50 and client.stream.summary["lost"] == 0
    assert "short of memory" in notes(client) and "session_memory_bytes" in notes(client)


@pytest.mark.parametrize("section", [".debug_macro", ".debug_frame"])
def test_a_compressed_section_beyond_the_limit_is_not_unpacked_for_a_walk(site, ready, section):
    Path("packed.c").write_text(
        '#include "spin.h"\n#include <stdio.h>\nPLANTED void spin(void) { spin_ms(500); }\n'
        'int main(void) { puts("ready"); fflush(stdout); getchar(); spin(); return 0; }\n')
    subprocess.run(f"""set -e
        gcc -O2 -g3 -fno-asynchronous-unwind-tables -I{WORKLOADS} -o packed packed.c
        objcopy --dump-section {section}=contents packed
        truncate -s 150M contents
        objcopy --update-section {section}=contents packed
        objcopy --compress-debug-sections packed""", shell=True, check=True)
    client = site.start(limits={"session_memory_bytes": 128 * MIB}).connect()
    process = ready(Path("packed").resolve())
    client.start(timer_config(process.pid))
    process.stdin.write(b"\n")
    assert client.read_to_end() == "target_exited", client.notifications
    assert_whole(client.stream, ["spin", "main"])


def grow(worker, size):
    """Makes the worker's memory grow where it cannot help it, by dirtying a file that it maps."""
    maps = Path(f"/proc/{worker}/maps")
    start = int(wait_until(lambda: re.search(r"^(\w+)-.*/padded$", maps.read_text(), re.M))[1], 16)
    with open(f"/proc/{worker}/mem", "r+b", buffering=0) as memory:
        memory.seek(start + MIB)
        memory.write(bytes(size))


@pytest.mark.parametrize("key", ["session_memory_bytes", "memory_bytes"])
def test_a_session_over_its_limit_ends_and_says_why(site, ready, key):
    daemon = site.start(limits={key: 128 * MIB})
    alice, bob = connect_as(daemon, ALICE), connect_as(daemon, BOB)
    assert 128 * MIB in alice.call("daemon.info")["limits"].values()
    padded = site.share(workload("steps.c"), "padded")
    os.truncate(padded, 256 * MIB)
    config, bobs_config = (
        timer_config(ready(padded, "say", "ready", "wait", **as_user(uid)).pid)
        for uid in [ALICE, BOB])
    small, bobs, large = alice.start(config), bob.start(bobs_config), alice.start(config)

    grow(daemon.helpers("worker")[2], 129 * MIB if key == "session_memory_bytes" else 127 * MIB)
    assert alice.read_to_end() == "failed"
    ended = alice.notifications[-1]["params"]
    assert ended["session"] == large and f"limits.{key}" in ended["message"]
    assert alice.call("session.get", session=large)["error"] == ended["message"]
    assert alice.call("session.get", session=small)["state"] == "running"
    assert bob.call("session.get", session=bobs)["state"] == "running"


def test_a_user_near_the_limit_starts_no_more(site, ready):
    daemon = site.start(limits={"memory_bytes": 200 * MIB})
    alice = connect_as(daemon, ALICE)
    padded = site.share(workload("steps.c"), "padded")
    os.truncate(padded, 256 * MIB)
    config = timer_config(ready(padded, "say", "ready", "wait", **as_user(ALICE)).pid)
    first = alice.start(config)
    helpers = daemon.helpers("worker") + daemon.helpers("capturer")
    grow(helpers[0], MIB)
    grow(helpers[0], (200 - 20) * MIB - used_bytes(helpers))
    second = alice.call("session.create", config=config)["session"]
    with pytest.raises(RpcError, match="limits.memory_bytes"):
        alice.call("session.start", session=second)
    alice.call("session.destroy", session=first)
    assert alice.call("session.start", session=second)["state"] == "running"
