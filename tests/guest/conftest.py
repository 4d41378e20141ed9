import subprocess
from pathlib import Path

import pytest

from guest.machine import ServiceMachine
from harness import ROOT, Stream, dump, workload

# `as USER COMMAND` is a program rather than a function, so that $! is the command's pid.
SET_UP = """
cat > /usr/local/bin/as <<'END'
#!/bin/sh
user=$1 && shift && exec setpriv --reuid="$user" --regid="$user" --init-groups "$@"
END
cat > /usr/local/bin/await <<'END'
#!/bin/sh
end=$(($(date +%s) + 90))
while [ "$(date +%s)" -lt $end ]; do sh -c "$1" > /dev/null 2>&1 && exit; sleep 0.2; done
echo "gave up waiting for: $1" >&2 && exit 1
END
chmod 755 /usr/local/bin/as /usr/local/bin/await
install -d -m 700 -o alice -g alice /home/alice
install /opt/kperf/bin/steps /home/alice/
dpkg -i /opt/kperf/kperfd.deb
systemctl enable --now kperfd.socket
"""


class Guest:
    """The guest, with the package installed."""

    def __init__(self, machine):
        self.machine = machine

    def run(self, script, status=0):
        """Runs SCRIPT as root, in alice's home. STATUS is the exit status to insist on."""
        result = self.machine.run(f"cd /home/alice\n{script}")
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        if result.returncode != status:
            journal = self.machine.run("journalctl -n 20 -u kperfd").stdout.decode()
            pytest.fail(f"status {result.returncode}:\n{result.stdout}{result.stderr}\n{journal}")
        return result

    def record(self, script, status=0):
        """Runs SCRIPT, which writes profile.kperf, and reads that on the host."""
        run = self.run(f"rm -f profile.kperf\n{script}", status)
        Path("profile.kperf").write_bytes(self.machine.run("cat /home/alice/profile.kperf").stdout)
        return Stream(dump(), run)


@pytest.fixture(scope="session")
def guest():
    """One boot serves every test, so each leaves the service as it found it."""
    package = subprocess.check_output([ROOT / "contrib" / "package"], text=True).strip()
    files = {"kperfd.deb": package, "bin/steps": workload("steps.c"),
             "bin/odd_jvm": workload("languages/odd_jvm.c", "-rdynamic")}
    with ServiceMachine("debian-12", files) as machine:
        result = machine.run(SET_UP)
        assert result.returncode == 0, result.stderr.decode()
        yield Guest(machine)
