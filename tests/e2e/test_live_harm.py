"""A live command neither changes its command, nor loses its output, nor traps its user."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (BUILD, KPERFCTL, PATIENCE, Stream, dump, kperfctl, read_line, record,
                     wait_until, workload)

LIVE_COMMANDS = [["record"], ["trace", "-o", "log", "signpost"], ["stalls"], ["top"], ["latency"]]


def shell(script):
    run = subprocess.run(["sh", "-c", script.replace("kperfctl", str(KPERFCTL))], text=True,
                         capture_output=True, timeout=PATIENCE)
    assert "Sanitizer" not in run.stderr and "runtime error" not in run.stderr, run.stderr
    return run


def become_unusual():
    for number in signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE, signal.SIGINT:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1, signal.SIGWINCH])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 500))
    os.umask(0o027)
    os.close(0)


@pytest.mark.parametrize("command", LIVE_COMMANDS, ids=lambda words: words[0])
@pytest.mark.privileged
def test_the_command_inherits_what_it_would_alone(command):
    pattern = r"^(Sig(Blk|Ign)|Umask|NSpgid|NSsid|Max |(?!KPERF_KDEBUG)\w+=)"
    show = ["grep", "-hazP", "", "/proc/self/environ", "/proc/self/status", "/proc/self/limits"]

    def inherited(*prefix):
        text = subprocess.run([*prefix, *show], preexec_fn=become_unusual, check=True, text=True,
                              capture_output=True, timeout=PATIENCE).stdout
        return [line for line in re.split("[\0\n]", text) if re.search(pattern, line)]

    alone = inherited()
    ignored = next(line for line in alone if line.startswith("SigIgn"))
    assert int(ignored.split()[1], 16) >> signal.SIGCHLD - 1 & 1
    assert inherited(KPERFCTL, *command, "--") == alone


def test_closed_streams_stay_closed_and_harm_nothing():
    check = "for n in 0 1 2 3 4 5 6 7 8 9; do [ -e /proc/$$/fd/$n ] && open=$open$n; done"
    run = shell(f"kperfctl record -- sh -c '{check}; echo $open >&7' 7>open <&- >&- 2>&-")
    assert run.returncode == 0 and Path("open").read_text() == "7\n"
    assert dump()[-1]["type"] == "summary"
    run = shell("kperfctl record -o - -- touch ran >&-")
    assert "standard output is closed" in run.stderr and not Path("ran").exists()


def test_a_hangup_is_ignored_under_nohup(spawn):
    recorder = spawn("nohup", KPERFCTL, "record", "--", "env", "--default-signal=HUP", "sh", "-c",
                     "echo up; exec cat")
    read_line(recorder)
    # Both would be passed on, in this order, and the first to arrive ends the command.
    recorder.send_signal(signal.SIGHUP)
    recorder.send_signal(signal.SIGTERM)
    assert recorder.wait(PATIENCE) == 128 + signal.SIGTERM


@pytest.mark.parametrize("output", [
    "-o - -- echo hello >profile.kperf",
    "-o /dev/stdout -- echo hello | cat >profile.kperf",
    "--ring 1s -- echo hello >profile.kperf",
])
def test_the_commands_output_stays_out_of_a_recording(output):
    assert shell(f"kperfctl record {output}").stderr.startswith("hello\n")
    assert kperfctl("dump").stderr == "" and dump()[-1]["type"] == "summary"


@pytest.mark.parametrize("command, start", [
    (["record", "--flame", "-"], "<!"),
    (["trace", "--json", "signpost"], '{"type":"session"'),
    (["latency", "--csv", "-"], "microseconds,"),
], ids=["flame", "trace", "latency"])
def test_the_commands_output_stays_out_of_other_data(command, start):
    run = kperfctl(*command, "--", "echo", "greetings")
    assert run.stdout.startswith(start) and "greetings" not in run.stdout
    assert "greetings\n" in run.stderr


def test_messages_may_not_share_a_recording():
    assert shell("kperfctl record -o - -- touch ran >both 2>&1").returncode == 125
    assert "standard error" in Path("both").read_text() and not Path("ran").exists()


def test_a_second_writer_is_refused_and_the_first_is_whole(spawn):
    first = spawn(KPERFCTL, "record", "--flame", "page", "--", "sh", "-c", "echo up; read line")
    read_line(first)
    os.link("profile.kperf", "alias")
    for second in ["record -- touch ran", "record --ring 1s -o alias -- touch ran", "save 1",
                   "record -o other --flame page -- touch ran", "latency --save page -- touch ran",
                   "trace -o alias signpost -- touch ran", "record -o - -- touch ran >>alias"]:
        run = shell(f"kperfctl {second}")
        assert run.returncode != 0 and "already being written" in run.stderr, second
    first.stdin.write(b"\n")
    assert first.wait(PATIENCE) == 0 and not Path("ran").exists() and not Path("other").exists()
    assert kperfctl("dump").stderr == "" and Path("page").read_text().startswith("<!")


@pytest.mark.parametrize("options, script, words", [
    ("", "rm profile.kperf", "removed or replaced"),
    ("--ring 1s", "touch new; mv new profile.kperf", "removed or replaced"),
    ("", "mv profile.kperf moved", "/moved"),
    ("", "until [ -s profile.kperf ]; do :; done; : >profile.kperf", "emptied it"),
    ("-o /dev/full", "true", "No space left"),
], ids=["removed", "replaced", "moved", "emptied", "full"])
def test_a_lost_recording_is_a_failure(options, script, words):
    run = kperfctl("record", *options.split(), "--", "sh", "-c", script, status=125)
    assert words in run.stderr and "kperfctl: wrote" not in run.stderr


def test_damage_costs_only_the_records_near_it():
    kperfctl("record", "-F", 10000, "--", workload("split.c"), 5)
    data, whole = bytearray(Path("profile.kperf").read_bytes()), kperfctl("dump").stdout
    data[len(data) * 5 // 6] ^= 0x10
    Path("profile.kperf").write_bytes(data)
    run = kperfctl("dump")
    assert "damaged" in run.stderr and whole.startswith(run.stdout)
    assert len(run.stdout) > len(whole) / 2


def family_of(pid):
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [each for child in children for each in (child, *family_of(child))]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def start(spawn, name, *arguments, **options):
    with open(f"{name}.errors", "w") as errors:
        return spawn(KPERFCTL, *arguments, stderr=errors, **options)


def leave_by_interrupts(runs):
    """RUNS has a process for each name. They wait together, to save time."""
    for run in runs.values():
        run.send_signal(signal.SIGINT)
    for name, run in runs.items():
        wait_until(lambda: "Ctrl-C again" in Path(f"{name}.errors").read_text(), "its message")
        assert run.poll() is None
        run.send_signal(signal.SIGINT)
    for name, run in runs.items():
        assert run.wait(PATIENCE) in (1, 125), name
        assert "Sanitizer" not in Path(f"{name}.errors").read_text()


def test_a_second_interrupt_leaves_a_stopped_daemon_or_helper(spawn):
    target = spawn(workload("split.c"), 100000)
    runs = {name: start(spawn, name, "--embedded", "record", "-o", name, "-p", target.pid)
            for name in ("kperfd", "kperfd-worker", "kperfd-capturer")}
    family = []
    for name, run in runs.items():
        wait_until(lambda: '"sample"' in kperfctl("dump", "--json", name, status=None).stdout)
        family += (own := family_of(run.pid))
        os.kill(next(pid for pid in own if Path(f"/proc/{pid}/exe").resolve().name == name),
                signal.SIGSTOP)
    leave_by_interrupts(runs)
    for name in runs:
        assert "to stop the session" in Path(f"{name}.errors").read_text()
        assert Stream(dump(name)).under("main")
    wait_until(lambda: all(map(has_ended, family)), "the private daemons' end")


@pytest.fixture
def stopped_daemon(daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    yield daemon.path
    daemon.process.send_signal(signal.SIGCONT)


def test_a_second_interrupt_leaves_any_other_wait(spawn, stopped_daemon):
    runs = {words[0]: start(spawn, words[0], "--socket", stopped_daemon, *words,
                            "--", "touch", "ran")
            for words in LIVE_COMMANDS}
    held = [wait_until(lambda: family_of(run.pid))[0] for run in runs.values()]
    runs["pipe"] = start(spawn, "pipe", "trace", "syscall", "--", workload("syscall_loop.c"))
    read_line(runs["pipe"])
    runs["deaf"] = start(spawn, "deaf", "record", "-o", "deaf", "-d", "1ms", "--", "cat",
                         preexec_fn=lambda: [signal.signal(number, signal.SIG_IGN)
                                             for number in (signal.SIGINT, signal.SIGTERM)])
    wait_until(lambda: '"summary"' in kperfctl("dump", "--json", "deaf", status=None).stdout)
    leave_by_interrupts(runs)
    assert all(map(has_ended, held)) and not Path("ran").exists()
    assert not Path("profile.kperf").exists()
    assert "waiting for the output to be read" in Path("pipe.errors").read_text()
    assert "runs on as process" in Path("deaf.errors").read_text()


def test_the_library_outlasts_signal_handlers(spawn):
    library = BUILD / "client"
    flags = ["-fsanitize=address,undefined"] if b"__asan_init" in KPERFCTL.read_bytes() else []
    program = workload("interrupted_client.c", *flags, f"-L{library}", f"-Wl,-rpath,{library}",
                       "-lkperf")
    with socket.socket(socket.AF_UNIX) as server, socket.socket(socket.AF_UNIX) as first:
        server.bind("socket")
        server.listen(0)
        first.connect("socket")
        run = spawn(program, "socket")
        assert read_line(run) == "waiting"
        server.accept()[0].close()
        with server.accept()[0] as connection, connection.makefile() as lines:
            size = len(json.loads(lines.readline())["params"]["padding"])
            connection.sendall(b'{"jsonrpc":"2.0","id":1,"result":%d}\n' % size)
            assert read_line(run) == "900000"


def test_a_loss_names_an_option_that_cures_it():
    shutil.copy("/lib/x86_64-linux-gnu/libc.so.6", ".")
    probe = ["--on", "uprobe:./libc.so.6:malloc:start"]
    command = ["--", workload("allocate.c", "-Wl,-rpath,.")]
    run = kperfctl("record", *probe, "--buffer-size", "64K", *command)
    line = run.stderr.splitlines()[-1]
    kept, lost, share = re.search(r"(\d+) samples.* (\d+) lost \(([\d.]+)%", line).groups()
    assert abs(float(share) - 100 * int(lost) / (int(kept) + int(lost))) <= 0.1
    assert "buffer_full; raise --buffer-size or take fewer with --max-rate)" in line
    assert kperfctl("report").stderr.splitlines()[-1] == line

    stream = record(*probe, "--max-rate", 10, "--buffer-size", "1MiB", *command)
    assert stream.records[0]["config"]["buffer_bytes"] == 1 << 20
    assert stream.run.stderr.endswith("%: rate_limit; raise --max-rate)\n")


@pytest.mark.parametrize("arguments, words", [
    (["record", "--max-rate", "5"], "samples of --on"),
    (["record", "--probe-everywhere", "--ring", "1s", "--save-on", "stall"], "applies to probes"),
    (["top", "--buffer-size", "63K"], "from 64K to 1024M"),
    (["record", "--buffer-size", "4 potatoes"], "is not a size"),
])
def test_an_option_that_cannot_work_is_refused(arguments, words):
    run = kperfctl(*arguments, "--", "touch", "ran", status=None)
    assert run.returncode != 0 and words in run.stderr and not Path("ran").exists()
