"""The language server goes on, whatever happens to its recording, its daemon or its messages."""

import os
import re
import signal
from pathlib import Path

import pytest

from editor import EVERYTHING, Refusal, hottest, set_up_program, uri
from harness import PATIENCE, kperfctl, marked, read_line, report, wait_until
from planted import FUTURE, Planted


def plant(line, path="profile.kperf", count=1):
    planted = Planted(year=FUTURE)
    planted.sample([{"function": "work", "file": "app.c", "line": line}], count)
    return planted.save(path)


@pytest.fixture(autouse=True)
def source(own_folder):
    Path("app.c").write_text("work();\n" * 9)


@pytest.fixture
def live(editors, daemon):
    editor = editors("--socket", daemon.path)
    editor.greet()
    return editor


def refusal(call, *arguments, **params):
    with pytest.raises(Refusal) as caught:
        call(*arguments, **params)
    return caught.value


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def launch_sleeper(editor, **more):
    """Returns the pid of a command's child, which would run for good."""
    Path("pid").write_text("")
    editor.execute("record", command=["sh", "-c", "sleep 1000 & echo $! > pid; wait"], **more)
    return int(wait_until(Path("pid").read_text))


def test_it_follows_the_workspaces_recording(editor):
    assert editor.hints("app.c") == {}
    for line in 1, 2:
        n_refreshes = len(editor.params("workspace/inlayHint/refresh"))
        os.rename(plant(line, "new"), "profile.kperf")
        editor.until(lambda: len(editor.params("workspace/inlayHint/refresh")) > n_refreshes)
        assert editor.hints("app.c") == {line: "100%"}
    plant(3, count=2)
    assert editor.hints("app.c") == {3: "100%"}
    os.unlink("profile.kperf")
    assert editor.hints("app.c") == {}


def test_it_opens_another_and_keeps_that_if_the_next_is_bad(editor):
    plant(1)
    editor.execute("open", path=plant(2, "два two.kperf"))
    assert editor.hints("app.c") == {2: "100%"}
    os.mkfifo("pipe")
    for path, cause in [("none", "No such file"), ("app.c", "recording"), ("pipe", "no regular")]:
        message = refusal(editor.execute, "open", path=path).message
        assert path in message and cause in message
    assert editor.hints("app.c") == {2: "100%"}


def test_a_damaged_recording_shows_what_is_whole_and_says_so(editor):
    text = Path(plant(2, "whole", count=50)).read_text()
    Path("profile.kperf").write_text(text[:text.rindex('{"type": "sample"') + 20])
    editor.until(lambda: "truncated; showing the 49 samples" in editor.said)
    assert editor.hints("app.c") == {2: "100%"}
    Path("profile.kperf").write_bytes(b"\x01rubbish\n" * 1000)
    editor.until(lambda: "profile.kperf holds no recording" in editor.said)
    assert editor.hints("app.c") == {}
    plant(4)
    assert editor.hints("app.c") == {4: "100%"}


def test_a_cancelled_request_says_so(editor):
    plant(1)
    hints = {"method": "textDocument/inlayHint",
             "params": {"textDocument": {"uri": uri("app.c")}, "range": EVERYTHING}}
    editor.write({"id": "a", **hints}, {"id": "b", **hints},
                 *({"method": "$/cancelRequest", "params": {"id": each}} for each in "ac"))
    assert refusal(editor.result, "a").code == -32800
    assert editor.result("b")[0]["label"] == "100%"


def test_bad_messages_are_refused(editors):
    editor = editors()
    assert refusal(editor.hints, "app.c").code == -32002
    assert '"paths"' in refusal(editor.greet, initializationOptions={"path": {}}).message
    editor.greet()
    for text, code in [(b"{", -32700), (b"\xff", -32700), (b"[]", -32600), (b"7", -32600)]:
        editor.write(text)
        assert refusal(editor.result, None).code == code
    assert refusal(editor.call, "textDocument/rename").code == -32601
    for method in ["textDocument/hover", "textDocument/inlayHint", "callHierarchy/incomingCalls",
                   "workspace/executeCommand"]:
        editor.write({"id": 0, "method": method, "params": 1})
        assert refusal(editor.result, 0).code == -32602
    for argument, cause in [({}, "either"), ({"command": ["a"], "pid": 1}, "either"),
                            ({"command": []}, "empty"), ({"command": "a b"}, "array"),
                            ({"comand": ["a"]}, '"command"'), ({"pid": 0}, "pid"),
                            ({"command": ["a"], "options": ["--wal1"]}, "--wall"),
                            ({"command": ["a"], "cwd": "none"}, "cannot enter")]:
        assert cause in refusal(editor.execute, "record", **argument).message
    assert "kperf.stop" in refusal(editor.execute, "stp").message


def test_a_flood_of_requests_is_answered(editor):
    plant(1)
    editor.write(*({"method": "$/nothing"} for _ in range(10000)))
    assert editor.hints("app.c") == {1: "100%"}


def test_a_stream_without_boundaries_ends_it_with_a_message(editor):
    editor.process.stdin.write(b"Content-Length: lots\r\n\r\n")
    assert editor.process.wait(PATIENCE) == 1 and "Content-Length" in editor.errors()


@pytest.mark.privileged
def test_a_live_session_is_shown_as_it_runs_and_the_output_stays_out(live):
    live.execute("record", command=[*set_up_program("hot.c"), "100000"])
    hot, nap = marked("hot.c", "the hot line"), marked("hot.c", "the nap")
    wait_until(lambda: hottest(live.hints("hot.c")) == hot, "the hot line")
    wait_until(lambda: "idle" in live.hints("hot.c").get(nap, ""), "the nap")
    assert "stop that first" in refusal(live.execute, "record", pid=os.getpid()).message
    live.execute("stop")
    assert "samples" in live.said and "ready" in live.errors()
    progress = [each["value"] for each in live.params("$/progress") if "Record" in each["token"]]
    assert (progress[0]["kind"], progress[-1]["kind"]) == ("begin", "end")
    assert '"heavy"' in live.execute("page")["html"]
    assert hottest(live.hints("hot.c")) == hot and not Path("profile.kperf").exists()


@pytest.mark.privileged
def test_a_session_is_kept_on_request_and_agrees_with_report(live):
    Path("sub folder").mkdir()
    set_up_program("hot.c", "sub folder")
    live.execute("record", command=["sh", "-c", "exec ./hot $ROUNDS fails"], cwd="sub folder",
                 env={"ROUNDS": "3"}, options=["-F", "2000"], output="kept.kperf")
    live.until(lambda: "exited with status 1" in live.said)
    found = report("--by", "line", "--file", "hot.c", "kept.kperf")
    expected = {row["line"]: f"{int(100 * share + 0.5)}%" for row in found["rows"]
                if (share := row["total"] / found["totals"][0]["weight"]) >= 0.005}
    assert live.hints("sub folder/hot.c") == expected and len(expected) >= 5


@pytest.mark.privileged
def test_a_process_that_was_attached_to_runs_on(live, spawn):
    process = spawn(*set_up_program("hot.c"), 100000)
    read_line(process)
    live.execute("record", pid=process.pid)
    live.wait_for_hints("hot.c")
    live.notify("window/workDoneProgress/cancel", token=live.params("$/progress")[0]["token"])
    live.until(lambda: "samples" in live.said)
    assert process.poll() is None


@pytest.mark.privileged
def test_what_kperfctl_records_in_the_workspace_is_shown(editor):
    kperfctl("record", "--", *set_up_program("hot.c"), 3)
    assert hottest(editor.hints("hot.c")) == marked("hot.c", "the hot line") and editor.said == ""


@pytest.mark.privileged
def test_a_command_that_cannot_run_leaves_the_old_figures(live):
    plant(1)
    assert "./none" in refusal(live.execute, "record", command=["./none"]).message
    assert live.hints("app.c") == {1: "100%"}


@pytest.mark.privileged
def test_a_daemon_that_dies_is_reported_and_the_figures_stay(live, daemon):
    live.execute("record", command=[*set_up_program("hot.c"), "100000"])
    live.wait_for_hints("hot.c")
    daemon.process.kill()
    daemon.process.wait()
    live.until(lambda: "ended early" in live.said)
    assert live.hints("hot.c") and "truncated" not in live.said
    assert str(daemon.path) in refusal(live.execute, "record", command=["true"]).message
    live.execute("stop")


@pytest.mark.privileged
def test_a_daemon_that_hangs_holds_nothing_up(live, daemon):
    plant(1)
    daemon.process.send_signal(signal.SIGSTOP)
    asked = live.send("workspace/executeCommand", command="kperf.record",
                      arguments=[{"command": ["touch", "ran"]}])
    assert live.hints("app.c") == {1: "100%"}
    live.notify("$/cancelRequest", id=asked)
    assert refusal(live.result, asked).code == -32800
    daemon.process.send_signal(signal.SIGCONT)
    child = launch_sleeper(live)
    live.execute("stop")
    wait_until(lambda: not is_running(child), "the command's child to end")
    assert not Path("ran").exists()


@pytest.mark.privileged
def test_a_command_that_will_not_end_is_pointed_out(live):
    live.execute("record", command=["sh", "-c", "trap '' TERM; touch deaf; sleep 1000"])
    wait_until(Path("deaf").exists)
    live.execute("stop")
    group = live.until(lambda: re.search(r"kill -KILL -(\d+)", live.said))[1]
    os.killpg(int(group), signal.SIGKILL)


@pytest.mark.privileged
def test_a_command_outlives_its_daemon_but_not_the_server(live, daemon):
    child = launch_sleeper(live)
    daemon.process.kill()
    live.until(lambda: "ended early" in live.said)
    assert live.hints("app.c") == {} and is_running(child)
    live.process.kill()
    live.process.wait()
    wait_until(lambda: not is_running(child), "the command's child to end")


@pytest.mark.privileged
def test_the_session_ends_in_order_when_the_server_is_killed(live):
    child = launch_sleeper(live, output="kept.kperf")
    live.process.kill()
    live.process.wait()
    wait_until(lambda: not is_running(child), "the command's child to end")
    assert "truncated" not in kperfctl("report", "kept.kperf").stderr
