"""The perf_event_attr decoder, held to `strace -v` on the same bytes."""

import random
import re
import struct
import subprocess

import pytest

from harness import kperfctl, workload

HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW, BREAKPOINT = range(6)
SIZES = [0, 64, 72, 80, 96, 100, 104, 112, 120, 128]
CONFIGS = {
    HARDWARE: [*range(11), 8 << 32 | 1],
    SOFTWARE: range(13),
    TRACEPOINT: [0, 317],
    CACHE: [*(cache | cache % 4 << 8 | cache % 3 << 16 for cache in range(8)),
            4 << 32 | 0x55010203],
    RAW: [0, 0x1C2],
    BREAKPOINT: [0],
    0x7777: [5],
}
# Later versions of strace know these, and Debian 12's does not.
NEWER = {"defer_callchain", "defer_output", "aux_start_paused", "aux_pause", "aux_resume"}


def random_attr(generator, kind, config, size):
    attr = bytearray(generator.randbytes(128))
    # This sample_type bit, which no kernel knows, makes sure that nothing is really opened.
    sample_type = generator.getrandbits(25) | 1 << 63
    struct.pack_into("<IIQ", attr, 0, kind, size, config)
    struct.pack_into("<QQQ", attr, 24, sample_type, generator.getrandbits(7),
                     generator.getrandbits(38))
    struct.pack_into("<I", attr, 52, generator.choice([0, 1, 2, 3, 4, 9]))
    struct.pack_into("<Q", attr, 72, generator.getrandbits(19) | generator.getrandbits(1) << 40)
    struct.pack_into("<i", attr, 92, generator.randrange(13))
    struct.pack_into("<H", attr, 110, 0)
    struct.pack_into("<I", attr, 116, 0)
    return bytes(attr)


def explain(attr):
    lines = kperfctl("--embedded", "events", "--explain-attr", attr.hex()).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_every_type_and_size_reads_as_in_strace():
    generator = random.Random(1)
    attrs = []
    for kind, configs in CONFIGS.items():
        for i in range(max(len(SIZES), len(configs))):
            attrs.append(
                random_attr(generator, kind, configs[i % len(configs)], SIZES[i % len(SIZES)]))
    traced = subprocess.run(
        ["strace", "-v", "-e", "perf_event_open", workload("open_attrs.c")],
        input=b"".join(attrs), capture_output=True, check=True,
    )
    structures = re.findall(r"perf_event_open\(\{(.*)\}", traced.stderr.decode())
    assert len(structures) == len(attrs)
    for attr, structure in zip(attrs, structures):
        theirs = [tuple(field.split("=", 1)) for field in structure.split(", ")]
        ours = [field for field in explain(attr).items() if field[0] not in NEWER]
        assert ours == [field for field in theirs if field[0] not in NEWER]


def test_fields_newer_than_strace_are_named_and_unknown_ones_stay_visible():
    attr = bytearray(152)
    struct.pack_into("<II", attr, 0, RAW, 152)
    struct.pack_into("<Q", attr, 40, 1 << 38 | 1 << 63)
    struct.pack_into("<HII", attr, 110, 0xBEEF, 0, 0b1010)
    struct.pack_into("<QQQ", attr, 128, 0x33, 0x44, 0x55)
    fields = explain(attr)
    assert (fields["config3"], fields["config4"]) == ("0x33", "0x44")
    assert (fields["defer_callchain"], fields["aux_pause"], fields["aux_resume"]) == ("1", "1", "0")
    assert (fields["__reserved_1"], fields["__reserved_2"], fields["__reserved_3"]) == (
        "0x800000", "0xbeef", "0x1")
    assert fields["unknown_bytes"] == "5500000000000000"

    struct.pack_into("<I", attr, 4, 136)
    fields = explain(attr)
    assert fields["size"] == "PERF_ATTR_SIZE_VER8"
    assert "config3" in fields and "config4" not in fields


@pytest.mark.parametrize("text, cause", [
    ("00" * 10, "at least 64 bytes"),
    ("0" * 129, "two for each byte"),
    ("00zz", "character 3"),
    ("0000000080000000" + "00" * 56, "says 128, but only 64"),
    ("0000000020000000" + "00" * 56, "says 32"),
])
def test_a_bad_attribute_is_refused_with_its_cause(text, cause):
    run = kperfctl("--embedded", "events", "--explain-attr", text, status=None)
    assert run.returncode != 0 and cause in run.stderr
