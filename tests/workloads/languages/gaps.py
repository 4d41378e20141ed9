"""Usage: gaps.py SECONDS. Reads the clock 30 frames deep, and prints the share of its time that went
in short gaps, and its CPU time."""
import sys
import time

GAP_MIN, GAP_MAX = 2_000, 500_000


def watch():
    clock = time.perf_counter_ns
    start = last = clock()
    end, lost = start + float(sys.argv[1]) * 1e9, 0
    while last < end:
        now = clock()
        if GAP_MIN < now - last < GAP_MAX:
            lost += now - last
        last = now
    return lost / (last - start)


# Each is a function of its own, as in a real program.
for depth in range(28):
    exec(f"def call_{depth}(): return {f'call_{depth - 1}' if depth else 'watch'}()")
print(eval("call_27")(), time.process_time())
