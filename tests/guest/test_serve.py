"""The unit of `kperfctl serve`, under a real systemd."""

import pytest

from scraping import Profile

pytestmark = pytest.mark.slow

KNOCK = r"""exec 3<> /dev/tcp/127.0.0.1/7071 && printf "GET / HTTP/1.0\r\n\r\n" >&3 &&
grep -q 401 <&3"""
SCRAPE = r"""bash -c 'exec 3<> /dev/tcp/127.0.0.1/7071
printf "GET /debug/pprof/profile?seconds=1 HTTP/1.0\r\nAuthorization: Bearer sesame\r\n\r\n" >&3
cat <&3'"""


def test_the_unit_serves_other_units_by_name(guest):
    try:
        # A request waits until serve is ready. Polling the journal, or a busy target, would take
        # the emulated CPU from the session's start.
        guest.run(f"""
            echo sesame | install -m 600 /dev/stdin /etc/kperf/serve.token
            cat > /tmp/knock <<'END'\n{KNOCK}\nEND
            systemctl start kperfctl-serve
            await 'bash /tmp/knock'
            systemd-run --unit busy -p User=alice /opt/kperf/bin/steps before 600000""")
        for _ in range(20):
            head, body = guest.machine.run(SCRAPE).stdout.split(b"\r\n\r\n", 1)
            # The emulated worker may still be reading symbols.
            if b" 200 " in head and Profile(body).count("before"):
                break
        assert b" 200 " in head, body
        labels = [each["labels"] for each in Profile(body).samples if "before" in each["stack"]]
        assert labels and labels[0] == {"process": "steps", "unit": "busy.service"}
    finally:
        guest.run("systemctl stop busy kperfctl-serve; rm /etc/kperf/serve.token /tmp/knock")
    assert guest.run("systemctl show -P Result kperfctl-serve").stdout == "success\n"
