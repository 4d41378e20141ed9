"""Headless Neovim, with its own client and the manual's set-up."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from editor import hottest, set_up_program
from harness import KPERFCTL, PATIENCE, ROOT, kperfctl, marked
from runtimes import conda

pytestmark = [pytest.mark.slow, pytest.mark.privileged]

# It reads what is drawn, and so only what Neovim has asked for by itself.
PRELUDE = """
vim.o.lines = 60
local function wait(condition) assert(vim.wait(100000, condition, 20)) end
local function drawn()
  vim.cmd("redraw!")
  local labels = {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })) do
    for _, chunk in ipairs(mark[4].virt_text_pos == "inline" and mark[4].virt_text or {}) do
      local line = tostring(mark[2] + 1)
      labels[line] = vim.trim((labels[line] or "") .. " " .. chunk[1])
    end
  end
  return labels
end
local function show() vim.fn.writefile({ vim.json.encode(drawn()) }, "drawn", "a") end
wait(function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
"""


def run_neovim(source, script, **environment):
    """Returns the hints, by line, at each show() of SCRIPT."""
    Path("init.lua").write_text(
        re.search(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.S)[1])
    Path("script.lua").write_text(f"{PRELUDE}{script}\nvim.cmd('qall!')")
    run = subprocess.run(
        [conda("nvim") / "nvim", "--headless", "-n", "-u", "init.lua", source,
         "-c", "luafile script.lua", "-c", "cquit"],
        stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE,
        env={"PATH": f"{KPERFCTL.parent}:{os.environ['PATH']}", "HOME": os.getcwd(), **environment})
    assert run.returncode == 0, run.stderr
    return [{int(line): label for line, label in json.loads(each).items()}
            for each in Path("drawn").read_text().splitlines()]


@pytest.mark.parametrize("name", ["hot.c", "hot.py"])
def test_the_hot_line_of_a_recording_has_the_largest_hint_and_keeps_it(name):
    folder = Path("мой проект")
    folder.mkdir()
    kperfctl("record", "--", *set_up_program(name, folder), 10, cwd=folder)
    before, after = run_neovim(folder / name, """
        wait(function() return next(drawn()) end)
        show()
        vim.api.nvim_buf_set_lines(0, 1, 1, true, { "", "" })
        wait(function() return vim.json.encode(drawn()):find("stale") end)
        show()""")
    hot = marked(folder / name, "the hot line")
    assert hottest(before) == hot and re.fullmatch(r"[678]\d%", before[hot])
    assert sum("%" in label for label in before.values()) >= 5
    assert after[hot + 2] == before[hot] + " (stale)"


@pytest.mark.parametrize("name", ["hot.c", "hot.py"])
def test_the_hot_line_of_a_live_session_has_the_largest_hint(name, daemon):
    command = " ".join(set_up_program(name))
    hot = marked(name, "the hot line")
    running, stopped = run_neovim(name, f"""
        vim.cmd("Kperf {command} 100000")
        wait(function() return select(2, vim.json.encode(drawn()):gsub("%d%d%%", "")) >= 5 end)
        show()
        vim.cmd("Kperf")
        wait(function() return vim.fn.execute("messages"):find("samples") end)
        show()""", KPERF_SOCKET=str(daemon.path))
    assert hottest(running) == hottest(stopped) == hot
