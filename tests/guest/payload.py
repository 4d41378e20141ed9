"""The files that go into a guest's /opt/kperf."""

from harness import BUILD, workload


def build_files():
    programs = [BUILD / "client" / "kperfctl", *BUILD.glob("daemon/kperfd*")]
    return {str(path.relative_to(BUILD)): path for path in programs if path.is_file()}


def loader_files():
    return {
        "bin/load-bpf": workload("../guest/load-bpf.c", "-lbpf"),
        **{f"bpf/{path.name}": path for path in BUILD.glob("daemon/bpf/*.linked.o")},
    }
