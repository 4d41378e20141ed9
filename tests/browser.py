"""Headless Chromium or Firefox, driven over WebDriver BiDi with real mouse and keyboard events."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

from harness import PATIENCE, wait_until

CHROMIUM_FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
]
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Escape": "\ue00c",
        "Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015", "Delete": "\ue017",
        "Control": "\ue009", "Alt": "\ue00a", "F1": "\ue031", "P": "p"}


class Browser:
    def __init__(self, folder, name="chromium", is_dark=False):
        self.last_id = 0
        self.events = []
        start = self.start_chromium if name == "chromium" else self.start_firefox
        start(Path(folder), is_dark)
        self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.resize(1200, 760)

    def launch(self, folder, command, announcement):
        """Returns the port on which the program says that it listens."""
        assert shutil.which(command[0]), f"{command[0]} is not on PATH"
        log = folder / "log"
        with log.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output,
                                            start_new_session=True,
                                            env={**os.environ, "HOME": str(folder)})
        return wait_until(lambda: re.search(announcement, log.read_text()), command[0])[1]

    def connect(self, url):
        import websocket  # Only the slow tests need it to be installed.
        self.socket = websocket.create_connection(url, timeout=PATIENCE, suppress_origin=True,
                                                  http_no_proxy=["*"])

    def start_chromium(self, folder, is_dark):
        port = self.launch(folder, ["chromedriver", "--port=0"], r"successfully on port (\d+)")
        flags = [*CHROMIUM_FLAGS, f"--user-data-dir={folder}/data",
                 f"--blink-settings=preferredColorScheme={int(not is_dark)}",
                 *["--no-sandbox"] * (os.geteuid() == 0)]
        wanted = {"webSocketUrl": True,
                  "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        reply = direct.open(f"http://127.0.0.1:{port}/session",
                            json.dumps({"capabilities": {"alwaysMatch": wanted}}).encode())
        self.connect(json.load(reply)["value"]["capabilities"]["webSocketUrl"])

    def start_firefox(self, folder, is_dark):
        (folder / "user.js").write_text(
            f'user_pref("layout.css.prefers-color-scheme.content-override", {int(not is_dark)});')
        command = ["firefox-esr", "--headless", "--profile", folder, "--remote-debugging-port", "0"]
        port = self.launch(folder, command, r"BiDi listening on ws://.*:(\d+)")
        self.connect(f"ws://127.0.0.1:{port}/session")
        self.call("session.new", capabilities={})

    def close(self):
        self.socket.close()
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def call(self, method, **params):
        self.last_id += 1
        self.socket.send(json.dumps({"id": self.last_id, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv())).get("id") != self.last_id:
            assert message.get("params", {}).get("type") != "javascript", message
            self.events.append(message)
        assert message["type"] == "success", message
        return message["result"]

    def requests(self):
        """The addresses that have been asked for since the page was opened."""
        return [event["params"]["request"]["url"] for event in self.events
                if event.get("method") == "network.beforeRequestSent"
                and event["params"]["context"] == self.context]

    def resize(self, width, height):
        self.call("browsingContext.setViewport", context=self.context,
                  viewport={"width": width, "height": height})

    def go(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def open(self, path, fragment=""):
        # Without the blank page, a change of fragment alone would load nothing.
        self.go("about:blank")
        self.events.clear()
        self.go(Path(path).resolve().as_uri() + fragment)

    def reload(self):
        self.call("browsingContext.reload", context=self.context, wait="complete")

    def back(self):
        """Returns once another entry of the history has been shown."""
        def address():
            return self.call("browsingContext.getTree", root=self.context)["contexts"][0]["url"]

        left = address()
        self.call("browsingContext.traverseHistory", context=self.context, delta=-1)
        wait_until(lambda: address() != left, "the page before")
        wait_until(lambda: self.evaluate("document.readyState") == "complete", "its loading")

    def evaluate(self, expression):
        """After the next frame, so that scrolling and resizing have had their events."""
        reply = self.call(
            "script.evaluate", target={"context": self.context}, awaitPromise=True,
            expression="new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
                       f".then(() => JSON.stringify(({expression}) ?? null))")
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def of(self, selector, member):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{member}")

    def text(self, selector):
        return self.of(selector, "innerText")

    def bounds(self, selector):
        return self.of(selector, "getBoundingClientRect()")

    def act(self, kind, actions):
        self.call("input.performActions", context=self.context,
                  actions=[{"type": kind, "id": kind, "actions": actions}])

    def move(self, x, y):
        self.act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}])

    def drag(self, start, end):
        self.act("pointer", [
            {"type": "pointerMove", "x": round(start[0]), "y": round(start[1])},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerMove", "x": round(end[0]), "y": round(end[1])},
            {"type": "pointerUp", "button": 0}])

    def click(self, selector):
        self.of(selector, "scrollIntoView({block: 'nearest'})")
        box = self.bounds(selector)
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag(middle, middle)

    def press(self, *chords):
        """Each is a character, a name in KEYS, or such names with "+" between them."""
        actions = []
        for chord in chords:
            keys = [KEYS[name] for name in chord.split("+")] if len(chord) > 1 else [chord]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.act("key", actions)

    def type(self, selector, text):
        self.click(selector)
        self.of(selector, "select()")
        self.press(*text)

    def choose(self, selector, label):
        """A select's menu is outside the page, where mouse events do not reach."""
        assert self.evaluate(f"""((select) => {{
            select.selectedIndex = [...select.options]
                .findIndex((option) => option.text.startsWith({json.dumps(label)}));
            const isOffered = select.selectedIndex >= 0 && !select.hidden;
            select.dispatchEvent(new Event("change"));
            return isOffered;
        }})(document.querySelector({json.dumps(selector)}))"""), label

    def screenshot(self, path):
        self.evaluate("0")
        picture = self.call("browsingContext.captureScreenshot", context=self.context)
        Path(path).write_bytes(base64.b64decode(picture["data"]))
