import os
import signal
import subprocess
import tempfile

import pytest

from editor import Editor
from harness import BUILD, KPERFCTL, ROOT, Daemon
from page import Page
from needs import need_bpf, need_bpf_for, need_program

# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged"):
        need_bpf()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, and never reaches a daemon that it did not start."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KPERF_SOCKET", raising=False)
    monkeypatch.delenv("DEBUGINFOD_URLS", raising=False)


@pytest.fixture
def daemon():
    # A socket's path is limited to 107 bytes, which pytest's folders can exceed.
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        os.chmod(folder, 0o755)
        running = Daemon(folder)
        yield running
        running.stop()


@pytest.fixture
def client(daemon):
    return daemon.connect()


@pytest.fixture
def editors():
    """Starts language servers, and ends them after the test."""
    started = []

    def start(*arguments):
        started.append(Editor(*arguments))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def editor(editors):
    """Its workspace is the test's folder."""
    started = editors()
    started.greet()
    return started


@pytest.fixture
def spawn():
    """Starts programs with piped, unbuffered input and output, and ends them after the test."""
    started = []

    def start(*command, **options):
        if KPERFCTL in command:
            need_bpf_for(command)
        options.setdefault("stdin", subprocess.PIPE)
        options.setdefault("stdout", subprocess.PIPE)
        started.append(
            subprocess.Popen(list(map(str, command)), bufsize=0, start_new_session=True, **options)
        )
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass


@pytest.fixture(params=["installed", "newest"])
def go_build(request):
    """Builds a Go source as ./program, with the machine's Go and with Debian's newest."""
    need_program("go")
    go = "go"
    if request.param == "newest":
        go = subprocess.check_output([ROOT / "tests/guest/fetch-go"], text=True).strip()

    def build(source, *flags):
        subprocess.run([go, "build", "-o", "program", *flags, source], check=True,
                       env={**os.environ, "GOCACHE": str(BUILD / "go-cache"), "GOFLAGS": ""})
        return "./program"

    return build


@pytest.fixture
def tmux():
    """Runs tmux commands on a server of the test's own."""
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        def call(*arguments):
            return subprocess.run(["tmux", "-f", "/dev/null", "-S", f"{folder}/tmux", *arguments],
                                  capture_output=True, text=True, check=True).stdout

        yield call
        call("kill-server")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, tmp_path_factory):
    """In the dark scheme, where contrast is harder to keep."""
    browser = Page(tmp_path_factory.mktemp(request.param), request.param, is_dark=True)
    yield browser
    browser.close()
