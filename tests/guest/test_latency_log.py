"""The parts of `kperfctl latency` that see the whole machine."""

import base64
import json

import pytest

from harness import workload

pytestmark = pytest.mark.slow


def test_the_live_log_names_the_hog_and_equals_its_replay(guest):
    program = base64.b64encode(workload("kept_waiting.c", "-s").read_bytes()).decode()
    log = guest.run(f"""
        cd /tmp
        echo {program} | base64 -d > kept_waiting && chmod 755 kept_waiting
        kperfctl latency --priority 89 --sched-threshold 20ms --log live.log --save run.kperf \
            -- ./kept_waiting > live.table
        runuser -u alice -- kperfctl latency --replay run.kperf --log again.log > again.table
        cmp live.table again.table
        cmp live.log again.log
        grep -E '^(===|[*][*])|local_timer' live.log""").stdout
    windows = log.split("=== ")[1:]
    assert len(windows) == 5
    for window in windows:
        assert "victim (" in window and "ran after hog (" in window
        assert window.count("\n**") == 1
        assert "local_timer at " in window


def test_with_no_target_it_counts_every_process(guest):
    figures = json.loads(guest.run("""
        while sleep 0.01; do :; done & napper=$!
        kperfctl latency --json -d 2s
        kill $napper""").stdout)
    assert figures["scheduler"]["count"] > 20 and figures["interrupt"]["count"] > 20
