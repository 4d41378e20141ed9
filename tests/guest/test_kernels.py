"""The main jobs on each of Debian's kernels, built by the release that the kernel belongs to."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from guest.machine import HERE, KERNELS, BareMachine
from guest.payload import build_files, loader_files
from descriptors import check_descriptors
from harness import BUILD, ROOT, Stream, dump, functions, workload

pytestmark = pytest.mark.slow

ON_DEBIAN_13 = [HERE / "on-debian-13"]
BUILD_13 = ROOT / "build-debian-13"
VERIFIER_LIMIT = 1_000_000
# The emulated CPU is slow, so a timer must leave it time for anything else.
RECORD = "kperfctl record -F 200"


@pytest.fixture(scope="session")
def debian_13():
    script = "[ -e build/build.ninja ] || meson setup build -Dwerror=true; ninja -C build"
    subprocess.run([*ON_DEBIAN_13, "sh", "-ec", script], check=True, stdout=subprocess.PIPE)


class Guest:
    def __init__(self, kernel, machine):
        self.kernel = kernel
        self.machine = machine

    def run(self, script, status=0):
        result = self.machine.run(script)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def record(self, script, backend="bpf"):
        run = self.run(script)
        Path("profile.kperf").write_bytes(self.machine.run("cat profile.kperf").stdout)
        stream = Stream(dump(), run)
        assert stream.records[0]["backend"] == backend, run.stderr
        return stream


@pytest.fixture(scope="module", params=KERNELS)
def guest(request, debian_13, tmp_path_factory):
    is_13 = request.param.startswith("debian-13")
    noise = tmp_path_factory.mktemp("guest") / "big.tar"
    noise.write_bytes(random.Random(1).randbytes(300_000))
    files = {"bin/steps": workload("steps.c"), "big.tar": noise,
             "bin/writers": workload("writers.c"),
             "bin/calls": workload("calls.cc", "-static", compiler="g++"),
             **build_files(BUILD_13 if is_13 else BUILD),
             **loader_files(BUILD, "12"), **loader_files(BUILD_13, "13")}
    with BareMachine(request.param, files, ON_DEBIAN_13 if is_13 else ()) as machine:
        yield Guest(request.param, machine)


def test_the_compilers_are_those_of_the_two_releases(debian_13):
    for build, version in (BUILD, b"clang version 14"), (BUILD_13, b"clang version 19"):
        assert version in (build / "daemon/bpf/kperf.bpf.o").read_bytes()


def test_every_program_loads_with_room_to_spare(guest):
    """The oldest and the newest kernel are given both compilers' programs."""
    for release in {"debian-12-6.12": ["12"], "debian-13": ["13"]}.get(guest.kernel, ["12", "13"]):
        version, *lines, total = guest.run(
            f"uname -r; load-bpf '/opt/kperf/{release}/*.o'").stdout.splitlines()
        efforts = [(int(line.split()[1]), line.split()[2]) for line in lines]
        effort, program = max(efforts)
        print(f"\nLinux {version}, built on Debian {release}: {total}; the costliest is {program}, "
              f"{effort} instructions of the verifier's {VERIFIER_LIMIT}")
        assert total == f"loaded {len(efforts)} programs, refused 0"
        assert effort <= VERIFIER_LIMIT / 4


def test_xz_gives_whole_stacks_and_a_flame_graph(guest):
    stream = guest.record(
        f"{RECORD} --flame xz.html -- /usr/bin/xz -kT1 /opt/kperf/big.tar; grep -q liblzma xz.html")
    assert len(stream.under("lzma_code")) > 10
    assert all(each["ustack"]["end"] == "root" for each in stream.under("lzma_code"))


def test_wall_finds_the_work_and_the_sleep(guest):
    stream = guest.record("kperfctl record --wall -F 50 -- steps before 400 nap 600")
    assert sum(each["weight"] for each in stream.under("before")) > 200e6
    assert sum(each["weight"] for each in stream.under("planted_nap")) > 450e6
    assert all(each["ustack"]["end"] == "root" for each in stream.under("planted_nap"))


def test_a_syscall_and_a_function_trigger(guest):
    stream = guest.record("""kperfctl record --on syscall:getppid:start \
        --on uprobe:/opt/kperf/bin/steps:after -- sh -c 'steps poke 25 after 1 after 1; :'""")
    assert len(stream.under("planted_poke")) == 25
    assert [functions(each["ustack"])[1] for each in stream.under("after")] == ["main"] * 4


def test_no_call_is_missed_in_silence_among_new_processes(guest):
    record = "kperfctl record --on uprobe:/opt/kperf/bin/steps:after:start -- sh -c"
    stream = guest.record(f"{record} 'for i in $(seq 20); do steps nap 50 after 1 & done; wait'")
    assert len(stream.samples) == 20 and not stream.of_type("note")
    stream = guest.record(
        f"{record} '(for i in $(seq 20); do steps nap 50 after 1 & done; wait); :'")
    assert len(stream.samples) == 20 or "calls may be missing" in stream.run.stderr
    assert len(stream.samples) == 20 or guest.kernel == "debian-12"


def test_a_function_of_one_instruction_starts_before_it_ends(guest):
    stream = guest.record(
        "kperfctl record --trace uprobe:/opt/kperf/bin/calls:empty -- calls empty")
    assert [each["func"] for each in stream.of_type("event")] == ["start", "end"] * 6


def test_a_stall_is_found(guest):
    stream = guest.record("kperfctl record --stalls 200ms -- steps nap 400")
    (stall,) = [each for each in stream.of_type("stall")
                if "planted_nap" in functions(each.get("ustack"))]
    assert stall["duration"] >= 400e6


def test_descriptors_weights_and_strings_are_read(guest):
    stream = guest.record("""mkdir -p /tmp/written
        kperfctl record --trace syscall --stalls 100ms --on syscall:write --weight ret \
        --trace 'uprobe:/opt/kperf/bin/writers:save_blocks:start string=arg0' -- \
        sh -c 'cd /tmp/written; exec writers'""")
    check_descriptors(stream, "/tmp/written")
    assert sum(each["weight"] for each in stream.under("save_blocks")) == 3 << 20
    assert [each["string"] for each in stream.of_type("event") if "string" in each] == ["blocks"]


def test_python_has_its_frames_and_its_gil(guest):
    script = ("import _thread, time\n"
              "def hoard(): time.sleep(0.1); sum(range(5000000)); done.append(1)\n"
              "def tick():\n  while not done: time.sleep(0.02)\n"
              "done = []; _thread.start_new_thread(hoard, ()); tick()")
    stream = guest.record("kperfctl record --wall -F 20 --stalls 50ms -- "
                          f"/usr/bin/python3 -ISc '{script}'")
    assert stream.under("hoard") and any(each.get("off_cpu") for each in stream.under("tick"))
    assert any(each.get("lock") == "gil" and "tick" in functions(each.get("ustack"))
               for each in stream.of_type("stall"))


def test_latency_counts_each_wake_up(guest):
    latency = json.loads(guest.run(f"kperfctl latency --json -- steps {'nap 20 ' * 10}").stdout)
    assert latency["scheduler"]["count"] >= 10 and latency["interrupt"]["count"] > 0


def test_a_perf_counter_is_read(guest):
    config = {"actions": [{"id": 1, "samplers": ["counters"], "counters": ["cpu-clock"]}],
              "timers": [{"period": "10ms", "action": 1}]}
    stream = guest.record(f"""echo '{json.dumps(config)}' > counters.json
        kperfctl record --config counters.json -- steps before 400""")
    assert stream.samples[-1]["counters"]["cpu-clock"] > 300e6


def test_lockdown_is_named_and_a_plain_record_goes_on(guest):
    """Lockdown cannot be lifted, so this comes last."""
    guest.run("echo confidentiality > /sys/kernel/security/lockdown")
    stream = guest.record(f"{RECORD} -- steps before 1500", backend="perf")
    assert stream.run.stderr.count("lockdown=confidentiality") == 1
    assert all("main" in functions(each["ustack"]) for each in stream.under("before"))
    assert len(stream.under("before")) > 20
    refusal = guest.run("umount /sys/kernel/security; kperfctl record --wall -- true", status=125)
    assert "lockdown=confidentiality" in refusal.stderr


def test_debian_13_gives_lines_and_probes(debian_13):
    tests = [f"tests/e2e/test_{name}.py" for name in ("debug_files", "split_dwarf", "probe_names")]
    subprocess.run([*ON_DEBIAN_13, "python3", "-m", "pytest", "-q", "-m", "not slow", *tests],
                   check=True, env={"KPERF_TEST_ALL": "1", "HOME": Path.home(),
                                    "PATH": "/usr/sbin:/usr/bin"})
