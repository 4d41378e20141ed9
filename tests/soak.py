"""Usage: PYTHONPATH=tests python3 tests/soak.py [MINUTES]

Twenty clients start, edit and abandon sessions on targets that keep forking and dying. It fails if
the daemon's descriptors, children or memory, or the machine's BPF objects, have grown by the end.
It needs root, and takes 15 minutes by default.
"""

import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Client, Daemon, RpcError, wait_until, workload

CLIENTS = 20
# What may happen when a target dies at the wrong moment.
EXPECTED_ERRORS = {"not_found", "busy"}


def random_config(chance, pid):
    config = {
        "target": {"pids": [pid]},
        "actions": [{"id": 1, "samplers": ["ustack", "kstack"]}],
        "timers": [{"period": "10ms", "action": 1}],
        "buffer_bytes": 2**20,
    }
    return config | chance.choice([
        {}, {"pet": {"timer": 0}}, {"stalls": {"over": "5ms"}}, {"ring": {"keep": "1s"}},
        {"trace": ["exec"]}, {"latency": {}},
    ])


def random_step(chance, client, session, target):
    action = {"id": 1, "samplers": chance.sample(["ustack", "kstack", "sched", "memory"], 2),
              "defer": chance.choice(["auto", "always", "never"])}
    chance.choice([
        lambda: client.call("session.configure", session=session, config={"actions": [action]}),
        lambda: client.call("profile.get", session=session, by="function"),
        lambda: client.call("stream.unsubscribe", session=session),
        lambda: client.call("session.stop", session=session),
        lambda: client.call("session.start", session=session),
        lambda: os.killpg(target.pid, signal.SIGKILL),
        lambda: time.sleep(0.5),
    ])()


def churn(path, seed, deadline):
    chance = random.Random(seed)
    sessions = 0
    while time.monotonic() < deadline:
        target = subprocess.Popen(
            ["sh", "-c", f"while :; do {workload('short_processes.c')} 3; sleep 0.1; done"],
            start_new_session=True)
        client = Client(path)
        try:
            session = client.start(random_config(chance, target.pid), chance.random() < 0.5)
            sessions += 1
            for _ in range(chance.randrange(8)):
                random_step(chance, client, session, target)
        except RpcError as error:
            assert error.name in EXPECTED_ERRORS, error.message
        finally:
            client.close()
            os.killpg(target.pid, signal.SIGKILL)
            target.wait()
    return sessions


def holdings(daemon):
    pid = daemon.process.pid
    wait_until(lambda: not Path(f"/proc/{pid}/task/{pid}/children").read_text(), "the helpers")
    time.sleep(3)  # The kernel frees BPF objects after a grace period.
    held = {kind: len(json.loads(subprocess.check_output(["bpftool", "-j", kind, "show"])))
            for kind in ("prog", "map", "link")}
    held["descriptors"] = len(os.listdir(f"/proc/{pid}/fd"))
    memory = int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return held, memory


def main(minutes):
    workload("short_processes.c")
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CLIENTS) as pool:
        daemon = Daemon(folder)
        rounds = []
        # The first fifth warms the allocator up, and is what the rest is compared with.
        for number, share in enumerate([0.2, 0.8]):
            deadline = time.monotonic() + 60 * minutes * share
            sessions = sum(pool.map(lambda seed: churn(daemon.path, (number << 8) + seed, deadline),
                                    range(CLIENTS)))
            rounds.append(holdings(daemon))
            print(f"{sessions} sessions, then {rounds[-1][0]} and {rounds[-1][1]} kB", flush=True)
        daemon.stop()
    (held_before, memory_before), (held_after, memory_after) = rounds
    assert all(held_after[kind] <= held_before[kind] for kind in held_before)
    assert memory_after <= memory_before + 1024


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 15)
