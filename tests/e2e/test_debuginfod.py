"""Debug files that the client fetches from a server on loopback."""

import http.server
import json
import os
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from harness import KPERFCTL, PATIENCE, Stream, dump, functions, read_line, record, wait_until
from naming import (
    assert_fully_named, assert_unnamed, build_id, copy_of, line_of, notes, run, split,
)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        contents = self.server.files.get(self.path)
        if contents is None:
            self.send_error(404)
            return
        self.server.may_answer.wait(PATIENCE)
        self.send_response(200)
        self.send_header("Content-Length", len(contents))
        self.end_headers()
        self.wfile.write(contents)

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.requests = {}, []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def offer(self, path, under=None):
        """Takes the file away from its folder."""
        self.files[f"/buildid/{build_id(under or path)}/debuginfo"] = Path(path).read_bytes()
        os.unlink(path)


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").resolve()))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running
        running.may_answer.set()
        running.shutdown()


@pytest.fixture
def program(server):
    path = copy_of("inlined.c")
    server.offer(split(path, "program.debug", link=False))
    return path


def test_a_file_is_fetched_once(server, program):
    stream = record("--", program)
    assert_fully_named(stream)
    assert "fetched the debug file of program" in stream.run.stderr
    assert_fully_named(record("--", program))
    assert server.requests.count(f"/buildid/{build_id(program)}/debuginfo") == 1


def test_a_dwz_file_is_fetched_too(server):
    program = copy_of("inlined.c")
    run("dwz", "-m", "common", program, copy_of("inlined.c", "-DROUNDS=7", name="sibling"))
    server.offer(split(program, "program.debug", link=False))
    server.offer("common")
    assert_fully_named(record("--", program))


def test_only_the_clients_variable_counts(server, program, daemon, monkeypatch):
    urls = os.environ["DEBUGINFOD_URLS"]
    assert urls.encode() in Path(f"/proc/{daemon.process.pid}/environ").read_bytes()
    monkeypatch.setenv("KPERF_SOCKET", str(daemon.path))
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert_unnamed(record("--", program))
    assert server.requests == []
    monkeypatch.setenv("DEBUGINFOD_URLS", urls)
    assert_fully_named(record("--", program))


def test_a_slow_file_renames_earlier_frames_and_shows_progress(server, program, spawn):
    server.may_answer.clear()
    target = spawn(program, 100000)
    read_line(target)
    with open("errors", "w") as errors:
        recorder = spawn(KPERFCTL, "record", "-F", 200, "-p", target.pid, stderr=errors)
    wait_until(lambda: Path("errors").read_text().count("to send program") >= 3, "progress")
    server.may_answer.set()
    wait_until(lambda: "fetched the debug file" in Path("errors").read_text(), "the file")
    target.kill()
    assert recorder.wait(PATIENCE) == 0
    stream = Stream(dump())
    assert len(stream.under("outer")) == len(stream.ustacks) and stream.summary["lost"] == 0
    frames = [frame for stack in stream.ustacks[:20] for frame in stack["frames"]]
    call = line_of("inlined.c", "the call */")
    assert ("outer", call) in [(frame["function"], frame.get("line")) for frame in frames]


def test_a_wrong_file_is_ignored(server):
    program = copy_of("inlined.c", "-s")
    server.offer(split(copy_of("inlined.c", "-DROUNDS=7", name="other"), "other.debug"), program)
    stream = record("--", program)
    assert_unnamed(stream)
    assert "another build" in notes(stream)


def test_a_server_that_is_down_costs_only_names(program, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        stream = record("--", program)
    assert_unnamed(stream)
    assert "cannot fetch the debug file of program" in stream.run.stderr


def test_attaching_needs_a_socket(client):
    session = client.call("session.create", config={})["session"]
    assert client.refused("debug.attach", session=session).name == "invalid_config"


def test_an_interrupt_ends_the_wait_and_keeps_the_recording(server, program, spawn):
    server.may_answer.clear()
    with open("errors", "w") as errors:
        recorder = spawn(KPERFCTL, "record", "--", program, stderr=errors)
    wait_until(lambda: "to send program" in Path("errors").read_text(), "progress")

    def interrupt():
        os.killpg(recorder.pid, signal.SIGINT)
        return recorder.poll() is not None

    wait_until(interrupt, "the recorder's end")
    stream = Stream(dump())
    assert_unnamed(stream)
    assert "had not been fetched" in notes(stream)


def test_a_profile_is_answered_while_names_are_awaited_and_they_reach_a_resolved_stream(
        client, spawn):
    program = copy_of("inlined.c")
    debug_file = split(program, "elsewhere.debug", link=False)
    target = spawn(program, 100000)
    read_line(target)
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    ours.settimeout(PATIENCE)
    session = client.start({"target": {"pids": [target.pid]},
                            "timers": [{"period": "5ms", "action": 1}],
                            "actions": [{"id": 1, "samplers": ["ustack"]}]})
    client.read_until(lambda: client.stream.samples)
    socket.send_fds(client.socket, [json.dumps({
        "jsonrpc": "2.0", "id": "attach", "method": "debug.attach",
        "params": {"session": session}}).encode() + b"\n"], [theirs.fileno()])
    while client.receive().get("id") != "attach":
        pass
    while (asked := ours.recv(4096).split()[0]).decode() != build_id(program):
        ours.send(asked)
    # Once the target has gone, the namer waits a minute for the file, and the session with it.
    target.kill()
    for _ in range(20):
        assert client.call("profile.get", session=session)["totals"][0]["samples"] > 0
        time.sleep(0.05)
    assert not client.notifications
    with open(debug_file) as file:
        socket.send_fds(ours, [asked], [file.fileno()])
    client.read_to_end()
    names = {(each["module"], each["address"]): each["function"]
             for each in client.stream.of_type("rename")}
    frames = client.stream.ustacks[0]["frames"]
    assert "outer" not in functions(client.stream.ustacks[0])
    assert "outer" in [names.get((frame["module"], frame["address"])) for frame in frames]
