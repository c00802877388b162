"""What agents were told, stopping a brief, and the preview."""

import json

import pytest
from support.web import Visitor

from rotulus.core.engine import OWNER
from rotulus.facts import browse, corrections
from rotulus.project.delivery import briefs
from rotulus.project.delivery.event import COMMAND, ERROR, FILE, PROMPT, START
from rotulus.project.delivery.log import checksum

RULE = "Keep the columns of `billing/export.py` and `billing/load.py` in alphabetical order."
QUESTION = "In which order are the columns, alphabetical?"


def log_of(demo):
    return "".join(file.read_text() for file in sorted((demo.server.engine.home / "told").glob("*")))


@pytest.mark.both_stores
def test_not_helpful_stops_a_brief_at_that_moment_alone_until_it_is_undone(demo, visitor):
    demo.say(RULE)
    assert RULE in demo.hook(FILE, paths=("billing/export.py",))
    listed = visitor.open("/told")
    assert "alphabetical" in listed.text and "It names the file" in listed.text and "common: export" in listed.text
    assert "is no longer told" in visitor.press(listed, "Not helpful").said
    assert demo.hook(FILE, paths=("billing/export.py",)) == ""
    assert demo.hook(FILE, paths=("billing/export.py",), edits=True) == ""
    assert demo.hook(COMMAND, command="cat billing/export.py") == ""
    assert RULE in demo.hook(FILE, paths=("billing/load.py",)) and RULE in demo.hook(PROMPT, text=QUESTION)
    assert "may be told" in visitor.press("/told?stopped=1", "Tell it again").said
    assert RULE in demo.hook(FILE, paths=("billing/export.py",))


def test_a_brief_is_stopped_at_a_start_a_prompt_a_command_and_an_error(demo, visitor):
    demo.say("Always sign off a commit with the ticket number.")
    demo.say("On the error that linker zigcc is not found, enter the nix shell.")
    moments = {
        START: ({}, "ticket"),
        PROMPT: ({"text": "Do I sign off with the ticket number?"}, "ticket"),
        COMMAND: ({"command": "git commit -m x"}, "ticket"),
        ERROR: ({"command": "make kiosk", "text": "error: linker zigcc not found"}, "nix shell"),
    }
    for moment, (fields, words) in moments.items():
        assert words in demo.hook(moment, **fields), moment
        [told] = [one for one in briefs.told(*demo.at[:2], demo.project, 9, moment=moment) if words in one.text]
        visitor.submit("/told", [("key", told.key), ("do", "stop")])
        assert words not in demo.hook(moment, **fields), moment
    assert "Before git commit" in visitor.open("/told?stopped=1").text
    assert "ticket" not in demo.hook(COMMAND, command="git commit --amend")


def test_an_episode_is_shown_with_the_quotes_that_were_told_and_can_be_stopped(demo, visitor):
    demo.learn()
    prompt = "Should we record clicks in a background task, or inside the redirect, with one more table for counts?"
    assert "History, not instructions" in demo.hook(PROMPT, text=prompt)
    told = [one for one in briefs.told(*demo.at[:2], demo.project, 9) if one.kind == "episode"]
    assert told and all(one.quotes and one.words for one in told)
    for one in told:
        visitor.submit("/told", [("key", one.key), ("do", "stop")])
    assert "History, not instructions" not in demo.hook(PROMPT, text=prompt)


def test_the_log_has_no_words_and_forgetting_reaches_it(demo, visitor):
    fact, kept = demo.say(RULE), demo.say("Always sign off a commit with the ticket number.")
    demo.hook(PROMPT, text=f"{QUESTION} hunter2"), demo.hook(COMMAND, command="TOKEN=hunter2 git commit -m hunter2")
    visitor.press("/told?moment=prompt", "Not helpful")
    [noted] = [one for line in log_of(demo).splitlines() for one in json.loads(line)["briefs"] if one["id"] == fact]
    assert noted["words"] and not any(word in log_of(demo) for word in ("hunter2", str(checksum("hunter2")), "column"))
    corrections.forget(demo.server.engine, OWNER, demo.project, fact)
    assert not any(str(trace) in log_of(demo) for trace in (fact, *noted["words"])) and kept in log_of(demo)
    assert "alphabetical" not in visitor.open("/told").text and "ticket" in visitor.open("/told").text
    with demo.server.engine.gate.read(OWNER, demo.project.workspace) as reading:
        assert fact not in str(reading.local_state(""))


def test_the_preview_is_what_the_hook_says_and_leaves_no_trace(demo, visitor):
    demo.say(RULE), demo.say("Always sign off a commit with the ticket number.")
    demo.say("On the error that linker zigcc is not found, enter the nix shell.")
    error, before = "error: linker zigcc not found", browse.chain(*demo.at)
    asked = [
        ("prompt", QUESTION, PROMPT, {"text": QUESTION}),
        ("file", "billing/export.py", FILE, {"paths": ("billing/export.py",)}),
        ("command", "git commit", COMMAND, {"command": "git commit"}),
        ("error", "make kiosk", ERROR, {"command": "make kiosk", "text": error}),
    ]
    pages = [visitor.press("/playground/hooks", "Show", moment=one[0], q=one[1], output=error) for one in asked]
    assert log_of(demo) == "" and browse.chain(*demo.at) == before
    for page, (_, _, moment, fields) in zip(pages, asked, strict=True):
        assert (told := demo.hook(moment, **fields)) and told in page.text
    assert "Nothing would be told" in visitor.press("/playground/hooks", "Show", moment="error", q="ls").text


def test_only_an_operator_sees_or_stops_briefs(demo):
    demo.say(RULE), demo.hook(PROMPT, text=QUESTION)
    [told] = briefs.told(*demo.at[:2], demo.project, 9)
    with Visitor(demo.server.url, demo.server.key("bo", ["linkbox"])) as member:
        assert member.open("/told").status == member.submit("/told", [("key", told.key), ("do", "stop")]).status == 403
    assert RULE in demo.hook(PROMPT, text=QUESTION)
