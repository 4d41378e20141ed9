"""What the tests of stacks share."""

from collections import Counter


def calls(stack):
    """The functions of a stack, leaf first, without those that were inlined."""
    return [frame["function"] for frame in stack["frames"] if not frame.get("inlined")]


def chains(stream, function, least=10):
    """The stacks that hold FUNCTION, each from that function to its last frame, and its end.

    A lone unreadable one is left out: the kernel briefly unmaps pages when it compacts memory.
    """
    found = []
    for stack in stream.ustacks:
        names = calls(stack)
        if function in names:
            found.append((names[names.index(function):], stack["end"]))
    readable = [(names, end) for names, end in found if end != "unreadable"]
    if len(readable) == len(found) - 1:
        found = readable
    leaves = Counter(calls(stack)[0] for stack in stream.ustacks if stack["frames"])
    assert len(found) >= least, (function, leaves.most_common(5))
    return found


def assert_whole(stream, expected, root="_start", least=10):
    """Every stack with the first of EXPECTED goes on with the rest, and ends at ROOT."""
    for names, end in chains(stream, expected[0], least):
        assert names[:len(expected)] == expected, (end, names)
        assert end == "root" and root in (None, names[-1]), (end, names)


def cut_stacks(stream):
    """Where the stacks that are not whole end, for a failure's message."""
    return Counter((stack["end"], *calls(stack)[-2:])
                   for stack in stream.ustacks if stack["end"] != "root").most_common(8)


def assert_nearly_all_whole(stream):
    assert stream.share_complete() >= 0.98, (len(stream.ustacks), cut_stacks(stream))


def attach(client, process, period="1ms"):
    """Starts to sample PROCESS, which is running already."""
    return client.start({"target": {"pids": [process.pid]},
                         "actions": [{"id": 1, "samplers": ["ustack"]}],
                         "timers": [{"period": period, "action": 1}]})


def resume(process):
    """Ends a `pause` of the script workload."""
    process.stdin.write(b"\n")
