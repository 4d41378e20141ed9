"""The commands that the manual shows are run, and its help, man pages and completion are used."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, KPERFCTL, PATIENCE, ROOT, kperfctl

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def shell(script):
    path = f"{KPERFCTL.parent}:{os.environ['PATH']}"
    run = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True,
                         timeout=PATIENCE, env={**os.environ, "PATH": path})
    assert run.returncode == 0, run.stderr
    return run.stdout


def sections(page):
    """Each heading's shell commands."""
    return {part.splitlines()[0]: "".join(re.findall(r"```sh\n(.*?)```", part, re.S))
            for part in re.split(r"^#+ ", page.read_text(), flags=re.M)[1:]}


def commands():
    return re.findall(r"^  ([a-z]+) ", kperfctl("--help").stdout.split("Options:")[0], re.M)


@pytest.mark.privileged
def test_the_guide_finds_what_was_planted():
    for folder in ("include", "contrib"):
        Path(folder).symlink_to(ROOT / folder)
    scripts = sections(ROOT / "docs/guide.md")
    output = {heading: shell(script) for heading, script in scripts.items()}
    assert "render_page" in output["Where does the CPU time go?"]
    assert re.search(r"caller\n.* handle_request", output["Who calls it, and what does it call?"])
    assert re.search(r"% +> +\d+ +render_page\(\);", output["Which line, which instruction?"])
    assert re.search(r"\n +100 .* signpost:request\n", output["How long do my requests take?"])
    assert re.search(r"function\n.* cache_lookup", output["Why were the slow ones slow?"])
    assert re.search(r"wait\n.* cache_lookup < handle_request", output["What does it wait for?"])
    assert re.search(r"in cache_lookup < handle_request.*\n.*woken by janitor .* in compact_cache",
                     output["Why did it hang for 50 ms?"])
    assert re.search(r"function\n100.0% +700 .* handle_request[\s\S]*/dev/null",
                     output["Who writes all those bytes, and where?"])
    assert "regression" in output["Did my change make it slower?"]
    assert "shop.browse" in output["Which queue was the work for?"]
    assert "render_page" in Path("shop.txt").read_text()


@pytest.mark.skipif(BUILD != ROOT / "build", reason="contrib/run always uses build/")
def test_the_readmes_first_command_shows_functions_by_name():
    Path("contrib").symlink_to(ROOT / "contrib")
    demonstration, test = sections(ROOT / "README.md")["kperfd"].splitlines()
    output = shell(demonstration)
    assert "render_page" in output.splitlines()[2] and test == "contrib/test"
    assert "render_page" in Path(output.split("Flame graph: ")[1].strip()).read_text()


@pytest.mark.privileged
def test_the_readmes_table_of_commands_runs():
    found = re.findall(r"`(kperfctl [^`]* -- )CMD`", (ROOT / "README.md").read_text())
    assert len(found) >= 4
    for command in found:
        assert "ran" in shell(command + "echo ran")


def test_every_link_in_the_manual_leads_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_source_file_that_the_manual_names_exists():
    pattern = r"`((?:client|contrib|daemon|include|proto|tests)/[\w/.-]+)"
    named = [path for page in PAGES for path in re.findall(pattern, page.read_text())]
    assert len(named) > 20
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_every_command_has_examples_and_is_in_the_man_page():
    page = subprocess.run(["man", "--warnings", "-l", BUILD / "docs/kperfctl.1"], text=True,
                          capture_output=True, check=True)
    assert page.stderr == ""
    assert len(commands()) == 18
    for command in commands():
        assert f"kperfctl {command}" in kperfctl(command, "--help").stdout.split("Examples:")[1]
        assert f"kperfctl {command}" in page.stdout


@pytest.mark.parametrize("line, expected", [
    ("rep", "report"),
    ("record --fla", "--flame"),
    ("export --format pp", "pprof"),
    ("--socket s report --by qu", "queue"),
    ("record --on signp", "signpost"),
])
def test_bash_completes(line, expected):
    assert expected in shell(f"""
        set +e
        source /usr/share/bash-completion/bash_completion
        source {ROOT}/contrib/completion/kperfctl.bash
        COMP_LINE='kperfctl {line}' COMP_POINT=${{#COMP_LINE}}
        COMP_WORDS=($COMP_LINE) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _kperfctl; echo "${{COMPREPLY[@]}}"
    """).split()
