"""`export` and `import`: what a file holds, and what a bad one does."""

import gzip
import json
import os
from hashlib import sha256

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.machines import Machine
from support.transcripts import ClaudeTranscript

from rotulus import Memory, Turn
from rotulus.core.access.signing import Signer
from rotulus.core.engine import OWNER, Engine
from rotulus.people import profiles
from rotulus.sync.merge import outgoing
from rotulus.sync.merge.parts import canonical

RULE = "Never edit the ledger tables by hand, because the importer overwrites them."


@pytest.fixture
def exported(ana, tmp_path):
    for text in (RULE, "Le café est servi à dix heures.", "CI is Jenkins", "CI is now Buildkite"):
        ana.run("remember", text)
    ana.page("Runbook", "Restart it.")
    ana.run("export", tmp_path / "shop.jsonl")
    return tmp_path / "shop.jsonl"


def without_arrival(facts):
    told = ({**fact, "evidence": [{**item, "by": None} for item in fact["evidence"]]} for fact in facts)
    return [{name: value for name, value in fact.items() if name != "recorded_at"} for fact in told]


def write_signed(path, header, bodies, signer):
    """As a device would that signs whatever it likes."""
    bodies = [body | {"device": signer.did} for body in bodies]
    lines = [header, *({"event": body, "signature": signer.sign(outgoing.signed_bytes(body))} for body in bodies)]
    text = "".join(f"{canonical(line)}\n" for line in lines)
    path.write_text(text + canonical({"events": len(bodies), "sha256": sha256(text.encode()).hexdigest()}), "utf-8")


@pytest.mark.both_stores
def test_an_export_moves_a_workspace(ana, exported, cli):
    assert cli.json("import", exported)["received"] == 5
    assert without_arrival(cli.json("facts", "--all")) == without_arrival(ana.json("facts", "--all"))
    assert cli.run("context").stdout == ana.run("context").stdout
    assert cli.json("search", "restart")[0]["ref"] == "Runbook"
    events = cli.json("verify")["events"]
    assert "nothing new" in cli.run("import", exported).stdout and cli.json("verify")["events"] == events


def test_nothing_personal_leaves_without_the_flag(ana, bo, home, tmp_path):
    talk = ClaudeTranscript.in_home(home, ana.folder).human(f"My Wombat is ill. {RULE}")
    talk.human("Ugh, from now on always use pnpm for installs.")
    ana.repo.commit("Start", {"Makefile": "test:\n\tpytest --basetemp /home/quoll/tmp\n"})
    ana.run("crystallize")
    assert "Ugh, " in ana.fact("for installs")["evidence"][0]["quote"]
    ana.run("remember", "--personal", "I like Bilby jokes.")
    ana.run("remember", "The fixtures are in /Users/dingo/fixtures.")
    ana.page("Pay", "The Emu band.", "--visibility", "role:hr")
    private = ("wombat", "ugh, ", "quoll", "bilby", "dingo", "emu band", str(home).lower())
    shown = ana.json("export", file := tmp_path / "shop.jsonl", "--dry-run")["outgoing"]
    assert not file.exists()
    ana.run("export", file)
    text = file.read_text("utf-8").lower()
    assert RULE.lower() in text and "pnpm" in text and [word for word in private if word in text] == []
    sent = [json.loads(line) for line in file.read_text("utf-8").splitlines()[1:-1]]
    assert [(one["sent"]["event"]["key"], one["sent"].get("words")) for one in shown] == [
        (line["event"]["key"], line.get("words")) for line in sent
    ]

    bo.run("import", file)
    ana.run("export", file, "--personal")
    bo.run("import", file)
    assert bo.states() == ana.states() and bo.text_of("Pay") == "The Emu band."
    assert [hit["kind"] for hit in bo.json("search", "Wombat")] == ["turn", "episode"]
    quotes = [[item["quote"] for item in one.fact("for installs")["evidence"]] for one in (ana, bo)]
    assert quotes[0] == quotes[1]


def test_a_one_shot_declassification_lets_a_record_out_once(ana, tmp_path):
    with Memory.open(ana.store, project=ana.folder) as memory:
        memory.add_conversation("c", [Turn(id="1", speaker="user", text="Any Bilby jokes?")])
        [turn] = memory.search("Bilby")
    assert ana.json("export", tmp_path / "a")["sent"] == 0
    ana.run("declassify", turn.id, "--to", "community", "--surface", "export", "--reason", "It is harmless.")
    assert [len(ana.json("export", tmp_path / "a", "--dry-run")["outgoing"]) for _ in range(2)] == [1, 1]
    assert [ana.json("export", tmp_path / "a")["sent"] for _ in range(2)] == [1, 0]


def test_what_is_forgotten_before_it_ever_left_goes_elsewhere_once_that_copy_has_been_seen(ana, bo, swap):
    for machine in (ana, bo):
        machine.run("remember", RULE)
    ana.run("forget", ana.fact("ledger")["id"], "--yes")
    swap(ana, bo)
    assert ana.states() == {} and bo.believed() == [RULE]
    swap(ana, bo)
    assert ana.states() == bo.states() == {}


DAMAGE = {
    "cut short": lambda lines: lines[:-1],
    "not JSON": lambda lines: [*lines[:-2], lines[-2][:40]],
    "not those that were written": lambda lines: [*lines[:2], *lines[3:]],
    "signature": lambda lines: [line.replace("Buildkite", "Buildkate") for line in lines],
    "is damaged": lambda lines: [*lines, lines[1]],
    "Upgrade": lambda lines: [lines[0].replace('"version":1', '"version":3'), *lines[1:]],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_changes_nothing(exported, bo, cause):
    exported.write_text("\n".join(DAMAGE[cause](exported.read_text("utf-8").splitlines())), "utf-8")
    assert cause in bo.run("import", exported, code=1).stderr
    assert not bo.store.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "gzip"])
def test_a_file_that_was_saved_again_gives_the_same(ana, exported, bo, encoding):
    text = exported.read_text("utf-8").replace("\n", "\r\n\r\n")
    exported.write_bytes(gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    bo.run("import", exported)
    assert bo.states() == ana.states()


def test_a_compressed_export_that_is_cut_short_or_a_bomb_is_refused(ana, exported, bo, tmp_path):
    ana.run("export", file := tmp_path / "shop.jsonl.gz")
    file.write_bytes(file.read_bytes()[:-20])
    assert "cut short" in bo.run("import", file, code=1).stderr
    file.write_bytes(gzip.compress(exported.read_bytes().partition(b"\n")[0] + b"\n" + b"[" * (20 << 20)))
    assert "200 times its size" in bo.run("import", file, code=1).stderr
    file.write_bytes(gzip.decompress(file.read_bytes()))
    assert "longer than any event" in bo.run("import", file, code=1).stderr


def test_only_trusted_devices_are_heard_and_an_agent_s_does_not_decide(ana, bo, exported):
    [device] = [one["id"] for one in ana.json("sync", "devices")]
    bo.run("config", "set", "sync.trust", Signer(os.urandom(32)).did)
    assert "not trusted" in bo.run("import", exported, code=1).stderr and bo.believed() == []
    bo.run("config", "set", "sync.trust", f"{device}=agent")
    assert "Only a person" in bo.run("import", exported, code=1).stderr
    assert (bo.believed(), bo.text_of("Runbook")) == ([], "Restart it.")
    bo.run("config", "set", "sync.trust", device)
    bo.run("import", exported)
    assert bo.states() == ana.states()


def test_a_signed_secret_is_not_taken(exported, bo):
    header, first, *_ = map(json.loads, exported.read_text("utf-8").splitlines())
    first["event"]["parts"]["wording"]["text"] = "The token is ghp_" + "aB3dE6gH9" * 4
    write_signed(exported, header, [first["event"]], Signer(os.urandom(32)))
    assert "holds a secret" in bo.run("import", exported, code=1).stderr


def places(value, path=()):
    yield path
    for name in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield from places(value[name], (*path, name))


def test_whatever_a_device_signs_is_taken_or_refused_and_the_store_stays_whole(ana, exported, tmp_path):
    ana.run("review", "--pin", ana.fact("ledger")["id"])
    ana.run("forget", ana.fact("café")["id"], "--yes")
    ana.run("export", exported)
    header, *lines, _ = map(json.loads, exported.read_text("utf-8").splitlines())
    bo, signer = Machine(tmp_path, "bo"), Signer(os.urandom(32))
    odd = st.sampled_from([None, True, -1, 2**70, 0.5, "", "x", "\0", [], [None], [[]], ["a", "a"], {}, {"a": 1}])

    @settings(max_examples=12, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def check(data):
        bodies = []
        for number in range(25):
            body = json.loads(json.dumps(data.draw(st.sampled_from(lines))["event"])) | {"salt": str(number)}
            *path, last = data.draw(st.sampled_from(list(places(body))[1:]))
            holder = body
            for name in path:
                holder = holder[name]
            holder[last] = data.draw(odd)
            bodies.append(body)
        write_signed(exported, header, bodies, signer)
        try:
            bo.run("import", exported)
        except AssertionError as error:
            assert "refused" in str(error)

    check()
    for words in (["facts", "--all"], ["context"], ["search", "restart ledger"], ["export", exported], ["verify"]):
        bo.run(*words)


def test_buckets_go_with_a_personal_export_and_yield_to_those_that_are_there(ana, bo, tmp_path):
    for machine, buckets in ((ana, {"pets": "Wombats", "work": "Her job"}), (bo, {"work": "His job"})):
        with Engine.open(machine.store, database="") as engine:
            profiles.change_buckets(engine, OWNER, engine.gate.workspace(OWNER, "app", create=True), buckets)
    ana.run("export", tmp_path / "out", "--workspace", "app")
    assert "Wombats" not in (tmp_path / "out").read_text()
    ana.run("export", tmp_path / "out", "--workspace", "app", "--personal")
    bo.run("import", tmp_path / "out", "--workspace", "app")
    with Engine.open(bo.store, database="") as engine:
        found = profiles.buckets(engine, OWNER, engine.gate.workspace(OWNER, "app", create=False))
    assert (found["pets"], found["work"]) == ("Wombats", "His job")
