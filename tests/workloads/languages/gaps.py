"""Reads the clock 30 frames deep. Each second it prints the share that went in gaps."""
import time

GAP_MIN = 2_000


def watch():
    clock = time.perf_counter_ns
    while True:
        start = last = clock()
        lost = 0
        while last < start + 1e9:
            now = clock()
            if now - last > GAP_MIN:
                lost += now - last
            last = now
        print(lost / (last - start), flush=True)


# Each is a function of its own, as in a real program.
for depth in range(28):
    exec(f"def call_{depth}(): {f'call_{depth - 1}' if depth else 'watch'}()")
globals()["call_27"]()
