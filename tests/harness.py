"""Drives the built programs the way a user or an outside program would."""

import contextlib
import functools
import hashlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import schema
from needs import need_bpf, need_bpf_for

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KPERF_BUILD", ROOT / "build")).resolve()
KPERFCTL = BUILD / "client" / "kperfctl"
KPERFD = BUILD / "daemon" / "kperfd"
IS_SANITIZED = KPERFCTL.exists() and b"__asan_init" in KPERFCTL.read_bytes()
PROGRAMS = ["client/kperfctl", "daemon/kperfd", "daemon/kperfd-capturer", "daemon/kperfd-worker",
            "daemon/kperfd-archiver", "daemon/kperfd-reader"]
WORKLOADS = ROOT / "tests" / "workloads"
PYTHON = "/usr/bin/python3"
# Only a hang takes this long, however busy the machine is.
PATIENCE = 120


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def process_status(pid, key):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0]


@contextlib.contextmanager
def frozen(pid):
    """Whatever is sent meanwhile reaches the process at once."""
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: process_status(pid, "State") == "T")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def marked(path, marker):
    """The number of the first line that has MARKER."""
    lines = Path(path).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


@functools.cache
def workload(source, *flags, compiler="gcc"):
    """Builds tests/workloads/SOURCE without frame pointers, and returns the program's path."""
    path = WORKLOADS / source
    inputs = [path, *sorted(WORKLOADS.glob("*.h")), *sorted(ROOT.glob("include/kperf/*.h"))]
    key = repr((compiler, flags, [each.read_bytes() for each in inputs])).encode()
    output = BUILD / "workloads" / hashlib.sha256(key).hexdigest()[:16] / path.stem
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_suffix(f".{os.getpid()}")
        subprocess.run(
            [compiler, "-O2", "-g", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread",
             f"-I{ROOT / 'include'}", "-o", partial, path, *map(str, flags)],
            check=True,
        )
        partial.rename(output)
    return output


def kperfctl(*arguments, status=0, **options):
    """Runs kperfctl to its end. STATUS is the exit status to insist on, or None."""
    need_bpf_for(arguments)
    options.setdefault("text", True)
    result = subprocess.run(
        [KPERFCTL, *map(str, arguments)], capture_output=True, timeout=PATIENCE, **options
    )
    assert "Sanitizer" not in str(result.stderr), result.stderr
    assert "runtime error" not in str(result.stderr), result.stderr
    assert status is None or result.returncode == status, result.stderr
    return result


class Stream:
    """Resolved records."""

    def __init__(self, records, run=None):
        self.records = records
        self.run = run

    def of_type(self, name):
        return [record for record in self.records if record["type"] == name]

    @property
    def samples(self):
        return self.of_type("sample")

    @property
    def ustacks(self):
        return [sample["ustack"] for sample in self.samples if "ustack" in sample]

    @property
    def summary(self):
        assert self.records[-1]["type"] == "summary"
        return self.records[-1]

    def under(self, function):
        """The samples that have FUNCTION in their user stack."""
        return [each for each in self.samples if function in functions(each.get("ustack"))]

    def share_complete(self):
        return sum(stack["end"] == "root" for stack in self.ustacks) / len(self.ustacks)


def functions(stack):
    return [frame["function"] for frame in stack["frames"]] if stack else []


def dump(path="profile.kperf"):
    records = [json.loads(line) for line in kperfctl("dump", "--json", path).stdout.splitlines()]
    for each in records:
        schema.check_record(each)
    return records


def report(*arguments):
    return json.loads(kperfctl("report", "--json", *arguments).stdout)


def record(*arguments, **options):
    """Runs `kperfctl record ARGUMENTS` in the test's own folder, and reads the result back."""
    run = kperfctl("record", *arguments, **options)
    return Stream(dump(), run)


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message, self.name = error["code"], error["message"], error["data"]["name"]


class Client:
    """A JSON-RPC client on a plain socket, one message per line."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.lines = self.socket.makefile("rb")
        self.last_id = 0
        self.records = []
        self.notifications = []

    def close(self):
        self.lines.close()
        self.socket.close()

    def receive(self):
        """Reads one message. Notifications are also kept."""
        line = self.lines.readline()
        assert line, "the daemon closed the connection"
        message = json.loads(line)
        if "method" in message:
            schema.check_notification(message)
            if message["method"] == "stream.records":
                self.records += message["params"]["records"]
            else:
                self.notifications.append(message)
        return message

    def call(self, method, **params):
        if method == "session.start":
            need_bpf()
        self.last_id += 1
        request = {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        while "id" not in (reply := self.receive()):
            pass
        schema.check_exchange(request, reply)
        if "error" in reply:
            raise RpcError(reply["error"])
        return reply["result"]

    def refused(self, method, **params):
        with pytest.raises(RpcError) as caught:
            self.call(method, **params)
        return caught.value

    def start(self, config, resolved=True):
        """Creates a session, subscribes to it and starts it."""
        session = self.call("session.create", config=config)["session"]
        self.call("stream.subscribe", session=session, resolved=resolved)
        self.call("session.start", session=session)
        return session

    def read_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "gave up waiting for records"
            self.receive()

    def read_to_end(self):
        """Reads until `session.ended`, and returns its reason."""
        def ends():
            return [each for each in self.notifications if each["method"] == "session.ended"]

        self.read_until(ends)
        return ends()[-1]["params"]["reason"]

    @property
    def stream(self):
        return Stream(self.records)


class Daemon:
    """A kperfd of the test's own, on a socket in FOLDER."""

    def __init__(self, folder, *arguments):
        self.path = Path(folder) / "kperfd.sock"
        self.log = Path(folder) / "kperfd.log"
        self.clients = []
        with self.log.open("w") as log:
            self.process = subprocess.Popen([KPERFD, "--socket", self.path, *arguments], stderr=log)
        wait_until(self._is_listening, "the daemon's socket")

    def _is_listening(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.path)) == 0

    def connect(self):
        self.clients.append(Client(self.path))
        return self.clients[-1]

    def helpers(self, name):
        """The pids of its running kperfd-NAME children, oldest first."""
        pid = self.process.pid
        found = []
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            try:
                if os.readlink(f"/proc/{child}/exe").endswith(f"kperfd-{name}"):
                    found.append(int(child))
            except OSError:
                pass
        return found

    def stop(self):
        for client in self.clients:
            client.close()
        was_running = self.process.poll() is None
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        log = self.log.read_text()
        assert "Sanitizer" not in log and "runtime error" not in log, log
        assert status == 0 or not was_running, log


def read_line(process):
    """The next line that PROCESS prints."""
    assert select.select([process.stdout], [], [], PATIENCE)[0], "the workload printed nothing"
    return process.stdout.readline().decode().strip()
