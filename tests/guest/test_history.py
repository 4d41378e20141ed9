"""A history under a real systemd: a killed daemon, a clock that is set, and a disk that fills."""

import json

import pytest

from harness import kperfctl
from histories import SECOND, wall_of

pytestmark = pytest.mark.slow

STANDING = {
    "name": "shop",
    "target": {"unit": "shop.service"},
    "actions": [{"id": 1, "samplers": ["ustack"]}],
    "timers": [{"period": "10ms", "action": 1}],
    "history": {"keep": "7d"},
}
NOW = "$(date -u +%FT%T.%NZ)"
# Only the history of a session that runs goes past the present.
CAUGHT_UP = "caught_up() { await \"kperfctl save shop --from %s -o unused\"; }" % NOW


def test_two_windows_are_told_apart_across_a_kill_9(guest):
    stream = guest.record(f"""
        {CAUGHT_UP}
        work() {{ echo >&4; await "[ \\$(grep -c done said) = $1 ]"; }}
        rm -f gate said; mkfifo gate; exec 4<> gate
        systemd-run -q --unit=shop sh -c '/opt/kperf/bin/steps wait before 600 say done \
            wait after 600 say done wait < /home/alice/gate > /home/alice/said'
        mkdir -p /var/lib/kperfd; mount -t tmpfs -o size=256k none /var/lib/kperfd
        cp /etc/kperf/kperfd.json original
        echo '{json.dumps({"sessions": [STANDING]})}' > /etc/kperf/kperfd.json
        systemctl restart kperfd; caught_up
        work 1; caught_up
        kill -9 $(systemctl show -P MainPID kperfd)
        between={NOW}; echo $between; caught_up
        work 2

        as alice ls /var/lib/kperfd 2> /dev/null && exit 1
        head -c 1M /dev/zero > /var/lib/kperfd/filler 2> /dev/null || true
        date -s '+1 hour' > /dev/null
        await 'kperfctl sessions | grep -q "No space left"'
        rm /var/lib/kperfd/filler
        await '! kperfctl sessions | grep -q "No space left"'
        kperfctl save shop --from -30m
        journalctl --sync; journalctl -o cat -u kperfd | grep -q 'No space left'

        date -s '-1 hour' > /dev/null
        mv original /etc/kperf/kperfd.json; systemctl stop shop kperfd; umount /var/lib/kperfd""")
    between = stream.run.stdout.strip()
    assert len(stream.under("before")) > 20 and len(stream.under("after")) > 20
    causes = [note["message"] for note in stream.of_type("note") if "gap" in note]
    assert causes == ["the session was not running", "the history could not be written"]
    [step] = [note for note in stream.of_type("note") if "wall" in note]
    moved = wall_of(step["wall"]) - wall_of(stream.records[0]["wall_start"]) - step["time"]
    assert abs(moved - 3600 * SECOND) < 5 * SECOND

    rows = json.loads(kperfctl("diff", "--json", "--base-to", between, "--from", between,
                               "profile.kperf").stdout)["rows"]
    totals = {row["function"]: (row["total"]["before"], row["total"]["after"]) for row in rows}
    assert totals["before"][0] > 0 == totals["before"][1]
    assert totals["after"][1] > 0 == totals["after"][0]
