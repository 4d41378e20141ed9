"""A Debian guest with a real systemd under qemu, which runs shell scripts on request."""

import base64
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNEL_ARGUMENTS = (
    "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 oops=panic softlockup_panic=1 "
    "mitigations=off no_timer_check cryptomgr.notests systemd.show_status=0"
)
# Emulation is slow, so only a hang takes this long.
PATIENCE = 600


class GuestError(Exception):
    pass


class Machine:
    """FILES maps a path under the guest's /opt/kperf to the file that it is a copy of."""

    def __init__(self, files):
        image = Path(subprocess.check_output([HERE / "make-image"], text=True).strip())
        self.scratch = tempfile.TemporaryDirectory(prefix="kperf-guest-")
        self.folder = Path(self.scratch.name)
        self._make_payload({"agent.sh": HERE / "agent.sh", **files})
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        self.lines = self.socket.makefile("rb")
        with theirs:
            self.qemu = subprocess.Popen(
                self._command(image, theirs.fileno()),
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def _make_payload(self, files):
        payload = self.folder / "payload"
        for name, source in files.items():
            (payload / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, payload / name)
        subprocess.run(["chmod", "-R", "a+rX", payload], check=True)
        subprocess.run(
            ["/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", payload,
             self.folder / "payload.ext4", "512M"],
            check=True, stdout=subprocess.DEVNULL,
        )

    def _command(self, image, port):
        return [
            "setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64",
            # With a thread for each CPU, the guest hangs when tracepoints are switched under load.
            "-accel", "tcg,thread=single", "-M", "q35", "-smp", "2", "-m", "1536",
            "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
            "-kernel", image / "vmlinuz", "-append", KERNEL_ARGUMENTS,
            "-drive", f"file={image}/root.ext4,format=raw,if=none,id=root,snapshot=on",
            "-drive", f"file={self.folder}/payload.ext4,format=raw,if=none,id=payload",
            "-device", "nvme,serial=guest",
            "-device", "nvme-ns,drive=root,nsid=1", "-device", "nvme-ns,drive=payload,nsid=2",
            "-serial", f"file:{self.folder}/console",
            "-chardev", f"socket,id=agent,fd={port}", "-serial", "chardev:agent",
        ]

    def __enter__(self):
        try:
            self._read_line()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.qemu.kill()
        self.qemu.wait()
        self.lines.close()
        self.socket.close()
        self.scratch.cleanup()

    def _read_line(self):
        try:
            line = self.lines.readline()
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            console = (self.folder / "console").read_text(errors="replace")
            raise GuestError(f"the guest hung or died; its console:\n{console[-8000:]}")
        return line.strip()

    def run(self, script):
        """Runs SCRIPT with `bash -e`, as root, in /tmp. The result's outputs are bytes."""
        self.socket.sendall(base64.b64encode(script.encode()) + b"\n")
        status, *outputs = self._read_line().split(b":")
        return subprocess.CompletedProcess(script, int(status), *map(base64.b64decode, outputs))
