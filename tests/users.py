"""Acting as other users, by number alone: no account is made."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import Daemon
from needs import need_bpf

ALICE = 61001
BOB = 61002


def as_user(uid, gid=None):
    """Options for subprocess."""
    return {"user": uid, "group": uid if gid is None else gid, "extra_groups": []}


def connect_as(daemon, uid, groups=()):
    """The kernel gives the daemon the effective ids at the time of the connect()."""
    own_groups = os.getgroups()
    os.setgroups(list(groups))
    os.setegid(uid)
    os.seteuid(uid)
    try:
        return daemon.connect()
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(own_groups)


def timer_config(*pids, period="1ms", **more):
    return {
        "target": {"pids": list(pids)},
        "actions": [{"id": 1, "samplers": ["ustack", "kstack"]}],
        "timers": [{"period": period, "action": 1}],
        **more,
    }


class Site:
    """A folder that every user can reach, with a configured daemon once it is started."""

    def __init__(self, folder):
        self.folder = folder
        self.settings = folder / "kperfd.json"
        self.daemon = None

    def share(self, program, name=None, mode=0o755):
        copy = Path(shutil.copy(program, self.folder / (name or program.name)))
        copy.chmod(mode)
        return copy

    def start(self, **settings):
        self.settings.write_text(json.dumps(settings))
        self.daemon = Daemon(self.folder, "--config", self.settings)
        return self.daemon


@contextlib.contextmanager
def open_site():
    need_bpf()
    with tempfile.TemporaryDirectory(prefix="kperf-") as folder:
        os.chmod(folder, 0o755)
        site = Site(Path(folder))
        try:
            yield site
        finally:
            if site.daemon:
                site.daemon.stop()
