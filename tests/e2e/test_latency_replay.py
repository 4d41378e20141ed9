"""The latency analysis on canned event sequences, through `kperfctl latency --replay`."""

import json
import os
import random
from pathlib import Path

import pytest

from harness import kperfctl

US, MS = 1000, 1000_000
BOUNDS = ([US * n for n in range(10, 101, 10)] + [US * n for n in range(200, 1001, 100)]
          + [MS * n for n in range(2, 11)] + [MS * n for n in range(20, 51, 10)])
PREEMPTED, SLEEP, EXITED = 0, 1, 4
IDLE, APP, HOG = (0, "swapper/0"), (10, "app"), (20, "hog")


class Canned:
    """Writes a recording by hand. A thread is (tid, name)."""

    def __init__(self, **latency):
        self.threads = {}
        self.lines = [{"type": "session", "format": 1, "start": "0", "config": {"latency": latency},
                       "wall_start": "2024-02-29T23:59:59.500000000Z"}]

    def who(self, thread):
        if thread not in self.threads:
            self.threads[thread] = len(self.threads) + 1
            self.lines.append({"type": "thread", "id": self.threads[thread], "pid": thread[0],
                               "tid": thread[0], "comm": thread[1]})
        return self.threads[thread]

    def event(self, time, thread, debugid, name, args, other=None, **more):
        record = {"type": "event", "time": time, "cpu": 0, "who": self.who(thread),
                  "debugid": debugid, "name": name, "func": ("none", "start", "end")[debugid & 3],
                  "args": [hex(arg % 2**64) for arg in [*args, 0, 0, 0, 0][:4]], "source": "kernel"}
        if other:
            record["other"] = {"who": self.who(other)}
        self.lines.append(record | more)

    def wake(self, time, thread, by=IDLE, **more):
        self.event(time, by, 0x01400018, "sched:wakeup", [thread[0], 120], thread, **more)

    def switch(self, time, old, new, reason=PREEMPTED, priority=120, **more):
        word = {PREEMPTED: "preempted", SLEEP: "sleep", EXITED: "exited"}[reason]
        self.event(time, old, 0x01400000, "sched:switch", [reason, new[0], 120, priority], new,
                   **{"reason": word} | more)

    def wait(self, start, length, thread=APP, **more):
        self.wake(start, thread)
        self.switch(start + length, IDLE, thread, **more)

    def timer(self, time, lateness, soft=0, **more):
        self.event(time, IDLE, 0x01090000, "timer:fired", [lateness, 0, soft], lateness=lateness,
                   callback="tick", **more)

    def replay(self, *options, **keywords):
        lines = [*self.lines, {"type": "summary"}]
        Path("canned.kperf").write_text(
            "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
        # There is no daemon at this socket.
        return kperfctl("latency", "--replay", "canned.kperf", *options,
                        env=os.environ | {"KPERF_SOCKET": "absent.sock"}, **keywords)

    def figures(self, *options):
        return json.loads(self.replay("--json", *options).stdout)

    def log(self, *options):
        self.replay("--log", "log", *options)
        return Path("log").read_text()


def test_each_bound_belongs_to_the_next_bucket():
    canned = Canned()
    lengths = [0] + [length for bound in BOUNDS for length in (bound - 1, bound)] + [900 * MS]
    for i, length in enumerate(lengths, 1):
        canned.wait(i * 1000 * MS, length)
        canned.timer(i * 1000 * MS + 950 * MS, length)
    figures = canned.figures("--sched-threshold", "50ms", "--irq-threshold", "10us")
    for kind in figures["scheduler"], figures["interrupt"]:
        assert kind["buckets"][:32] == [{"below": bound, "count": 2} for bound in BOUNDS]
        assert kind["buckets"][32:] == [{"count": 2}]
        assert (kind["count"], kind["min"], kind["max"]) == (66, 0, 900 * MS)
        assert kind["mean"] == sum(lengths) // 66
    assert (figures["scheduler"]["over"], figures["interrupt"]["over"]) == (1, 63)

    rows = {line[:16].strip(): line[16:].split() for line in canned.replay().stdout.splitlines()}
    assert sum(label.startswith("<") for label in rows) == 32
    subtotals = ["0 to 100 us", "100 us to 1 ms", "1 to 10 ms", "10 to 50 ms", "50 ms and more"]
    assert [rows[label][0] for label in subtotals] == ["20", "18", "18", "8", "2"]


def test_interleaved_waits_are_each_paired_with_their_own_switch():
    generator = random.Random(5)
    canned, waiting, lengths, now = Canned(), {}, [], 0
    for _ in range(4000):
        now += generator.randrange(1, 50 * US)
        thread = (generator.randrange(1, 40), "worker")
        if thread in waiting:
            canned.switch(now, IDLE, thread, cpu=generator.randrange(4))
            lengths.append(now - waiting.pop(thread))
        else:
            canned.wake(now, thread, cpu=generator.randrange(4))
            waiting[thread] = now
    scheduler = canned.figures()["scheduler"]
    assert (scheduler["count"], scheduler["total"]) == (len(lengths), sum(lengths))
    assert (scheduler["min"], scheduler["max"]) == (min(lengths), max(lengths))
    assert sum(each["total"] for each in scheduler["cpus"]) == sum(lengths)


def test_a_pair_counts_however_much_lies_between():
    canned = Canned()
    canned.wake(MS, APP)
    for i in range(3000):
        canned.timer(MS + i * US, -5, cpu=1)
    canned.lines.append({"type": "forget"})
    canned.threads.clear()
    canned.switch(9 * MS, HOG, APP)
    assert canned.figures()["scheduler"]["max"] == 8 * MS


@pytest.mark.parametrize("known_at_once", [False, True])
def test_nothing_is_measured_across_lost_events(known_at_once):
    canned = Canned(sched_threshold="1ms")
    lost = {"type": "lost", "time": 90 * MS, "count": 7, "reason": "buffer_full"}
    canned.wake(MS, APP)
    if known_at_once:
        canned.lines.append(lost)
        canned.switch(90 * MS, IDLE, APP)
    else:
        canned.switch(80 * MS, IDLE, APP, after_gap=True)
        canned.lines.append(lost)
    canned.wait(100 * MS, 15 * US)
    figures = canned.figures()
    assert (figures["scheduler"]["count"], figures["scheduler"]["max"]) == (1, 15 * US)
    assert figures["lost"] == 7
    assert "LOST 7 events" in canned.replay().stdout
    log = canned.log()
    assert "LOST 7 events (buffer_full)" in log and "scheduler latency" not in log


def test_a_reused_thread_id_inherits_no_wake_up():
    canned = Canned()
    canned.wake(MS, APP)
    canned.switch(MS + US, APP, IDLE, EXITED)
    canned.switch(70 * MS, IDLE, (10, "heir"))
    canned.wake(80 * MS, HOG)
    canned.event(150 * MS, APP, 0x07000004, "thread:new", [20, 20], (20, "heir"))
    canned.switch(160 * MS, IDLE, (20, "heir"))
    assert canned.figures()["scheduler"]["count"] == 0


def test_a_wake_up_that_races_with_its_thread():
    canned = Canned()
    canned.wake(MS, APP)
    canned.switch(MS + US, APP, HOG, PREEMPTED)
    canned.switch(60 * MS, HOG, APP)
    assert canned.figures()["scheduler"]["count"] == 0
    canned.wake(70 * MS, APP)
    canned.switch(70 * MS + US, APP, IDLE, SLEEP)
    canned.switch(70 * MS + 25 * US, IDLE, APP)
    assert canned.figures()["scheduler"]["total"] == 25 * US


def test_only_the_kernels_events_about_the_target_count():
    canned = Canned()
    canned.wake(MS, APP, source="program")
    canned.wake(MS, HOG, context=True)
    canned.switch(2 * MS, IDLE, APP)
    canned.switch(3 * MS, APP, HOG)
    canned.timer(4 * MS, US, context=True)
    canned.timer(5 * MS, US, source="program")
    figures = canned.figures()
    assert figures["scheduler"]["count"] == figures["interrupt"]["count"] == 0


def test_priorities_and_cpus_are_kept_apart():
    canned = Canned(priority_min=100)
    for i, priority in enumerate([-1, 49, 120, 139]):
        canned.wait(i * MS, US, priority=priority, cpu=i)

    def cpus(*options):
        return [each["cpu"] for each in canned.figures(*options)["scheduler"]["cpus"]]

    assert cpus() == [2, 3]
    assert cpus("--priority", "0-99") == [0, 1]
    assert cpus("--priority", "120") == [2]
    table = canned.replay("--per-cpu").stdout.splitlines()
    assert table[1].split() == "all CPUs CPU 0 CPU 1 CPU 2 CPU 3".split()
    assert "count 2 0 0 0 0 0 1 0 1 0".split() in [line.split() for line in table]


def test_an_interrupt_counts_once_and_the_csv_has_500_bins():
    canned = Canned()
    canned.timer(1 * MS, 7999)
    canned.timer(1 * MS + US, 3 * US)
    canned.timer(2 * MS, -40 * US)
    canned.timer(3 * MS, 9 * US, soft=1)
    canned.timer(4 * MS, 499_999)
    canned.timer(5 * MS, 500 * US)
    assert canned.figures("--csv", "bins.csv")["interrupt"]["count"] == 3
    assert Path("bins.csv").read_text().splitlines()[1:] == [
        f"{n},{int(n in (7, 499))}" for n in range(500)]


def test_a_scheduler_window_has_the_names_of_its_time():
    canned = Canned()
    renamed = (20, "ho\x1b[2J\ng")
    canned.timer(MS, US)
    canned.event(600 * MS, HOG, 0x040C0005, "syscall:write", [3, 16, 1])
    canned.wake(600 * MS + 2500, APP, by=HOG)
    canned.event(600 * MS + 4000, HOG, 0x040C0006, "syscall:write", [0, 1], ret=1, duration=4000)
    canned.event(610 * MS, HOG, 0x07010010, "thread:rename", [20], HOG, new_comm=renamed[1])
    canned.event(620 * MS, renamed, 0x01050001, "irq:hard", [236], handler="local_timer",
                 at="f+0x1c")
    canned.switch(630 * MS + 2500, renamed, APP, SLEEP)
    canned.timer(640 * MS, US)
    lines = [" ".join(line.split()) for line in canned.log("--sched-threshold", "20ms").split("\n")]
    shown = r"ho\x1b[2J\x0ag"
    assert lines == [
        "=== 2024-03-01 00:00:00.130002 UTC scheduler latency of 30 ms on CPU 0: "
        f"app (10) ran after {shown} (20)",
        "time us delta us event arguments thread cpu command",
        "0.0 0.0 syscall:write start (3, 16, 1, 0) 20 0 hog",
        "** 2.5 2.5 sched:wakeup app (10), priority 120, CPU 0 20 0 hog",
        "4.0 1.5 syscall:write end = 1 (took 4 us) 20 0 hog",
        f'10000.0 9996.0 thread:rename hog (20) to "{shown}" 20 0 hog',
        f"20000.0 10000.0 irq:hard start local_timer at f+0x1c 20 0 {shown}",
        f"30002.5 10002.5 sched:switch sleep, to app (10), priority 120 to 120 20 0 {shown}",
        "", "",
    ]


def test_an_interrupt_window_starts_at_that_cpus_previous_timer():
    canned = Canned(irq_threshold="200us")
    canned.timer(1 * MS, US)
    canned.timer(2 * MS, 2 * US)
    canned.timer(3 * MS, 3 * US, cpu=1)
    canned.timer(4 * MS, 300 * US)
    title, _, *lines = canned.log().strip().splitlines()
    assert "interrupt latency of 300 us on CPU 0" in title
    assert [(line[0], line.split("tick, ")[1].split()[0]) for line in lines] == [
        (" ", "2"), (" ", "3"), ("*", "300")]


def test_a_codes_file_names_events():
    canned = Canned(sched_threshold="1ms")
    canned.wake(MS, APP)
    for debugid in 0x21010005, 0x21010008, 0x2101000C:
        canned.event(2 * MS, HOG, debugid, hex(debugid & ~3), [], source="program")
    canned.switch(3 * MS, HOG, APP)
    Path("codes").write_bytes(
        b"\xef\xbb\xbf0x21010004\tcache miss # why\r\n\r\n# a comment\r\n  21010008  step#2")
    log = canned.log("--codes", "codes")
    assert "cache miss start" in log and "step#2" in log and "0x2101000c" in log


@pytest.mark.parametrize("text, cause", [
    (b"1 a\r\n\r\nname 0x4\r\n", 'line 3: "name" is not a hex id'),
    (b"0x4\n", "line 1: 0x4 has no name"),
    (b"#\n-4 a", "line 2"),
    (b"0x100000000 a", "at most 8 hex digits"),
    (b"4 a\n8 b\0", "line 2: it holds a zero byte"),
    ("4 a".encode("utf-16"), "UTF-16"),
])
def test_a_bad_codes_file_is_refused_before_the_log_is_touched(text, cause):
    Path("codes").write_bytes(text)
    Path("log").write_text("earlier")
    run = Canned(sched_threshold="1ms").replay("--codes", "codes", "--log", "log", status=1)
    assert cause in run.stderr and Path("log").read_text() == "earlier"


@pytest.mark.parametrize("options, cause", [
    (["--priority", "5-200"], "from 0 to 139"),
    (["--sched-threshold", "20"], "not a duration"),
    (["--log", "log"], "add --sched-threshold"),
    (["--csv", "./canned.kperf"], "--csv and --replay both name"),
    (["--csv", "new", "--log", "./new"], "--log and --csv both name"),
    (["--json", "--csv", "-"], "standard output"),
    (["-d", "1s"], "does not apply to --replay"),
    (["--", "true"], "not both"),
])
def test_a_bad_command_line_is_a_usage_error(options, cause):
    assert cause in Canned().replay(*options, status=2).stderr
    assert os.listdir() == ["canned.kperf"]


def test_a_recording_without_scheduler_events_is_refused():
    assert "latency --save" in Canned().replay(status=1).stderr


def test_a_window_is_chosen_and_the_log_follows_the_clock():
    canned = Canned()
    canned.wait(MS, 40 * MS)
    canned.lines.append({"type": "note", "time": 100 * MS, "wall": "2024-03-01T08:00:00Z"})
    canned.wait(200 * MS, 30 * MS)
    canned.wake(300 * MS, APP)
    canned.lines.append({"type": "note", "time": 900 * MS, "gap": 500 * MS})
    canned.switch(901 * MS, IDLE, APP)
    log = canned.log("--sched-threshold", "20ms", "--from", "2024-03-01T08:00:00.05Z")
    assert [line.split(" on CPU")[0] for line in log.splitlines() if line.startswith("===")] == [
        "=== 2024-03-01 08:00:00.130000 UTC  scheduler latency of 30 ms"]
    assert "no data from" in canned.replay().stderr
