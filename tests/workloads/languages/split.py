"""Usage: split.py SECONDS. Three parts in heavy() and one in light(), under three callers."""
import random
import sys
import time


class Cart:
    def heavy(self, count):
        total = 0
        while count: total += count * count; count -= 1  # noqa: E701,E702 (the heavy line)
        return total


def light(count):
    total = 0
    while count: total += count * count; count -= 1  # noqa: E701,E702 (the light line)
    return total


def inner(count):
    for _ in range(3):
        Cart().heavy(count)  # the heavy call
    light(count)  # the light call


def middle(count):
    inner(count)


def outer(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        middle(random.randrange(500, 1500))


print("ready", flush=True)
outer(float(sys.argv[1]))
