"""The functions with most time of their own in three real programs, beside another profiler's
account of the same run."""

import json
import re
import socket
import subprocess
import threading
import urllib.request
import zipfile
from collections import Counter
from pathlib import Path

from harness import KPERFCTL
from measure import usage
from node_packages import node_modules
from runtimes import SOURCES, conda, spoken

PEER = "The reference"
SHOWN = 5
RECORD = [KPERFCTL, "--embedded", "record"]


def our_counts(key, counts_for=lambda frames: True):
    """Samples by their innermost frame of a language."""
    counts = Counter()
    with subprocess.Popen([KPERFCTL, "dump", "--json"], stdout=subprocess.PIPE) as dump:
        for record in map(json.loads, dump.stdout):
            frames = spoken(record["ustack"]) if "ustack" in record else []
            if frames and counts_for(record["ustack"]["frames"]):
                counts[key(frames[0])] += 1
    return counts


def bare_name(frame):
    return re.match(r"\(anonymous\)|[^( ]*", frame["function"])[0]


def flask():
    gunicorn = conda("python", "3.12", "flask", "gunicorn") / "gunicorn"
    with socket.create_server(("127.0.0.1", 0)) as listener, subprocess.Popen(
            [gunicorn, "--chdir", SOURCES, "-b", f"fd://{listener.fileno()}", "shop:app"],
            pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL,
            env={"PYTHONDONTWRITEBYTECODE": "1", "HOME": "."}) as server:
        def visit():
            port = listener.getsockname()[1]
            for path in "page", "list", "search":
                urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}").read()

        visit()
        worker = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().strip()
        spy = threading.Thread(target=usage, args=[
            conda("py-spy") / "py-spy", "record", "-r", 200, "-d", 15, "-f", "raw", "-o", "spy",
            "-p", worker])
        ours = threading.Thread(target=usage, args=[*RECORD, "-d", "15s", "-p", server.pid])
        spy.start()
        ours.start()
        while spy.is_alive() or ours.is_alive():
            visit()
        server.terminate()
    theirs = Counter()
    for name, count in re.findall(r"([^; ]+) \([^;]*\) (\d+)$", Path("spy").read_text(), re.M):
        theirs[name.split(".")[-1]] += int(count)
    return our_counts(lambda frame: bare_name(frame).split(".")[-1]), theirs


def javac():
    tools = conda("openjdk", "21")
    with zipfile.ZipFile(tools.parent / "lib/jvm/lib/src.zip") as archive:
        sources = [name for name in archive.namelist() if name.endswith(".java") and
                   name.startswith(("java.base/java/util/", "java.base/java/time/"))]
        archive.extractall(members=sources)
    usage(*RECORD, "--", tools / "javac", "-nowarn",
          "-J-XX:StartFlightRecording=filename=run.jfr,settings=profile",
          "--patch-module", "java.base=java.base", "-d", "classes", *sources)
    events = json.loads(usage(tools / "jfr", "print", "--json", "--stack-depth", 1, "--events",
                              "jdk.ExecutionSample", "run.jfr").stdout)["recording"]["events"]
    methods = [event["values"]["stackTrace"]["frames"][0]["method"] for event in events]
    theirs = Counter(f"{each['type']['name'].split('/')[-1]}.{each['name']}" for each in methods)
    # JFR samples a thread only while it runs Java's own code.
    return our_counts(lambda frame: ".".join(bare_name(frame).split(".")[-2:]),
                      lambda frames: frames[0]["module"] == "[java]"), theirs


def typescript():
    library = node_modules() / "typescript/lib"
    usage(*RECORD, "--", conda("nodejs", "24") / "node", "--cpu-prof", "--cpu-prof-name=run.json",
          library / "tsc.js", "--noEmit", "--allowJs", "--checkJs", "--target", "es2020",
          library / "typescript.js", quiet=True, status=2)
    profile = json.loads(Path("run.json").read_text())
    names = {node["id"]: node["callFrame"]["functionName"] or "(anonymous)"
             for node in profile["nodes"]}
    theirs = Counter(names[node] for node in profile["samples"])
    for name in "(garbage collector)", "(program)", "(idle)":
        del theirs[name]
    # It counts collections apart, and not its own work.
    others = re.compile("Heap::CollectGarbage|TickSample|[pP]rofiler")
    return our_counts(bare_name, lambda frames: not any(
        others.search(frame["function"]) for frame in frames)), theirs


def run():
    rows = []
    programs = {"Flask, py-spy": flask, "javac, JFR": javac, "tsc, --cpu-prof": typescript}
    for title, compare in programs.items():
        ours, theirs = ({name: 100 * count / counts.total() for name, count in counts.most_common()}
                        for counts in compare())
        for name in dict.fromkeys([*list(ours)[:SHOWN], *list(theirs)[:SHOWN]]):
            left, right = ours.get(name, 0), theirs.get(name, 0)
            rows.append((f"{title}: `{name}`", f"{left:.1f}%", f"{right:.1f}%",
                         f"{left - right:+.1f}"))
    return rows
