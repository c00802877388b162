"""Every kind of record through every way of deleting, and what forgetting must and must not touch."""

import itertools
import json
import subprocess
import time
from unittest import mock

import psycopg
import pytest
from support.machines import Machine
from support.rotulus import files_holding
from support.servers import Served

from rotulus import Memory, Turn
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.time import DAY

TEXT = "The Quokkaburg depot opens at dawn."
KEPT = "The Numbat line closes early."


def add_fact(cli, memory):
    fact_id = memory.remember(TEXT).id
    return fact_id, ["forget", fact_id, "--yes"]


def add_memory(cli, memory):
    memory_id = memory.add_memory("User lives in Quokkaburg.").id
    return memory_id, ["forget", memory_id, "--yes"]


def add_turn(cli, memory):
    memory.add_conversation("c", [Turn(id="1", speaker="user", text="Any news from Quokkaburg?")])
    turn_id = memory.search("Quokkaburg", kinds=["turn"])[0].id
    return turn_id, ["forget", turn_id, "--yes"]


def add_page(cli, memory):
    page_id = cli.json("wiki", "write", "Depots", TEXT, "--page-type", "hub")["page"]["id"]
    return page_id, ["wiki", "curate", "delete", "--page-id", page_id]


def add_document(cli, memory):
    document_id = memory.add_document("I live in Quokkaburg.", title="Quokkaburg notes", learn=True).id
    return document_id, ["document", "delete", document_id, "--yes"]


def add_chunk(cli, memory):
    document_id = memory.add_document(TEXT, learn=False).id
    return memory.search("Quokkaburg", kinds=["chunk"])[0].id, ["document", "delete", document_id, "--yes"]


def add_asset(cli, memory):
    (file := cli.folder.parent / "Quokkaburg.md").write_text(TEXT)
    asset_id = cli.json("wiki", "asset", file)["id"]
    return asset_id, ["wiki", "curate", "delete", "--page-id", asset_id]


def add_entry(cli, memory):
    entry_id = cli.json("entry", "write", "note", json.dumps({"text": TEXT}), "--fact")["fact_id"]
    return entry_id, ["forget", entry_id, "--yes"]


KINDS = [add_fact, add_memory, add_turn, add_page, add_document, add_chunk, add_asset, add_entry]


def promote(machine, record_id):
    with Engine.open(machine.store, database=machine.variables["ROTULUS_DATABASE_URL"]) as engine:
        [workspace] = engine.gate.workspaces(OWNER)
        with engine.gate.read(OWNER, workspace) as reading:
            space = reading.records.get(record_id).label.space
    machine.run("space", "promote", record_id, "community" if space == "personal" else "public", "--reason", "Useful.")


def holding(machine, word="quokkaburg"):
    """The files that have the word, and on PostgreSQL the tables whose rows or statistics have."""
    # In another process, since closing a database's file here would release this process's locks on it.
    search = ["git", "grep", "--no-index", "-il", word]
    found = subprocess.run(search, cwd=machine.store, capture_output=True, text=True, check=False).stdout.split()
    if url := machine.variables["ROTULUS_DATABASE_URL"]:
        with psycopg.connect(url) as connection:
            tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'rotulus'").fetchall()
            for table in ("pg_stats", *(f"rotulus.{name}" for (name,) in tables)):
                asked = f"SELECT 1 FROM {table} t WHERE t::text ILIKE %s"
                found += [table] * bool(connection.execute(asked, [f"%{word}%"]).fetchone())
    return found


@pytest.fixture
def ana(tmp_path, database):
    machine = Machine(tmp_path, "ana")
    machine.variables["ROTULUS_DATABASE_URL"] = database
    machine.store.mkdir()
    return machine


@pytest.fixture
def hers(ana):
    with Memory.open(ana.store, project=ana.folder) as memory:
        yield memory


@pytest.mark.both_stores
@pytest.mark.parametrize("way", ["asked", "restored", "synced", "expired", "workspace"])
@pytest.mark.parametrize("add", KINDS)
def test_every_kind_goes_by_every_way(add, way, ana, hers, tmp_path):
    record_id, delete = add(ana, hers)
    machines = [ana]
    if way == "synced":
        machines.append(bo := Machine(tmp_path, "bo"))
        ana.run("export", tmp_path / "before", "--personal")
        bo.run("import", tmp_path / "before")
    for machine in machines:
        promote(machine, record_id)
    if way == "restored":
        ana.run("backup", tmp_path / "kept")
    assert all(map(holding, machines))
    if way == "expired":
        for space in ("personal", "community", "public"):
            ana.run("config", "set", f"spaces.{space}.keep-days", "1")
        with mock.patch("time.time_ns", lambda now=time.time_ns: now() + 3 * DAY * 1000):
            ana.run("space", "sweep")
    elif way == "workspace":
        ana.run("workspace", "delete", "shop", "--yes")
    else:
        hers.remember(KEPT)
        ana.run(*delete)
        assert ana.believed() == [KEPT]
    if way == "restored":
        ana.run("restore", tmp_path / "kept", "--yes")
    if way == "synced":
        ana.run("export", tmp_path / "after", "--personal")
        for file in ("after", "before"):
            bo.run("import", tmp_path / file)
    for machine in machines:
        assert holding(machine) == []
        machine.run("verify")


@pytest.mark.parametrize(
    ("said", "forgotten", "left"),
    [
        ("Ines rows on Sundays, and is asthmatic.", "Ines rows.", "[forgotten], and is asthmatic."),
        ("Ines rows on Sundays, and is asthmatic.", "Ines is asthmatic.", "Ines rows on Sundays, and [forgotten]."),
        ("Kai keeps bees but hates honey.", "Kai keeps bees.", "[forgotten] but hates honey."),
        ("The gate is red; Kai owes Lena money.", "Kai owes Lena money.", "The gate is red; [forgotten]"),
        ("Kai sells salt and pepper.", "Kai sells salt and pepper.", "[forgotten]"),
        ("Kai left Oslo, because of debts.", "Kai left Oslo.", "[forgotten]"),
    ],
)
def test_only_the_clause_that_was_named_goes(said, forgotten, left, ana, hers):
    document = hers.add_document(f"It rained. {said}", title="Diary", learn=False)
    ana.page("People", said)
    fact = hers.remember(forgotten)
    asked = ana.run("forget", fact.id, code=2).stderr
    assert "Diary" in asked and "People" in asked
    hers.forget(fact.id)
    again = hers.add_document(f"It snowed. {said}", learn=False)
    assert hers.document(document.id).content.strip() == f"It rained. {left}"
    assert hers.document(again.id).content.rstrip(".\n") == f"It snowed. {left}".rstrip(".")
    assert ana.text_of("People") == left


def test_a_fact_that_says_more_keeps_the_rest(ana, hers):
    hers.add_memory("Ines collects thimbles, and is asthmatic.")
    hers.remember("Never deploy to Quokkaburg on Fridays, and tag releases by date.")
    hers.forget(hers.add_memory("Ines collects thimbles.").id)
    hers.forget(hers.remember("Never deploy to Quokkaburg on Fridays.").id)
    assert any("asthmatic" in memory.text for memory in hers.memories())
    assert ana.fact("tag releases")["state"] == "disputed"
    assert holding(ana) == holding(ana, "thimble") == []


def test_forgotten_memories_keep_no_other_out(memory):
    words = ["".join(letters) + "ok" for letters in itertools.product("bdfgklmnpr", "aiou", "tvzbdfgklm")]
    allergy = memory.add_memory(f"User is allergic to {words[0]}.")
    memory.forget_memories([memory.add_memory(f"User likes {word}.").id for word in words[:60]])
    for word in words[60:]:
        memory.add_memory(f"User likes {word}.")
    memory.forget(memory.add_memory("User enjoys long mountain walks.").id)
    memory.add_memory("User enjoys long beach walks.")
    assert len(memory.memories()) == len(words) - 60 + 2 and memory.memory(allergy.id)


def test_the_words_leave_reasons_names_paths_copies_and_bundles(ana, hers, tmp_path):
    fact, other = hers.remember("Ines visits Quokkaburg."), hers.remember(KEPT)
    ana.page("people/ines-visits-quokkaburg", "Her trips.")
    ana.run("wiki", "write", "Fares", "They are low.", "--parent-hub-path", "people/ines-visits-quokkaburg")
    page = ana.page("Gossip", "Trains are late. Ines visits Quokkaburg.")["page"]["id"]
    ana.run("space", "promote", page, "public", "--reason", "Since Ines visits Quokkaburg.")
    ana.page("Old", "Nothing.")
    ana.run("wiki", "curate", "supersede", "--page-id", "Old", "--reason", "Ines visits Quokkaburg.")
    for name in ("Ines visits Quokkaburg.md", "InesVisitsQuokkaburg.txt", "ines_visits_quokkaburg.md"):
        (tmp_path / name).write_text(f"Timetable {len(name)}.")
        ana.run("wiki", "asset", tmp_path / name)
    with Served(home=ana.store) as server:
        server.call(server.key(agent=True), "POST", f"facts/{other.id}/flag", {"reason": "Ines visits Quokkaburg."})
    archive = ana.json("archive", "create")["backup_id"]
    near, far = (ana.json("backup", place) for place in (ana.store / "backups", tmp_path / "far"))

    told = ana.run("forget", fact.id, "--yes").stderr
    assert holding(ana) == [] and far["place"] in told and near["id"] not in told
    assert "Trains are late." in ana.text_of("Gossip") and ana.fact("Numbat")["state"] == "disputed"
    assert files_holding("Trains are late", ana.store / "backups" / archive)
    renamed = json.dumps(ana.json("wiki", "load", "Fares"))
    assert "people/forgotten-" in renamed
    ana.run("verify")
    fresh = Machine(tmp_path, "fresh")
    fresh.run("restore", near["place"], "--yes")
    assert files_holding("Trains are late", fresh.store) and holding(fresh) == []


@pytest.mark.parametrize("locked_bytes_max", [10**9, 20_000], ids=["small tables", "large tables"])
def test_postgres_keeps_the_words_in_no_table_file(postgres, monkeypatch, store_folder, locked_bytes_max):
    monkeypatch.setattr("rotulus.core.store.postgres.purge.VACUUMED_BYTES_MAX", locked_bytes_max)
    monkeypatch.setenv("ROTULUS_DATABASE_URL", postgres)

    def files_with_word(connection):
        connection.execute("CHECKPOINT")
        sql = """SELECT c.relname FROM pg_class c WHERE c.relkind IN ('r', 'i', 't') AND NOT c.relisshared
            AND position('uokkaburg' IN pg_read_binary_file(pg_relation_filepath(c.oid))) > 0"""
        return connection.execute(sql).fetchall()

    with Memory.open(store_folder, workspace="shop") as memory, psycopg.connect(postgres, autocommit=True) as admin:
        if admin.execute("SHOW is_superuser").fetchone() != ("on",):
            pytest.skip("Only a superuser can read the server's files.")
        facts = [memory.remember(text, metadata={"about": TEXT}) for text in (TEXT, KEPT)]
        admin.execute("ANALYZE")
        assert ("pg_statistic",) in files_with_word(admin)
        memory.forget(facts[0].id)
        assert files_with_word(admin) == []


def test_a_memory_that_is_forgotten_and_not_erased_is_not_found_in_its_source(memory):
    memory.add_document("I live in Quokkaburg. The ferry was late again.", learn=True)
    memory.add_conversation("c", [Turn(id="1", speaker="user", text="I'm allergic to quinces.")])
    memory.settle()
    assert memory.search("Quokkaburg", kinds=["chunk"]) and memory.search("quinces", kinds=["turn"])
    memory.forget_memories([one.id for one in memory.memories() if "ferry" not in one.text], erase=False)
    assert memory.search("Quokkaburg") == memory.search("quinces") == []
    assert [hit.text for hit in memory.search("ferry", kinds=["chunk"])] == ["[forgotten] The ferry was late again."]
    assert memory.search("quinces", kinds=["turn"], all=True)


def test_what_a_forgotten_fact_had_replaced_stays_retired(ana, hers):
    hers.add_memory("User lives in Leeds.")
    hers.forget(hers.add_memory("User lives in Quokkaburg.").id)
    old = hers.remember("CI is Jenkins.")
    new = hers.remember("CI is now Buildkite.")
    assert hers.why(old.id).state == "superseded"
    hers.forget(new.id)
    ana.run("crystallize")
    assert ana.believed() == [] and hers.memories() == [] and "Jenkins" not in ana.block()
    hers.remember("CI is Jenkins.")
    assert len(ana.believed()) == 1


@pytest.mark.parametrize("change", ["reject", "edit", "update", "expire", "forget"])
def test_an_inference_follows_its_source(change, ana, hers):
    source = hers.add_memory("I am vegan.")
    assert any(memory.inferred for memory in hers.memories())
    if change == "edit":
        ana.run("review", "--edit", source.id, "User is a gardener.")
    elif change == "update":
        hers.update_memory(source.id, "User is a gardener.")
    elif change == "reject":
        hers.reject(source.id)
    else:
        hers.forget_memories([source.id], erase=change == "forget")
    assert not any(memory.inferred for memory in hers.memories())


def test_an_agent_deletes_and_replaces_only_its_own_documents(store_folder):
    with Served() as server, Memory.open(store_folder, workspace="shop") as owner:
        document = owner.add_document("I live in Leeds.", ref="bio", learn=True)
        agent = server.key("bot", agent=True, roles=("orchestrator",))
        server.call(agent, "DELETE", "document", id=document.id, status=403)
        server.call(agent, "POST", "documents", {"text": "Nothing.", "ref": "bio"}, status=403)
        assert [memory.text for memory in owner.memories()] == ["User lives in Leeds."]
        own = server.call(agent, "POST", "documents", {"text": "Scratch."})
        server.call(agent, "DELETE", "document", id=own["id"])
        assert [one.id for one in owner.documents()] == [document.id]


@pytest.mark.parametrize("kind", ["turn", "fact"])
def test_what_is_taken_back_goes_with_its_promoted_copy(kind, cli, transcript, store_folder):
    talk = transcript().human("Never mention the wombat deal.").agent("Understood.")
    cli.run("crystallize")
    with Memory.open(store_folder, project=cli.folder) as memory:
        record_id = memory.search("wombat", kinds=[kind])[0].id
    cli.run("space", "promote", record_id, "community" if kind == "turn" else "public", "--reason", "Useful.")
    talk.human("Actually, don't save that.")
    cli.run("crystallize")
    assert files_holding("wombat", store_folder) == []
