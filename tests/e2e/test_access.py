"""What a user without privileges may and may not do through a daemon that has them."""

import grp
import json
import os
import subprocess

import pytest

from harness import KPERFCTL, PATIENCE, Stream, dump, functions, read_line, workload
from users import ALICE, BOB, as_user, connect_as, open_site, timer_config

MIB = 1 << 20


@pytest.fixture
def site():
    with open_site() as opened:
        yield opened


@pytest.fixture
def steps(site):
    return site.share(workload("steps.c"))


@pytest.fixture
def held(spawn, steps):
    """Starts the workload, which then waits for a line before it does the given steps."""
    def start(*words, prefix=(), **options):
        process = spawn(*prefix, steps, "say", "ready", "wait", *words, **options)
        assert read_line(process) == "ready"
        return process

    return start


def run_to_end(client, process):
    client.start(timer_config(process.pid))
    process.stdin.write(b"\n")
    reason = client.read_to_end()
    assert process.wait(PATIENCE) == 0
    return reason


def test_a_user_records_their_own_command(site, steps):
    daemon = site.start()
    home = site.folder / "home"
    home.mkdir()
    os.chown(home, ALICE, ALICE)
    subprocess.run(
        [site.share(KPERFCTL), "--socket", daemon.path, "record", "--", steps, "before", "200"],
        cwd=home, check=True, timeout=PATIENCE, **as_user(ALICE),
    )
    stream = Stream(dump(home / "profile.kperf"))
    assert len(stream.under("before")) > 50
    assert all("main" in functions(each["ustack"]) for each in stream.under("before"))


def test_kernel_frames_have_names_and_no_addresses(site, held):
    alice = connect_as(site.start(), ALICE)
    assert run_to_end(alice, held("poke", "2000000", **as_user(ALICE))) == "target_exited"
    frames = [
        frame for each in alice.stream.samples for frame in each.get("kstack", {}).get("frames", [])
    ]
    assert any("syscall" in frame["function"].lower() for frame in frames)
    assert not any("address" in frame or "0x" in frame["function"] for frame in frames)


def test_only_the_users_own_processes_may_be_named(site, held, spawn, steps):
    daemon = site.start()
    alice = connect_as(daemon, ALICE)
    become_alice = ["setpriv", f"--regid={ALICE}", "--clear-groups"]
    hidden = spawn(steps, "hide", "say", "ready", "wait", **as_user(ALICE))
    assert read_line(hidden) == "ready"
    others = {
        "root's": held().pid,
        "bob's": held(**as_user(BOB)).pid,
        "another group": held(**as_user(ALICE, BOB)).pid,
        "another real id": held(prefix=[*become_alice, f"--ruid={BOB}", f"--euid={ALICE}"]).pid,
        "a capability": held(prefix=[*become_alice, f"--reuid={ALICE}", "--inh-caps=+kill",
                                     "--ambient-caps=+kill"]).pid,
        "undumpable": hidden.pid,
        "the daemon": daemon.process.pid,
    }
    own = held(**as_user(ALICE)).pid
    session = alice.call("session.create", config=timer_config(own))["session"]
    for case, pid in others.items():
        config = timer_config(own, pid)
        assert alice.refused("session.create", config=config).name == "permission_denied", case
        refusal = alice.refused("session.configure", session=session, config=config)
        assert refusal.name == "permission_denied" and str(pid) in refusal.message, case
    assert alice.refused("session.create", config={"target": {"all": True}}).name == (
        "permission_denied"
    )


def test_access_is_checked_again_at_start(site, held):
    alice = connect_as(site.start(), ALICE)
    process = held("hide", "say", "hidden", "wait", **as_user(ALICE))
    session = alice.call("session.create", config=timer_config(process.pid))["session"]
    process.stdin.write(b"\n")
    assert read_line(process) == "hidden"
    assert alice.refused("session.start", session=session).name == "permission_denied"


def test_sessions_are_private_except_to_root_and_the_group(site, held):
    daemon = site.start(group="users")
    alice, bob = connect_as(daemon, ALICE), connect_as(daemon, BOB)
    member = connect_as(daemon, BOB, [grp.getgrnam("users").gr_gid])
    session = alice.call("session.create", config={"name": "mine"})["session"]
    members = member.call("session.create", config=timer_config(held().pid))["session"]

    for method in ["session.get", "session.start", "session.stop", "session.reset", "session.save",
                   "session.destroy", "session.configure", "stream.subscribe", "profile.get",
                   "latency.get"]:
        assert bob.refused(method, session=session).name == "permission_denied"
    assert bob.refused("session.get", session="mine").name == "not_found"
    # The same uid without the group must not reach what the group allowed.
    assert bob.refused("session.get", session=members).name == "permission_denied"

    def listed(client):
        return [each["session"] for each in client.call("session.list")["sessions"]]

    assert listed(bob) == []
    assert listed(alice) == [session]
    assert listed(member) == listed(daemon.connect()) == [session, members]


def test_sampling_stops_when_the_target_becomes_undumpable(site, held):
    alice = connect_as(site.start(), ALICE)
    process = held("before", "100", "hide", "after", "200", **as_user(ALICE))
    assert run_to_end(alice, process) == "permission_lost"
    assert alice.stream.under("before") and not alice.stream.under("after")


def test_a_program_that_the_user_cannot_read_never_reaches_the_stream(site, held, steps):
    alice = connect_as(site.start(), ALICE)
    secret = site.share(steps, "secret", 0o711)
    process = held("before", "100", "exec", secret, "fork", "after", "200", **as_user(ALICE))
    assert run_to_end(alice, process) == "permission_lost"
    assert alice.stream.under("before") and not alice.stream.under("after")
    assert str(secret) not in json.dumps(alice.records)


def test_losing_a_child_does_not_end_the_session(site, held, steps):
    alice = connect_as(site.start(), ALICE)
    script = f"{steps} hide after 100; {steps} before 100; exit"
    assert run_to_end(alice, held("exec", "/bin/sh", "-c", script, **as_user(ALICE))) == (
        "target_exited"
    )
    assert alice.stream.under("before") and not alice.stream.under("after")


@pytest.mark.parametrize("mode, is_named", [(0o644, True), (0o600, False)])
def test_a_link_leads_only_to_a_debug_file_that_the_user_can_read(
    site, spawn, steps, mode, is_named
):
    private, link = site.folder / "private", site.folder / "steps.debug"
    subprocess.run(["objcopy", "--only-keep-debug", steps, private], check=True)
    link.symlink_to(private)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={link}", steps], check=True)
    private.chmod(mode)
    process = spawn(steps, "say", "ready", "wait", "before", "100", **as_user(ALICE))
    assert read_line(process) == "ready"
    alice = connect_as(site.start(), ALICE)
    run_to_end(alice, process)
    assert alice.stream.samples
    assert bool(alice.stream.under("before")) == is_named


def test_probes_reach_only_what_the_user_may_read(site, held, steps):
    alice = connect_as(site.start(), ALICE)
    link = site.folder / "link"
    link.symlink_to(site.share(steps, "secret", 0o700))
    pid = held(**as_user(ALICE)).pid
    for event in [f"uprobe:{link}:before", "uprobe:/proc/self/maps:before",
                  "tracepoint:sched:sched_switch", "watch:0xffffffff81000000/8:w"]:
        config = timer_config(pid, triggers=[{"on": event, "action": 1}])
        session = alice.call("session.create", config=config)["session"]
        assert alice.refused("session.start", session=session).name == "permission_denied", event


def test_limits_hold_for_each_user_and_harm_nobody_else(site, held):
    daemon = site.start(limits={"sessions": 3, "timer_hz": 1500, "buffer_bytes": 4 * MIB})
    alice, bob = connect_as(daemon, ALICE), connect_as(daemon, BOB)
    pid = held(**as_user(ALICE)).pid

    def create(period, size):
        config = timer_config(pid, period=period, buffer_bytes=size)
        return alice.call("session.create", config=config)["session"]

    def limit_named_by(method, **params):
        refusal = alice.refused(method, **params)
        assert refusal.name == "limit_exceeded"
        return refusal.message.split("limits.")[1].split()[0]

    too_fast = timer_config(pid, period="500us", buffer_bytes=MIB)
    assert limit_named_by("session.create", config=too_fast) == "timer_hz"
    with_ring = timer_config(pid, buffer_bytes=MIB, ring={"keep": "1s"})
    assert limit_named_by("session.create", config=with_ring) == "buffer_bytes"
    first, fast, large = create("1ms", 2 * MIB), create("1ms", MIB), create("1s", 4 * MIB)
    assert limit_named_by("session.create", config={"buffer_bytes": MIB}) == "sessions"
    alice.call("session.start", session=first)
    assert limit_named_by("session.start", session=fast) == "timer_hz"
    assert limit_named_by("session.start", session=large) == "buffer_bytes"

    bob.start(timer_config(held(**as_user(BOB)).pid, buffer_bytes=4 * MIB))
    assert alice.call("session.get", session=first)["state"] == "running"
    alice.call("session.destroy", session=first)
    assert alice.call("session.start", session=fast)["state"] == "running"


def test_a_connection_over_the_limit_is_told_so(site):
    daemon = site.start(limits={"connections": 2})
    clients = [connect_as(daemon, ALICE) for _ in range(100)]
    assert clients[-1].refused("daemon.info").name == "limit_exceeded"
    assert clients[2].receive()["error"]["data"]["name"] == "limit_exceeded"
    for client in [*clients[:2], connect_as(daemon, BOB), daemon.connect()]:
        assert client.call("daemon.info")["protocol"] == 1
