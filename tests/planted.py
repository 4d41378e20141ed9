"""Recordings written by a test, so that what a view should show is known exactly."""

import contextlib
import json
import os
from pathlib import Path

MS = 1_000_000
MINUTE = 60_000 * MS
# The sources of a recording from then have not changed since.
FUTURE = 2100
AWKWARD_NAMES = [
    "</script><b>", "<!--<script>", 'say "hi"', "semi;colon", "new\nline", "\x1b[31mred",
    "back\\slash", "#hash", "x", "two words (1)", "\u009b1m", "naïve ☃",
]


class Planted:
    """Stacks are lists of names, outermost first. A frame may also be a dict of its keys."""

    def __init__(self, module="app", year=2024):
        self.module = module
        self.time = 0
        self.ids = {}
        self.summary = {"type": "summary"}
        self.records = [{
            "type": "session", "format": 1, "start": "1000000000", "arch": "x86_64",
            "wall_start": f"{year}-01-02T03:04:05.000000000Z", "backend": "bpf",
            "config": {"timers": [{"period": MS, "action": 1}]},
        }]

    def add(self, kind, **keys):
        self.records.append({"type": kind, **keys})

    def define(self, kind, **keys):
        known = self.ids.setdefault(kind, {})
        key = repr(keys)
        if key not in known:
            known[key] = len(known) + 1
            self.add(kind, id=known[key], **keys)
        return known[key]

    def forget(self):
        self.ids.clear()
        self.add("forget")

    def thread(self, comm="main", tid=100, pid=100):
        return self.define("thread", pid=pid, tid=tid, comm=comm)

    def frame(self, frame, module=None):
        keys = dict(frame) if isinstance(frame, dict) else {"function": frame}
        keys["module"] = self.define("module", name=keys.get("module", module or self.module))
        return self.define("frame", **keys)

    def stack(self, frames, end="root", module=None):
        """As in the daemon's stream, a stack shares outer frames with the one before."""
        ids = [self.frame(frame, module) for frame in frames]
        base, base_ids = self.ids.get("latest stack", (None, []))
        shared = len(os.path.commonprefix([ids, base_ids]))
        sharing = {"base": base, "shared": shared} if shared else {}
        stack = self.define("stack", flags=["valid"], end=end, frames=ids[shared:][::-1], **sharing)
        self.ids["latest stack"] = stack, ids
        return stack

    def sample(self, frames, count=1, weight=MS, end="root", kernel=None, who=None, **keys):
        keys.setdefault("trigger", "timer")
        if frames:
            keys["ustack"] = self.stack(frames, end)
        if kernel:
            keys["kstack"] = self.stack(kernel, module="[kernel]")
        who = who or self.thread()
        for _ in range(count):
            self.time += MS if keys["trigger"] in ("kdebug", "counter") else weight
            self.add("sample", time=self.time, cpu=0, who=who, action=1, weight=weight, **keys)

    def event(self, time, debugid, name, who=None, args=(3, 0, 0, 0), **keys):
        self.add("event", time=time, cpu=0, who=who or self.thread(), debugid=debugid, name=name,
                 func=["none", "start", "end"][debugid & 3], source="kernel",
                 args=[hex(each % 2 ** 64) for each in args], **keys)

    @contextlib.contextmanager
    def interval(self, debugid, name, args=(3, 0, 0, 0), result=0, **keys):
        """It lasts as long as what is planted inside it."""
        start = self.time
        self.event(start, debugid | 1, name, args=args, **keys)
        yield
        self.event(self.time, debugid | 2, name, args=(0, result, 0, 0),
                   duration=self.time - start, **keys)
        self.time += 1

    def stall(self, frames, duration, who=None, runnable=MS, **keys):
        self.time += duration
        self.add("stall", time=self.time, who=who or self.thread(), duration=duration,
                 blocked=duration - runnable, runnable=runnable, ustack=self.stack(frames), **keys)

    def save(self, path="profile.kperf"):
        records = [*self.records, self.summary]
        Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
        return path


def service():
    """400 ms: heavy() for 150 and light() for 50 on two queues, then a sleep of 200 in main."""
    planted = Planted()
    worker = planted.thread("worker", 101)
    inner = {"function": "mix", "file": "mix.h", "line": 7, "inlined": True, "address": "0x40"}
    heavy = {"function": "heavy", "file": "app.c", "line": 12, "address": "0x40"}
    light = {"function": "light", "file": "app.c", "line": 20, "address": "0x80"}
    planted.sample(["start", "serve", heavy, inner], 150, who=worker,
                   dispatch={"serial": 17, "label": "app.db"})
    planted.sample(["start", "serve", light], 50, who=worker,
                   dispatch={"serial": 18, "label": "app.ui"})
    planted.sample(["start", "main", "nap"], weight=200 * MS, kernel=["schedule"], trigger="pet",
                   off_cpu=True, dispatch={"reason": "no_queue"})
    return planted


def awkward():
    """Each awkward name is a thread, a queue, a module, a file, a function and a signpost."""
    planted = Planted()
    for index, name in enumerate(AWKWARD_NAMES):
        who = planted.thread(name, 200 + index)
        frame = {"function": name, "module": name, "file": name, "line": 1}
        planted.sample(["start", frame], 10, who=who, dispatch={"serial": index, "label": name})
        planted.event(planted.time, 0x210a0000, "signpost", who=who, signpost=name)
        planted.stall([frame], 2 * MS, who=who, syscall=name, hog={"who": who},
                      waker={"who": who, "ustack": planted.stack([frame])})
        planted.add("note", message=name)
    return planted


def night():
    """Three hours, from 23:00 UTC on 2024-01-01, with a sample and a stall every 10 s.

    dusk() runs for an hour. Then there are no data for half an hour, and midnight() runs for half
    an hour. Then the machine is suspended for five hours, and dawn() runs from 06:00 to 07:00.
    """
    planted = Planted()
    planted.records[0]["wall_start"] = "2024-01-01T23:00:00Z"
    planted.records[0]["config"]["stalls"] = {"over": "20ms"}

    def run(function, start, end):
        planted.forget()
        for time in range(start * MINUTE + 5000 * MS, end * MINUTE, 10_000 * MS):
            planted.time = time
            planted.sample(["main", function])
            planted.event(planted.time, 0x210a0000, "signpost", signpost=function)
            planted.stall(["main", function], 30 * MS, syscall="fsync")

    run("dusk", 0, 60)
    planted.add("note", time=90 * MINUTE, gap=30 * MINUTE, message="kperfd was not running")
    run("midnight", 90, 120)
    planted.add("note", time=120 * MINUTE, wall="2024-01-02T06:00:00Z", message="suspended")
    run("dawn", 120, 180)
    planted.summary["time"] = 180 * MINUTE
    return planted
