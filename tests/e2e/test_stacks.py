"""Deep stacks, odd frames, code without tables, linkers and 32-bit programs."""

import json
from pathlib import Path

import pytest

from harness import Stream, record, workload
from stacks import assert_nearly_all_whole, assert_whole, calls, chains

NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
SIGNAL_CHAIN = ["interrupted", "in_handler"]


def frames(case, *flags, **options):
    return record("--", workload("stacks/frames.c", *flags, **options), case)


def all_frames(cases, *flags, **options):
    """Runs each of CASES in a process of its own, in one recording."""
    return record("--", "sh", "-c", 'for case; do "$0" $case; done',
                  workload("stacks/frames.c", *flags, **options), *cases)


def assert_through_signal(stream, rest, root="_start"):
    for names, end in chains(stream, "handler"):
        # The signal may come before the call that arms it has returned.
        start = names.index("interrupted")
        assert 2 <= start <= 5 and names[start:start + 2 + len(rest)] == SIGNAL_CHAIN + rest
        assert end == "root" and root in (None, names[-1])


def test_a_hundred_large_frames_reach_main():
    assert_whole(frames("deep"), ["leaf"] + ["descend"] * 100 + ["deep", "run", "main"])


def test_a_stack_past_the_limit_says_so_until_the_limit_is_raised():
    for sample in (cut := frames("too_deep").under("leaf")):
        stack = sample["ustack"]
        assert stack["end"] == "stack_limit" and "truncated" in stack["flags"]
        assert 120 < calls(stack).count("descend") <= 128
    assert cut
    Path("config.json").write_text(json.dumps({"stack_bytes": 1 << 20}))
    stream = record("--config", "config.json", "-F", 500, "--", workload("stacks/frames.c"),
                    "too_deep")
    assert_whole(stream, ["leaf"] + ["descend"] * 200 + ["too_deep"])


def test_an_untouched_alloca_is_crossed():
    assert_whole(frames("hole"), ["leaf", "hole", "run", "main"])


def test_a_callback_has_its_chain_through_libc():
    stream = frames("sort")
    assert_whole(stream, ["leaf", "compare"])
    assert_whole(stream, ["sort", "run", "main"])
    stack = stream.under("leaf")[0]["ustack"]
    between = stack["frames"][[each["function"] for each in stack["frames"]].index("compare") + 1]
    assert between["module"] == "libc.so.6"


def test_the_vdso_keeps_its_caller():
    stream = frames("read_clock")
    in_vdso = [each for each in stream.ustacks if each["frames"][0]["module"] == "[vdso]"]
    assert len(in_vdso) > 20
    for stack in in_vdso:
        names = calls(stack)
        assert "clock_gettime" in names[names.index("read_clock") - 1] and stack["end"] == "root"


@pytest.mark.parametrize("case, rest, root", [
    ("in_handler", ["run", "main"], "_start"),
    ("on_signal_stack", ["on_signal_stack", "run", "main"], "_start"),
    ("+on_signal_stack", ["on_signal_stack", "run"], None),
])
def test_a_signal_handler_leads_to_the_interrupted_code(case, rest, root):
    assert_through_signal(frames(case), rest, root)


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_a_fiber_ends_at_its_own_entry(flags):
    for names, end in chains(all_frames(["fiber", "+fiber"], *flags), "leaf"):
        assert names[:-1] == ["leaf", "descend", "descend", "fiber_main"] and end == "root"
        assert names[-1] == "__start_context" or not flags


@pytest.mark.parametrize("case", ["deep_fiber", "+deep_fiber"])
def test_a_stack_of_unknown_extent_gets_an_eighth_of_the_limit(case):
    """Without randomisation, the fiber is close below both the main stack and its thread's."""
    command = ["setarch", "-R", workload("stacks/frames.c"), case]
    assert {end for _, end in chains(record("--", *command), "leaf")} == {"stack_limit"}
    Path("config.json").write_text(json.dumps({"stack_bytes": 2 << 20}))
    assert_whole(record("--config", "config.json", "-F", 500, "--", *command),
                 ["leaf"] + ["descend"] * 40 + ["fiber_main"], root=None)


def test_a_cloned_process_ends_at_the_stub():
    for names, end in chains(frames("cloned"), "leaf"):
        assert names[1] == "cloned_main" and "clone" in names[2] and len(names) == 3
        assert end == "root"


def test_a_process_forked_by_a_thread_has_that_threads_stack():
    assert_whole(frames("+forked"), ["leaf"] + ["descend"] * 30 + ["forked", "run"], root=None)


def test_the_stubs_of_clone_and_vfork_are_walked():
    stream = record("-F", 4000, "--", workload("stacks/frames.c"), "stubs")
    assert_whole(stream, ["stubs", "run", "main"])
    for stub in ("clone", "vfork"):
        assert any(stub in calls(each["ustack"])[0] for each in stream.under("stubs"))
    assert_nearly_all_whole(stream)


@pytest.mark.parametrize("flags", [
    (), ("-Wl,-z,now,-z,ibtplt", "-fcf-protection"), ("-fuse-ld=lld",), ("-fuse-ld=mold",),
])
def test_a_plt_entry_is_under_the_right_caller(flags):
    library = workload("stacks/plugin.c", "-shared", "-fPIC")
    stream = record("-F", 4000, "--", workload("stacks/plt.c", library, *flags))
    assert_whole(stream, ["empty@plt", "caller", "main"], least=1)
    assert_whole(stream, ["empty", "caller", "main"], least=1)


@pytest.mark.parametrize("case", ["bare", "misdescribed", "endless", "computed"])
def test_assembly_gets_its_true_caller_and_not_a_stale_one(case):
    assert_whole(record("--", workload("stacks/assembly.c"), case, status=27),
                 [case, "caller", "main"])


def test_no_caller_is_made_up_where_there_is_no_evidence():
    stream = record("--", workload("stacks/assembly.c"), "hopeless", status=27)
    assert {(*names, end) for names, end in chains(stream, "hopeless")} == {
        ("hopeless", "no_unwind_info")}


def test_generated_code_keeps_its_caller_while_it_makes_and_drops_its_frame():
    stream = record("-F", 4000, "--", workload("stacks/assembly.c"), "generated", status=27)
    generated = [each for each in stream.ustacks if each["frames"][0]["module"] == "[jit]"]
    assert len(generated) > 20
    assert all(calls(each)[1:4] == ["call_generated", "caller", "main"] for each in generated)
    assert any("fixup_pc" in each["flags"] for each in generated)


@pytest.mark.parametrize("flags", [
    *[(f"-fuse-ld={linker}", form) for linker in ("bfd", "lld", "mold")
      for form in ("-pie", "-no-pie", "-static")],
    ("-fuse-ld=gold",), ("-static-pie",), NO_TABLES, (*NO_TABLES, "-gz"), (*NO_TABLES, "-g0"),
], ids=" ".join)
def test_every_way_to_link_gives_the_same_stacks(flags):
    stream = all_frames(["sort 30", "in_handler 30"], *flags)
    assert_whole(stream, ["sort", "run", "main"])
    assert_through_signal(stream, ["run", "main"])
    assert all("sort" in names for names, _ in chains(stream, "compare"))


def test_a_program_without_section_headers_is_walked_by_its_segments():
    program = bytearray(workload("stacks/frames.c").read_bytes())
    program[0x28:0x30] = bytes(8)
    program[0x3c:0x40] = bytes(4)
    Path("bare").write_bytes(program)
    Path("bare").chmod(0o755)
    stream = record("--", "./bare", "deep")
    assert sum(len(calls(stack)) > 103 and stack["end"] == "root" for stack in stream.ustacks) > 40


def test_a_c_library_without_tables_is_walked():
    stream = all_frames(["sort", "in_handler"], "-static", compiler="musl-gcc")
    assert_whole(stream, ["sort", "run", "main"])
    assert_through_signal(stream, ["run", "main"])


def test_the_compilers_big_numbers_are_walked():
    """GMP's inner loops are assembly without tables. Folding these constants keeps cc1 in them."""
    constants = ",".join(f"__builtin_tgammal({i % 50}.{i}1L)" for i in range(15_000))
    Path("fold.c").write_text(f"long double table[] = {{{constants}}};")
    stream = record("-F", 4000, "--", "gcc", "-S", "fold.c")
    assert sum("libgmp" in each["frames"][0]["module"] for each in stream.ustacks) > 20
    assert_nearly_all_whole(stream)


@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer", *NO_TABLES, "-g0", "-static")])
def test_a_32_bit_program_has_whole_stacks_and_says_what_it_is(flags):
    stream = all_frames(["deep", "read_clock", "in_handler"], "-m32", *flags)
    assert_whole(Stream(stream.under("deep")), ["leaf"] + ["descend"] * 100 + ["deep", "run"])
    assert_whole(stream, ["read_clock", "run", "main"])
    assert_through_signal(stream, ["run", "main"])
    assert all("64bit" not in each["ustack"]["flags"] for each in stream.under("run"))
    assert all("64bit" in each["kstack"]["flags"] for each in stream.samples if "kstack" in each)
