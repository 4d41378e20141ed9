"""`kperfctl serve`: what a scraper gets, what others are refused, and what it outlives."""

import base64
import contextlib
import os
import re
import select
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import (
    BUILD, IS_SANITIZED, PATIENCE, Daemon, frozen, kperfctl, process_status, read_line, wait_until,
    workload
)
from needs import lack, need_program
from planted import MS
from scraping import BEARER, PATH, TOKEN, PlantedDaemon, Server, finish, refusal
from users import open_site, timer_config

SECOND = 1000 * MS
CONTAINER = "0123456789abcdef" * 4


@pytest.fixture
def serve():
    started = []

    def start(*arguments, **options):
        started.append(Server(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def planted(serve):
    """Starts a server on a planted session, and gives both."""
    def start(token=TOKEN.encode(), **config):
        session = PlantedDaemon(**config)
        return session, serve("--socket", "planted.sock", "--session", "web", token=token)

    return start


@pytest.fixture
def split(spawn):
    process = spawn(workload("split.c"), 10 ** 6)
    assert read_line(process) == "ready"
    return process


def basic(pair):
    return {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode()}


def wall_offset():
    """Whatever comes between the two readings makes it smaller."""
    return max(time.time_ns() - time.monotonic_ns() for _ in range(10))


def is_closed(connection):
    poller = select.poll()
    poller.register(connection, select.POLLRDHUP)
    return bool(poller.poll(0))


def n_descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


@pytest.mark.slow
@pytest.mark.privileged
def test_go_tool_pprof_finds_a_planted_split(serve):
    need_program("go")
    server = serve("--embedded", "--", workload("split.c"), 10 ** 6, token=b"sesame")
    table = subprocess.run(
        ["go", "tool", "pprof", "-top", "-unit=ms",
         f"http://anyone:sesame@127.0.0.1:{server.port}{PATH}?seconds=2"],
        env={**os.environ, "PPROF_TMPDIR": os.getcwd()}, capture_output=True, text=True,
        check=True, timeout=PATIENCE).stdout
    heavy, light = (float(re.search(rf"([\d.]+)% +{name}\n", table)[1])
                    for name in ("heavy", "light"))
    assert abs(heavy / (heavy + light) - 0.75) < 0.1, table
    assert "File: split" in table and "Type: cpu" in table and "Duration: 2s" in table


@pytest.mark.privileged
def test_scrapers_side_by_side_neither_miss_nor_repeat_a_sample(serve, daemon, client, split):
    """Parca asks again at once, and Alloy after a second."""
    session = client.start(timer_config(split.pid, labels={"service": "wéb"}))
    client.read_until(lambda: client.stream.under("heavy"))
    server = serve("--socket", daemon.path, "--session", session)
    began = time.time_ns()

    def scrape(agent, pause, count):
        profiles = []
        for index in range(count):
            time.sleep(pause if index else 0)
            profiles.append(server.scrape(headers={**BEARER, "User-Agent": agent}))
        return profiles

    with ThreadPoolExecutor() as pool:
        parca, alloy = pool.map(scrape, ["conprof", "Alloy"], [0, 1], [3, 2])
    assert began - 50 * MS < parca[0].start < parca[-1].end < time.time_ns() + 50 * MS
    assert parca[0].duration == SECOND and alloy[1].duration >= 2 * SECOND
    assert len(client.call("session.list")["sessions"]) == 1

    client.call("session.stop", session=session)
    offset = int(client.records[0]["start"]) + wall_offset()
    times = [offset + each["time"] for each in client.stream.samples]

    def count(start, end):
        return sum(start <= each < end for each in times)

    # The server's reading of the two clocks differs a little from ours. Samples are 1 ms apart.
    blur = MS // 100
    for each in parca + alloy:
        assert count(each.start + blur, each.end - blur) <= each.count()
        assert count(each.start - blur, each.end + blur) >= each.count()
    for profiles in parca, alloy:
        assert [each.start for each in profiles[1:]] == [each.end for each in profiles[:-1]]

    profile = parca[1]
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert (profile.period_type, profile.period) == (("cpu", "nanoseconds"), MS)
    notes = subprocess.check_output(["readelf", "-n", workload("split.c")], text=True)
    assert profile.files[0] == (str(workload("split.c")), re.search(r"Build ID: (\w+)", notes)[1])
    assert profile.count("main") > 0 and " 0 lost" in profile.comments
    for each in profile.samples:
        assert each["cpu"] == each["count"] * MS
        assert each["labels"].items() >= {("process", "split"), ("service", "wéb")}


def test_an_idle_stream_gives_an_empty_profile_and_a_straggler_goes_to_the_next(planted):
    session, server = planted()
    request = server.begin("seconds=300")
    session.skip()
    idle = finish(request)
    assert idle.samples == [] and idle.duration == 300 * SECOND
    assert idle.types[1] == idle.period_type == ("cpu", "nanoseconds") and idle.period == MS

    session.now()
    session.sample(["late"], 7)
    request = server.begin("seconds=300")
    session.skip()
    assert finish(request).leaves() == {"late": 7}


@pytest.mark.privileged
def test_a_frozen_capturer_is_not_taken_for_an_idle_target(serve, planted, daemon, split, spawn):
    """Three servers wait side by side: for a frozen capturer, for an idle target, and for a stream
    that stops halfway."""
    hung = serve("--socket", daemon.path, "-p", split.pid)
    (capturer,) = daemon.helpers("capturer")
    sleeper = spawn("cat")
    wait_until(lambda: process_status(sleeper.pid, "State") == "S")
    idle = serve("--socket", daemon.path, "-p", sleeper.pid)
    session, halted = planted()

    with frozen(capturer):
        began = time.time_ns()
        requests = [each.begin() for each in (hung, idle)]
        request = halted.begin()
        session.now()
        session.sample(["before"], 20)
        session.flush()
        assert "kperfd-capturer is stopped" in refusal(requests[0])
        thawed = time.time_ns()
        again = hung.begin("seconds=300")

    part, request = finish(request), halted.begin("seconds=300")
    session.sample(["after"], 5)
    session.skip()
    rest = finish(request)
    assert part.leaves() == {"before": 20} and "early: the session is behind" in part.comments
    assert rest.leaves() == {"after": 5} and rest.start == part.end

    quiet = finish(requests[1])
    assert (quiet.samples, quiet.duration) == ([], SECOND) and "behind" not in quiet.comments
    split.kill()
    whole = finish(again)
    assert began - 50 * MS < whole.start < thawed - 2 * SECOND and whole.count("heavy") > 0


def test_a_profile_spans_a_forget_and_states_what_it_lacks(planted):
    session, server = planted()
    session.sample(["main", "before_the_request"], 9)
    request = server.begin("seconds=300")
    session.now()
    session.sample(["main", "first"], 30)
    session.forget()
    session.sample(["other", "unnamed"], 10)
    session.add("rename", frame=session.frame("unnamed"), function="second")
    session.sample(["other", "nap"], 4, trigger="pet", off_cpu=True)
    session.sample(["other", "write"], 2, trigger="kdebug", weight=1)
    session.add("lost", time=session.time, count=5, reason="buffer_full")
    session.skip()
    profile = finish(request)
    assert [(each["stack"], each["count"]) for each in profile.samples] == [
        (["first", "main"], 30), (["second", "other"], 10)]
    assert re.search(r"^40 samples.* 5 lost .*buffer_full.*\n6 more samples", profile.comments)


def test_scrapers_that_look_alike_are_told_apart_by_a_parameter(planted):
    session, server = planted()
    request = server.begin("seconds=300&scraper=a")
    session.now()
    session.time += 301 * SECOND
    session.sample(["between"], 3)
    session.flush()
    assert finish(request).count() == 0
    other, same = (server.begin(f"seconds=300&scraper={name}") for name in "ba")
    session.skip()
    assert finish(other).count() == 0 and finish(same).count() == 3


def test_a_profile_has_a_limit_and_counts_what_is_beyond_it(planted):
    session, server = planted()
    request = server.begin("seconds=300")
    session.now()
    for index in range(2000):
        session.sample([f"{index:x>10000}"])
    session.skip()
    profile = finish(request)
    left_out = int(re.search(r"(\d+) of those samples are left out", profile.comments)[1])
    assert abs(profile.count() - 16 * 2 ** 20 / 10000) < 20 and profile.count() + left_out == 2000


@pytest.mark.skipif(IS_SANITIZED, reason="the sanitizer holds on to freed memory")
def test_memory_is_flat_over_many_dictionaries(planted):
    """Each has 1 MB of names."""
    session, server = planted()
    sizes = []
    for turn in range(20):
        request = server.begin("seconds=300")
        session.now()
        for index in range(250):
            session.sample(["main", f"{turn}-{index:x>4000}"], weight=1,
                           who=session.thread(f"p{turn}-{index}", index, index))
        session.forget()
        session.skip()
        assert finish(request).count() == 250
        sizes.append(server.resident_kib())
    assert sizes[-1] - sizes[5] < 5000, sizes


@contextlib.contextmanager
def cgroups(*paths):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    roots = [Path(each[1]) for each in mounts if each[2] == "cgroup2" and "rw" in each[3]]
    if not roots or not os.access(roots[0], os.W_OK):
        lack("needs to make cgroups")
    top = roots[0] / f"kperftest{os.getpid()}.slice"
    try:
        for path in paths:
            (top / path).mkdir(parents=True)
        yield top
    finally:
        for folder, _, _ in os.walk(top, topdown=False):
            for pid in Path(folder, "cgroup.procs").read_text().split():
                (roots[0] / "cgroup.procs").write_text(pid)
            os.rmdir(folder)


def test_labels_say_where_a_process_is_and_never_guess(planted, spawn):
    scope = f"docker-{CONTAINER}.scope"
    places = {
        "web.service/workers": {"unit": "web.service"},
        f"a.slice/{scope}/init.scope": {"unit": scope, "container": CONTAINER},
        f"kubepods/pod1/{CONTAINER}": {"container": CONTAINER},
        f"crio-conmon-{CONTAINER}.scope": {"unit": f"crio-conmon-{CONTAINER}.scope"},
        "lxc.payload.box/system.slice/inner.service": {"container": "box"},
        "plain": {},
    }
    session, server = planted(labels={"zone": "a"})
    request = server.begin("seconds=300")
    session.now()
    with cgroups(*places) as top:
        pids = [spawn("cat").pid for _ in places]
        for path, pid in zip(places, pids):
            (top / path / "cgroup.procs").write_text(str(pid))
            session.sample([path], who=session.thread("cat", pid, pid))
        session.sample(["pid reused"], who=session.thread("gone", pids[0], pids[0]))
        session.skip()
        labels = {each["stack"][0]: each["labels"] for each in finish(request).samples}
    assert labels.pop("pid reused") == {"process": "gone", "zone": "a"}
    assert labels == {path: {"process": "cat", "zone": "a", **places[path]} for path in places}


def test_the_target_and_the_sessions_labels_go_before_what_is_unknown(planted):
    session, server = planted(target={"unit": "nginx"}, labels={"process": "mine"})
    request = server.begin("seconds=300")
    session.now()
    session.sample(["main"], who=session.thread("gone", 0, 0))
    session.skip()
    assert finish(request).samples[0]["labels"] == {"process": "mine", "unit": "nginx.service"}


def test_refusals_say_why(planted):
    _, server = planted(token=f"\ufeff{TOKEN}\r\n".encode())
    wrong = [f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", f"Bearer {TOKEN.upper()}", "Bearer ", "",
             TOKEN, f"Basic {TOKEN}", "Bearer " + "x" * 3000, "Basic " + "A" * 4000]
    for headers in [{}, basic(TOKEN), basic("user:"), *({"Authorization": each} for each in wrong)]:
        for target in f"{PATH}?seconds=1", "/":
            assert server.get(target, headers)[0] == 401, headers
    for headers in BEARER, basic(f":{TOKEN}"), {"authorization": f"bearer  {TOKEN}"}:
        status, body = server.get("/debug/pprof/allocs", headers)
        assert status == 404 and PATH.encode() in body
    for query in "0", "301", "-1", "1.5", "", "ten", "1&seconds=2", "9" * 30:
        status, body = server.get(f"{PATH}?seconds={query}")
        assert status == 400 and b"from 1 to 300" in body
    assert server.get(f"{PATH}?secnds=1") == (
        400, b'unknown parameter "secnds"; there are seconds and scraper\n')
    for method in "POST", "OPTIONS", "PATCH", "TRACE":
        assert [server.get(PATH, each, method)[0] for each in ({}, BEARER)] == [401, 405]
    assert server.get(PATH, {**BEARER, "Content-Length": "1000000"})[0] == 413
    assert server.get(PATH, {**BEARER, "Padding": "x" * 9000})[0] in (400, 413)
    assert "busy: cannot listen" in kperfctl(
        "serve", "--listen", f"127.0.0.1:{server.port}", "--token-file", "token", "--socket",
        "absent.sock", "-a", status=1).stderr


def test_a_flood_and_slow_readers_are_shed_and_the_scraper_gets_through(planted):
    session, server = planted()
    request = f"GET {PATH}?seconds=300 HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode()
    at_rest, size = n_descriptors(server), server.resident_kib()

    with contextlib.ExitStack() as stack:
        def connect(first_bytes):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(PATIENCE)
            connection.connect(("127.0.0.1", server.port))
            connection.sendall(first_bytes)
            return connection

        early = server.begin("seconds=300")
        idle = [connect(b"GET /" + b"x" * 8000) for _ in range(500)]
        late = server.begin("seconds=300")
        assert n_descriptors(server) <= at_rest + 128
        for start in b"GET /", b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n":
            with pytest.raises(ConnectionError):
                connect(start).sendall(b"1" * 2 ** 26)
        assert IS_SANITIZED or server.resident_kib() - size < 4000

        # Those who leave give their places back.
        for connection in [connect(request) for _ in range(14)]:
            server.catch_up()
            connection.close()
        server.catch_up()
        readers = [connect(request) for _ in range(14)]
        assert server.get(PATH)[0] == 429

        session.now()
        for _ in range(150):
            session.sample([base64.b64encode(os.urandom(6000)).decode()])
        session.skip()
        assert finish(early).count() == finish(late).count() == 150

        trickler = connect(b"GET /")

        def all_are_shed():
            with contextlib.suppress(ConnectionError):
                trickler.send(b"x")
            return all(map(is_closed, [trickler, *readers, *idle]))

        wait_until(all_are_shed, "the deadlines")
        with pytest.raises(ConnectionResetError):
            readers[0].makefile("rb").read()
    server.catch_up()
    wait_until(lambda: n_descriptors(server) == at_rest, "the connections to go")


@pytest.mark.privileged
def test_it_outlives_a_daemon_that_is_killed(serve, split):
    with open_site() as site:
        daemon = site.start(sessions=[timer_config(split.pid, name="web")])
        client = daemon.connect()
        wait_until(lambda: client.call("session.get", session="web")["state"] == "running")
        servers = [serve("--socket", daemon.path, "--session", "web"),
                   serve("--socket", daemon.path, "-F", 500, "--label", "a=b=c", "-p", split.pid)]

        with frozen(daemon.process.pid):
            requests = [server.begin("seconds=300") for server in servers]
            daemon.process.kill()
        assert all("connection to kperfd was lost" in refusal(each) for each in requests)
        daemon.process.wait(PATIENCE)
        daemon.stop()
        for server in servers:
            server.await_log("connection to kperfd was lost")
        assert all("kperfd" in refusal(server.begin()) for server in servers)

        site.daemon = Daemon(site.folder, "--config", site.settings)
        for server in servers:
            server.await_log("samples are coming again")
        requests = [server.begin("seconds=300") for server in servers]
        watcher = site.daemon.connect()
        watcher.call("stream.subscribe", session="web", resolved=True)
        watcher.read_until(lambda: len(watcher.stream.under("heavy")) > 100)
        split.kill()
        standing, own = map(finish, requests)
        assert standing.count("heavy") > 0 and own.count("heavy") > 0
        assert own.period == 2 * MS and own.samples[0]["labels"]["a"] == "b=c"
        assert "interrupted" in own.comments
        assert servers[1].process.wait(PATIENCE) == 0


def test_a_profile_that_is_cut_short_ends_where_the_stream_did(planted):
    session, server = planted()
    request = server.begin("seconds=300")
    session.now()
    session.sample(["main"], 20)
    session.flush()
    session.peer.shutdown(socket.SHUT_RDWR)
    profile = finish(request)
    assert profile.count() == 20 and "early: the connection to kperfd was lost" in profile.comments
    assert abs(profile.end - session.time - wall_offset()) < MS
    assert server.stop() == 0


@pytest.mark.privileged
def test_it_ends_with_its_command_or_its_time():
    Path("token").write_text(TOKEN)
    serve = ["serve", "--embedded", "--listen", "127.0.0.1:0", "--token-file", "token"]
    kperfctl(*serve, "--", "sh", "-c", "exit 7", status=7)
    kperfctl(*serve, "-d", "50ms", "--", "sleep", "1000")


@pytest.mark.parametrize("token, line, status, named", [
    (b"\xef\xbb\xbf \r\n", "-a", 1, "the token is empty"),
    (b"one\ntwo\n", "-a", 1, "several lines"),
    ("secret".encode("utf-16"), "-a", 1, "UTF-16"),
    (b"x" * 1025, "-a", 1, "more than 1024 bytes"),
    (b"x", "", 2, "--session"),
    (b"x", "-a --session web", 2, "either"),
    (b"x", "--session web -F 19", 2, "--frequency applies to a TARGET"),
    (b"x", "-a --label web", 2, "service=web"),
    (b"x", "-a --label a.b=c", 2, "cannot name a label"),
    (b"x", "-a", 1, "cannot reach kperfd at absent.sock"),
])
def test_a_bad_start_names_its_cause(token, line, status, named):
    Path("token").write_bytes(token)
    assert named in kperfctl("serve", "--socket", "absent.sock", "--listen", "127.0.0.1:0",
                             "--token-file", "token", *line.split(), status=status).stderr


def test_the_unit_is_little_exposed():
    need_program("systemd-analyze")
    report = subprocess.check_output(["systemd-analyze", "security", "--offline=yes",
                                      BUILD / "systemd/kperfctl-serve.service"], text=True)
    assert float(re.search(r"exposure level for .*: ([\d.]+)", report)[1]) <= 1.5
