"""What must not be lost, and what must not stay."""

import json

import pytest

pytestmark = pytest.mark.only_on("sqlite")
FRONT = '<script type="application/prismer+json">{"title": "T", "description": "D"}</script>'
SAID = "The vault is called Quokkaburg."


def holds(folder, word):
    return any(word in file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_a_section_edit_touches_only_the_section_that_it_names(ana):
    ana.write("a", "## C++\n\nOne.\n\n## C#\n\nTwo.\n\n## Use\n\nThree.\n\n## Use\n\nFour.")
    ana.write("a", "2.", op="rewrite-section", section="C#")
    ana.write("a", "4.", op="rewrite-section", section="use-1")
    assert "code block" in ana.write("a", "```sh\nmake", 422, op="rewrite-section", section="C++")["message"]
    assert "rewrite-section" in ana.write("a", "Only this.", 422, section="Use")["message"]
    assert ana.text("a") == "## C++\n\nOne.\n\n## C#\n\n2.\n\n## Use\n\nThree.\n\n## Use\n\n4."


def test_a_section_is_not_merged_into_itself(ana, curator):
    ana.write("a", "## Out\n\nOne.\n\n### In\n\nTwo.\n\n## Next\n\nThree.")
    merge = {"pageId": "a", "sourcePageId": "a", "mergedContent": "Both."}
    for target in ("out", "in"):
        curator.curate("section_merge", 422, targetSection=target, sourceSection="out", **merge)
    curator.curate("section_merge", targetSection="next", sourceSection="in", **merge)
    assert ana.text("a").endswith("Both.")


def test_rewiring_leaves_prose_alone(ana, curator):
    ana.write("new", "New.")
    ana.write("copy", "Old.")
    ana.write("a", 'Press "copy" (copy), as [it](copy) says.')
    [link] = [one for one in ana.get("load", path="a")["links"]["outbound"] if one["relation"] == "references"]
    curator.curate("rewire", linkId=link["id"], toPath="new")
    assert ana.text("a") == 'Press "copy" (copy), as [it](prismer://workspace/shop/memory/new) says.'


def test_an_index_that_is_written_back_names_no_hidden_hub(ana, bo):
    ana.hub("layoffs", visibility="role:ops")
    ana.hub("shipping")
    assert "layoffs" in ana.text("INDEX")
    ana.post("write", path="INDEX", content=f"Welcome.\n\n{ana.text('INDEX')}\n\n## More\n\nText.")
    assert "layoffs" not in bo.text("INDEX") + bo.get("digest")["text"]
    assert bo.text("INDEX").count("[shipping]") == 1 and "## More\n\nText." in bo.text("INDEX")


def test_front_matter_may_hide_a_page(ana, bo):
    ana.write("a", "---\nvisibility: role:ops\n---\nHidden.")
    bo.get("load", 404, path="a")
    assert ana.text("a") == "Hidden."
    ana.write("b", "---\nvisibility: secret\n---\nHidden.", 422)


def test_accepting_a_conflict_does_not_open_a_page(ana, bo, agent):
    ana.write("a", "One.")
    conflict = bo.write("a", "Two.", 409, expectedVersion=0)["conflictId"]
    ana.write("a", "Three.", visibility="role:ops")
    agent("cy", roles=["orchestrator", "ops"]).curate("accept", pageId=conflict)
    bo.get("load", 404, path="a")
    assert ana.text("a") == "Two."


def test_forgotten_words_stay_neither_beside_a_text_nor_come_back(ana, server, store_folder):
    person = server.key("dee")
    fact = server.call(person, "POST", "facts", {"text": SAID})
    ana.write("link", "Stays, with [[other]]. The vault is called [[Quokkaburg]].")
    ana.write("comment", f"{FRONT}<p>Stays.</p>\n\n<!-- {SAID} -->")
    ana.write("front", f"---\nnote: {SAID}\n---\nStays.", sourceRefs=[SAID])
    server.call(person, "DELETE", f"facts/{fact['id']}")
    assert not holds(store_folder, b"uokka")
    ana.write("other", "Stays.", title=SAID, description=SAID)
    ana.write("marked", f"{FRONT}<p>Stays.</p><p>The vault is called &#81;uokkaburg.</p>")
    assert not holds(store_folder, b"uokka") and ana.get("load", path="other")["links"]["backlinks"]
    assert all("Stays" in ana.text(path) for path in ("link", "comment", "front", "marked"))


def test_markup_does_not_hide_a_secret(ana, store_folder):
    ana.write("a", f"{FRONT}<p>Use gh&#112;&#95;a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8 today.</p>")
    assert "today" in ana.text("a") and not holds(store_folder, b"a1B2c3")


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ('---\ntitle: "\\U99999999"\n---\nText.', 200),
        ('---\ntitle: "\\ud800"\n---\nText.', 200),
        (FRONT.replace('"T"', json.dumps("\ud800")) + "<p>Text.</p>", 200),
        ("PKF starts with application/prismer+json in a `<script>`.", 200),
        ("[a](b%00c)", 200),
        (f"{FRONT}<p>&#{'9' * 5000};</p>", 422),
        (FRONT + "<a " * 20_000, 422),
        (f"---\na: {'[' * 5000}\n---\nText.", 200),
    ],
    ids=range(8),
)
def test_odd_text_is_no_fault_of_the_server(ana, content, status):
    ana.write("a", content, status)
    ana.get("load", 200 if status == 200 else 404, path="a")


def test_a_folder_keeps_its_own_fields_and_links(cli, tmp_path):
    own = "tags:\n- ops  # first\ndraft: true\n"
    (tmp_path / "in/ops").mkdir(parents=True)
    (tmp_path / "in/ops/a.md").write_text(f"---\ntitle: A\n{own}parent: Some Title\n---\nText.")
    cli.run("wiki", "import", tmp_path / "in")
    cli.run("wiki", "write", "why?", "Because.", "--parent-hub-path", "ops")
    uri = cli.json("wiki", "load", "why?")["page"]["uri"]
    cli.run("wiki", "write", "ops/a", f"See [why]({uri}).")
    cli.run("wiki", "export", tmp_path / "out")
    assert f"parent: ops\n{own}---" in (tmp_path / "out/ops/a.md").read_text()
    cli.run("wiki", "import", tmp_path / "out", "--workspace", "copy")
    assert cli.json("wiki", "load", "why?", "--workspace", "copy")["links"]["backlinks"]


def test_review_counts_what_a_dream_leaves(cli):
    cli.run("wiki", "write", "a", "Text.", "--parent-hub-path", "INDEX")
    assert cli.run("review").stdout == "Nothing waits for you.\n"
    cli.run("wiki", "write", "a", "Late.", "--expected-version", "0", code=1)
    cli.run("dream")
    assert "conflicts: 1" in cli.run("review").stdout
