"""How long an editor waits: for the language server, and for the daemon while symbols load."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median

from bench_distinct import write_distinct_stacks
from editor import Editor, at
from harness import Daemon, read_line

PEER = "Aim"


def milliseconds(action):
    start = time.monotonic()
    assert action()
    return 1000 * (time.monotonic() - start)


def row(measure, action, aim="", count=21):
    times = [milliseconds(action) for _ in range(count)]
    return measure, f"{median(times):.1f} ms", aim, f"{max(times):.1f} ms at worst"


def server_rows():
    """The 5,000 functions are in ten files of 5,000 lines."""
    for number in range(10):
        Path(f"{number}.c").write_text("".join(
            f"void f{function}(void)\n{{\n" + f"    step({function});\n" * 7 + "}\n"
            for function in range(500 * number, 500 * number + 500)))
    write_distinct_stacks("big.kperf", 100_000, lambda function: {
        "file": f"{function // 500 % 10}.c", "line": function % 500 * 10 + 5})
    editor = Editor()
    editor.greet()
    editor.open("1.c")

    def type_and_ask():
        editor.edit("1.c", at(1), at(1), "x\n")
        editor.edit("1.c", at(4000), at(4000), "x\n")
        return editor.hints("1.c")

    loading = row("Opening 100,000 distinct stacks",
                  lambda: editor.execute("open", path="big.kperf") is None, count=3)
    rows = [loading, row("Hints for a file", lambda: editor.hints("1.c"), "50 ms")]
    line = min(editor.hints("1.c"))
    rows += [row("Its lenses", lambda: editor.lenses("1.c")),
             row("A hover", lambda: editor.hover("1.c", line)),
             row("Hints after an edit", type_and_ask, "50 ms")]
    editor.close()
    return rows


def daemon_row():
    """One unit with three million lines, which libdw reads in one call."""
    Path("big.s").write_text(
        '.globl spin\n.type spin,@function\nspin: jmp spin\n' + "nop\n" * 3_000_000 +
        '.size spin,.-spin\n.section .note.GNU-stack,""\n')
    Path("main.c").write_text('#include <stdio.h>\nvoid spin(void);\n'
                              'int main(void) { puts("ready"); fflush(stdout); spin(); }\n')
    subprocess.run(["gcc", "-g", "-o", "big", "main.c", "big.s"], check=True)
    daemon = Daemon(os.getcwd())
    target = subprocess.Popen(["./big"], stdout=subprocess.PIPE, bufsize=0)
    try:
        read_line(target)
        client = daemon.connect()
        session = client.start({"target": {"pids": [target.pid]},
                                "actions": [{"id": 1, "samplers": ["ustack"]}],
                                "timers": [{"period": "1ms", "action": 1}]})
        start, times = time.monotonic(), []
        while not client.stream.samples:
            times.append(milliseconds(lambda: client.call("profile.get", session=session)))
            time.sleep(0.01)
        loading = time.monotonic() - start
    finally:
        target.kill()
        target.wait()
        daemon.stop()
    return (f"`profile.get` while symbols load for {loading:.1f} s", f"{median(times):.1f} ms",
            "250 ms", f"{max(times):.1f} ms at worst")


def run():
    return [*server_rows(), daemon_row()]
