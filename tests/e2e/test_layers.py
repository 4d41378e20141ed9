"""contrib/layers finds each kind of fault, planted in a small tree."""

import subprocess
from pathlib import Path

import pytest

from harness import ROOT


def include(path):
    return f'#include "{path}"\n'


SOUND = {
    "proto/base/text.h": "",
    "daemon/code/elf/image.h": include("proto/base/text.h"),
    "daemon/code/elf/tables.h": "",
    "daemon/code/name/namer.h": include("daemon/code/elf/image.h"),
    "daemon/code/name/namer.c": include("daemon/code/name/source.h"),
    "daemon/code/name/source.h": "",
    "daemon/server/server.h": "",
    "daemon/arch/x86_64/arch_machine.h": "int arch_rax(void); /* x86 */\n",
    "daemon/worker/main.c": include("daemon/code/name/namer.h") +
    "\nstatic const int sizes[] = {1};\n\n/* Process-wide: a signal sets it. */\n"
    "static int stopping;\n",
}


def layers(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return subprocess.run([ROOT / "contrib/layers"], capture_output=True, text=True)


def test_a_sound_tree_passes():
    run = layers(SOUND)
    assert (run.returncode, run.stdout) == (0, "")


@pytest.mark.parametrize("name, text, fault", [
    ("daemon/worker/a.c", include("daemon/server/server.h"), "not below it"),
    ("daemon/capturer/a.c", include("daemon/code/elf/image.h"), "not below it"),
    ("proto/base/a.c", "#include <libelf.h>\n", "knows of ELF"),
    ("daemon/loose/a.c", "", "in no part"),
    ("daemon/code/elf/tables.c", include("daemon/code/name/source.h"), "circle"),
    ("daemon/code/name/source.c", include("daemon/code/name/namer.h"), "circle"),
    ("daemon/host/a.c", "int f(void) { return R_X86_64_64; }\n", "names X86"),
    ("daemon/host/a.h", "int arch_rax(void);\n", "both declare arch_rax()"),
    ("daemon/worker/a.c", "static int count;\n", "pass `static int count;` in"),
    ("daemon/worker/a.c", "struct table seen = {0};\n", "pass `struct table seen"),
    ("daemon/worker/a.c", "void f(void)\n{\n    static char text[9];\n}\n", "pass `static char"),
])
def test_a_planted_fault_is_named(name, text, fault):
    run = layers({**SOUND, name: text})
    assert run.returncode == 1 and fault in run.stdout and run.stdout.count("\n") == 1
