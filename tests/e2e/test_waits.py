"""Which waits are idle, and their summary: on real services, and on planted evidence."""

import glob
import json
import os
import pwd
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (KPERFCTL, PYTHON, WORKLOADS, functions, kperfctl, read_line, record, report,
                     wait_until)
from needs import lack, need_program
from planted import MS, Planted
from users import as_user

WAITS = WORKLOADS / "waits"


def groups(*arguments):
    return report("--by", "stall", *arguments)["rows"]


def real(rows):
    """Those that are not idle. On a busy machine any thread may also wait for a CPU."""
    return [row for row in rows if not row["idle"] and row["runnable"] < row["total"] / 2]


@pytest.fixture
def postgres(spawn):
    """Yields the server, and a function that starts a psql."""
    folders = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    if not folders or os.geteuid() != 0:
        lack("needs PostgreSQL, and root to run it as another user")
    programs = Path(folders[-1]).parent
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        account = pwd.getpwnam("nobody")
        owner = as_user(account.pw_uid, account.pw_gid)
        os.chown(folder, account.pw_uid, account.pw_gid)
        subprocess.run([programs / "initdb", "-NA", "trust", "-U", "me", "-D", "data"], check=True,
                       cwd=folder, stdout=subprocess.DEVNULL, **owner)
        server = spawn(programs / "postgres", "-D", "data", "-k", folder, "-c", "listen_addresses=",
                       cwd=folder, stderr=subprocess.DEVNULL, **owner)
        address = "-h", folder, "-U", "me", "-d", "postgres"
        wait_until(lambda: subprocess.run([programs / "pg_isready", "-q",
                                           *address]).returncode == 0)
        yield server, lambda: spawn(programs / "psql", "-XAqt", *address)
        server.send_signal(signal.SIGQUIT)
        server.wait()


def ask(psql, query):
    psql.stdin.write(f"{query};\n".encode())
    return read_line(psql)


@pytest.mark.parametrize("hold", ["select pg_sleep(2)", "\\! sleep 2\nselect 1"])
def test_a_wait_for_a_table_lock_comes_first_with_both_pids(postgres, client, hold):
    server, connect = postgres
    holder, waiter = connect(), connect()
    pids = [int(ask(each, "select pg_backend_pid()")) for each in (holder, waiter)]
    ask(holder, "create table prices (a int); select 1")
    session = client.start({"target": {"pids": [server.pid]},
                            "stalls": {"over": "20ms", "partial": True}}, resolved=False)
    ask(holder, "begin; lock table prices; select 1")
    waiter.stdin.write(b"select count(*) from prices;\n")
    wait_until(lambda: "waiting" in Path(f"/proc/{pids[1]}/cmdline").read_text())
    ask(holder, f"{hold}; commit")
    assert read_line(waiter) == "0"
    client.call("session.stop", session=session)
    Path("profile.kperf").write_text("".join(json.dumps(each) + "\n" for each in client.records))

    (first,) = [row for row in real(groups()) if row["total"] > 1000 * MS]
    assert "ProcSleep" in functions(first["ustack"]) and first["total"] > 1900 * MS
    assert [first["waker"]["pid"], first["pid"]] == pids
    assert not any("secure_read" in functions(row.get("ustack")) for row in real(groups()))
    told = kperfctl("stalls", "--replay", "profile.kperf").stdout.split("\nstalls: ")[0]
    assert f"[{pids[1]}/{pids[1]}]" in told and f"woken by postgres [{pids[0]}/" in told


def test_a_slow_reply_comes_first_and_a_pool_is_idle():
    stream = record("--stalls", "100ms", "--", PYTHON, WAITS / "pool.py")
    rows = groups()
    (first,) = real(rows)
    assert first["function"] == "ask_backend" and first["max"] > 900 * MS
    assert first["descriptor"] == f"tcp:127.0.0.1:{stream.run.stdout.strip()}"
    assert any(row["idle"] and row["function"] == "_worker" for row in rows)
    assert [row["idle"] for row in rows] == sorted(row["idle"] for row in rows)
    stalls = stream.of_type("stall")
    assert sum(row["total"] for row in rows) == sum(each["duration"] for each in stalls)
    marked = {name: each.get("idle", False) for each in stalls if each["runnable"] < 100 * MS
              for name in functions(each.get("ustack"))[:12] if name in ("ask_backend",
                                                                         "answer_late")}
    assert marked == {"ask_backend": False, "answer_late": True}


def test_stalls_ends_with_the_summary_in_json_too():
    command = "--over", "100ms", "--", PYTHON, WAITS / "pool.py"
    *stalls, summary = map(json.loads, kperfctl("stalls", "--json", *command).stdout.splitlines())
    assert any("ask_backend" in functions(each.get("ustack")) for each in stalls)
    assert summary["type"] == "waits" and real(summary["rows"])[0]["function"] == "ask_backend"


@pytest.mark.slow
def test_a_java_pool_shows_its_reply_and_its_monitor_alone(spawn):
    need_program("javac")
    subprocess.run(["javac", "-g", "-d", ".", WAITS / "Pool.java"], check=True)
    stalls = spawn(KPERFCTL, "stalls", "--json", "--over", "200ms", "--", "java", "-cp", ".",
                   "Pool")
    wait_until(lambda: "Pool.fetchPrice" in read_line(stalls))
    rows = json.loads(stalls.communicate(b"\n")[0].splitlines()[-1])["rows"]
    assert [row["function"] for row in real(rows)] == ["Pool.fetchPrice", "Pool.lookUp"]


@pytest.mark.slow
def test_a_go_service_shows_its_file_lock_alone(go_build):
    record("--stalls", "200ms", "--", go_build(WAITS / "service.go"))
    (row,) = real(groups())
    assert row["function"] == "main.lockLedger" and row["descriptor"].endswith("/ledger")


def libc(name):
    return {"function": name, "module": "libc.so.6"}


class Service(Planted):
    def __init__(self):
        super().__init__()
        self.records[0]["config"]["stalls"] = {"over": "20ms"}
        self.peer = self.thread("peer", 300, 300)

    def wait(self, path, syscall, count=1, tid=100, duration=50 * MS, **keys):
        keys.setdefault("waker", {"who": self.peer})
        frames = [libc(name[1:]) if name[0] == "-" else name for name in path.split()]
        for _ in range(count):
            self.stall(frames, duration, who=self.thread("t", tid), syscall=syscall, **keys)

    def shown(self):
        self.save()
        return {row["function"] for row in groups() if not row["idle"]}


TIMER = {"interrupt": "timer"}
PIPE = {"fd": 3, "name": "pipe:[1]"}
OUTGOING = {"fd": 3, "name": "tcp:1.2.3.4:5", "role": "outgoing"}


@pytest.mark.parametrize("path, syscall, keys, is_shown", [
    ("main talk", "epoll_wait", {}, True),
    ("main loop", "epoll_wait", {"count": 3}, False),
    ("main loop", "epoll_wait", {"waker": TIMER}, False),
    ("main LockTable sleep_on", "epoll_wait", {"count": 9}, True),
    ("main talk", "poll", {"count": 9, "waker": TIMER, "descriptor": OUTGOING}, True),
    ("main serve", "read", {"descriptor": {**OUTGOING, "role": "incoming"}}, False),
    ("main load", "read", {"count": 9, "descriptor": {"fd": 3, "name": "/data"}}, True),
    ("main talk", "read", {"count": 9, "descriptor": PIPE}, True),
    ("worker -pthread_cond_wait", "futex", {"tid": 101}, False),
    ("worker -pthread_mutex_lock", "futex", {"tid": 101, "count": 9}, True),
    ("worker handle borrow -pthread_cond_wait", "futex", {"tid": 101, "count": 9}, True),
    ("worker Queue::pop -pthread_cond_wait", "futex", {"tid": 101}, False),
    ("worker Queue::push -pthread_cond_wait", "futex", {"tid": 101, "count": 9}, True),
    ("main -pthread_cond_wait", "futex", {"unfinished": True, "began_earlier": True}, True),
    ("main -pthread_join", "futex", {}, False),
    ("main save", "fsync", {"count": 9}, True),
])
def test_a_wait_by_itself(path, syscall, keys, is_shown):
    service = Service()
    service.wait(path, syscall, **keys)
    assert bool(service.shown()) == is_shown


@pytest.mark.parametrize("syscall, keys", [
    ("epoll_wait", {}), ("poll", {"descriptor": PIPE}), ("futex", {})])
def test_the_same_call_is_idle_at_the_top_of_a_loop_and_not_inside_its_work(syscall, keys):
    service = Service()
    for _ in range(5):
        service.wait("main serve listen", syscall, **keys)
        service.wait("main serve handle query", syscall, **keys)
        service.wait("main serve handle retry", "clock_nanosleep", waker=TIMER)
    assert service.shown() == {"query", "retry"}


def test_where_the_work_is_tells_two_waits_of_one_depth_apart():
    service = Service()
    for _ in range(5):
        service.wait("main serve listen", "epoll_wait")
        service.wait("main serve handle", "epoll_wait")
        service.sample(["main", "serve", "handle", "render"], 10, who=service.thread("t"))
    assert service.shown() == {"handle"}


def test_a_sleep_is_work_in_threads_that_never_come_back_to_it():
    service = Service()
    for number in range(5):
        service.wait("handle back_off", "clock_nanosleep", tid=200 + number, waker=TIMER)
        service.wait("tick", "clock_nanosleep", 2, tid=300 + number % 2, waker=TIMER)
    assert service.shown() == {"back_off"}


def test_an_idle_thread_that_is_then_kept_from_its_cpu_shows_that_time_alone():
    service = Service()
    service.wait("main loop", "epoll_wait", 3, duration=1000 * MS)
    service.wait("main loop", "epoll_wait", duration=1030 * MS, runnable=30 * MS,
                 hog={"who": service.peer})
    service.save()
    assert [(row["idle"], row["total"] // MS) for row in groups()] == [(False, 30), (True, 4000)]
    assert groups()[0]["hog"]["comm"] == "peer"


def test_a_group_has_its_sums_and_its_commonest_waker_across_a_forget():
    service = Service()
    for duration, tid in (30, 7), (90, 8), (40, 7):
        service.forget()
        service.wait("main save", "fsync", duration=duration * MS, tid=tid + 100,
                     waker={"who": service.thread("disk", tid, tid)})
    service.wait("main save", "fsync", 3, duration=20 * MS, waker=TIMER)
    service.save()
    (row,) = groups()
    assert [row[key] for key in ("count", "total", "max", "tid", "threads")] == [6, 220 * MS,
                                                                                 90 * MS, 108, 3]
    assert row["waker"]["tid"] == 7 and [each["count"] for each in row["wakers"]] == [2, 1, 3]
    replay = "stalls", "--summary", "--replay", "profile.kperf"
    assert json.loads(kperfctl(*replay, "--json").stdout) == report("--by", "stall")
    assert kperfctl(*replay).stdout == kperfctl("report").stdout
