"""Guests under qemu, on Debian's kernels, which run shell scripts on request."""

import base64
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import PROGRAMS, ROOT

HERE = Path(__file__).resolve().parent
# Each is a suite, and its metapackage for the latest kernel of a series.
KERNELS = {
    "debian-12": ("bookworm", "linux-image-cloud-amd64"),
    "debian-12-6.12": ("bookworm", "linux-image-6.12-cloud-amd64"),
    "debian-13": ("trixie", "linux-image-cloud-amd64"),
    "debian-13-backports": ("trixie-backports", "linux-image-cloud-amd64"),
}
KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1 oops=panic softlockup_panic=1 mitigations=off no_timer_check "
    "cryptomgr.notests"
)
# Emulation is slow, so only a hang takes this long.
PATIENCE = 600


class GuestError(Exception):
    pass


def output_of(*command):
    return subprocess.check_output(command, text=True, cwd=ROOT).strip()


def copy_files(files, folder):
    for name, source in {"agent.sh": HERE / "agent.sh", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)


class Machine:
    """FILES maps a path under the guest's /opt/kperf to the file that it is a copy of."""

    def __init__(self, kernel, files):
        image = output_of(HERE / "fetch-kernel", *KERNELS[kernel])
        self.scratch = tempfile.TemporaryDirectory(prefix="kperf-guest-")
        self.folder = Path(self.scratch.name)
        options, arguments = self.make_root(files)
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        self.lines = self.socket.makefile("rb")
        with theirs:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64",
                 # With a thread for each CPU, it hangs when tracepoints are switched under load.
                 "-accel", "tcg,thread=single", "-M", "q35", "-smp", "2", "-m", "1536",
                 "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
                 "-kernel", image, "-append", f"{KERNEL_ARGUMENTS} {arguments}", *options,
                 "-serial", f"file:{self.folder}/console",
                 "-chardev", f"socket,id=agent,fd={theirs.fileno()}", "-serial", "chardev:agent"],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def make_root(self, files):
        """Returns qemu's options and the kernel's arguments for it."""
        raise NotImplementedError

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
        """Runs SCRIPT with the shell's -e, as root, in /tmp. The result's outputs are bytes."""
        self.socket.sendall(base64.b64encode(script.encode()) + b"\n")
        status, *outputs = self._read_line().split(b":")
        return subprocess.CompletedProcess(script, int(status), *map(base64.b64decode, outputs))


class ServiceMachine(Machine):
    """Debian 12, with a real systemd."""

    def make_root(self, files):
        copy_files(files, self.folder / "payload")
        output_of("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal",
                  "-d", self.folder / "payload", self.folder / "payload.ext4", "512M")
        return [
            "-drive", f"file={output_of(HERE / 'make-image')},format=raw,if=none,id=root,"
            "snapshot=on",
            "-drive", f"file={self.folder}/payload.ext4,format=raw,if=none,id=payload",
            "-device", "nvme,serial=guest",
            "-device", "nvme-ns,drive=root,nsid=1", "-device", "nvme-ns,drive=payload,nsid=2",
        ], "root=/dev/nvme0n1 rw systemd.show_status=0"


class BareMachine(Machine):
    """Only busybox, in memory. It has the libraries of the build's kperfctl and daemon, from the
    system in which the words of SYSTEM run a command."""

    def __init__(self, kernel, files, system=()):
        self.system = system
        super().__init__(kernel, files)

    def make_root(self, files):
        root = self.folder / "root"
        copy_files(files, root / "opt/kperf")
        tools = ["/usr/bin/xz", "/usr/bin/python3"]
        programs = [*tools, *(f"build/{name}" for name in PROGRAMS)]
        libraries = set(re.findall(r"(/\S+) \(0x", output_of(*self.system, "ldd", *programs)))
        modules = output_of(*self.system, "sh", "-c", "ls /usr/lib/python3.*/os.py "
                            "/usr/lib/python3.*/linecache.py "
                            "/usr/lib/python3.*/encodings/*.py").split()
        archive = subprocess.check_output([*self.system, "tar", "-chPf", "-", "--hard-dereference",
                                           *tools, *libraries, *modules], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=root, check=True, capture_output=True)
        shutil.copy(shutil.which("busybox"), root)
        shutil.copy(HERE / "init", root)
        subprocess.run("find . | cpio --quiet -o -H newc > ../initramfs", shell=True, cwd=root,
                       check=True)
        return ["-initrd", self.folder / "initramfs"], ""
