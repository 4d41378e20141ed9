"""A program with frame pointers, nearly all of whose samples have a stack of their own, beside perf
at its fastest. Each figure is a median of interleaved runs."""

from collections import defaultdict

from harness import KPERFCTL, workload
from measure import peak_usage, ratio_row, share_complete, usage

RUNS = 5
SECONDS = 4
FREQUENCY = 10000
FORMATS = "folded", "html", "pprof", "perfetto", "perf-script"
VIEWS = {
    "report": [KPERFCTL, "report"],
    "perf report": ["perf", "report", "-i", "perf.data", "--stdio", "-g", "none"],
    "perf script": ["perf", "script", "-i", "perf.data", "--no-inline"],
    **{name: [KPERFCTL, "export", "--format", name] for name in FORMATS},
}


def record(*recorder):
    """Returns the CPU time, less what the workload reports as its own, and the messages."""
    program = workload("varied_stacks.c", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")
    recorded = usage(*recorder, "-F", FREQUENCY, "--", program, SECONDS)
    return recorded.cpu - float(recorded.stdout), recorded.stderr


def run():
    cpu, memory, shares = defaultdict(list), defaultdict(list), []
    for _ in range(RUNS):
        seconds, messages = record(KPERFCTL, "--embedded", "record")
        shares.append(share_complete(messages))
        cpu["record"].append(seconds)
        cpu["perf record"].append(record("perf", "record", "-q", "-o", "perf.data", "-g")[0])
        for name, command in VIEWS.items():
            seconds, megabytes = peak_usage(*command)
            cpu[name].append(seconds)
            memory[name].append(megabytes)

    def cpu_row(measure, ours, theirs):
        sums = ([sum(run) for run in zip(*map(cpu.get, steps))] for steps in (ours, theirs))
        return ratio_row(measure, *sums, "{:.3f} s")

    def memory_row(measure, ours, theirs):
        return ratio_row(measure, memory[ours], memory[theirs], "{:.0f} MB")

    return [
        cpu_row("CPU of `report`", ["report"], ["perf report"]),
        memory_row("Peak memory of `report`", "report", "perf report"),
        *(memory_row(f"Peak memory of `export --format {name}`", name, "perf script")
          for name in FORMATS),
        cpu_row("CPU from start to folded stacks", ["record", "folded"],
                ["perf record", "perf script"]),
        cpu_row("Of that, recording", ["record"], ["perf record"]),
        cpu_row("Of that, the export", ["folded"], ["perf script"]),
        ("Whole stacks in those runs", f"{min(shares)}%", "", ""),
    ]
