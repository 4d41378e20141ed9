"""Runs `kperfctl serve`, scrapes it, and reads its profiles as a store does."""

import contextlib
import gzip
import http.client
import json
import re
import socket
import subprocess
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

from harness import KPERFCTL, PATIENCE, process_status, wait_until
from planted import Planted

TOKEN = "open:sesame"
PATH = "/debug/pprof/profile"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def varints(data, at=0):
    """Yields each number, with the place after it."""
    value = shift = 0
    for at in range(at, len(data)):
        value |= (data[at] & 0x7f) << shift
        shift += 7
        if data[at] < 0x80:
            yield value, at + 1
            value = shift = 0


def fields(data):
    """A protobuf message, as a list of values for each field's number."""
    found = defaultdict(list)
    at = 0
    while at < len(data):
        numbers = varints(data, at)
        (tag, _), (value, at) = next(numbers), next(numbers)
        assert tag & 7 in (0, 2)
        if tag & 7 == 2:
            value, at = data[at:at + value], at + value
        found[tag >> 3].append(value)
    return found


def one(message, number):
    assert len(message[number]) <= 1
    return message[number][0] if message[number] else 0


class Profile:
    """Refuses what Parca's normalizer and Pyroscope's validation refuse. The numbers of the fields
    are those of pprof's profile.proto."""

    def __init__(self, body):
        top = fields(gzip.decompress(body))
        self.strings = [each.decode() for each in top[6]]
        assert self.strings[0] == ""
        self.types = [self.pair(each) for each in top[1]]
        assert self.types and not any("-" in name for name, _ in self.types)
        self.period_type, self.period = self.pair(one(top, 11)), one(top, 12)
        self.start, self.duration = one(top, 9), one(top, 10)
        self.end = self.start + self.duration
        self.comments = "\n".join(self.strings[each] for each in top[13])
        mappings, locations, functions = (self.numbered(top[each]) for each in (3, 4, 5))
        assert all(one(each, 7) for each in mappings.values()), "it would be symbolized again"
        self.files = [(self.text(each, 5), self.text(each, 6)) for each in mappings.values()]
        assert all(one(each, 2) <= len(mappings) for each in locations.values())
        names = {number: [self.text(functions[one(fields(line), 1)], 2) for line in each[4]]
                 for number, each in locations.items()}
        self.samples = [self.sample(fields(each), names) for each in top[2]]

    def text(self, message, number):
        return self.strings[one(message, number)]

    def pair(self, data):
        message = fields(data)
        return self.text(message, 1), self.text(message, 2)

    @staticmethod
    def numbered(messages):
        by_id = {one(each, 1): each for each in map(fields, messages)}
        assert list(by_id) == list(range(1, len(messages) + 1))
        return by_id

    def sample(self, message, names):
        values = [value for value, _ in varints(one(message, 2))]
        labels = dict(map(self.pair, message[3]))
        assert len(values) == len(self.types) and len(labels) == len(message[3])
        assert all(re.fullmatch(r"[a-zA-Z_]\w*", name) and labels[name] for name in labels)
        stack = [name for location, _ in varints(one(message, 1)) for name in names[location]]
        return {"stack": stack, "count": values[0], "cpu": values[1], "labels": labels}

    def count(self, function=None):
        return sum(each["count"] for each in self.samples
                   if function is None or function in each["stack"])

    def leaves(self):
        found = Counter()
        for each in self.samples:
            found[each["stack"][0]] += each["count"]
        return found


class Server:
    """A running `kperfctl serve`."""

    def __init__(self, *arguments, token=f"{TOKEN}\n".encode()):
        Path("token").write_bytes(token)
        self.log = Path(f"serve-{time.monotonic_ns()}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [KPERFCTL, "serve", "--listen", "127.0.0.1:0", "--token-file", "token",
                 *map(str, arguments)], stderr=log, stdout=subprocess.DEVNULL)
        self.port = int(self.await_log(r"serving http://127.0.0.1:(\d+)/")[1])

    def await_log(self, pattern):
        def look():
            has_exited = self.process.poll() is not None
            found = re.search(pattern, self.log.read_text())
            assert found or not has_exited, self.log.read_text()
            return found

        return wait_until(look, pattern)

    def send(self, target, headers=BEARER, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, target, headers=headers)
        return connection

    def get(self, *request, **options):
        """Returns the status and the body."""
        with contextlib.closing(self.send(*request, **options)) as connection:
            response = connection.getresponse()
            return response.status, response.read()

    def catch_up(self):
        """Requests are read in order, so after this all earlier ones have been."""
        assert self.get("/", {})[0] == 401

    def begin(self, query="seconds=1", headers=BEARER):
        connection = self.send(f"{PATH}?{query}", headers)
        self.catch_up()
        return connection

    def scrape(self, query="seconds=1", headers=BEARER):
        return finish(self.send(f"{PATH}?{query}", headers))

    def resident_kib(self):
        return int(process_status(self.process.pid, "VmRSS"))

    def stop(self):
        """Returns its exit status."""
        self.process.terminate()
        status = self.process.wait(PATIENCE)
        log = self.log.read_text()
        assert "Sanitizer" not in log and "runtime error" not in log, log
        return status


def finish(connection):
    with contextlib.closing(connection):
        response = connection.getresponse()
        body = response.read()
    assert response.status == 200, body
    # Alloy refuses any other.
    assert response.headers["Content-Type"] == "application/octet-stream"
    return Profile(body)


def refusal(connection):
    """The text of a 503."""
    with contextlib.closing(connection):
        response = connection.getresponse()
        assert response.status == 503
        return response.read().decode()


class PlantedDaemon(Planted):
    """Stands in for kperfd, with one running session whose stream is what the test plants."""

    def __init__(self, **config):
        super().__init__()
        self.records[0]["start"] = "0"
        self.config = self.records[0]["config"]
        self.config.update(name="web", **config)
        self.lock = threading.Lock()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind("planted.sock")
        self.listener.listen()
        threading.Thread(target=self.answer, daemon=True).start()

    def answer(self):
        with self.listener:
            self.peer, _ = self.listener.accept()
        with self.peer, contextlib.suppress(ConnectionError):
            for request in map(json.loads, self.peer.makefile()):
                if request["method"] == "stream.subscribe":
                    self.flush()
                self.write(id=request["id"], result={"state": "running", "config": self.config})

    def write(self, **message):
        with self.lock:
            self.peer.sendall(json.dumps(message).encode() + b"\n")

    def flush(self):
        records, self.records = self.records, []
        for at in range(0, len(records), 1000):
            self.write(method="stream.records",
                       params={"session": "1", "records": records[at:at + 1000]})

    def now(self):
        """What is planted next happens from now on."""
        self.time = time.monotonic_ns()

    def reach(self, time):
        """Says that the stream is whole up to TIME."""
        self.add("progress", time=time)
        self.flush()

    def skip(self):
        """Ends the scrapes without a wait."""
        self.reach(self.time + 10 ** 15)
