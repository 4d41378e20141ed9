"""The packed extension in code-server, used through Chromium's mouse and keyboard."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from editor import hottest, set_up_program
from harness import KPERFCTL, PATIENCE, ROOT, kperfctl, marked, read_line, wait_until
from page import Page
from runtimes import conda

pytestmark = [pytest.mark.slow, pytest.mark.privileged]

SETTINGS = {
    "telemetry.telemetryLevel": "off", "workbench.startupEditor": "none",
    "extensions.autoCheckUpdates": False, "chat.disableAIFeatures": True, "git.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden", "files.simpleDialog.enable": True,
    "security.workspace.trust.startupPrompt": "never", "editor.minimap.enabled": False,
}
ROWS = ".quick-input-list .monaco-list-row"
# A hint's text is styled by a rule that is made for it.
HINTS = r"""Object.fromEntries([...document.querySelectorAll(".view-line")].flatMap((line) => {
    const hints = [...line.querySelectorAll("[class*=dyn-rule]")].map((each) => each.textContent);
    const number = [...document.querySelectorAll(".line-numbers")]
        .find((each) => each.parentElement.style.top === line.style.top)?.textContent;
    return hints.length && number ? [[number, hints.join("").replace(/\s+/g, " ").trim()]] : [];
}))"""


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extensions")
    packed = subprocess.check_output([ROOT / "contrib/vscode/pack"], text=True).strip()
    subprocess.run(**code_server(folder, folder / "all", "--install-extension", packed),
                   check=True, capture_output=True, timeout=PATIENCE)
    return folder / "all"


def code_server(home, extensions, *options):
    programs = conda("code-server")
    return {"args": [programs / "code-server", "--extensions-dir", extensions, "--user-data-dir",
                     home / "data", *options],
            "env": {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(home),
                    "EXTENSIONS_GALLERY": "{}"}}


class Workbench(Page):
    def start(self, home, extensions, folder, server, *options):
        for scope, settings in ("User", SETTINGS), ("Machine", {"kperf.server": server}):
            (home / "data" / scope).mkdir(parents=True)
            (home / "data" / scope / "settings.json").write_text(json.dumps(settings))
        with (home / "server.log").open("w") as log:
            self.server = subprocess.Popen(**code_server(
                home, extensions, "--bind-addr", "127.0.0.1:0", "--auth", "none",
                "--disable-telemetry", "--disable-update-check", "--session-socket",
                f"{home}/s", *options),
                stdout=log, stderr=log, start_new_session=True)
        address = wait_until(lambda: re.search(r"listening on (http://\S+)",
                                               (home / "server.log").read_text()), "code-server")
        self.resize(1400, 860)
        self.go(f"{address[1]}?folder={quote(str(folder))}")
        self.wait_for(".explorer-folders-view .monaco-list-row")

    def stop(self):
        self.close()
        os.killpg(self.server.pid, signal.SIGKILL)
        self.server.wait()

    def has_server(self):
        return subprocess.run(["pgrep", "-s", str(self.server.pid), "-x", "kperfctl"],
                              capture_output=True).stdout != b""

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})]"
                             ".filter((each) => each.offsetParent)"
                             ".map((each) => each.innerText.replace(/\\s+/g, ' '))")

    def wait_for(self, selector, text=""):
        return wait_until(lambda: [each for each in self.texts(selector) if text in each],
                          f"{text} in {selector}")

    def enter(self, text):
        self.wait_for(".quick-input-box input")
        self.of(".quick-input-box input", "select()")
        self.press(*text)

    def answer(self, prompt, text):
        self.wait_for(".quick-input-widget", prompt)
        self.enter(text)
        self.press("Enter")

    def pick(self, label):
        rows = f"""[...document.querySelectorAll("{ROWS}")]
            .filter((row) => row.innerText.replace(/\\s+/g, " ").includes({json.dumps(label)}))"""
        wait_until(lambda: self.evaluate(f"{rows}.slice(0, 1).map((row) => row.click())"), label)

    def offered(self, text):
        """What the palette has for TEXT, among the commands of the extensions that have loaded."""
        self.press("Escape", "F1")
        self.enter(text)
        return self.wait_for(ROWS)

    def run(self, command):
        wait_until(lambda: command in "".join(self.offered(f">{command}")), command)
        self.pick(command)

    def open_file(self, name):
        self.click(f".explorer-folders-view [aria-label='{name}']")
        self.wait_for(".tab.active", name)

    def hints(self):
        return {int(line): label for line, label in self.evaluate(HINTS).items()}

    def wait_for_hints(self):
        """Until the program has been round its loop, and so has five warm lines."""
        return wait_until(lambda: len(re.findall(r"\d\d%", str(found := self.hints()))) >= 5
                          and found, "the hints")

    def enter_webview(self):
        """Returns false until it has a graph."""
        def leaves(context):
            return [context, *(leaf for child in context["children"] for leaf in leaves(child))]

        top = self.context
        for frame in leaves(self.call("browsingContext.getTree", root=top)["contexts"][0]):
            if "fake.html" in frame["url"] or "index.html" in frame["url"]:
                self.context = frame["context"]
                if self.evaluate("globalThis.flame?.boxes?.length"):
                    return True
        self.context = top
        return False


@pytest.fixture
def project():
    folder = Path("мой проект").absolute()
    folder.mkdir()
    set_up_program("hot.c", folder)
    return folder


@pytest.fixture
def workbench(tmp_path_factory, extensions, project, daemon):
    home = tmp_path_factory.mktemp("home")
    started = []

    def start(is_trusted=True):
        started.append(Workbench(home))
        server = [str(KPERFCTL), "lsp", "--socket", str(daemon.path)]
        started[0].start(home, extensions, project, server,
                         *["--disable-workspace-trust"] * is_trusted)
        return started[0]

    yield start
    for each in started:
        each.screenshot("last.png")  # For whoever looks into a failure.
        each.stop()


def test_one_command_profiles_and_a_click_in_the_flame_graph_opens_the_line(workbench, project):
    code = workbench()
    code.open_file("hot.c")
    code.run("kperf: Profile a Command")
    code.answer("A shell command", "./hot 100000")
    hot, warm = (marked(project / "hot.c", f"the {kind} line") for kind in ("hot", "warm"))
    assert hottest(code.wait_for_hints()) == hot
    code.wait_for(".codelens-decoration", "heavy: ")
    code.press("Control+Alt+P")
    code.wait_for(".notification-list-item-message", "samples")
    code.run("kperf: List Hot Functions")
    code.wait_for(ROWS, "total")
    assert code.texts(f"{ROWS} .label-name") == ["main", "heavy", "light"]
    code.press("Escape")
    code.run("kperf: Open the Flame Graph")
    top = code.context
    wait_until(code.enter_webview, "the flame graph")
    code.zoom("light")
    code.context = top
    code.wait_for(".statusbar-item", f"Ln {warm}, ")


def test_one_key_builds_and_profiles_the_launch_configuration(workbench, project):
    (project / "hot").unlink()
    (project / ".vscode").mkdir()
    (project / ".vscode/tasks.json").write_text(json.dumps({"version": "2.0.0", "tasks": [
        {"label": "make", "type": "shell", "command": "gcc -O2 -g -o hot hot.c",
         "presentation": {"reveal": "never"}}]}))
    (project / ".vscode/launch.json").write_text("// As people save it.\n" + json.dumps({
        "configurations": [{"name": "hot", "type": "cppdbg", "request": "launch", "args": ["20"],
                            "program": "${workspaceFolder}/hot", "preLaunchTask": "make"}]}))
    code = workbench()
    code.open_file("hot.c")
    code.run("kperf: Stop")
    code.wait_for(".notification-list-item-message", "nothing is being recorded")
    code.press("Control+Alt+P")
    assert hottest(code.wait_for_hints()) == marked(project / "hot.c", "the hot line")


def test_it_opens_a_recording_and_attaches(workbench, project, spawn):
    kperfctl("record", "-o", "old.kperf", "--", *set_up_program("hot.py", project), 10, cwd=project)
    process = spawn(project / "hot", 100000)
    read_line(process)
    code = workbench()
    code.open_file("hot.py")
    code.run("kperf: Open a Recording")
    code.pick("old.kperf")
    assert hottest(code.wait_for_hints()) == marked(project / "hot.py", "the hot line")
    code.run("kperf: Attach to a Process")
    code.wait_for(ROWS, "% CPU")
    code.enter(f"pid {process.pid},")
    code.pick(f"pid {process.pid},")
    wait_until(lambda: not code.hints(), "the old hints to go")
    code.open_file("hot.c")
    assert hottest(code.wait_for_hints()) == marked(project / "hot.c", "the hot line")


def test_nothing_starts_until_the_workspace_is_trusted(workbench, project):
    kperfctl("record", "--", "./hot", 10, cwd=project)
    code = workbench(is_trusted=False)
    code.open_file("hot.c")
    code.wait_for(".statusbar-item", "Restricted Mode")
    code.run("JSON: Clear Schema Cache")  # So the extensions have loaded.
    assert "kperf:" not in "".join(code.offered(">kperf: Profile")) and not code.has_server()
    code.run("Workspaces: Manage Workspace Trust")
    code.wait_for(".workspace-trust-buttons .monaco-button", "Trust")
    code.click(".workspace-trust-buttons .monaco-button")
    wait_until(code.has_server, "the server")
