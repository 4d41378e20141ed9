"""The memory of an idle daemon, and the worst delay that one user's requests cause another."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from harness import PYTHON, Daemon, kperfctl, wait_until, workload
from users import ALICE, BOB, as_user, open_site, timer_config

IDLE_LIMIT_MB = 10
SESSIONS = 5
DELAY_LIMIT_MS = 100
LOAD_SECONDS = 1.5
BYSTANDERS = 2000
# Process 1 of a pid namespace, with 128 children. One more connects the sockets and then exits,
# which leaves the daemon only /proc to find them in, as on a kernel before 6.11.
NAMESPACE = """
import os, socket, sys
for _ in range(128):
    os.posix_spawnp("sleep", ["sleep", "600"], {})
if os.fork() == 0:
    for fd in sys.argv[2:]:
        with socket.socket(fileno=int(fd)) as each:
            each.connect(sys.argv[1])
            each.sendall(b"[]\\n")
            each.recv(4096)
    os._exit(0)
os.wait()
print("ready", flush=True)
os.wait()
"""


def resident_row(measure: str, pid: int) -> tuple[str, str, str, str]:
    status = Path(f"/proc/{pid}/status").read_text()
    megabytes = int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6
    verdict = "under" if megabytes < IDLE_LIMIT_MB else "OVER"
    return measure, f"{megabytes:.1f} MB", "", f"{verdict} {IDLE_LIMIT_MB} MB"


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def loads():
    """By name: the configuration of the user's 8 sessions, and the batch that is sent."""
    def on_sessions(*methods, **params):
        return [request(method, session=f"s{index % 8}", **params)
                for index in range(64 // len(methods)) for method in methods]

    def configure(config):
        return request("session.configure", session="s0", config=config)

    pids = list(range(2, 130))
    many = timer_config(*pids, period="10ms", buffer_bytes=65536)
    large = {"target": {"cgroup": "\x01" * 10000}}
    return {
        "128 pids": (many, [configure({"target": {"pids": pids[index:] + pids[:index]}})
                            for index in range(59)]),
        "starts": (many, on_sessions("session.start", "session.stop")),
        "lists": (large, [request("session.list")] * 64),
        "schemas": ({}, [request("rpc.discover"), request("event.list")] * 32),
        "misspelt events": ({}, [request("event.explain", event="syscall:" + "x" * 16000)] * 64),
        "escapes": ({}, [configure({"target": {"cgroup": "\x01" * 174000}})]),
        "keys": ({}, [request("daemon.info", **{f"{key:0120}": 1 for key in range(8000)})]),
    }


@contextlib.contextmanager
def process_group(*command, **options):
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, cwd="/",
                          start_new_session=True, **options) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def keep_sending(sockets, message):
    """Sends MESSAGE on each socket again and again, and throws the replies away."""
    unsent = dict.fromkeys(sockets, b"")
    while True:
        readable, writable, _ = select.select(sockets, sockets, [])
        for each in readable:
            each.recv(1 << 20)
        for each in writable:
            rest = unsent[each] or memoryview(message)
            unsent[each] = rest[each.send(rest, socket.MSG_DONTWAIT):]


def keep_connecting(path):
    os.setuid(ALICE)
    while True:
        with socket.socket(socket.AF_UNIX) as each:
            each.connect(str(path))
            each.send(b" ")


def worst_wait(daemon, load, *arguments):
    """The longest that another user takes to connect and be answered, while LOAD runs."""
    if (child := os.fork()) == 0:
        try:
            load(*arguments)
        finally:
            os._exit(1)
    worst, end = 0.0, time.monotonic() + LOAD_SECONDS
    while (start := time.monotonic()) < end:
        with socket.socket(socket.AF_UNIX) as other:
            # It blocks, as libkperf's does, so that it waits for room in the socket's backlog.
            os.seteuid(BOB)
            other.connect(str(daemon.path))
            os.seteuid(0)
            other.sendall(json.dumps(request("daemon.info")).encode() + b"\n")
            assert b"result" in other.recv(4096)
        worst = max(worst, time.monotonic() - start)
        time.sleep(0.002)
    os.kill(child, signal.SIGKILL)
    assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "the load ended early"
    return worst


def delay_under(config, batch, n_connections):
    with open_site() as site, contextlib.ExitStack() as stack:
        daemon = site.start()
        sockets = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(n_connections)]
        fds = [each.fileno() for each in sockets]
        stack.enter_context(process_group("unshare", "-Ucpf", PYTHON, "-c", NAMESPACE, daemon.path,
                                          *fds, pass_fds=fds, **as_user(ALICE)))
        creations = [request("session.create", config={**config, "name": f"s{index}"})
                     for index in range(8)]
        sockets[0].sendall(json.dumps(creations).encode() + b"\n")
        assert all("result" in each for each in json.loads(sockets[0].makefile().readline()))
        message = json.dumps(batch, separators=(",", ":")).encode() + b"\n"
        return worst_wait(daemon, keep_sending, sockets, message)


def delays(n_connections):
    with process_group("sh", "-c", f"for _ in $(seq {BYSTANDERS}); do sleep 600 & done; "
                                   "echo ready; wait"):
        return {name: delay_under(*load, n_connections) for name, load in loads().items()}


def delay_row(measure, seconds_by_load):
    load = max(seconds_by_load, key=seconds_by_load.get)
    milliseconds = seconds_by_load[load] * 1000
    verdict = "under" if milliseconds < DELAY_LIMIT_MS else "OVER"
    return f"{measure} ({load})", f"{milliseconds:.0f} ms", "", f"{verdict} {DELAY_LIMIT_MS} ms"


def delay_rows():
    with open_site() as site:
        flood = worst_wait(site.start(), keep_connecting, site.daemon.path)
    return [delay_row("worst delay from one client's largest batches", delays(1)),
            delay_row("the same from 32 connections", {**delays(32), "connecting": flood})]


def run() -> list[tuple[str, str, str, str]]:
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        daemon = Daemon(folder)
        try:
            rows = [resident_row("idle daemon, resident", daemon.process.pid)]
            for _ in range(SESSIONS):
                kperfctl("--socket", daemon.path, "record", "-F", "10000", "-o",
                         Path(folder) / "profile.kperf", "--", workload("steps.c"), "before", "200")
            wait_until(lambda: not daemon.helpers("worker"))
            rows.append(resident_row(f"idle daemon after {SESSIONS} sessions", daemon.process.pid))
        finally:
            daemon.stop()
    return rows + delay_rows()
