import random
import string

from support.rotulus import files_holding

from rotulus import Memory, Turn


def made_up(prefix, seed):
    return prefix + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))


def test_a_secret_reaches_no_file(cli, repo, transcript, store_folder, caplog):
    secrets = [made_up("gh" + "p_", seed) for seed in range(6)] + ["tr0ub4dor-horse", "plain-but-named"]
    repo.commit(f"Add redis, token {secrets[0]}", {"requirements.txt": f"redis  # {secrets[1]}\n"})
    talk = transcript().human(f"Always deploy with the token {secrets[2]}, because the other one expired.")
    talk.shell(f"curl -H 'Authorization: Bearer {secrets[3]}' x", f"+TOKEN={secrets[4]}", failed=True)
    talk.agent(f"It connects to postgres://app:{secrets[6]}@db/shop now.")
    cli.run("crystallize")
    with Memory.open(project=repo.path) as memory:
        memory.remember(f"The bot signs in with {secrets[5]}.", metadata={"a": [secrets[5]], "password": secrets[7]})
        assert memory.search("connects")
        for secret in secrets:
            assert files_holding(secret, store_folder) == []
            assert secret not in cli.block() + caplog.text


def test_forgetting_leaves_the_word_nowhere(cli, repo, transcript, store_folder):
    talk = transcript().human("Fix the footer. Never mention Quokkaburg in commit messages, because it is a secret.")
    talk.agent("Understood, Quokkaburg stays out. The footer is fixed.")
    transcript(on="2025-07-01").agent(
        "As agreed, I never mention Quokkaburg in commit messages, because it is a secret."
    )
    cli.run("crystallize")
    cli.run("review", "--accept", cli.fact("Quokkaburg")["id"])
    cli.run("context", "--write")
    assert "Quokkaburg" in cli.block()
    with Memory.open(project=repo.path) as other:  # keeps the write-ahead log alive
        assert cli.json("forget", cli.fact("Quokkaburg")["id"][:6], "--yes")["turns"] == 3
        assert files_holding("quokka", store_folder, repo.path) == []
        talk.human("Thanks.")
        for command in ("crystallize", "rebuild", "verify"):
            cli.run(command)
        assert other.search("Quokkaburg") == []
        assert files_holding("quokka", store_folder, repo.path) == []
    assert {hit["text"] for hit in cli.json("search", "footer") if hit["kind"] == "turn"} == {
        "Fix the footer. [forgotten]",
        "Understood, [forgotten]. The footer is fixed.",
    }


def test_forgetting_a_name_erases_it_from_the_evidence_of_what_it_replaced(memory, store_folder):
    memory.remember("We use SQLite.")
    memory.forget(memory.remember("We moved from SQLite to Quokkabase.").id)
    assert [(fact.object, fact.state) for fact in memory.facts(all=True)] == [("SQLite", "superseded")]
    assert files_holding("quokka", store_folder) == []


def test_forget_shows_what_would_go_and_waits_for_a_yes(cli):
    fact = cli.json("remember", "The vault is called zanzibar.")
    assert "zanzibar" in cli.run("forget", fact["id"], code=2).stderr
    assert cli.believed() == [fact["text"]]


def test_what_is_personal_is_not_published(cli):
    cli.run("remember", "Refunds need approval.")
    cli.run("remember", "Answer in short sentences.", "--personal")
    cli.run("remember", "The fixtures are in /home/dev/data/shop.")
    cli.run("context", "--write")
    assert len(cli.believed()) == 3
    assert [line for line in cli.block().splitlines() if line.startswith("- ")] == ["- Refunds need approval."]


def test_metadata_names_no_workspace_or_owner(memory, store_folder):
    memory.remember("Refunds need approval.")
    memory.remember("Refunds need approval.", metadata={"workspace": "other", "author": "mallory", "visibility": "x"})
    [fact] = memory.facts()
    assert (fact.visibility, {change.by for change in memory.why(fact.id).history}) == ("workspace", {"owner"})
    with Memory.open(store_folder, workspace="other") as other:
        assert other.facts(all=True) == []


def test_deleting_a_workspace_spares_those_with_like_names(cli, store_folder):
    for name, word in (("a", "quokka"), ("ab", "wombat")):
        with Memory.open(workspace=name) as memory:
            memory.remember(f"The mascot is a {word}.")
            memory.add_conversation("c", [Turn(id="1", speaker="Ana", text=word)])
    for name, code in (("a", 0), ("", 1), ("%", 1), ("a", 1)):
        cli.run("workspace", "delete", name, "--yes", code=code)
    assert [found["name"] for found in cli.json("workspace", "list")] == ["ab"]
    assert files_holding("quokka", store_folder) == []
    cli.run("rebuild")
    assert len(cli.json("search", "wombat", "--workspace", "ab")) == 2
    assert cli.json("verify")["ok"]


def test_forgetting_reaches_the_earlier_words_of_a_corrected_turn(memory, store_folder):
    rule = "Never deploy Quokkaburg builds on Fridays, because nobody is on call."
    memory.remember(rule)  # so that the fact outlasts the correction
    for text in (rule, "Good morning."):
        memory.add_conversation("call", [Turn(id="1", speaker="Ana", text=text)])
    [fact] = memory.facts()
    memory.forget(fact.id)
    assert files_holding("quokka", store_folder) == []
    assert [(hit.ref, hit.text) for hit in memory.search("morning")] == [("1", "Good morning.")]
