"""What an editor does: profile.get, the schema, and the examples on clients we did not write."""

import json
import os
import re
import subprocess

import pytest

from harness import (
    BUILD, PATIENCE, ROOT, WORKLOADS, kperfctl, read_line, report, wait_until, workload,
)
from planted import Planted


@pytest.fixture
def target(spawn):
    process = spawn(workload("split.c"), 100000)
    read_line(process)
    return process


def run_beside(daemon, *command, **environment):
    run = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE,
                         env={**os.environ, "KPERF_SOCKET": str(daemon.path), **environment})
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_profile_get_agrees_with_the_stream(client, target):
    session = client.start({"target": {"pids": [target.pid]},
                            "actions": [{"id": 1, "samplers": ["ustack", "kstack"]}],
                            "timers": [{"period": "1ms", "action": 1}]})

    def rows(by):
        return client.call("profile.get", session=session, by=by)["rows"]

    wait_until(lambda: {"heavy", "light"} <= {row["function"] for row in rows("function")})
    client.call("session.stop", session=session)
    call = next(row for row in rows("line") if row["function"] == "heavy" and row["total"])
    assert (WORKLOADS / "split.c").read_text().splitlines()[call["line"] - 1] == "    spin_ms(30);"
    heavy = next(row for row in rows("function") if row["function"] == "heavy")
    assert heavy["total"] == sum(each["weight"] for each in client.stream.under("heavy"))
    assert [(row["tid"], row["self_samples"]) for row in rows("thread")] == [
        (target.pid, len(client.stream.samples))]
    own = client.call("profile.get", session=session, by="line", filter={"file": "split.c"})
    assert {row["file"] for row in own["rows"]} == {str(WORKLOADS / "split.c")}
    assert call in own["rows"] and own["totals"][0]["samples"] == len(client.stream.samples)
    assert '"line"' in client.refused("profile.get", session=session, by="lines").message


def test_a_files_line_has_one_row_that_counts_each_sample_once():
    def at(function, line, file="/src/a/sum.py"):
        return {"function": function, "file": file, "line": line}

    planted = Planted()
    planted.sample([at("total", 3), at("<genexpr>", 3), at("price", 9)], 30)
    planted.sample([at("total", 3), at("other", 3, "/src/b/sum.py")], 10)
    planted.sample([at("unrelated", 1, "lib/main.py")], 60)
    planted.save()

    def lines(file):
        return [(row["line"], row["total_samples"])
                for row in report("--by", "line", "--sort", "total", "--file", file)["rows"]]

    assert lines("/src/a/sum.py") == lines("./a/sum.py") == [(3, 40), (9, 30)]
    assert lines("/home/me/lib/main.py") == [(1, 60)]
    assert '"/src/a/sum.py" or "/src/b/sum.py"' in kperfctl("report", "--file", "sum.py",
                                                            status=1).stderr
    assert "lib/main.py" in report("--file", "ain.py")["warnings"][0]
    assert "flat table" in kperfctl("report", "--tree", "--file", "a/sum.py", status=2).stderr


def test_the_schema_is_served_and_lists_every_method(client):
    schema = client.call("rpc.discover")
    assert schema == json.loads((ROOT / "proto/wire/schema/openrpc.json").read_text())
    table = (ROOT / "daemon/server/methods/methods.c").read_text()
    assert {method["name"] for method in schema["methods"]} == set(
        re.findall(r'\{"([a-z]+\.[a-z_]+)",', table))


def test_the_manuals_socat_example_runs(daemon, target):
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.S)[1]
    names = run_beside(daemon, "sh", "-e", "-c", script, PID=str(target.pid)).split()
    assert max(set(names), key=names.count) == "spin_ms"
    assert daemon.connect().call("session.list") == {"sessions": []}


@pytest.mark.slow
def test_vscode_jsonrpc_runs_a_whole_session(daemon, target):
    from node_packages import node_modules

    output = run_beside(daemon, "node", ROOT / "contrib/examples/hot_lines.js", target.pid, 2,
                        NODE_PATH=str(node_modules()))
    assert re.search(r'%  "\S*/spin\.h:\d+" in "spin_ms"', output)


def test_the_c_example_builds_on_the_installed_library(daemon, target, tmp_path):
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir",
                    tmp_path], check=True)
    folder = next(tmp_path.rglob("kperf.pc")).parent
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "kperf"], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(folder), "PKG_CONFIG_SYSROOT_DIR": str(tmp_path)})
    # A sanitized library needs a sanitized program.
    subprocess.run(["cc", "-fsanitize=address,undefined", ROOT / "contrib/examples/print_samples.c",
                    *flags.split()], check=True)
    lines = run_beside(daemon, "./a.out", target.pid, LD_LIBRARY_PATH=str(folder.parent))
    assert [json.loads(line)["pid"] for line in lines.splitlines()] == [target.pid] * 10

    lines = run_beside(daemon, "./a.out", "--", workload("split.c"), 10,
                       LD_LIBRARY_PATH=str(folder.parent))
    samples = [json.loads(line) for line in lines.splitlines() if line.startswith("{")]
    assert [sample["comm"] for sample in samples] == ["split"] * 10
    with pytest.raises(AssertionError, match="not_found: absent: command not found"):
        run_beside(daemon, "./a.out", "--", "absent", LD_LIBRARY_PATH=str(folder.parent))
