"""Stacks stay right while processes, mappings, files and namespaces change under the profiler."""

import os
import random
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (KPERFCTL, PATIENCE, Stream, dump, frozen, read_line, record, wait_until,
                     workload)
from stacks import assert_whole, attach, calls, chains, resume

SPIN = ["spin", "run", "main"]
LONG_AGO = (1e9, 1e9)


def script(*flags):
    return workload("stacks/script.c", *flags)


def plugin(name):
    return workload("stacks/plugin.c", "-shared", "-fPIC", f"-DNAME={name}")


def install(source, path, aged=False):
    """An aged file is mapped by the profiler, where a fresh one is copied."""
    shutil.copy(source, path)
    if aged:
        os.utime(path, LONG_AGO)
    return Path(path).resolve()


def paused(spawn, *command):
    process = spawn(*command)
    assert read_line(process) == "paused"
    return process


def finish(client, process):
    resume(process)
    assert client.read_to_end() == "target_exited"
    return client.stream


def test_hundreds_of_short_programs_have_stacks_and_names_after_they_have_gone():
    stream = record("-F", 4000, "--", "sh", "-c", 'for i in $(seq 200); do "$0" deep 1; done',
                    workload("stacks/frames.c"))
    assert_whole(stream, ["leaf"] + ["descend"] * 100 + ["deep", "run", "main"], least=400)
    assert len({sample["pid"] for sample in stream.under("leaf")}) > 150


def test_a_new_programs_only_syscall_has_a_whole_stack():
    stream = record("--on", "syscall:write:start", "--", script(), "pause", input="\n")
    assert len(stream.samples) == 1
    assert_whole(stream, ["run", "main"], least=1)


def test_an_orphan_inherits_the_mappings(client, spawn):
    process = paused(spawn, script(), "pause", "orphan", "spin")
    attach(client, process)
    stream = finish(client, process)
    assert_whole(stream, SPIN)
    assert process.pid not in {sample["pid"] for sample in stream.under("spin")}


@pytest.mark.parametrize("ending, status", [(["3"], 3), (["raise", int(signal.SIGSEGV)], 139)])
def test_the_recording_is_written_however_the_command_ends(ending, status):
    assert_whole(record("--", script(), "spin", *ending, status=status), SPIN)


def test_the_recording_is_written_after_ctrl_c(spawn):
    recorder = paused(spawn, KPERFCTL, "record", "--", script(), "spin", "pause")
    os.killpg(recorder.pid, signal.SIGINT)
    assert recorder.wait(PATIENCE) == 130
    assert_whole(Stream(dump()), SPIN)


def test_attaching_gives_the_same_stacks_as_launching(client, spawn):
    steps = [script(), "open", plugin("first"), "pause", "spin", "work", "thread", "work"]
    process = paused(spawn, *steps)
    attach(client, process)

    def shapes(stream):
        return {(*names, end) for leaf in ("spin", "first") for names, end in chains(stream, leaf)}

    assert shapes(finish(client, process)) == shapes(record("--", *steps, input="\n"))


@pytest.mark.parametrize("attached", ["before", "after"])
def test_a_process_whose_leader_has_exited_is_still_read(client, spawn, attached):
    library = install(plugin("first"), "library.so")
    steps = ["pause", "leader-exits"] if attached == "before" else ["leader-exits", "pause"]
    process = paused(spawn, script(), *steps, "spin", "open", library, "work")
    if attached == "after":
        wait_until(lambda: " Z " in Path(f"/proc/{process.pid}/stat").read_text())
    attach(client, process)
    stream = finish(client, process)
    assert_whole(stream, ["spin", "run"], root=None)
    assert_whole(stream, ["first", "work", "run"], root=None)


def test_an_exec_by_a_thread_replaces_the_mappings():
    stream = record("--", script(), "thread", "spin", "exec", workload("stacks/frames.c"), "hole")
    assert_whole(stream, ["spin", "run"], root=None)
    assert_whole(stream, ["leaf", "hole", "run", "main"])


def test_a_program_run_from_memory_has_its_names():
    assert_whole(record("--", script(), "exec-from-memory", workload("stacks/frames.c"), "hole"),
                 ["leaf", "hole", "run", "main"])


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("change", ["unlink", "rename"])
def test_names_come_from_the_mapped_file_and_never_its_successor(client, spawn, change, when):
    program, library = install(script(), "program"), install(plugin("first"), "library.so", True)
    process = paused(spawn, program, "open", library, "pause", "work")
    if when == "after":
        attach(client, process)
    program.unlink()
    if change == "unlink":
        library.unlink()
    else:
        install(plugin("other"), "new.so").rename(library)
    if when == "before":
        attach(client, process)
    stream = finish(client, process)
    assert_whole(stream, ["first", "work", "run", "main"])
    assert not stream.under("other")
    assert "library.so" in {each["module"] for each in stream.under("first")[0]["ustack"]["frames"]}


def test_libraries_that_take_turns_at_one_address_keep_their_own_names():
    names = ["first", "other", "first"]
    steps = [step for name in names for step in ("open", plugin(name), "work", "close")]
    stream = record("--", script(), *steps)
    seen = [chain[chain.index("work") - 1]
            for chain in (calls(each["ustack"]) for each in stream.under("work"))]
    assert [name for i, name in enumerate(seen) if seen[i - 1:i] != [name]] == names


@pytest.mark.parametrize("replace", ["cp", "rm library.so; cp"])
def test_a_file_that_is_overwritten_or_whose_inode_is_reused_has_each_builds_names(replace):
    install(plugin("first"), "library.so")
    run = '"$0" open ./library.so work'
    stream = record("--", "sh", "-c", f'{run}; {replace} "$1" library.so; {run}', script(),
                    plugin("other"))
    pids = [{each["pid"] for each in stream.under(name)} for name in ("first", "other")]
    assert len(pids[0]) == len(pids[1]) == 1 and pids[0] != pids[1]
    assert len(stream.under("first")) + len(stream.under("other")) == len(stream.under("work"))


def test_a_file_cut_short_while_mapped_costs_only_its_own_frames(daemon, client, spawn):
    library = install(plugin("first"), "library.so", aged=True)
    process = paused(spawn, script(), "open", library, "pause", "work", "pause", "spin", "raise",
                     int(signal.SIGKILL))
    attach(client, process)
    [worker] = daemon.helpers("worker")
    wait_until(lambda: str(library) in Path(f"/proc/{worker}/maps").read_text())
    with frozen(worker):
        resume(process)
        assert read_line(process) == "paused"
        os.truncate(library, 0)
    stream = finish(client, process)
    assert_whole(stream, SPIN)
    assert sum(any(frame["module"] == "library.so" for frame in stack["frames"])
               for stack in stream.ustacks) > 10


def section_range(path, name):
    table = subprocess.check_output(["readelf", "-SW", path], text=True).replace("[ ", "[")
    fields = next(line.split() for line in table.splitlines() if f" {name} " in line)
    return int(fields[4], 16), int(fields[5], 16)


def test_corrupt_tables_and_huge_files_cost_at_most_their_own_module():
    original = plugin("first").read_bytes()
    headers = struct.unpack_from("<Q", original, 0x28)[0]
    regions = [section_range(plugin("first"), name) for name in (".eh_frame", ".eh_frame_hdr")]
    regions.append((headers, len(original) - headers))
    chance = random.Random(1)
    steps = []
    for number in range(9):
        start, size = regions[number % len(regions)]
        damaged = bytearray(original)
        for _ in range(size // 8):
            damaged[start + chance.randrange(size)] = chance.randrange(256)
        Path(f"{number}.so").write_bytes(damaged)
        steps += ["open", f"./{number}.so", "work"]
    os.truncate(install(plugin("other"), "huge.so"), 1 << 40)
    stream = record("--", script(), *steps, "open", "./huge.so", "work", "spin")
    assert_whole(stream, SPIN)
    assert_whole(stream, ["other", "work", "run", "main"])
    for stack in stream.ustacks:
        if stack["end"] == "root" and any(each["module"][1:] == ".so" for each in stack["frames"]):
            assert calls(stack)[-1] == "_start"


def test_files_that_nothing_maps_any_more_are_let_go(daemon, client, spawn):
    for number in range(700):
        install(plugin("first"), f"{number}.so", aged=True)
    steps = [step for number in range(700) for step in ("open", f"./{number}.so", "close")]
    process = paused(spawn, script(), "pause", *steps, "open", "./0.so", "work", "pause")
    attach(client, process)
    resume(process)
    assert read_line(process) == "paused"
    client.read_until(lambda: client.stream.under("first"))
    maps = Path(f"/proc/{daemon.helpers('worker')[0]}/maps")
    folder = str(Path.cwd())
    wait_until(lambda: len({line.split()[-1] for line in maps.read_text().splitlines()
                            if folder in line}) < 400, "the worker to unmap the libraries")
    assert_whole(finish(client, process), ["first", "work", "run", "main"])


CONTAINERS = {
    "tmpfs": 'mount -t tmpfs none box && cp "$0" box/program && box/program spin',
    "overlay": 'mount -t tmpfs none box && mkdir box/upper box/work && cp "$0" lower/program && '
               "mount -t overlay none -o lowerdir=lower,upperdir=box/upper,workdir=box/work,"
               "xino=on merged && merged/program spin && touch merged/program && "
               "merged/program spin",
    "chroot": 'cp "$0" box/program && chroot box /program spin',
    "pivot_root": 'mount -t tmpfs none box && cp "$0" box/program && cd box && mkdir old && '
                  "pivot_root . old && exec /program spin",
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_files_are_opened_as_the_target_sees_them(kind):
    for folder in ("box", "lower", "merged"):
        os.mkdir(folder)
    stream = record("--", "unshare", "-m", "sh", "-c", CONTAINERS[kind], script("-static"))
    assert_whole(stream, SPIN, least=30)
    assert all(stack["frames"][-1]["function"] == "_start" for stack in stream.ustacks
               if stack["frames"][-1]["module"] == "program")


@pytest.mark.parametrize("steps", [["pause", "chroot", "box"], ["chroot", "box", "pause"]])
@pytest.mark.privileged
def test_a_library_opened_after_chroot_is_found(client, spawn, steps):
    os.mkdir("box")
    install(plugin("first"), "box/library.so")
    process = paused(spawn, script(), *steps, "open", "/library.so", "work")
    attach(client, process)
    assert_whole(finish(client, process), ["first", "work", "run", "main"])


@pytest.mark.parametrize("own_proc", [[], ["--mount-proc"]])
@pytest.mark.parametrize("daemon_is", ["inside", "outside"])
@pytest.mark.privileged
def test_pids_mean_what_a_client_in_a_namespace_sees(daemon, daemon_is, own_proc):
    socket = ["--socket", daemon.path] if daemon_is == "outside" else []
    run = subprocess.run(["unshare", "-pf", *own_proc, KPERFCTL, *socket, "record", "--", "sh",
                          "-c", 'echo $$; exec "$0" spin', script()],
                         capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 0, run.stderr
    stream = Stream(dump())
    assert_whole(stream, SPIN)
    assert {each["pid"] for each in stream.samples} == {int(run.stdout)}


@pytest.mark.privileged
def test_a_pid_that_is_used_again_has_the_new_programs_mappings():
    """The setting belongs to the test's own pid namespace."""
    again = "echo 99 >/proc/sys/kernel/ns_last_pid"
    subprocess.run(["unshare", "-pf", "--mount-proc", KPERFCTL, "record", "--", "sh", "-c",
                    f'{again}; "$0" spin; {again}; "$1" hole; :', script("-no-pie"),
                    workload("stacks/frames.c", "-no-pie")], check=True, timeout=PATIENCE)
    stream = Stream(dump())
    assert_whole(stream, SPIN)
    assert_whole(stream, ["leaf", "hole", "run", "main"])
    assert {each["pid"] for each in stream.under("run")} == {100}


def test_what_was_missed_in_a_loss_of_process_events_is_read_again(daemon, client, spawn):
    process = paused(spawn, "taskset", "-c", min(os.sched_getaffinity(0)), script(), "pause",
                     "remap", 20000, "fork", "open", plugin("first"), "pause", "remap", 1, "pause",
                     "work")
    attach(client, process)
    [capturer] = daemon.helpers("capturer")
    with frozen(capturer):
        resume(process)
        assert read_line(process) == "paused"
    # The kernel reports a loss with the next record that it has room for.
    wait_until(lambda: "poll" in Path(f"/proc/{capturer}/wchan").read_text())
    resume(process)
    client.read_until(lambda: client.stream.of_type("lost"))
    assert client.stream.of_type("lost")[0]["reason"] == "process_events"
    assert_whole(finish(client, process), ["first", "work", "run", "main"])


def limited(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_two_thousand_threads_need_few_descriptors():
    stream = record("-F", 4000, "--", script(), "threads", 2000,
                    preexec_fn=limited(resource.RLIMIT_NOFILE, 256))
    assert len({each["tid"] for each in stream.under("spin_and_wait")}) >= 1980
    assert_whole(stream, ["spin_and_wait"], root=None)
    assert stream.summary["lost"] == 0


def test_no_locked_memory_is_needed():
    assert_whole(record("--", script(), "spin", preexec_fn=limited(resource.RLIMIT_MEMLOCK, 0)),
                 SPIN)


def test_a_return_probe_does_not_cut_the_stack():
    program = workload("stacks/frames.c")
    stream = record("-F", 1000, "--on", f"uprobe:{program}:hole:end", "--", program, "hole")
    assert_whole(stream, ["leaf", "hole", "run", "main"])
