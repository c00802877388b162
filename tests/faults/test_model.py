"""The engine against a model of a few dictionaries. FAULT_RUNS counts the runs, and FAULT_SEED chooses them."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from support.databases import emptied_database
from support.rotulus import files_holding

from rotulus.backup import maintenance
from rotulus.core import workspaces as projects
from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.errors import NotFound, Refused
from rotulus.core.values.time import DAY, SECOND
from rotulus.core.values.workspaces import Principal
from rotulus.facts import corrections, review
from rotulus.facts import service as facts
from rotulus.project.context import publish
from rotulus.search import service as recall
from rotulus.sync import files

RUNS, SEED = int(os.environ.get("FAULT_RUNS", "12")), os.environ.get("FAULT_SEED", "1")
WORKSPACES = ("shop", "lab")
PRINCIPALS = {
    "owner": OWNER,
    "ana": Principal("ana", workspaces=frozenset(WORKSPACES), roles=frozenset(["ops"])),
    "bot": Principal("bot", workspaces=frozenset(["shop"]), person=False),
    "guest": Principal("guest", workspaces=frozenset(["lab"]), read_only=True),
}
TOOLS = ("Jenkins", "Buildkite", "CircleCI")  # each takes the place of the others
# Each sentence has a word of its own, and a visibility.
SENTENCES = {tool: (f"CI is now {tool}", "workspace") for tool in TOOLS} | {
    "Quokka": ("Never run the Quokka importer on Fridays.", "workspace"),
    "Wombat": ("Refunds go through Wombat approval.", "workspace"),
    "Numbat": ("Pager duty follows the Numbat calendar.", "role:ops"),
    "Bilby": ("Salary bands live in the Bilby sheet.", "private:ana"),
}
BELIEVED = ("active", "verified")
names, spaces, words = (st.sampled_from(list(choices)) for choices in (PRINCIPALS, WORKSPACES, SENTENCES))


@dataclass
class Known:
    id: str
    times: list[int] = field(default_factory=list)  # when it was stated
    approved: int | None = None
    verdict: str = ""
    ended: list[int] = field(default_factory=list)  # when a fact that is now forgotten replaced it


class Model:
    """One workspace."""

    def __init__(self):
        self.known, self.forgotten = {}, set()

    def is_barred(self, word):
        return word in self.forgotten or (word in self.known and self.known[word].verdict == "rejected")

    def holding(self, at):
        standing = {word: one for word, one in self.known.items() if not self.is_barred(word)}
        said = [(t, word) for word, one in standing.items() for t in (*one.times, one.approved) if t and t <= at]
        latest_tool = [word for _, word in sorted(said) if word in TOOLS][-1:]
        holding = {word for _, word in said if word not in TOOLS} | set(latest_tool)
        last_said = {word: t for t, word in sorted(said)}
        return {word for word in holding if not any(last_said[word] < end <= at for end in standing[word].ended)}

    def forget(self, word):
        """What the fact replaced stays retired."""
        standing = {name: one for name, one in self.known.items() if name in TOOLS and not self.is_barred(name)}
        said = sorted((t, name) for name, one in standing.items() for t in (*one.times, one.approved) if t)
        for name, one in standing.items():
            last = max(t for t, which in said if which == name)
            following = [(t, which) for t, which in said if t > last]
            if following and following[0][1] == word:
                one.ended.append(following[0][0])
        self.forgotten.add(word)
        return self.known.pop(word).id

    def states(self, now):
        holding = self.holding(now)
        return {
            word: one.verdict or "active" if word in holding or one.verdict == "rejected" else "superseded"
            for word, one in self.known.items()
        }


def is_in(name, space):
    return name == "owner" or space in PRINCIPALS[name].workspaces


def sees(name, word):
    return name in ("owner", "ana") or SENTENCES[word][1] == "workspace"


def word_of(text):
    [word] = [word for word in SENTENCES if word in text]
    return word


class Machine(RuleBasedStateMachine):
    def __init__(self, folder, database):
        super().__init__()
        if database:
            emptied_database(os.environ["TEST_DATABASE_URL"], os.environ.get("PYTEST_XDIST_WORKER", "main"))
        self.folder, self.now = Path(tempfile.mkdtemp(dir=folder)), 1_780_000_000 * SECOND
        self.models, self.past, self.exports = {space: Model() for space in WORKSPACES}, [], []
        self.open()

    def open(self):
        self.engine = Engine.open(self.folder / "store", clock=lambda: self.now)
        self.projects = {space: projects.named(self.engine, OWNER, space, create=True) for space in WORKSPACES}

    def teardown(self):
        try:
            assert maintenance.verify(self.engine, OWNER).faults == ()
        finally:
            self.engine.close()

    def listed(self, name, space, **options):
        found, _ = facts.list_facts(self.engine, PRINCIPALS[name], self.projects[space].workspace, limit=99, **options)
        return {word_of(fact.text): fact.state for fact in found}

    def tick(self):
        """What was so at noon is noted, and a new day begins."""
        self.past.append((self.now + DAY // 2, {space: self.models[space].states(self.now) for space in WORKSPACES}))
        self.now += DAY

    def chosen(self, data):
        return data.draw(st.sampled_from([(space, word) for space in WORKSPACES for word in self.models[space].known]))

    def has_facts(self):
        return any(model.known for model in self.models.values())

    @rule(name=st.sampled_from(["owner", "ana", "bot"]), space=spaces, word=words)
    def remember(self, name, space, word):
        self.state(name, space, word, override=False)

    @rule(name=names, space=spaces, word=words)
    def override(self, name, space, word):
        self.state(name, space, word, override=True)

    def state(self, name, space, word, override):
        self.tick()
        model, principal, (text, visibility) = self.models[space], PRINCIPALS[name], SENTENCES[word]

        def stated():
            project = self.projects[space]
            return facts.remember(self.engine, principal, project, text, visibility=visibility, override=override)

        is_stopped = model.is_barred(word) and not (override and principal.person)
        if is_stopped or principal.read_only or not (is_in(name, space) and sees(name, word)):
            with pytest.raises((Refused, NotFound)):
                stated()
            return
        fact = stated()
        model.forgotten.discard(word)
        known = model.known.setdefault(word, Known(fact.id))
        assert fact.id == known.id
        if override and principal.person and known.verdict:
            known.verdict, known.approved = "", None
        known.times.append(self.now)

    @precondition(has_facts)
    @rule(data=st.data(), name=names, deed=st.sampled_from(["reject", "approve"]))
    def decide(self, data, name, deed):
        self.tick()
        space, word = self.chosen(data)
        known, act = self.models[space].known[word], corrections.reject if deed == "reject" else review.accept
        if name not in ("owner", "ana"):
            with pytest.raises((Refused, NotFound)):
                act(self.engine, PRINCIPALS[name], self.projects[space], known.id)
            return
        act(self.engine, PRINCIPALS[name], self.projects[space], known.id)
        known.verdict = "rejected" if deed == "reject" else "verified"
        known.approved = self.now if deed == "approve" else None

    @precondition(has_facts)
    @rule(data=st.data())
    def forget(self, data):
        self.tick()
        space, word = self.chosen(data)
        id = self.models[space].forget(word)
        with pytest.raises(Refused):
            corrections.forget(self.engine, PRINCIPALS["bot"], self.projects[space], id)
        assert corrections.forget(self.engine, OWNER, self.projects[space], id).facts == (id,)
        for _, states in self.past:
            states[space].pop(word, None)
        if not any(word in model.known for model in self.models.values()):
            assert files_holding(word, self.folder / "store") == []

    @rule(rebuild=st.booleans())
    def reopen(self, rebuild):
        if rebuild:
            maintenance.rebuild(self.engine, OWNER)
        self.engine.close()
        self.open()

    @precondition(has_facts)
    @rule(space=spaces)
    def export_to_another_store(self, space):
        self.tick()
        self.exports.append((space, path := self.folder / f"{len(self.exports)}.jsonl"))
        files.export(self.engine, OWNER, self.projects[space], path, personal=True)
        with Engine.open(path.with_suffix(""), clock=lambda: self.now, database="") as other:
            project = projects.named(other, OWNER, space, create=True)
            assert files.import_file(other, OWNER, project, path, files.check(other, path)).refused == ()
            found, _ = facts.list_facts(other, OWNER, project.workspace, every_state=True, limit=99)
        assert {word_of(fact.text): fact.state for fact in found} == self.models[space].states(self.now)

    @precondition(lambda self: self.exports)
    @rule(data=st.data())
    def an_old_export_changes_nothing(self, data):
        self.tick()
        space, path = self.exports[data.draw(st.integers(0, len(self.exports) - 1))]
        files.import_file(self.engine, OWNER, self.projects[space], path, files.check(self.engine, path))

    @precondition(has_facts)
    @rule(name=names, data=st.data())
    def search(self, name, data):
        space, word = self.chosen(data)
        if is_in(name, space):
            workspaces = [self.projects[space].workspace]
            hits = recall.search_in(self.engine, PRINCIPALS[name], workspaces, word, recall.Options(), lambda *_: None)
            found = {word_of(hit.text) for hit in hits}
            allowed = {one for one in self.models[space].holding(self.now) if sees(name, one)}
            assert allowed & {word} <= found <= allowed

    @precondition(lambda self: self.past)
    @rule(data=st.data())
    def look_back(self, data):
        at, states = self.past[data.draw(st.integers(0, len(self.past) - 1))]
        for space, model in self.models.items():
            assert set(self.listed("owner", space, as_of=at)) == model.holding(at)
            assert self.listed("owner", space, known_at=at, every_state=True) == states[space]

    @invariant()
    def each_sees_what_the_model_says(self):
        for space, model in self.models.items():
            states = model.states(self.now)
            for name in PRINCIPALS:
                if is_in(name, space):
                    seen = {word: state for word, state in states.items() if sees(name, word)}
                    assert self.listed(name, space, every_state=True) == seen
                else:
                    with pytest.raises(NotFound):
                        self.listed(name, space)
            block = publish.text(self.engine, OWNER, self.projects[space].workspace)
            shown = {word for word, (text, _) in SENTENCES.items() if text in block}
            assert shown == {word for word, state in states.items() if state in BELIEVED and sees("guest", word)}


@pytest.mark.both_stores
def test_the_engine_does_as_the_model_says(tmp_path, database):
    chosen = settings(
        max_examples=RUNS // 4 if database else RUNS,
        stateful_step_count=30,
        deadline=None,
        phases=[Phase.generate],  # shrinking a failure takes minutes
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(lambda: Machine(tmp_path, database)), settings=chosen)
