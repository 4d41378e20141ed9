"""The files that go into a guest's /opt/kperf."""

from harness import BUILD, PROGRAMS, workload


def build_files(build=BUILD):
    return {name: build / name for name in PROGRAMS}


def loader_files(build=BUILD, folder="bpf"):
    return {
        "bin/load-bpf": workload("../guest/load-bpf.c", "-lbpf"),
        **{f"{folder}/{path.name}": path for path in build.glob("daemon/bpf/*.linked.o")},
    }
