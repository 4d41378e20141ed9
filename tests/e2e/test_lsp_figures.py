"""What the language server shows of a planted recording, and where."""

import random
from pathlib import Path

import pytest

from editor import EVERYTHING, at, uri
from planted import AWKWARD_NAMES, FUTURE, MS, Planted

SOURCE = """\
static int mix(int x)
{
    return x * 31; /* naïve 😀 */
}

int heavy(int depth)
{
    lock();
    return depth ? heavy(depth - 1) : mix(depth);
}

int main(void)
{
    heavy(2);
    /* 😀 */ mix(1);
    sleep(1);
}
"""
HINTS = {3: "70%", 8: "waited 80 ms", 9: "75%", 14: "75%", 15: "25%", 16: "idle 1 s"}


def write(path, text=SOURCE, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode(encoding, "replace"))


def plant(file="app.c", year=FUTURE):
    def line(function, number):
        return {"function": function, "file": str(file), "line": number}

    def libc(function):
        return {"function": function, "module": "libc.so.6"}

    planted = Planted(year=year)
    planted.records[0]["config"]["stalls"] = {"over": 20 * MS}
    start = libc("__libc_start_main")
    recursion = [start, line("main", 14), *[line("heavy", 9)] * 3]
    planted.sample([*recursion, line("mix", 3)], 45)
    planted.sample(recursion, 30)
    planted.sample([start, line("main", 15), line("mix", 3)], 25)
    janitor = {"who": planted.thread("janitor", 101), "ustack": planted.stack(["tidy"])}
    for duration in 50, 30:
        planted.stall([start, line("main", 14), line("heavy", 8), libc("pthread_mutex_lock")],
                      duration * MS, syscall="futex", waker=janitor)
    planted.stall([start, line("main", 16), libc("sleep")], 1000 * MS, syscall="clock_nanosleep")
    return planted


@pytest.fixture
def app(editor):
    write("app.c")
    plant().save()
    editor.open("app.c")
    return editor


def test_a_line_has_its_share_once_and_a_stall_is_at_the_line_that_waited(app):
    assert app.hints("app.c") == HINTS
    assert app.said == ""


def test_positions_count_utf16_units(app):
    hints = app.ask("inlayHint", "app.c", range={"start": at(3), "end": at(4)})
    assert [hint["position"] for hint in hints] == [
        at(3, len(SOURCE.splitlines()[2].encode("utf-16-le")) // 2)]
    (item,) = app.ask("prepareCallHierarchy", "app.c", position=at(15, 13))
    callers = app.call("callHierarchy/incomingCalls", item=item)
    assert callers[1]["fromRanges"] == [{"start": at(15, 13), "end": at(15, 16)}]
    app.edit("app.c", at(15, 13), at(15, 13), "\n")
    app.edit("app.c", at(15, 13), at(16, 0), "")
    assert app.hints("app.c") == HINTS


def test_a_lens_is_on_each_functions_heading(app):
    assert app.lenses("app.c") == {1: "mix: 70% total, 70% self", 6: "heavy: 75% total, 30% self",
                                   12: "main: 100% total, 0% self"}


def test_a_hover_has_a_lines_callers_and_stalls(app):
    assert "called from\n   45%  heavy  app.c:9\n   25%  main  app.c:15\n" in app.hover("app.c", 3)
    assert "80 ms in 2, at worst 50 ms: futex in heavy < main\n" \
        "    woken by janitor [100/101] in tidy\n" in app.hover("app.c", 14)
    assert "function heavy: 75% total, 30% self\ncalled from\n   75%  main" in app.hover("app.c", 6)
    assert app.hover("app.c", 5) is None


def test_a_line_that_only_leads_to_a_stall_has_a_hover(editor):
    write("app.c")
    planted = plant()
    planted.records = [each for each in planted.records if each["type"] != "sample"]
    planted.save()
    assert editor.hints("app.c") == {8: HINTS[8], 16: HINTS[16]}
    assert "80 ms in 2" in editor.hover("app.c", 14) and editor.hover("app.c", 15) is None


def test_the_call_hierarchy_is_the_measured_one(app):
    def calls(direction, end, item):
        found = app.call(f"callHierarchy/{direction}Calls", item=item)
        return [(each[end]["name"], each[end]["detail"],
                 [site["start"]["line"] + 1 for site in each["fromRanges"]]) for each in found]

    (mix,) = app.ask("prepareCallHierarchy", "app.c", position=at(1, 12))
    (main,) = app.ask("prepareCallHierarchy", "app.c", position=at(13))
    assert mix["selectionRange"] == {"start": at(1, 11), "end": at(1, 14)}
    assert calls("incoming", "from", mix) == [("heavy", "45%", [9]), ("main", "25%", [15])]
    assert calls("outgoing", "to", main) == [("heavy", "75%", [14]), ("mix", "25%", [15])]
    del main["data"]
    assert calls("incoming", "from", main) == [
        ("__libc_start_main", "100%, no source: libc.so.6", [])]


def test_hot_functions_are_listed_heaviest_first(app):
    found = app.call("workspace/symbol", query="")
    assert [(each["name"], each["location"]["range"]["start"]["line"] + 1) for each in found] == [
        ("main", 12), ("heavy", 6), ("mix", 1)]
    assert [each["name"] for each in app.call("workspace/symbol", query="HVy")] == ["heavy"]


def test_hints_follow_edits_and_are_then_stale(app):
    app.hints("app.c")
    app.edit("app.c", at(1), at(1), "#include <a.h>\n\n")
    app.edit("app.c", at(17), at(18), "")
    moved = {5: "70% (stale)", 10: "waited 80 ms (stale)", 11: "75% (stale)", 16: "75% (stale)",
             17: "idle 1 s (stale)"}
    assert app.hints("app.c") == moved
    assert app.lenses("app.c")[1].startswith("stale: this file has been edited")
    assert app.lenses("app.c")[8] == "heavy: 75% total, 30% self (stale)"
    assert app.execute("locate", file="app.c", line=9)["range"]["start"] == at(11, 4)
    app.notify("textDocument/didChange", textDocument={"uri": uri("app.c"), "version": 3},
               contentChanges=[{"text": SOURCE}])
    assert app.hints("app.c") == HINTS


@pytest.mark.parametrize("seed", range(3))
def test_after_any_edits_a_hint_is_on_its_own_line_or_gone_with_it(editor, seed):
    chance = random.Random(seed)
    lines = [f"step_{number}();" for number in range(1, 61)]
    write("app.c", "\n".join(lines) + "\n")
    planted = Planted(year=FUTURE)
    for number in range(1, 61):
        frame = {"function": "step_1", "file": "app.c", "line": number}
        planted.stall([frame], (100 + number) * MS)
    planted.save()
    editor.open("app.c")
    for turn in range(40):
        start = chance.randrange(len(lines) + 1)
        end = min(start + chance.choice([0, 0, 1, 3]), len(lines))
        new = [chance.choice(["", "}", f"total[{turn}]++"]) for _ in range(chance.randrange(4))]
        lines[start:end] = new
        editor.edit("app.c", at(start + 1), at(end + 1), "".join(line + "\n" for line in new))
        found = {line: int(label.split()[1]) - 100 for line, label in editor.hints("app.c").items()}
        assert found == {number: int(line[5:-3]) for number, line in enumerate(lines, 1)
                         if line.startswith("step_")}


def test_a_file_that_changed_before_it_was_opened_is_stale(editor):
    write("app.c")
    plant(year=2024).save()
    assert editor.hints("app.c")[3] == "70% (stale)"
    assert "stale: " in editor.hover("app.c", 3)


@pytest.mark.parametrize("text, encoding", [
    (SOURCE.replace("\n", "\r\n"), "utf-8"), (SOURCE, "utf-8-sig"), (SOURCE, "latin-1"),
    (SOURCE.rstrip(), "utf-8")], ids=["crlf", "bom", "latin-1", "no last newline"])
def test_a_file_as_people_save_it_has_the_same_hints(editor, text, encoding):
    write("app.c", text.replace("😀", "é"), encoding)
    plant().save()
    editor.notify("textDocument/didOpen", textDocument={
        "uri": uri("app.c"), "text": SOURCE.replace("😀", "é")})
    assert editor.hints("app.c") == HINTS


@pytest.mark.parametrize("recorded", [
    "{}/src/мой код/a b+%.c", "src/мой код/a b+%.c", "./build/../src/мой код/a b+%.c",
    "../src/мой код/a b+%.c", "/in/a/container/src/мой код/a b+%.c", "a b+%.c"])
def test_the_workspaces_file_is_found(editor, recorded):
    write("src/мой код/a b+%.c")
    write(".git/a b+%.c")
    plant(recorded.format(Path.cwd())).save()
    assert editor.hints("src/мой код/a b+%.c") == HINTS
    assert editor.call("workspace/symbol", query="mix")[0]["location"]["uri"] == uri(
        "src/мой код/a b+%.c")


def test_the_longer_match_wins(editor):
    write("client/app.c")
    write("server/app.c")
    plant("/build/server/app.c").save()
    assert (editor.hints("client/app.c"), editor.hints("server/app.c")) == ({}, HINTS)


def test_where_two_files_could_be_meant_neither_has_hints_until_a_setting_says(editor, editors):
    write("client/app.c")
    write("server/app.c")
    plant("/build/app.c").save()
    assert (editor.hints("client/app.c"), editor.hints("server/app.c")) == ({}, {})
    assert "/build/app.c could be" in editor.said and "`paths`" in editor.said
    told = editors()
    told.greet(initializationOptions={"paths": {"/build": "server"}})
    assert (told.hints("client/app.c"), told.hints("server/app.c")) == ({}, HINTS)


@pytest.mark.parametrize("recorded, functions, is_shown", [
    ("/usr/src/library/app.py", ["mix", "main", "parse", "emit"], False),
    ("/usr/src/library/app.py", ["<module>"], False),
    ("/usr/src/shop/app.py", ["<module>"], True),
    ("/venv/site-packages/library/app.py", ["main"], False),
    ("/venv/site-packages/shop/app.py", ["main"], True)])
def test_a_librarys_namesake_is_not_taken_for_the_users_file(editor, recorded, functions, is_shown):
    write("shop/app.py")
    planted = Planted(year=FUTURE)
    planted.sample([{"function": each, "file": recorded, "line": 3} for each in functions], 50)
    planted.save()
    assert bool(editor.hints("shop/app.py")) == is_shown
    assert ("no line of this workspace" in editor.said) != is_shown


def test_a_copy_is_shown_only_while_it_is_the_same(editors):
    write("original/src/app.c")
    for name, text in ("same", SOURCE), ("other", "\n" + SOURCE):
        write(f"{name}/src/app.c", text)
        plant(Path("original/src/app.c").absolute()).save(f"{name}/profile.kperf")
        editor = editors()
        editor.greet(name)
        assert editor.hints(f"{name}/src/app.c") == (HINTS if name == "same" else {})
    assert "other/src/app.c differs" in editor.said


@pytest.mark.parametrize("function, heading, more", [
    ("util.Md5", "func Md5() {", {}), ("shop.Cart.<init>", "Cart(int size) {", {}),
    ("Grid<int>::at<long>", "T at(long x) {", {}), ("Grid::operator()", "T operator()() {", {}),
    ("Cart.total", "def total(self):", {"defined_in": "app:1", "runtime": "python"})])
def test_a_heading_is_found_in_any_language(editor, function, heading, more):
    write("app", f"@first\n{heading}\n    start();\n    work();\n")
    planted = Planted(year=FUTURE)
    planted.sample([{"function": function, "file": "app", "line": 4, **more}])
    planted.save()
    assert list(editor.lenses("app")) == [2]


def test_a_scripts_top_level_does_not_count_for_its_first_line(editor):
    write("a.js", "function rare() {}\nfunction hot() {}\n")
    planted = Planted(year=FUTURE)
    for function, line, count in ("rare", 1, 1), ("hot", 2, 9):
        planted.sample([{"function": name, "file": "a.js", "line": number, "runtime": "js"}
                        for name, number in [("(anonymous)", 1), (function, line)]], count)
    planted.save()
    assert editor.hints("a.js") == {1: "10%", 2: "90%"}


def test_a_recording_that_is_opened_again_keeps_track_of_saved_edits(app):
    app.hints("app.c")
    app.edit("app.c", at(1), at(1), "\n")
    write("app.c", "\n" + SOURCE)
    app.execute("open", path="profile.kperf")
    assert app.hints("app.c")[4] == "70% (stale)"


def test_a_workspace_behind_a_link_gets_its_own_spelling(editors):
    write("real/app.c")
    Path("link").symlink_to("real")
    plant(Path("real/app.c").absolute()).save("real/profile.kperf")
    editor = editors()
    editor.greet("link")
    assert editor.hints("link/app.c") == HINTS
    assert editor.call("workspace/symbol", query="mix")[0]["location"]["uri"] == uri("link/app.c")


def test_names_stay_text(editor):
    write("app.c")
    planted = Planted(year=FUTURE)
    for name in [*AWKWARD_NAMES, "a\n```\n[x](command:b)"]:
        planted.sample([name, {"function": "mix", "file": "app.c", "line": 3}],
                       1 + 9 * ("```" in name))
    planted.save()
    lines = editor.hover("app.c", 3).splitlines()
    assert [line for line in lines if line.lstrip().startswith("`")] == ["```text", "```"]
    assert "[x](command:b)" in lines[4] and "\x1b" not in "".join(lines)


def test_a_document_that_is_no_file_has_nothing(app):
    document = {"uri": "untitled:app.c"}
    app.notify("textDocument/didOpen", textDocument={**document, "text": SOURCE})
    assert app.call("textDocument/inlayHint", textDocument=document, range=EVERYTHING) == []
