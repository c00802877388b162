"""History, the graph, guards, held lines, documents and the wiki's editor."""

import re
from html import unescape

import pytest
from support.files import pdf
from support.web import Page, Visitor

from rotulus import Turn
from rotulus.core.values.pages import PageType
from rotulus.documents import intake, storage
from rotulus.facts import browse, graph, review
from rotulus.people import conversations
from rotulus.project.guards import service as guards
from rotulus.project.guards.patterns import COMMAND, Pattern
from rotulus.wiki import queries, writing


def links(page, pattern):
    return list(dict.fromkeys(map(unescape, re.findall(f'href="({pattern})"', page.html))))


@pytest.mark.both_stores
def test_history_leads_from_a_file_or_a_subject_to_the_conversation_and_its_commits(demo, visitor):
    demo.learn()
    by_file = visitor.open("/history?q=pyproject.toml").text
    assert 0 < by_file.index("Shorten and resolve links") < by_file.index("Move to PostgreSQL")
    [address] = links(visitor.open("/history?q=click+counts"), r"/history/\w+")
    episode = visitor.open(address)
    assert "One more table is enough" in episode.text
    assert "Add click counts" in visitor.open(links(episode, r"/memory/\w+#turn")[0]).text
    assert visitor.open(address.replace("history", "memory")).url.path == address
    [commit] = links(visitor.open("/history?q=linkbox/clicks.py"), r"/history/commits/\w+")
    assert "Count clicks" in visitor.open(commit).text and "linkbox/clicks.py" in visitor.open(commit).text
    assert "no fact or history" in visitor.open("/history?q=zebras").text
    assert visitor.open("/history/commits/--all").status == 404 and visitor.open("/history?q=x&limit=999").status == 422
    with Visitor(demo.server.url, demo.server.key("bo", ["linkbox"])) as member:
        assert member.open(address).status == member.open(commit).status == 404
        assert "click counts" not in member.open("/history").text


@pytest.mark.both_stores
def test_the_graph_has_every_fact_on_a_thing_under_any_of_its_names(demo, visitor, monkeypatch):
    on_file = ["Sort the columns in `billing/export.py`.", "Never log from export.py.", "billing/export.py is slow."]
    others = ["Ask Ingrid before changing shop/export.py.", "Page @ingrid when postgres is down."]
    for text in (*on_file, *others, "PostgreSQL holds the invoices.", "Export the py files weekly."):
        demo.say(text)

    def found(name, offset=0):
        return graph.around(*demo.at, name, None, offset)

    assert {node.fact.text for node in found("billing/export.py").facts} == set(on_file)
    assert len(found("export.py").facts) == 4 and {node.fact.text for node in found("Ingrid").facts} == set(others)
    assert len(found("postgres").facts) == 2 and found("postgres").other_names == ["postgres"]
    demo.say("Build the site with `cd site && make all`."), demo.say("Always make small commits.")
    assert [node.fact.text for node in found("make").facts] == ["Build the site with `cd site && make all`."]
    listed = graph.overview(*demo.at).by_sort
    assert listed["service"] == ["PostgreSQL"] and [name.lower() for name in listed["name"]] == ["ingrid"]
    assert "Complete: 3 facts" in visitor.open("/graph?q=billing/export.py").text
    monkeypatch.setattr(graph, "NEIGHBOURS_MAX", 2)
    first = visitor.open("/graph?q=billing/export.py")
    rest = visitor.open(links(first, r"/graph\?[^\"]*offset=2")[0])
    assert "This is a part" in first.text and "Older facts" not in rest.text
    assert [("Sort the columns" in page.text, "is slow" in page.text) for page in (first, rest)] == [(0, 1), (1, 0)]


def test_a_guard_is_proposed_set_and_lifted(demo, visitor):
    rule = demo.say("Never run `make clean`.")
    set_now = visitor.press("/review?tab=guards", "Set the guard")
    assert "is guarded" in set_now.said and "Nothing is proposed" in set_now.text
    assert [one.text for one in guards.list_guards(*demo.at)[0].patterns] == ["make clean"]
    guards.add(*demo.at[:2], demo.project, rule, [Pattern(COMMAND, "make wipe")])
    assert visitor.press(set_now, "Lift").status == 409
    assert "is lifted" in visitor.press("/review?tab=guards", "Lift").said and not guards.list_guards(*demo.at)


@pytest.mark.both_stores
def test_the_count_of_held_lines_is_that_of_the_list(demo, visitor):
    said = ["Never send invoices to Ingrid.", "Never deploy with the token ghp_" + "a1B2" * 9 + "."]
    turns = [Turn(id=str(number), speaker="user", text=text) for number, text in enumerate(said)]
    conversations.add(*demo.at, "chat", turns, "workspace")
    assert browse.counts(*demo.at).held_facts == len(review.held_back(*demo.at)) == 1
    assert 'does not have "Ingrid"' in visitor.open("/review?tab=unshared").text


def test_a_hit_opens_its_document_at_its_heading(demo, visitor):
    parts = [f"## Part {number}\n\n" + f"Filler number {number} goes here. " * 40 for number in range(45)]
    storage.put(*demo.at, intake.Draft("\n\n".join([*parts, "## Refunds\n\nA marmot approves them."]), name="a.md"))
    hits = visitor.open("/memory?q=marmot")
    opened = visitor.open(links(hits, r"/memory/\w+\?q=marmot")[0])
    hit = opened.html.partition('id="hit"')[2].partition("</div>")[0]
    assert "Refunds" in hits.text and "Refunds" in hit and "<mark>marmot</mark>" in hit
    assert "Filler number 3 " not in opened.text and "Previous" in opened.text


def test_a_hit_in_a_pdf_names_its_page(demo, visitor):
    storage.put(*demo.at, intake.Draft(pdf("Quotas are ten a day.", "A marmot approves refunds."), name="a.pdf"))
    demo.server.finish_documents()
    hits = visitor.open("/memory?q=marmot")
    opened = visitor.open(links(hits, r"/memory/\w+\?q=marmot")[0])
    assert "Page 2" in hits.text and "Page 2" in opened.html.partition('id="hit"')[2]


def test_an_upload_has_the_chosen_readers_and_is_learned_from_only_if_it_is_about_the_user(demo, visitor):
    demo.say("We deploy on Tuesdays.")
    keys = [demo.server.key(name, ["linkbox"]) for name in ("bo", "cy")]
    with Visitor(demo.server.url, keys[0]) as bo, Visitor(demo.server.url, keys[1]) as cy:
        bo.press("/memory/documents", "Add", text="I live in Oslo.")
        form = {"readers": "private:bo", "is_about_me": "on"}
        page = Page(bo.post("/memory/documents", data=form, files={"file": ("me.txt", b"I am allergic to nuts.")}))
        demo.server.finish_documents()
        assert "for private:bo only" in page.said
        assert "nuts" in bo.open("/memory/profile").text and "Oslo" not in bo.open("/memory/profile").text
        assert "Oslo" in cy.open("/memory/documents").text and "nuts" not in cy.open("/memory?kind=all").text
        assert cy.press("/memory/documents", "Add", text="Mine.", readers="private:bo").status == 403
    assert visitor.press("/memory/documents", "Add", text="Ours.", group="finance").status == 422


def test_the_editor_changes_a_page_s_type_and_hub_and_deletes_it(demo, visitor):
    def shown():
        return queries.render(*demo.at, "keys", None, str)

    writing.write(*demo.at, writing.Draft("ops", "Operations.", type=PageType.HUB))
    writing.write(*demo.at, writing.Draft("keys", "Rotate them.", hub="INDEX"))
    assert "is unchanged" in visitor.press("/wiki/edit?path=keys", "Save").said
    stale = visitor.open("/wiki/delete?path=keys")
    visitor.press("/wiki/edit?path=keys", "Save", hub="ops", type="hub")
    assert (shown().page.page_type, shown().above[-1].path) == ("hub", "ops")
    assert "is unchanged" in visitor.press("/wiki/edit?path=keys", "Save").said
    assert visitor.press("/wiki/edit?path=ops", "Save", hub="keys").status == 422
    assert "lose their hub" in visitor.open("/wiki/delete?path=ops").text
    assert visitor.press(stale, "Delete").status == 409
    assert "Erased “keys”" in visitor.press("/wiki/delete?path=keys", "Delete").said
    assert visitor.open("/wiki?path=keys").status == 404
