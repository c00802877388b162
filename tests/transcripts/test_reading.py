"""What holds for every reader: streams, positions, damaged input, plugins and our own output."""

import tracemalloc

import pytest
import zstandard
from support.transcripts import outline, steps_in, write_lines, write_text

from rotulus.core import plugin_loader
from rotulus.core.values.errors import SourceError
from rotulus.project.transcripts import discovery, files, jsonl

BLOCK = "<!-- rotulus:begin -->\n- Use uv.\n<!-- rotulus:end -->"


def test_half_a_line_waits_and_each_turn_comes_once(claude):
    whole = claude.human("one").on("2025-06-02").human("two").path.read_bytes()
    claude.path.write_bytes(whole[:-30])
    before = steps_in(claude.path)
    claude.path.write_bytes(whole)
    after = steps_in(claude.on("2025-06-02").human("two").path, position=before[-1].resume)
    assert outline(before) == ["human: one"]
    assert outline({step.id: step for step in before + after}.values()) == ["human: one", "human: two", "human: two"]


def test_every_steps_position_yields_it_and_all_later_ones(claude):
    first = claude.human("go").call("Bash", {"command": "a"}).last_call
    claude.shell("b").queued("also c").result("done", call=first).human("next").agent("ok")
    steps = steps_in(claude.path)
    for number, step in enumerate(steps):
        assert {s.id for s in steps[number:]} <= {s.id for s in steps_in(claude.path, position=step.resume)}
    assert outline(steps_in(claude.path, position=steps[-2].resume)) == ["human: next", "agent: ok"]


@pytest.mark.parametrize("position", [7, 10**9])
def test_a_position_that_makes_no_sense_counts_as_the_start(claude, position):
    assert outline(steps_in(claude.human("one").path, position=position)) == ["human: one"]


def test_bad_lines_are_reported_and_cost_nothing_else(claude):
    claude.raw('cut"}\n').human("one").raw(
        "[1]\n" + "[" * 100_000 + '\n{"type":"novel"}\n{"type":"user","message":7}\n'
    )
    claude.raw('{"type":"progress"}\n{"type":[]}\n').human("two", timestamp="soon", cwd=5)
    reasons = []
    one, two = steps_in(claude.path, skipped=reasons)
    assert (two.text, two.at) == ("two", one.at)
    assert reasons == [*["broken line"] * 3, "unknown record", *["misshapen record"] * 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", "\n\n  "])
def test_encodings_and_line_ends_change_nothing(claude, encoding, ending):
    clean = steps_in(claude.human("Café “crème” " * 1000).shell("make", "déjà").path)
    claude.path.write_bytes(claude.path.read_text(encoding="utf-8").replace("\n", ending).encode(encoding))
    assert [step._replace(resume=0) for step in steps_in(claude.path)] == [s._replace(resume=0) for s in clean]


def test_half_a_surrogate_pair_and_a_nul_are_removed(claude):
    assert outline(steps_in(claude.shell("echo \ud83d", "cut\0 \ud83d").path)) == ["shell: echo \ufffd -> cut \ufffd"]


def test_a_huge_line_is_read_in_bounded_memory(claude):
    size = 20_000_000
    claude.shell("make", "first\n" + 'é😀 \\ "x"\n' * (size // 18) + "last").human("Always squash.")
    tracemalloc.start()
    steps = steps_in(claude.path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (steps[0].text[:5], steps[0].text[-4:], steps[1].text) == ("first", "last", "Always squash.")
    assert peak < 3 * size


@pytest.mark.parametrize(("spare", "reasons"), [(0, []), (-1, ["line over the size limit"])])
def test_the_limit_on_a_line(claude, monkeypatch, spare, reasons):
    size = claude.human("x " * jsonl.STRING_BYTES_MAX).path.stat().st_size - 1
    monkeypatch.setattr(jsonl, "LINE_BYTES_MAX", size + spare)
    reported = []
    steps = steps_in(claude.human("after").path, skipped=reported)
    assert (reported, len(steps), steps[-1].text) == (reasons, 2 + spare, "after")
    assert steps[-1].resume == size + 1


def test_the_limit_on_unpacked_data(tmp_path, monkeypatch):
    said = {"type": "message", "role": "user", "content": "early"}
    plain = write_lines(tmp_path / "a", *[{"type": "response_item", "payload": said}] * 2).read_bytes()
    path = tmp_path / "a.jsonl.zst"
    path.write_bytes(zstandard.compress(plain + b" " * 10**7))
    monkeypatch.setattr(jsonl, "UNPACKED_BYTES_MAX", 10**6)
    reasons = []
    assert outline(steps_in(path, skipped=reasons)) == ["human: early"] * 2
    assert reasons == ["compressed data over the size limit"]


def test_the_limit_on_a_document(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "DOCUMENT_BYTES_MAX", 10)
    with pytest.raises(SourceError, match="larger than"):
        steps_in(write_text(tmp_path / "a.md", "# aider chat started at 2025-01-01 10:00:00\n"))


def test_a_folder_is_read_to_any_depth_once(claude):
    folder = claude.human("one").path.parent
    write_lines(folder / ".hidden" / "deep" / ".log", {"role": "user", "text": "two"})
    write_text(folder / "notes.md", "# Notes")
    (folder / "loop").symlink_to(folder)
    reasons = []
    assert sorted(outline(steps_in(folder, claude.path, skipped=reasons))) == ["human: one", "human: two"]
    assert reasons == ["file in no known transcript format"]


def test_a_wrong_path_is_a_clear_error(tmp_path, claude):
    with pytest.raises(SourceError, match="does not exist"):
        steps_in(tmp_path / "absent")
    with pytest.raises(SourceError, match="not a transcript in a known format"):
        steps_in(write_text(tmp_path / "package.json", {"name": "shop"}))
    [transcript] = discovery.in_paths([claude.human("one").path], print)
    claude.path.unlink()
    with pytest.raises(SourceError, match="cannot be read"):
        list(discovery.read(transcript, 0, print))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (f"See:\n{BLOCK}\nIs it right?", "See:\n\nIs it right?"),
        ('<rotulus-context scope="a">Use uv.</rotulus-context>Go on.', "Go on."),
        ("Top\n<!-- rotulus:begin -->\n- Use uv.", "Top"),
        ("12: - Use uv.\n13: <!-- rotulus:end -->\nEnd", "End"),
        ("Never edit after <!-- rotulus:begin --> by hand.", "Never edit after <!-- rotulus:begin --> by hand."),
        ("Keep `<rotulus-extraction>` short.", "Keep `<rotulus-extraction>` short."),
    ],
)
def test_our_blocks_are_dropped_from_every_voice(claude, text, kept):
    claude.human(text).agent(text).shell("cat AGENTS.md", text)
    assert [step.text for step in steps_in(claude.path)] == [kept] * 3


@pytest.mark.parametrize(
    "command",
    [
        "rotulus facts",
        "cd a && uv run rotulus search x | head",
        "X=1 .venv/bin/rotulus why 1",
        "python -m rotulus facts",
    ],
)
def test_our_commands_and_tools_are_dropped(claude, command):
    claude.shell(command, "Use uv.").tool("mcp__rotulus__remember", {}, "Use uv.").shell("cd rotulus && ls src/rotulus")
    assert outline(steps_in(claude.path)) == ["shell: cd rotulus && ls src/rotulus"]


@pytest.mark.parametrize("fields", [{}, {"origin": {"kind": "sdk"}}])
def test_a_conversation_that_we_started_is_dropped_whole(claude, fields):
    claude.human("<rotulus-extraction>List facts.</rotulus-extraction>", **fields).agent("Always use uv.").human(
        "More."
    )
    assert steps_in(claude.path) == []


def test_a_plugin_is_found_and_a_broken_one_is_logged(tmp_path, monkeypatch, caplog):
    write_text(tmp_path / "site/mine.py", "class Reader:\n    name = 'mine'\n")
    declared = "[rotulus.example]\nmine = mine:Reader\nbroken = absent_module:Reader\n\n[other]\nx = os:sep\n"
    write_text(tmp_path / "site/mine-1.dist-info/entry_points.txt", declared)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert {name: plugin.name for name, plugin in plugin_loader.load("rotulus.example").items()} == {"mine": "mine"}
    assert "broken" in caplog.text
