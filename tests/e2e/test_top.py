"""`kperfctl top`, in tmux and through a pipe."""

import re
import shlex

import pytest

from harness import KPERFCTL, kperfctl, read_line, wait_until, workload


def total_of(name, screen):
    found = re.search(rf"% +([\d.]+)%  {name}\b", screen)
    return float(found[1]) if found else 0


@pytest.mark.privileged
def test_top_shows_hot_functions_their_callers_and_threads(tmux, spawn):
    target = spawn(workload("split.c"), 100000)
    read_line(target)
    command = shlex.join([str(KPERFCTL), "--embedded", "top", "-p", str(target.pid)])
    tmux("new-session", "-d", "-x", "100", "-y", "60", f"{command}; echo status $?; exec cat")

    def shows(what, condition):
        wait_until(lambda: condition(tmux("capture-pane", "-p")), what)

    shows("the split", lambda screen: 65 < total_of("heavy", screen) < 85)
    tmux("send-keys", "Enter")
    shows("callers", lambda screen: "Callers of spin_ms" in screen and total_of("light", screen)
          and not total_of("main", screen))
    tmux("send-keys", "Enter")
    shows("their caller", lambda screen: "Callers of heavy" in screen and total_of("main", screen))
    tmux("send-keys", "t")
    shows("threads", lambda screen: total_of("split", screen) == 100 and str(target.pid) in screen)
    tmux("send-keys", "Enter")
    shows("its functions", lambda screen: "Functions of" in screen and total_of("heavy", screen))
    tmux("resize-window", "-x", "30", "-y", "6")
    shows("the small window", lambda screen: screen.splitlines()[5].startswith("Enter open"))
    tmux("send-keys", "q")
    shows("the exit", lambda screen: "status 0" in screen)


def test_top_prints_one_table_when_piped():
    output = kperfctl("top", "--", workload("split.c"), 15).stdout
    assert 70 < total_of("heavy", output) < 80 and "\x1b" not in output
