"""Small recordings that would cost a careless reader gigabytes or minutes.

Each shape yields its lines. Run as `costly.py FOLDER`, this writes a small one of each, as seeds
for the fuzzer."""

import json
import subprocess
import sys
from pathlib import Path

DEPTH = 65536
LAST_ID = 4194304
SWITCH, WAKEUP, SIGNPOST = 0x01400000, 0x01400018, 0x210a0000
SHAPES = {}


def line(kind, **keys):
    return json.dumps({"type": kind, **keys}, separators=(",", ":")) + "\n"


def stack(number, frames, **keys):
    return line("stack", id=number, end="root", frames=frames, **keys)


def sample(time, ustack=1, who=1, more='"trigger":"timer"'):
    return (f'{{"type":"sample","time":{time * 1_000_000},"cpu":0,"who":{who},"action":1,{more},'
            f'"weight":1000000,"ustack":{ustack}}}\n')


def stall(time=1, duration=50_000_000, **keys):
    return line("stall", time=time, who=1, duration=duration, blocked=duration, ustack=1, **keys)


def event(time, debugid, args=(0, 0, 0, 0), who=1, **keys):
    return line("event", time=time, who=who, debugid=debugid, args=[hex(each) for each in args],
                source="kernel", **keys)


def start(function="f", **frame):
    return (line("thread", id=1, pid=1, tid=1, comm="app") + line("module", id=1, name="app")
            + line("frame", id=1, module=1, function=function, **frame))


def shape(function):
    SHAPES[function.__name__] = function


@shape
def long_name(size):
    yield start("x" * size(200_000)) + stack(1, [1] * size(DEPTH)) + sample(1) + stall()


@shape
def redefine(size):
    yield start() + stack(1, [1] * size(DEPTH)) * size(30) + sample(1)


@shape
def forget(size):
    yield (line("thread", id=LAST_ID, pid=1, tid=1) + line("module", id=LAST_ID)
           + line("frame", id=LAST_ID, module=LAST_ID) + stack(LAST_ID, []) + line("forget")
           ) * size(3000)
    yield start() + stack(1, [1]) + sample(1)


@shape
def deep_stacks(size):
    frames = ",".join(["1"] * size(DEPTH))
    yield start()
    for number in range(1, size(300)):
        yield f'{{"type":"stack","id":{number},"frames":[{frames}]}}\n' + sample(number, number)


@shape
def deep_base(size):
    yield start() + stack(1, [1] * size(DEPTH - 1))
    for number in range(2, size(20_000)):
        shared = size(DEPTH - 1) - number if number % 2 else 1
        yield stack(number, [1], base=1, shared=max(shared, 0)) + sample(number, number)


@shape
def chain_of_bases(size):
    yield start() + stack(1, [1])
    for number in range(2, size(30_000)):
        yield stack(number, [1], base=number - 1, shared=number - 1)
    for more in range(1, size(30_000)):
        yield stack(number + more, [1], base=number, shared=1)
    yield sample(1, number)


@shape
def deep_samples(size):
    yield start("__f") + stack(1, [1] * size(DEPTH)) + stack(2, [])
    for time in range(size(20_000)):
        yield sample(time, 1 + time % 2) + sample(time, more='"trigger":"kdebug"')
    yield stall() * size(5000)


@shape
def deep_kernel(size):
    yield start() + stack(1, [1] * size(DEPTH))
    for number in range(2, size(2000)):
        yield line("frame", id=number, module=1, function=f"f{number}") + stack(number, [number])
        yield sample(number, number, more='"kstack":1')


@shape
def async_chains(size):
    yield start() + stack(1, [1] * size(DEPTH))
    for number in range(2, size(2000)):
        yield stack(number, [], base=1, shared=size(DEPTH), flags=["has_async"],
                    async_length=number) + sample(number, number)


@shape
def inlined(size):
    yield start(inlined=True) + stack(1, [1] * size(DEPTH))
    for number in range(2, size(5000)):
        yield stack(number, [], base=1, shared=size(DEPTH) - number) + sample(number, number)


@shape
def long_module(size):
    long = "\x01" * size(1_000_000)
    yield start() + line("module", id=2, name=long, path=long, build_id=long)
    for number in range(2, size(20_000)):
        yield line("frame", id=number, module=2, function=f"f{number}") + stack(number, [number])
        yield sample(number, number)


@shape
def renames(size):
    yield start() + stack(1, [1] * size(DEPTH)) + sample(1)
    for number in range(size(3000)):
        yield line("rename", frame=1, function=f"{number}" + "x" * size(10_000))


@shape
def many_long_names(size):
    yield start() + stack(1, [1]) + sample(1)
    for number in range(2, size(700)):
        yield line("frame", id=number, module=1, function="x" * size(200_000))


@shape
def threads_and_losses(size):
    yield start() + stack(1, [1])
    for number in range(2, size(20_000)):
        yield line("thread", id=number, pid=1, tid=number, comm="t")
        yield event(number, SIGNPOST + 1, who=number, func="start") + sample(number, who=number)
    yield line("lost", count=1, reason="buffer_full") * size(50_000)


@shape
def measures(size):
    yield start() + stack(1, [1] * size(1000))
    for number in range(size(20_000)):
        yield sample(number, more=f'"trigger":"counter","event":"e{number}"')


@shape
def long_wait(size):
    yield start("x" * size(10_000)) + stack(1, [1] * size(100))
    yield line("sample", time=10**15, who=1, trigger="wait", weight=10**15, ustack=1)


@shape
def busy_waker(size):
    yield start() + stack(1, [1])
    for time in range(size(50_000)):
        yield sample(time)
    yield stall(10**11, 10**11, waker={"who": 1}) * size(50_000)


@shape
def long_windows(size):
    yield start()
    for tid in range(2, size(20_000)):
        yield event(1, WAKEUP, (tid, 120, 0, 0))
    for tid in range(2, size(20_000)):
        yield event(10**9, SWITCH, (0, tid, 120, 120))


@shape
def stacks_in_one_record(size):
    yield start() + stack(1, [1] * size(DEPTH))
    yield sample(1, more='"more":{' + ",".join(['"ustack":1'] * size(100_000)) + "}")


@shape
def long_key(size):
    members = ",".join(['"a":1'] * size(100_000))
    yield start() + stack(1, [1]) + sample(1, more=f'"{"k" * size(1_000_000)}":{{{members}}}')


@shape
def nested(size):
    inside = '{"a":' * 30 + "[" + "0," * size(15_000_000) + "0]" + "}" * 30
    yield start() + stack(1, [1]) + sample(1, more=f'"more":{inside}')


@shape
def huge_configuration(size):
    yield line("session", config={"stalls": [{}] * size(1_000_000)})


@shape
def tiny_records(size):
    yield start() + stack(1, [1])
    yield '{"type":"note"}\n{"type":"sample"}\n{"type":"event","who":1}\n' * size(600_000)


@shape
def blank_lines(size):
    for _ in range(size(100)):
        yield "\n" * size(1_000_000)


def lines(name, size=int):
    yield line("session", format=1, config={"timers": [{"period": 1_000_000}], "stalls": {}})
    yield from SHAPES[name](size)
    yield line("summary")


def save(path, parts):
    with subprocess.Popen(["zstd", "-qfo", path], stdin=subprocess.PIPE, text=True) as zstd:
        zstd.stdin.writelines(parts)
    return path


if __name__ == "__main__":
    for name in SHAPES:
        Path(sys.argv[1], name).write_text("".join(lines(name, lambda size: min(size, 5))))
