"""Daemons that keep a history, and histories written by a test."""

import json
import subprocess
from datetime import datetime, timezone
from pathlib import Path

from harness import Daemon, Stream, dump, kperfctl, wait_until
from planted import Planted

SECOND = 1_000_000_000


def rfc3339(wall):
    date = datetime.fromtimestamp(wall // SECOND, timezone.utc)
    return f"{date:%Y-%m-%dT%H:%M:%S}.{wall % SECOND:09}Z"


def wall_of(text):
    date = datetime.strptime(text[:19], "%Y-%m-%dT%H:%M:%S").replace(tzinfo=timezone.utc)
    return int(date.timestamp()) * SECOND + int(text[20:29])


class Keeper:
    """The standing session "web" of a site's daemon."""

    def __init__(self, site):
        self.site = site
        self.folder = site.folder / "state" / "web"
        self.client = None

    def start(self, config, **history):
        session = {"name": "web", **config, "history": history}
        self.site.settings.write_text(json.dumps({"sessions": [session]}))
        self.site.daemon = Daemon(self.site.folder, "--config", self.site.settings,
                                  "--state", self.folder.parent)
        self.client = self.site.daemon.connect()

    def start_idle(self, **history):
        """Its target does not exist, so it only serves what the folder holds."""
        self.start({"target": {"cgroup": "/kperf-test-absent"}}, **history)
        wait_until(lambda: self.status["segments"], "the folder to be listed")

    @property
    def status(self):
        return self.client.call("session.get", session="web")["history"]

    @property
    def log(self):
        return self.site.daemon.log.read_text()

    def files(self):
        return sorted(self.folder.iterdir())

    def await_written(self, wall):
        wait_until(lambda: self.status.get("to", "") >= rfc3339(wall), "the history to catch up")

    def ctl(self, *arguments, **options):
        return kperfctl("--socket", self.site.daemon.path, *arguments, **options)

    def save(self, *arguments, **options):
        run = self.ctl("save", "web", *arguments, **options)
        return Stream(dump(), run)

    def plant(self, number, wall, length, planted, kind="", boot="first", uptime=None, **facts):
        """Writes PLANTED as a segment, in two frames. The uptime follows the clock unless given."""
        header, *records = planted.records
        facts |= {"boot": boot, "uptime": str(wall if uptime is None else uptime)}
        header = header | {"wall_start": rfc3339(wall), "history": facts}
        summary = {"type": "summary", "time": length, "samples": 0, "events": 0, "lost": 0,
                   "complete": 0, "captures": 0}
        name = rfc3339(wall)[:23].replace("-", "").replace(":", "") + f"Z-{number:06}{kind}.kperf"
        self.folder.mkdir(parents=True, exist_ok=True)
        texts = ("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in part)
                 for part in ([header], records, [summary]))
        Path(self.folder, name).write_bytes(b"".join(
            subprocess.check_output(["zstd"], input=text.encode()) for text in texts))
        return self.folder / name


def steady(function, seconds):
    """A sample in FUNCTION in the middle of each second."""
    planted = Planted()
    planted.time = -SECOND // 2
    planted.sample(["main", function], count=seconds, weight=SECOND, userdata=0)
    return planted
