"""Usage: hot.py ROUNDS. Three quarters of the time are on one line, which two others lead to."""
import sys


def heavy(count):
    total = 0
    while count: total += count * count; count -= 1  # noqa: E701,E702 (the hot line)


def light(count):
    total = 0
    while count: total += count * count; count -= 1  # noqa: E701,E702 (the warm line)


for _ in range(int(sys.argv[1])):
    heavy(400000)  # the first call
    light(200000)
    heavy(200000)
