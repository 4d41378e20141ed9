"""What the descriptors of tests/workloads/writers.c are, on any kernel."""

from harness import functions


def check_descriptors(stream, folder):
    """STREAM has its syscalls and its stalls. It ran in FOLDER."""
    port = stream.run.stdout.split()[0]

    def seen(call):
        found = [each["descriptor"] for each in stream.of_type("event")
                 if each["name"] == f"syscall:{call}" and "descriptor" in each]
        return [(each["name"].removeprefix(folder.rstrip("/") + "/"), each.get("role"))
                for each in found]

    assert seen("write")[:503] == [("blocks", None)] * 3 + [("log", None)] * 500
    assert seen("fsync") + seen("fdatasync") == [("log.1", None), ("log.1 (deleted)", None)]
    names = f"tcp:127.0.0.1:{port}", "unix:shop.sock"
    assert seen("accept") == [(name, "listening") for name in names]
    assert seen("connect") == seen("sendto") == [(name, "outgoing") for name in names]
    assert [role for _, role in seen("recvfrom")] == ["incoming"] * 2
    (stall,) = [each for each in stream.of_type("stall")
                if each.get("syscall") == "read" and "read_pipe" in functions(each.get("ustack"))]
    assert stall["descriptor"]["name"] == seen("writev")[0][0]
    assert stall["descriptor"]["name"].startswith("pipe:[")
