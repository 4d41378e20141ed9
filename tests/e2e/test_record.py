"""`kperfctl record` on planted and stock workloads."""

from harness import functions, record, workload


def test_a_planted_split_comes_out_right():
    stream = record("--", workload("split.c"), 40)
    heavy, light = len(stream.under("heavy")), len(stream.under("light"))
    assert abs(100 * heavy / (heavy + light) - 75) < 4
    cpu_ms = int(stream.run.stdout.split()[-1]) / 1e6
    assert abs(len(stream.samples) - cpu_ms) < 0.1 * cpu_ms
    assert functions(stream.under("heavy")[0]["ustack"])[-1] == "_start"
