"""What a test needs from the machine. Without it the test is skipped, or in CI it fails."""

import ctypes
import errno
import functools
import os
import shutil
from pathlib import Path

import pytest

LIVE_COMMANDS = {"record", "trace", "stalls", "top", "latency", "doctor"}
SYS_BPF, PROG_GET_NEXT_ID = 321, 11


def lack(what):
    assert os.environ.get("KPERF_TEST_ALL") != "1", what
    pytest.skip(what)


def need_program(name):
    if not shutil.which(name):
        lack(f"{name} is not installed")


@functools.cache
def bpf_obstacle():
    """Found without kperfd, whose own failure to load must fail the tests."""
    if os.geteuid() != 0:
        return "needs root"
    lockdown = Path("/sys/kernel/security/lockdown")
    if lockdown.exists() and "[confidentiality]" in lockdown.read_text():
        return "needs BPF, and the kernel is locked down"
    if not Path("/sys/kernel/btf/vmlinux").exists():
        return "needs BPF, and the kernel has no BTF"
    libc = ctypes.CDLL(None, use_errno=True)
    # Only the machine's own root may list programs; a plain user may be allowed to make a map.
    if libc.syscall(SYS_BPF, PROG_GET_NEXT_ID, ctypes.create_string_buffer(12), 12) < 0 and \
            ctypes.get_errno() != errno.ENOENT:
        return f"needs BPF, and bpf() fails: {os.strerror(ctypes.get_errno())}"
    return None


def need_bpf():
    if bpf_obstacle():
        lack(bpf_obstacle())


def need_bpf_for(words):
    """WORDS are the arguments of a kperfctl, which may be about to start a session."""
    words = set(map(str, words))
    if words & LIVE_COMMANDS and not words & {"--replay", "--help", "help"}:
        need_bpf()
