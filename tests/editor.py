"""An editor's end of `kperfctl lsp`, which insists that nothing but messages comes out of it."""

import json
import re
import select
import subprocess
import tempfile
from pathlib import Path

from harness import KPERFCTL, PATIENCE, WORKLOADS, wait_until

CAPABILITIES = {
    "window": {"workDoneProgress": True},
    "workspace": {"inlayHint": {"refreshSupport": True}, "codeLens": {"refreshSupport": True}},
    "textDocument": {"hover": {"contentFormat": ["markdown", "plaintext"]}},
}
EVERYTHING = {"start": {"line": 0, "character": 0}, "end": {"line": 10 ** 6, "character": 0}}


def uri(path):
    return Path(path).absolute().as_uri()


def at(line, character=0):
    """Tests count lines from 1, as editors show them."""
    return {"line": line - 1, "character": character}


def set_up_program(name, folder="."):
    """Puts hot.c or hot.py in FOLDER, and returns the command that runs it from there."""
    Path(folder, name).write_text((WORKLOADS / "lines" / name).read_text())
    if name.endswith(".py"):
        return ["/usr/bin/python3", name]
    subprocess.run(["gcc", "-O2", "-g", "-o", "hot", name], cwd=folder, check=True)
    return ["./hot"]


def hottest(labels):
    """The line with the largest share, among labels by line."""
    shares = {line: int(found[1]) for line, label in labels.items()
              if (found := re.match(r"(\d+)%", label))}
    return max(shares, key=shares.get, default=None)


class Refusal(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code, self.message = error["code"], error["message"]


class Editor:
    def __init__(self, *arguments):
        self.log = tempfile.TemporaryFile("a+")
        self.process = subprocess.Popen([KPERFCTL, "lsp", *map(str, arguments)], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        stderr=self.log, cwd="/")
        self.input = b""
        self.last_id = 0
        self.replies = {}
        self.calls = []

    def greet(self, root=".", **params):
        result = self.call("initialize", **{"rootUri": uri(root), "capabilities": CAPABILITIES,
                                            **params})
        self.notify("initialized")
        return result

    def write(self, *messages):
        """All in one piece, so that the server sees them together."""
        texts = [each if isinstance(each, bytes) else
                 json.dumps({"jsonrpc": "2.0", **each}, ensure_ascii=False).encode()
                 for each in messages]
        data = b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(text), text) for text in texts)
        while data:
            data = data[self.process.stdin.write(data):]

    def read_more(self):
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the server is silent"
        data = self.process.stdout.read(1 << 16)
        assert data, f"the server has ended: {self.errors()}"
        self.input += data

    def receive(self):
        while b"\r\n\r\n" not in self.input:
            self.read_more()
        header, self.input = self.input.split(b"\r\n\r\n", 1)
        length = int(re.fullmatch(rb"Content-Length: (\d+)", header)[1])
        while len(self.input) < length:
            self.read_more()
        message, self.input = json.loads(self.input[:length]), self.input[length:]
        if "method" not in message:
            self.replies[message["id"]] = message
            return
        self.calls.append(message)
        if "id" in message:
            self.write({"id": message["id"], "result": None})

    def until(self, condition):
        while not (result := condition()):
            self.receive()
        return result

    def notify(self, method, **params):
        self.write({"method": method, "params": params})

    def send(self, method, **params):
        self.last_id += 1
        self.write({"id": self.last_id, "method": method, "params": params})
        return self.last_id

    def result(self, number):
        self.until(lambda: number in self.replies)
        reply = self.replies.pop(number)
        if "error" in reply:
            raise Refusal(reply["error"])
        return reply["result"]

    def call(self, method, **params):
        return self.result(self.send(method, **params))

    def execute(self, name, /, **argument):
        return self.call("workspace/executeCommand", command=f"kperf.{name}", arguments=[argument])

    def ask(self, method, path, **params):
        return self.call(f"textDocument/{method}", textDocument={"uri": uri(path)}, **params)

    def params(self, method):
        return [call.get("params") for call in self.calls if call["method"] == method]

    @property
    def said(self):
        return "\n".join(each["message"] for each in self.params("window/showMessage"))

    def open(self, path):
        self.notify("textDocument/didOpen", textDocument={
            "uri": uri(path), "languageId": "c", "version": 1,
            "text": Path(path).read_bytes().decode("utf-8-sig", "replace")})

    def edit(self, path, start, end, text):
        self.notify("textDocument/didChange", textDocument={"uri": uri(path), "version": 2},
                    contentChanges=[{"range": {"start": start, "end": end}, "text": text}])

    def hints(self, path):
        """Their labels, by line."""
        labels = {}
        for hint in self.ask("inlayHint", path, range=EVERYTHING):
            labels.setdefault(hint["position"]["line"] + 1, []).append(hint["label"])
        return {line: ", ".join(each) for line, each in labels.items()}

    def wait_for_hints(self, path):
        return wait_until(lambda: self.hints(path), "a hint")

    def lenses(self, path):
        return {lens["range"]["start"]["line"] + 1: lens["command"]["title"]
                for lens in self.ask("codeLens", path)}

    def hover(self, path, line):
        found = self.ask("hover", path, position=at(line))
        return found and found["contents"]["value"]

    def errors(self):
        self.log.seek(0)
        return self.log.read()

    def close(self):
        if self.process.poll() is None and not self.process.stdin.closed:
            self.call("shutdown")
            self.notify("exit")
            assert self.process.wait(PATIENCE) == 0, self.errors()
        assert "Sanitizer" not in self.errors() and "runtime error" not in self.errors()
        with self.process, self.log:
            pass
