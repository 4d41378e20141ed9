"""JSON-RPC, its two framings, and its limits."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from harness import KPERFD, PATIENCE, kperfctl, wait_until

INFO = {"jsonrpc": "2.0", "id": 1, "method": "daemon.info"}


def converse(data):
    run = subprocess.run([KPERFD, "--stdio"], input=data, capture_output=True, timeout=PATIENCE)
    assert run.returncode == 0, run.stderr
    return run.stdout


def replies(*messages):
    lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    return [json.loads(line) for line in converse(b"\n".join(lines)).splitlines()]


def test_headers_are_answered_with_headers():
    body = json.dumps({**INFO, "id": "é"}, ensure_ascii=False).encode()
    request = b"content-length: %d\r\nContent-Type: application/json\r\n\r\n%s" % (len(body), body)
    rest = converse(request * 2)
    for _ in range(2):
        header, rest = rest.split(b"\r\n\r\n", 1)
        length = int(header.removeprefix(b"Content-Length: "))
        assert json.loads(rest[:length])["id"] == "é"
        rest = rest[length:]
    assert rest == b""


def test_a_message_may_arrive_a_byte_at_a_time(client):
    for byte in json.dumps(INFO).encode() + b"\r\n":
        client.socket.sendall(bytes([byte]))
    assert client.receive()["result"]["protocol"] == 1


@pytest.mark.privileged
def test_standard_input_may_be_a_file():
    Path("requests").write_text(json.dumps(INFO))
    with open("requests") as requests:
        run = subprocess.run([KPERFD, "--stdio"], stdin=requests, capture_output=True, check=True)
    assert json.loads(run.stdout)["result"]["backend"] == "bpf"


def test_a_batch_is_answered_together_and_notifications_not_at_all():
    notification = {"jsonrpc": "2.0", "method": "daemon.info"}
    batch, single = replies([INFO, notification, {**INFO, "id": 2, "method": "x"}, 7],
                            [notification], notification, {**INFO, "id": 3})
    assert [each["id"] for each in batch] == [1, 2, None] and single["id"] == 3
    assert [each["error"]["code"] for each in batch[1:]] == [-32601, -32600]


@pytest.mark.parametrize("message, code, name, words", [
    (b'{"jsonrpc": "2.0", ', -32700, "invalid_config", "malformed JSON"),
    (b'{"a": "\xff"}', -32700, "invalid_config", "malformed JSON"),
    (b'{} {}', -32700, "invalid_config", "malformed JSON"),
    (b"[" * 100 + b"]" * 100, -32700, "limit_exceeded", "32 levels"),
    (b"null", -32600, "invalid_config", "invalid request"),
    ([], -32600, "invalid_config", "batch"),
    ({**INFO, "params": {"many": [{}] * 9000}}, -32600, "limit_exceeded", "8192 JSON values"),
    ({**INFO, "params": {'",' * 9000: 1}}, -32602, "invalid_config", "unknown key"),
    ([INFO] * 65, -32600, "limit_exceeded", "64"),
    ({**INFO, "jsonrpc": "1.0"}, -32600, "invalid_config", "2.0"),
    ({**INFO, "method": "session.strat"}, -32601, "not_found", "session.start"),
    ({**INFO, "params": {"verbose": True}}, -32602, "invalid_config", "verbose"),
    ({**INFO, "method": "session.get"}, -32602, "invalid_config", "session"),
    ({**INFO, "method": "session.get", "params": {"session": "9"}}, -32000, "not_found", '"9"'),
    ({**INFO, "method": "session.create", "params": {"config": {"stack_byte": 1}}},
     -32602, "invalid_config", "stack_bytes"),
], ids=lambda value: str(value)[:24])
def test_a_bad_request_is_refused_and_the_next_is_served(message, code, name, words):
    refusal, answer = replies(message, INFO)
    error = refusal["error"]
    assert (error["code"], error["data"]["name"]) == (code, name) and words in error["message"]
    assert "result" in answer


def strictly(line):
    """Parses only true JSON, and leaves numbers as they were written."""
    return json.loads(line.decode(), parse_constant=pytest.fail, parse_int=str, parse_float=str)


def test_values_that_json_lacks_are_refused_anywhere():
    values = [b"NaN", b"Infinity", b"-Infinity", b"1.", b"01", b"-01", b"1e", b"1e+", b"TRUE",
              b'"\xc0\x80"', b'"\xed\xa0\x80"', b'"\xf5\x80\x80\x80"', b'"\t"', b'"\x1b"', b"'a'"]
    places = [b'{"jsonrpc": "2.0", "id": %s, "method": "daemon.info"}',
              b'[{"jsonrpc": "2.0", "id": 1, "method": "session.create",'
              b' "params": {"config": {"name": %s}}}]',
              b'{"jsonrpc": "2.0", "id": 1, "method": "daemon.info", %s: 1}']
    lines = converse(b"\n".join(place % value for place in places for value in values))
    assert [(each["id"], each["error"]["code"]) for each in map(strictly, lines.splitlines())] == (
        [(None, "-32700")] * len(places) * len(values))


def test_an_id_is_echoed_as_it_was_written():
    ids = [b"1.5", b"1e3", b"-0", b"1E400", b"9" * 30, b"-" + b"9" * 30, b"0.10", b"null", b'""',
           b'"\\u0000"', b'"a\\u0000b"', b'"\\ud800"', '"é\U0001f600"'.encode(), b'"%s"']
    requests = [b'{"jsonrpc": "2.0", "method": "session.list", "id" : %s }' % each for each in ids]
    lines = converse(b"\n".join([b" [" + b",".join(requests) + b"]", *requests])).splitlines()
    expected = [strictly(each) for each in ids]
    assert [each["id"] for each in strictly(lines[0])] == expected
    assert [strictly(line)["id"] for line in lines[1:]] == expected


@pytest.mark.parametrize("start", [b"Content-Length: 99999999999\r\n\r\n", b'"' + b"x" * 2**21],
                         ids=["headers", "lines"])
def test_an_oversized_message_is_refused_without_waiting_for_its_end(client, start):
    try:
        client.socket.sendall(start)
    except (BrokenPipeError, ConnectionResetError):
        pass
    assert b"limit_exceeded" in client.socket.recv(4096)


def test_clients_that_flood_or_dawdle_block_nobody(daemon, client):
    daemon.connect().socket.sendall(b'{"jsonrpc": "2.0", "id"')
    flooder = daemon.connect().socket
    flooder.settimeout(1)
    requests = (json.dumps(INFO) + "\n").encode() * 1000
    sent = 0
    with pytest.raises(socket.timeout):
        while sent < 2**28:
            flooder.sendall(requests)
            sent += len(requests)
    # The daemon stopped reading once the unread replies reached their limit.
    assert sent < 2**22
    assert client.call("daemon.info")["limits"]["batch"] == 64


def test_call_prints_the_result_or_the_error(daemon, monkeypatch):
    created = kperfctl("--socket", daemon.path, "call", "session.create", '{"persistent": true}')
    monkeypatch.setenv("KPERF_SOCKET", str(daemon.path))
    assert json.loads(created.stdout)["session"] in kperfctl("call", "session.list").stdout
    assert json.loads(kperfctl("--embedded", "call", "session.list").stdout) == {"sessions": []}
    assert "malformed JSON" in kperfctl("call", "session.get", "{", status=1).stderr
    assert "not_found" in kperfctl("call", "nothing", status=1).stderr
    kperfctl("call", status=2)

    daemon.process.terminate()
    wait_until(lambda: not daemon.path.exists())
    assert str(daemon.path) in kperfctl("call", "daemon.info", status=1).stderr
