"""The process that reads a target's memory for the worker."""

import fcntl
import os
import socket
import struct
import subprocess
import termios
from pathlib import Path

import pytest

from harness import BUILD, PATIENCE, frozen, read_line, record, wait_until, workload
from naming import notes
from runtimes import conda, spoken
from stacks import attach
from users import ALICE, BOB, as_user, open_site

SETUP, READ = 0x403, 0x404
GROUPS_MAX = 256


def odd_jvm():
    return workload("languages/odd_jvm.c", "-rdynamic")


def children(pid):
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


@pytest.fixture
def alices_process(spawn):
    """And the address of its text that starts with OpenJDK."""
    with open_site() as site:
        process = spawn(site.share(odd_jvm()), cwd="/", **as_user(ALICE))
        yield process, int(read_line(process))


@pytest.fixture
def reader_for(spawn):
    """Starts one as the capturer does, and returns a function that reads ranges through it."""
    def start(pid, uid):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        ours.settimeout(PATIENCE)
        ours.send(struct.pack(f"4I{GROUPS_MAX * 4}xI", SETUP, uid, uid, 0, True))
        spawn("sh", "-c", 'exec "$0" 3<&0 4<"$1" 5<"$1/mem"', BUILD / "daemon/kperfd-reader",
              f"/proc/{pid}", stdin=theirs, stdout=subprocess.DEVNULL)
        theirs.close()

        def read(*ranges):
            body = b"".join(struct.pack("2Q", *each) for each in ranges)
            ours.send(struct.pack("I", READ) + body)
            return ours.recv(1 << 17)[4:]

        wait_until(lambda: fcntl.ioctl(ours, termios.TIOCOUTQ, bytes(4)) == bytes(4))
        return read

    return start


def test_it_reads_only_while_the_user_may(alices_process, reader_for):
    process, address = alices_process
    assert reader_for(process.pid, BOB)((address, 7)) == b""
    read = reader_for(process.pid, ALICE)
    assert read((address, 7), (8, 2)) == b"OpenJDK\0\0" + bytes([True, False])
    process.stdin.write(b"\n")
    assert read_line(process) == "undumpable"
    assert read((address, 7)) == b""


@pytest.mark.parametrize("sizes", [[65537], [65536, 1], [2**64 - 1, 2], [1] * 257])
def test_it_hangs_up_on_a_request_over_its_limits(alices_process, reader_for, sizes):
    process, address = alices_process
    assert reader_for(process.pid, ALICE)(*((address, size) for size in sizes)) == b""


def test_a_jvm_that_describes_nothing_has_native_frames_and_a_note(spawn):
    process = spawn(odd_jvm())
    read_line(process)
    stream = record("-d", "300ms", "-p", process.pid)
    assert notes(stream).count("HotSpot 17 has a layout that kperfd does not know") == 1
    assert stream.under("main") and not any(map(spoken, stream.ustacks))


@pytest.mark.privileged
def test_only_a_runtime_gets_one_and_it_ends_with_its_process(daemon, client, spawn):
    processes = [spawn(odd_jvm()), spawn(workload("split.c"), 1000)]
    for process in processes:
        read_line(process)
    client.start({"target": {"pids": [process.pid for process in processes]},
                  "actions": [{"id": 1, "samplers": ["ustack"]}],
                  "timers": [{"period": "10ms", "action": 1}]})
    [capturer], [worker] = daemon.helpers("capturer"), daemon.helpers("worker")
    assert len(children(capturer)) == 1
    assert not any(os.readlink(fd).endswith("/mem") for pid in (capturer, worker)
                   for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.is_file())
    processes[0].kill()
    wait_until(lambda: children(capturer) == [])


@pytest.mark.slow
def test_one_that_never_answers_costs_only_names(daemon, client, spawn):
    process = spawn(conda("nodejs", "24") / "node", "-e",
                    "console.log();"
                    "for (let i = 0;; i++) eval(`for (let j = ${i}; j < 1e6; j++);`)")
    read_line(process)
    attach(client, process, "5ms")
    [reader] = children(daemon.helpers("capturer")[0])
    with frozen(reader):
        client.read_until(lambda: "too slow to read" in notes(client.stream))
        count = len(client.stream.records)
        client.read_until(lambda: len(client.stream.records) > count + 200)
    count = len(client.stream.ustacks)
    client.read_until(lambda: any(frame.get("file") == "[eval]"
                                  for stack in client.stream.ustacks[count:]
                                  for frame in spoken(stack)))
