"""The Debian package under a real systemd, on Debian's 6.1 kernel."""

import json

import pytest

from harness import functions

pytestmark = pytest.mark.slow

# The emulated CPU is slow, so a timer must leave it time for anything else.
RECORD = "kperfctl record -F 200"
AWAIT_RUNNING = "await 'kperfctl sessions | grep -q running'"
MAIN_PID = "systemctl show -P MainPID kperfd"
# systemd has cgroup and LSM programs of its own.
OUR_PROGRAMS = "bpftool prog | grep -E '^[0-9]+:' | grep -vE 'cgroup_|lsm'"


def unit_property(guest, name):
    return guest.run(f"systemctl show -P {name} kperfd").stdout.strip()


def test_the_units_are_valid_and_little_exposed(guest):
    report = guest.run("""
        systemd-analyze verify --man=no --recursive-errors=no kperfd.socket kperfd.service
        systemd-analyze security kperfd.service | tail -n 1""").stdout
    assert float(report.split(":")[1].split()[0]) <= 3.0


def test_a_plain_user_records_a_program_in_their_private_home(guest):
    stream = guest.record(f"as alice {RECORD} -- ./steps before 400 poke 20000")
    assert stream.records[0]["backend"] == "bpf"
    assert len(stream.under("before")) > 20
    assert all("main" in functions(each["ustack"]) for each in stream.under("before"))
    kernel = [frame for each in stream.samples if "kstack" in each
              for frame in each["kstack"]["frames"]]
    assert "do_syscall_64" in [frame["function"] for frame in kernel]
    assert not any("address" in frame for frame in kernel)

    entries = guest.run("journalctl --sync; journalctl -o cat KPERF_UID=1001 KPERF_SESSION=1")
    assert "started for user 1001" in entries.stdout


def test_a_plain_user_triggers_on_a_syscall_and_a_function(guest):
    stream = guest.record("""as alice kperfctl record --on syscall:getppid:start \
        --on uprobe:/home/alice/steps:after:start -- ./steps poke 25 after 1 after 1""")
    assert len(stream.under("planted_poke")) == 25
    assert len(stream.under("after")) == 2


def test_a_plain_user_sees_a_stall(guest):
    stream = guest.record("as alice kperfctl record --stalls 200ms -- ./steps nap 400")
    (stall,) = [
        each for each in stream.of_type("stall") if "planted_nap" in functions(each.get("ustack"))
    ]
    assert stall["duration"] >= 400e6


def test_the_unit_lets_a_plain_users_runtime_be_read(guest):
    """Only reading its tables shows that they are empty."""
    stream = guest.record(f"as alice {RECORD} -- sh -c 'sleep 5 | /opt/kperf/bin/odd_jvm'")
    assert "HotSpot 17 has a layout" in stream.run.stderr


def test_the_unit_lets_rounds_go_ahead_of_other_work(guest):
    shown = guest.run(f"""
        {RECORD} --wall -o rounds -- steps nap 60000 & client=$!
        {AWAIT_RUNNING}
        cut -d ' ' -f 19 /proc/$(pgrep -nf kperfd-capture[r])/stat
        pkill -P $client -x steps; wait $client || true""")
    assert shown.stdout.split() == ["-20"]


def test_a_plain_user_is_refused_what_is_not_theirs(guest):
    errors = guest.run("""
        as bob ./steps nap 60000 & bob=$!
        as bob kperfctl call session.create '{"persistent": true}' > created
        session=$(sed 's/.*"session":"\\([0-9]*\\)".*/\\1/' created)
        for words in "record -p $bob" "record -p 1" "record -a" "stop $session" "latency -d 1s" \
                "record --on tracepoint:sched:sched_switch -- true"; do
            as alice kperfctl $words && exit 1
        done
        kperfctl stop --destroy $session 2> /dev/null
        kill $bob""".replace("./steps", "/opt/kperf/bin/steps")).stderr
    assert errors.count("permission_denied") == 6, errors


def test_sampling_stops_at_the_exec_of_a_setuid_program(guest):
    stream = guest.record(f"""
        install -m 4755 steps /usr/local/bin/elevated
        as alice {RECORD} -- ./steps before 300 exec /usr/local/bin/elevated after 500""")
    assert "permission_lost" in stream.run.stderr
    assert stream.under("before") and not stream.under("after")
    modules = {frame.get("module", "") for stack in stream.ustacks for frame in stack["frames"]}
    assert not [name for name in modules if "elevated" in name]


def test_a_cgroup_yields_only_the_users_own_processes(guest):
    stream = guest.record(f"""
        systemd-run -q --unit=mixed sh -c 'as bob /opt/kperf/bin/steps after 60000 &
            as alice /opt/kperf/bin/steps before 60000 & /opt/kperf/bin/steps after 60000'
        await '[ $(pgrep -cx steps) = 3 ]'
        as alice {RECORD} -d 1s --cgroup /system.slice/mixed.service
        systemctl stop mixed""")
    assert stream.under("before") and not stream.under("after")
    assert len({each["pid"] for each in stream.samples}) == 1


def test_a_unit_is_followed_across_a_restart(guest):
    stream = guest.record(f"""
        systemd-run -q --unit=busy /opt/kperf/bin/steps before 300 say spun before 60000
        steps after 60000 & bystander=$!
        {RECORD} --unit busy & client=$!
        {AWAIT_RUNNING}
        sleep 0.5
        systemctl restart busy
        await '[ $(journalctl -u busy | grep -c ": spun") = 2 ]'
        kill $client $bystander; wait $client
        systemctl stop busy
        kperfctl record --unit busy -o unused && exit 1 || true""")
    assert len({each["pid"] for each in stream.under("before")}) == 2
    assert not stream.under("after")
    assert "not_found: no unit busy.service is running" in stream.run.stderr


def test_the_group_may_watch_the_whole_machine_and_a_cpu_may_come_back(guest):
    stream = guest.record(f"""
        setpriv --reuid=alice --regid=alice --groups=kperf {RECORD} -a & client=$!
        {AWAIT_RUNNING}
        taskset -c 1 steps before 300
        # The second program starts before the capturer can have noticed the CPU.
        capturer=$(pgrep -f 'kperfd-capture[r]'); kill -STOP $capturer
        echo 0 > /sys/devices/system/cpu/cpu1/online
        echo 1 > /sys/devices/system/cpu/cpu1/online
        taskset -c 1 as bob steps say started after 3000 > started & program=$!
        await 'grep -q started started'; kill -CONT $capturer; wait $program
        kill $client; wait $client""")
    assert {each["cpu"] for each in stream.under("before")} == {1}
    assert {each["cpu"] for each in stream.under("after")} == {1}


def test_root_measures_the_whole_machines_latency(guest):
    result = guest.run("steps nap 300 nap 300 nap 300 & kperfctl latency --json -d 1s; wait")
    latency = json.loads(result.stdout)
    assert latency["scheduler"]["count"] > 0 and latency["interrupt"]["count"] > 0


def test_a_standing_session_and_a_bad_reload(guest):
    standing = {
        "name": "always",
        "target": {"unit": "late.service"},
        "actions": [{"id": 1, "samplers": ["ustack"]}],
        "timers": [{"period": "52.63ms", "action": 1}],
        "ring": {"keep": "1m"},
    }
    stream = guest.record(f"""
        cd /etc/kperf; cp kperfd.json original
        echo '{json.dumps({"sessions": [standing]})}' > kperfd.json
        systemctl start kperfd; systemctl reload kperfd
        await 'kperfctl sessions | grep -q "no unit late"'
        systemd-run -q --unit=late /opt/kperf/bin/steps before 60000
        await 'kperfctl sessions --json | grep -qE "samples.:[0-9]{{2}}"'
        echo '{{"limit": 1}}' > kperfd.json
        systemctl reload kperfd && exit 1
        kperfctl save always -o /home/alice/profile.kperf
        systemctl show -P StatusText kperfd
        for pid in $(pgrep kperfd-worker); do
            ps -o user:20= -p $pid; grep -E '^(CapPrm|Seccomp_filters|Groups)' /proc/$pid/status
        done
        journalctl --sync; journalctl -o cat -u kperfd | grep kperfd.json
        mv original kperfd.json; systemctl reload kperfd; systemctl stop late""")
    assert stream.under("before")
    for expected in ["1 of 1 sessions running", "kperf-worker\n", "CapPrm:\t0000000000000000",
                     'unknown key "limit"']:
        assert expected in stream.run.stdout


def test_nothing_remains_after_kill_9(guest):
    stream = guest.record(f"""
        cut -d ' ' -f 5 /proc/1/mountinfo > mounts
        rm -f gate said; mkfifo gate; exec 4<> gate
        as alice {RECORD} --on uprobe:/home/alice/steps:after -- \
            ./steps before 400 say spun wait after 1 say survived <&4 > said & client=$!
        await 'grep -q spun said'
        await 'kperfctl sessions --json | grep -qE "samples.:[0-9]{{2}}"'
        {OUR_PROGRAMS} > /dev/null
        kill -9 $({MAIN_PID})
        await "! {OUR_PROGRAMS}"
        [ -z "$(bpftool perf)" ]
        cut -d ' ' -f 5 /proc/1/mountinfo | cmp - mounts
        echo >&4
        wait $client || echo "status $?"
        cat said
        as alice {RECORD} -o next.kperf -- ./steps before 50 2> /dev/null""")
    assert stream.run.stdout.split("\n") == ["status 125", "spun", "survived", ""]
    assert "kperfd" in stream.run.stderr
    assert stream.under("before")


def test_a_hung_daemon_is_restarted_by_the_watchdog(guest):
    old, new = guest.run(f"""
        mkdir -p /run/systemd/system/kperfd.service.d; cd /run/systemd/system/kperfd.service.d
        printf '[Service]\\nWatchdogSec=3s\\nTimeoutAbortSec=1s\\n' > quick.conf
        systemctl daemon-reload; systemctl restart kperfd
        old=$({MAIN_PID}); kill -STOP $old
        await "! kill -0 $old"
        kperfctl call daemon.info > /dev/null
        echo $old $({MAIN_PID})
        journalctl --sync; journalctl -u kperfd | grep -q 'Watchdog timeout'
        rm quick.conf; systemctl daemon-reload""").stdout.split()
    assert new not in (old, "0")


def test_idle_it_holds_no_bpf_program_and_it_stops_cleanly(guest):
    guest.run(f"""as alice {RECORD} -o idle.kperf -- true; await "! {OUR_PROGRAMS}" """)
    assert unit_property(guest, "StatusText") == "Idle"
    guest.run("systemctl stop kperfd")
    assert unit_property(guest, "Result") == "success"
