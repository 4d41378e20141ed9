"""Usage: recurse.py DEPTH SECONDS. Recurses through map(), spins, and prints its CPU time."""

import sys
import time


def descend(depth):
    if depth > 0:
        return sum(map(descend, [depth - 1]))
    end = time.process_time() + float(sys.argv[2])
    total = 0
    while time.process_time() < end:
        for number in range(20000):
            total += number * number
    return total


descend(int(sys.argv[1]))
print(time.process_time())
