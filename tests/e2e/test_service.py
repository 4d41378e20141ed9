"""The daemon's life: its configuration file, long-lived sessions, systemd's protocol, stopping."""

import contextlib
import json
import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from harness import (
    BUILD, KPERFD, PATIENCE, Client, Stream, dump, kperfctl, read_line, wait_until, workload
)
from users import open_site, timer_config


@pytest.fixture
def site():
    with open_site() as opened:
        yield opened


@pytest.fixture
def waiter(spawn):
    """A process that spins for a while each time it is sent a line."""
    process = spawn(workload("steps.c"), *["say", "ready", "wait", "before", "100"] * 3)
    assert read_line(process) == "ready"
    return process


def work(waiter):
    waiter.stdin.write(b"\n")
    assert read_line(waiter) == "ready"


def states(client):
    return {
        each["config"]["name"]: (each["session"], each["state"])
        for each in client.call("session.list")["sessions"]
    }


def reload(site, text, logged):
    count = site.daemon.log.read_text().count(logged)
    site.settings.write_text(text)
    site.daemon.process.send_signal(signal.SIGHUP)
    wait_until(lambda: site.daemon.log.read_text().count(logged) > count, logged)


@pytest.mark.parametrize("text, named", [
    ('{"limits": {"sesions": 1}}', '"sessions"'),
    ('{"limits": {"timer_hz": -1}}', "timer_hz"),
    ('{\n"limits": {]}', "line 2"),
    ("[]", "object"),
    ('{"limits": {"sessions": 010}}', "column 25"),
    ('{"limits": {"session_memory_bytes": 1}}', "session_memory_bytes"),
    ('{"group": "no such group"}', "no such group"),
    ('{"sessions": [{"name": "a"}]}', "target"),
    ('{"sessions": [{"name": "a", "target": {"pids": [0]}}]}', "sessions[0]"),
    (json.dumps({"sessions": [{"name": "a", "target": {"cgroup": "none"}}] * 2}), "twice"),
])
def test_a_bad_file_is_refused_with_its_cause(text, named):
    Path("bad.json").write_text(text)
    result = subprocess.run([KPERFD, "--stdio", "--config", "bad.json"], input="",
                            capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert "bad.json" in result.stderr and named in result.stderr


def test_the_shipped_file_is_valid_with_its_example_too():
    shipped = (Path(__file__).parents[2] / "systemd" / "kperfd.json").read_text()
    for text in [shipped, shipped.replace("        // ", "")]:
        Path("good.json").write_text(text)
        subprocess.run([KPERFD, "--check", "--config", "good.json"], check=True, timeout=PATIENCE)


def test_standing_sessions_follow_the_file(site, waiter):
    kept, dropped, added = (timer_config(waiter.pid, name=name) for name in ["kept", "old", "new"])
    client = site.start(sessions=[kept, dropped]).connect()
    wait_until(lambda: [state for _, state in states(client).values()] == ["running"] * 2)
    original = states(client)

    reload(site, '{"sessions": [', "the old configuration stays")
    assert states(client) == original

    reload(site, "\ufeff// saved by an editor\n" + json.dumps({"sessions": [kept, added]}),
           "reloaded")
    wait_until(lambda: states(client)["new"][1] == "running")
    assert states(client).keys() == {"kept", "new"}
    assert states(client)["kept"] == original["kept"]

    client.call("stream.subscribe", session="kept", resolved=True)
    work(waiter)
    client.read_until(lambda: client.stream.under("before"))


def test_a_persistent_session_outlives_its_client(daemon, waiter):
    first = daemon.connect()
    first.call("session.create", config={"name": "brief"})
    config = timer_config(waiter.pid, name="long\x1b[2J")
    session = first.call("session.create", config=config, persistent=True)["session"]
    first.call("session.start", session=session)
    first.close()
    work(waiter)

    def listing():
        return kperfctl("--socket", daemon.path, "sessions").stdout.splitlines()[1:]

    (row,) = listing()
    assert row.split()[:4] == [session, "running", "root", "persistent"]
    assert row.split()[-3:] == ["long\\x1b[2J", "-p", str(waiter.pid)]
    kperfctl("--socket", daemon.path, "stop", session)
    (row,) = listing()
    assert row.split()[1] == "stopped" and int(row.split()[4]) > 20
    kperfctl("--socket", daemon.path, "stop", "--destroy", session)
    assert listing() == []
    assert "not_found" in kperfctl("--socket", daemon.path, "stop", session, status=1).stderr


def test_the_most_pids_that_a_target_may_have(client, waiter):
    most = client.call("daemon.info")["limits"]["pids"]
    session = client.start(timer_config(*[waiter.pid] * most))
    work(waiter)
    client.call("session.stop", session=session)
    assert client.stream.under("before")


@pytest.mark.privileged
def test_a_missing_cgroup_is_named(client):
    for path in ["/kperf-no-such-cgroup", "/../..", ""]:
        session = client.call("session.create", config={"target": {"cgroup": path}})["session"]
        refusal = client.refused("session.start", session=session)
        assert refusal.name in ("not_found", "unsupported") and "cgroup" in refusal.message


def test_a_clean_stop_finishes_the_streams(daemon, waiter):
    client = daemon.connect()
    client.start(timer_config(waiter.pid))
    work(waiter)
    daemon.process.terminate()
    assert client.read_to_end() == "stopped"
    assert client.stream.summary["samples"] == len(client.stream.samples) > 20
    assert daemon.process.wait(PATIENCE) == 0
    assert not daemon.path.exists()


def test_an_idle_daemon_holds_no_helper_and_no_bpf(daemon, waiter):
    client = daemon.connect()
    session = client.start(timer_config(waiter.pid))
    assert len(daemon.helpers("capturer")) == 1
    client.call("session.destroy", session=session)
    wait_until(lambda: not daemon.helpers("capturer") and not daemon.helpers("worker"))
    held = []
    for fd in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # it is still closing the helpers' sockets
            held.append(os.readlink(fd))
    assert held and not [name for name in held if "bpf" in name or "perf_event" in name]


def test_running_out_of_descriptors_neither_spins_nor_loses_the_client(daemon, client):
    def cpu_ticks():
        fields = Path(f"/proc/{pid}/stat").read_text().split()
        return int(fields[13]) + int(fields[14])

    pid = daemon.process.pid
    client.call("daemon.info")
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    waiting = daemon.connect()
    wait_until(lambda: "must wait" in daemon.log.read_text())
    before = cpu_ticks()
    time.sleep(0.5)
    assert cpu_ticks() - before <= 2
    resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
    assert waiting.call("daemon.info")["protocol"] == 1


def test_socket_activation_readiness_and_the_watchdog(site, spawn):
    path = site.folder / "activated.sock"
    with socket.socket(socket.AF_UNIX) as listener, \
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        listener.bind(str(path))
        listener.listen()
        manager.bind(str(site.folder / "notify"))
        manager.settimeout(PATIENCE)
        site.settings.write_text("{}")
        client = Client(path)
        variables = {"NOTIFY_SOCKET": manager.getsockname(), "WATCHDOG_USEC": "200000"}
        process = spawn(
            "sh", "-c", 'LISTEN_FDS=1 LISTEN_PID=$$ exec "$0" --config "$1" 3<&0 < /dev/null',
            KPERFD, site.settings, stdin=listener, env={**os.environ, **variables},
        )

        def expect(*messages):
            for message in messages:
                while manager.recv(4096).decode() != message:
                    pass

        expect("STATUS=Idle", "READY=1", "WATCHDOG=1", "WATCHDOG=1")
        client.call("session.create")
        expect("STATUS=0 of 1 sessions running")
        process.send_signal(signal.SIGHUP)
        expect("RELOADING=1", "READY=1")
        process.terminate()
        expect("STOPPING=1")
        manager.close()
        assert process.wait(PATIENCE) == 0
        client.close()
    assert path.exists()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The prefix of an installation in a temporary folder."""
    root = tmp_path_factory.mktemp("root")
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", root],
                   check=True, timeout=PATIENCE)
    return next(root.glob("**/bin/kperfd")).parents[1]


@pytest.mark.privileged
def test_the_installed_programs_record_without_the_checkout(installed):
    steps = Path("steps").resolve()
    steps.write_bytes(workload("steps.c").read_bytes())
    steps.chmod(0o755)
    subprocess.run(
        ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', BUILD,
         installed / "bin" / "kperfctl", "--embedded", "record", "--", steps, "before", "100"],
        check=True, timeout=PATIENCE,
    )
    assert len(Stream(dump()).under("before")) > 20


def test_the_installation_is_complete(installed):
    for pattern in ["lib*/**/libkperf.so", "lib*/**/pkgconfig/kperf.pc", "include/kperf/client.h",
                    "lib/systemd/system/kperfd.socket", "lib/sysusers.d/kperfd.conf",
                    "share/man/man1/kperfctl.1", "share/man/man8/kperfd.8"]:
        assert list(installed.glob(pattern)), pattern
