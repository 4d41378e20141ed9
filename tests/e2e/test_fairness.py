"""No client holds up another. These check order and system calls; the benchmark has the times."""

import array
import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (KPERFD, PATIENCE, PYTHON, Client, frozen, process_status, read_line,
                     wait_until, workload)
from users import ALICE, BOB, as_user, connect_as, open_site, timer_config

LARGE = {"target": {"cgroup": "/" * 60000}}
# Process 1 of its namespace. Process 2 connects the inherited socket, and stays for one line.
CONNECT = """
import os, socket, sys
if os.fork() == 0:
    socket.socket(fileno=int(sys.argv[1])).connect(sys.argv[2])
    os.write(1, b"connected\\n")
    os._exit(len(os.read(0, 1)))
os.wait()
os.write(1, b"gone\\n")
os.read(0, 1)
while True:
    pass
"""


@pytest.fixture
def site():
    with open_site() as opened:
        yield opened


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def send(client, *messages):
    client.socket.sendall("".join(json.dumps(each) + "\n" for each in messages).encode())


def test_more_connections_bring_a_user_no_more_turns(site):
    """Sessions are numbered in the order of their creation, whoever makes them."""
    daemon = site.start(limits={"sessions": 64})
    clients = [connect_as(daemon, ALICE) for _ in range(24)] + [connect_as(daemon, BOB)]
    for client in [clients[0], clients[-1]]:
        client.call("session.create", config={"name": "large", **LARGE})
    with frozen(daemon.process.pid):
        for index, client in enumerate(clients):
            work = [request("session.create", config={"name": f"n{index}"}),
                    request("session.destroy", session=f"n{index}"),
                    *[request("session.configure", session="large", config={})] * 2]
            for each in work[1:]:
                each.pop("id", None)
            send(client, work * 16)
    last = [int(client.receive()[-1]["result"]["session"]) for client in clients]
    assert max(last) == 2 + 25 * 16
    assert last[-1] < max(last) / 2


@pytest.mark.parametrize("connector_stays", [True, False], ids=["asked", "scanned"])
def test_pids_of_another_namespace_are_found_beside_the_loop(site, spawn, connector_stays):
    daemon = site.start()
    spawn("strace", "-o", "calls", "-p", daemon.process.pid, stderr=subprocess.DEVNULL)
    wait_until(lambda: process_status(daemon.process.pid, "TracerPid") != "0")
    client = daemon.connect()
    with socket.socket(socket.AF_UNIX) as theirs:
        inner = spawn("unshare", "-Ucpf", PYTHON, "-c", CONNECT, theirs.fileno(), daemon.path,
                      pass_fds=[theirs.fileno()], cwd="/", **as_user(ALICE))
        assert read_line(inner) == "connected"
        os.dup2(theirs.fileno(), client.socket.fileno())
    client.call("daemon.info")
    if not connector_stays:
        inner.stdin.write(b"\n")
        assert read_line(inner) == "gone"

    refusal = client.refused("session.create", config=timer_config(1, 77))
    assert refusal.name == "not_found" and "77" in refusal.message
    changes = [timer_config(*[1] * 127, pid) for pid in [78, 1, 79]]
    send(client, [request("session.create", config=timer_config(1, name="inner")),
                  *[request("session.configure", session="inner", config=each) for each in changes],
                  request("session.get", session="inner")])
    replies = client.receive()
    assert [each.get("error", {}).get("data") for each in replies] == [
        None, {"name": "not_found"}, None, {"name": "not_found"}, None]
    assert replies[0]["result"]["session"] == "1"
    assert replies[-1]["result"]["config"]["target"]["pids"] == [1] * 128

    client.call("stream.subscribe", session="inner", resolved=True)
    client.call("session.start", session="inner")
    inner.stdin.write(b"\n\n")
    client.read_until(lambda: client.stream.samples)
    assert client.stream.samples[0]["pid"] == 1

    os.kill(int(process_status(daemon.process.pid, "TracerPid")), signal.SIGTERM)
    wait_until(lambda: process_status(daemon.process.pid, "TracerPid") == "0")
    calls = Path("calls").read_text()
    (init,) = Path(f"/proc/{inner.pid}/task/{inner.pid}/children").read_text().split()
    assert "accept4" in calls
    for unwanted in ["getdents", "CLONE_VFORK", "setresuid", "ns/user", f'"/proc/{init}"']:
        assert unwanted not in calls


def test_requests_that_wait_for_a_session_keep_their_order(site, spawn):
    alice = connect_as(site.start(), ALICE)
    process = spawn(site.share(workload("steps.c")), "say", "ready", "wait", **as_user(ALICE))
    assert read_line(process) == "ready"
    steps = [request(f"session.{verb}", session="mine") for verb in ["start", "stop"] * 2]
    steps += [request("session.configure", session="mine", config=timer_config(*[process.pid] * 2)),
              request("session.destroy", session="mine"), request("session.start", session="mine")]
    steps.insert(0, request("session.create", config=timer_config(process.pid, name="mine")))
    send(alice, [{**each, "id": index} for index, each in enumerate(steps)])
    while not isinstance(replies := alice.receive(), list):
        pass
    assert [each["id"] for each in replies] == list(range(8))
    assert [each["result"]["state"] for each in replies[:-1]] == [
        "created", "running", "stopped", "running", "stopped", "stopped", "stopped"]
    assert replies[-1]["error"]["data"]["name"] == "not_found"


def test_requests_take_effect_though_their_client_has_gone(daemon, client):
    hasty = daemon.connect()
    with frozen(daemon.process.pid):
        send(hasty, *[request("session.create", persistent=True)] * 5)
        hasty.close()
    wait_until(lambda: len(client.call("session.list")["sessions"]) == 5)


def test_a_users_unread_answers_are_limited(site):
    daemon = site.start()
    alice, again, bob = (connect_as(daemon, uid) for uid in [ALICE, ALICE, BOB])
    for client in [alice, bob] * 8:
        client.call("session.create", config=LARGE)
    batch = [request("session.list")] * 64
    send(alice, batch)
    alice.socket.recv(1, socket.MSG_PEEK)
    send(again, batch)
    names = [each.get("error", {}).get("data", {}).get("name") for each in again.receive()]
    assert names[0] is None and names[-1] == "limit_exceeded"
    send(bob, batch)
    assert all("result" in each for each in bob.receive() + alice.receive())


@pytest.fixture
def lingering():
    """A socket whose last close waits for an hour, since its peer reads nothing."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        sender = socket.create_connection(server.getsockname())
        sender.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while sender.send(bytes(1 << 20)):
                pass
        sender.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
        yield sender


def pass_on(carrier, data, passed, flags=0):
    rights = array.array("i", [each.fileno() for each in passed])
    carrier.sendmsg([data], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)], flags)


@pytest.mark.parametrize("way", ["alone", "second", "inside", "unread", "out_of_band"])
def test_a_passed_descriptor_whose_close_blocks_holds_up_nobody(daemon, client, lingering, way):
    sender = daemon.connect()
    near, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with frozen(daemon.process.pid), near, far, lingering:
        if way == "unread":
            sender.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
            sender.socket.sendall(b"Content: wrong\r\n\r\n" + bytes(70000))
        if way == "inside":
            pass_on(near, b" ", [lingering])
        passed = {"second": [far, lingering], "inside": [far]}.get(way, [lingering])
        pass_on(sender.socket, b" ", passed, socket.MSG_OOB if way == "out_of_band" else 0)
        send(sender, request("daemon.info"))
        sender.socket.shutdown(socket.SHUT_WR)
    assert (b"malformed" if way == "unread" else b"features") in sender.socket.recv(4096)
    with contextlib.suppress(ConnectionResetError):
        assert sender.socket.recv(1) == b""
    assert client.call("daemon.info")["protocol"] == 1
    wait_until(lambda: process_status(daemon.process.pid, "Threads") == "1")


def test_a_log_and_a_manager_that_block_hold_up_nobody(site, spawn):
    path = site.folder / "blocked.sock"
    log, full = os.pipe()
    os.write(full, b"\n" * fcntl.fcntl(full, fcntl.F_SETPIPE_SZ, 4096))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, open(log, "rb") as lines:
        manager.bind(str(site.folder / "notify"))
        process = spawn(KPERFD, "--socket", path, stderr=full,
                        env={**os.environ, "NOTIFY_SOCKET": manager.getsockname()})
        os.close(full)
        with socket.socket(socket.AF_UNIX) as probe:
            wait_until(lambda: probe.connect_ex(str(path)) == 0)
        client = Client(path)
        pair = [request("session.create", config={"name": "x"}),
                request("session.destroy", session="x")]
        for _ in range(10):
            send(client, pair * 32)
            assert all("result" in each for each in client.receive())
        client.close()
        manager.close()
        process.terminate()
        assert b"is ready" in lines.read()
    assert process.wait(PATIENCE) == 0


def test_a_reload_that_blocks_holds_up_nobody(site):
    client = site.start().connect()
    site.settings.unlink()
    os.mkfifo(site.settings)
    site.daemon.process.send_signal(signal.SIGHUP)
    with site.settings.open("w") as settings:
        assert client.call("daemon.info")["limits"]["user_sessions"] == 8
        settings.write('{"limits": {"sessions": 3}}')
    wait_until(lambda: client.call("daemon.info")["limits"]["user_sessions"] == 3)


def test_a_bus_that_never_answers_holds_up_nobody(site, monkeypatch):
    with socket.socket(socket.AF_UNIX) as bus:
        bus.bind(str(site.folder / "bus"))
        bus.listen()
        bus.settimeout(PATIENCE)
        monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={bus.getsockname()}")
        waiting, other = site.start().connect(), site.daemon.connect()
        session = waiting.call("session.create", config={"target": {"unit": "web"}})["session"]
        send(waiting, request("session.start", session=session))
        with bus.accept()[0]:
            assert other.call("session.get", session=session)["state"] == "created"
            # Requests that wait behind the start are read only up to a limit on their memory.
            waiting.socket.settimeout(0.5)
            with pytest.raises(TimeoutError):
                for _ in range(10):
                    send(waiting, {**request("session.stop", session=session), "id": "x" * 10**6})
            waiting.socket.settimeout(PATIENCE)
        assert "system bus" in waiting.receive()["error"]["message"]
