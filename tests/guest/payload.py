"""The files that go into a guest's /opt/kperf."""

from harness import BUILD, workload

PROGRAMS = ["client/kperfctl", "daemon/kperfd", "daemon/kperfd-capturer", "daemon/kperfd-worker"]


def build_files():
    return {name: BUILD / name for name in PROGRAMS}


def loader_files():
    return {
        "bin/load-bpf": workload("../guest/load-bpf.c", "-lbpf"),
        "kperf.bpf.o": BUILD / "daemon" / "bpf" / "kperf.linked.o",
    }
