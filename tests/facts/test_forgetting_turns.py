import json

import pytest
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, Turn
from rotulus.core.values.errors import NotFound

SAID = "Fix the footer for Zanzibar.\nNever mention Quokkaburg in commit messages, because it is a secret."


def turn_with(cli, word):
    return next(hit["id"] for hit in cli.json("search", word) if hit["kind"] == "turn")


def test_why_shows_a_turn_whole_with_what_it_taught(cli, transcript):
    transcript().human(SAID)
    cli.run("crystallize")
    turn, fact = turn_with(cli, "Zanzibar"), cli.fact("Quokkaburg")
    shown = cli.run("why", turn[:8]).stdout
    assert shown.startswith(SAID) and f"Learned from it\n  {fact['id'][:8]}" in shown
    assert [link["id"] for link in cli.json("why", turn)["links"]] == [fact["id"]]


def test_a_forgotten_turn_is_in_no_file_however_its_transcript_comes_again(cli, repo, transcript, store_folder):
    talk = transcript().human(SAID).agent("The footer is fixed.")
    cli.run("crystallize")
    erased = cli.run("forget", turn_with(cli, "Zanzibar")[:8], "--yes").stdout
    assert erased == "Erased the turn, with 1 fact.\n"
    talk.fork(talk.path.with_name("fork.jsonl"))
    records = [json.loads(line) for line in talk.path.read_text().splitlines()]
    renumbered = (json.dumps(record | {"uuid": f"copy-{n}", "parentUuid": None}) for n, record in enumerate(records))
    talk.path.with_name("copy.jsonl").write_text("\n".join(renumbered) + "\n")
    talk.human("Now the header.")
    for command in ("crystallize", "rebuild", "verify"):
        cli.run(command)
    assert files_holding("zanzibar", store_folder) == files_holding("quokka", store_folder, repo.path) == []
    assert turn_with(cli, "footer") and turn_with(cli, "header")


def test_a_fact_with_other_evidence_outlives_the_turn(cli, transcript):
    transcript().human("For Zanzibar. Never commit to main.")
    transcript(on="2025-07-01").human("Never commit to main.")
    cli.run("crystallize")
    assert cli.json("forget", turn_with(cli, "Zanzibar"), "--yes")["facts"] == []
    quotes = [item["quote"] for item in cli.fact("Never commit")["evidence"]]
    assert sorted(quotes) == ["Never commit to main.", "[forgotten]"]


@pytest.mark.both_stores
def test_over_http_a_turn_is_shown_and_erased_only_through_the_gate(database):
    said = [Turn(id="1", speaker="user", text="I live in Zanzibar.")]
    with Served() as server:
        ana, bo = (Memory.connect(server.url, server.key(name), workspace="shop") for name in ("ana", "bo"))
        ana.add_conversation("talk", said, visibility="private:ana")
        ana.settle()
        [turn] = [hit.id for hit in ana.search("Zanzibar") if hit.kind == "turn"]
        for call in (bo.why, bo.forget):
            with pytest.raises(NotFound):
                call(turn)
        assert (ana.why(turn).kind, ana.why(turn).text) == ("turn", said[0].text)
        ana.forget(turn)
        ana.add_conversation("talk", said, visibility="private:ana")
        ana.settle()
        assert ana.search("Zanzibar") == []


def test_a_corrected_turn_takes_back_the_facts_that_it_no_longer_states(tmp_path):
    kept = "Always keep prices in cents."
    with Memory.open(tmp_path / "store", workspace="shop") as memory:
        memory.add_conversation("other", [Turn(id="1", speaker="user", text="Never log tokens.")])
        for folder in ("vendor", "generated"):
            rule = f"Never edit the {folder} folder."
            memory.add_conversation("chat", [Turn(id="1", speaker="user", text=f"{kept} {rule}")])
            assert {fact.text for fact in memory.facts()} == {kept, rule, "Never log tokens."}
