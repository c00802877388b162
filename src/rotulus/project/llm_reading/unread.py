"""The queue of episodes that no model has read yet, and storing what a model finds in them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.text.terms import GENERIC_TERMS, content_terms
from rotulus.core.values.claims import BELIEF, FactKind
from rotulus.core.values.episodes import NOTABLE
from rotulus.core.values.errors import Refused
from rotulus.core.values.records import BELIEVED, EPISODES, FACTS, PROJECT, Record, State, personal
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.llm import findings, prompt
from rotulus.facts.llm.changes import Changes
from rotulus.facts.llm.material import Dropped, EpisodeText, Material
from rotulus.facts.reconcile import Reconciler
from rotulus.project.context import own_lines
from rotulus.project.exclusions import Exclusions
from rotulus.project.llm_reading import episode_text

QUEUED_EPISODES_MAX = 300  # the best; the others wait for a later run
COMMITS_READ_MAX = 30  # the latest that explain something
UNREADABLE_REPLIES_MAX = 3  # after this many about an episode, it waits for another model
_HELD_SHARE, _LINES_SHARE = 0.15, 0.1  # of a batch's size, on top of its episodes
_RELATED_SHARE_MIN = 0.3  # of a held fact's or a line's terms, in one episode

# The local state holds digests of where the episodes are, and no text.
_STATE_PREFIX = "model-"
_EPISODE, _READ = "model-episode:", "read"


@dataclass
class Outcome:
    facts: dict[str, str] = field(default_factory=dict)  # the state of each, by its id
    dropped: list[Dropped] = field(default_factory=list)

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(one.why for one in self.dropped))


class Queue:
    """A project's unread episodes, the most valuable first. `reader` names the model, and `chars` is a batch's size."""

    def __init__(self, engine: Engine, principal: Principal, project: Project, reader: str, chars: int) -> None:
        self._engine, self._principal, self._project, self.chars = engine, principal, project, chars
        self._excluded = Exclusions(engine, project)
        self._reader = sha256(reader.encode(errors="replace")).hexdigest()[:8]
        self._labels = (PROJECT, personal(principal.actor))
        with engine.gate.read(principal, project.workspace) as reading:
            self._state = reading.local_state(_STATE_PREFIX)
            unread = self._unread(reading)
            self._ids = {episode_text.digest(record): record.id for record in unread[:QUEUED_EPISODES_MAX]}
            self._waiting = self._texts(reading, self._ids)
        self.left = len(self._waiting) + len(unread[QUEUED_EPISODES_MAX:])

    def batches(self) -> list[list[EpisodeText]]:
        """Each episode goes into the first batch that has room for it."""
        found: list[list[EpisodeText]] = []
        rooms: list[int] = []
        for episode in self._waiting:
            size = len(episode.text)
            place = next((index for index, room in enumerate(rooms) if size <= room), len(rooms))
            if place == len(rooms):
                found.append([])
                rooms.append(self.chars)
            found[place].append(episode)
            rooms[place] -= size
        return found

    def material(self, batch: Sequence[EpisodeText]) -> Material:
        """The batch is read from the store again, so that nothing is sent which has been forgotten meanwhile."""
        with self._engine.gate.read(self._principal, self._project.workspace) as reading:
            episodes = self._texts(reading, [episode.id for episode in batch])
            facts = {_name(record): record for record in self._open_facts(reading)}
        subjects = [set(content_terms(episode.text)) for episode in episodes]
        lines = {f"{line.file}:{line.number}": line for line in own_lines.for_a_model(self._project, self._excluded)}
        held = _related({name: record.text for name, record in facts.items()}, subjects, self.chars * _HELD_SHARE)
        near = _related({name: line.text for name, line in lines.items()}, subjects, self.chars * _LINES_SHARE)
        return Material(tuple(episodes), {name: facts[name] for name in held}, {name: lines[name] for name in near})

    def store_answer(
        self, batch: Sequence[EpisodeText], material: Material, answer: prompt.Answer, checkout: Checkout
    ) -> Outcome:
        """The facts and the note that the batch was read are saved together."""
        checked, dropped = findings.check(answer.findings, material, checkout)
        outcome = Outcome(dropped=dropped)
        updates = {
            _EPISODE + episode.id: _READ if answer.whole else f"{self._reader} {self._failures(episode.id) + 1}"
            for episode in batch
        }
        with self._engine.gate.write(self._principal, self._project.workspace) as writing:
            if checked:
                self._change_facts(writing, checked, material, outcome)
            writing.put_local_state(updates)
        self._state |= updates
        if answer.whole:
            self._waiting = [episode for episode in self._waiting if _EPISODE + episode.id not in updates]
            self.left -= len(batch)
        return outcome

    def _change_facts(
        self, writing: WriteTransaction, checked: Sequence[findings.Checked], material: Material, outcome: Outcome
    ) -> None:
        reconciler = Reconciler(writing)
        changes, ids = Changes(writing, reconciler), list[str]()
        for one in checked:
            finding = one.finding
            try:
                lines = self._contradicted(one, material) if finding.action == prompt.CONTRADICTS else []
                made = changes.make(one, [material.held[name].id for name in finding.ids if name in material.held])
            except Refused as refusal:
                outcome.dropped.append(Dropped(finding.text, finding.quote, refusal.message))
                continue
            ids += made
            for line in lines:
                own_lines.note_contradiction(writing, line, made[0])
        reconciler.settle()
        outcome.facts = {fact_id: reconciler.current(fact_id).state.value for fact_id in ids}

    def _contradicted(self, checked: findings.Checked, material: Material) -> list[own_lines.OwnLine]:
        lines = [material.lines[name] for name in checked.finding.ids if name in material.lines]
        if not lines:
            raise Refused("it names no context line that was shown")
        if checked.said.weight < BELIEF:
            raise Refused("its quote is too weak to contradict a line")
        if any(own_lines.committed_at(self._project, line) > checked.said.at for line in lines):
            raise Refused("the line was written after its quote")
        return lines

    def _unread(self, reading: ReadTransaction) -> list[Record]:
        """Conversations come before commits, whose messages a reader of the code can find."""
        found = [record for record in reading.records.all(EPISODES) if record.label in self._labels]
        commits = [
            r for r in found if not r.episode.conversation and any(q.weight >= NOTABLE for q in r.episode.quotes)
        ]
        commits = sorted(commits, key=lambda record: (-record.valid_from, record.key))[:COMMITS_READ_MAX]
        ranked = []
        for record in (*(one for one in found if one.episode.conversation), *commits):
            name = episode_text.digest(record)
            if self._state.get(_EPISODE + name) != _READ and self._failures(name) < UNREADABLE_REPLIES_MAX:
                rank = self._failures(name), not record.episode.conversation, -episode_text.value(record)
                ranked.append(((*rank, -record.valid_from, record.text), record))
        return [record for _, record in sorted(ranked, key=lambda pair: pair[0])]

    def _texts(self, reading: ReadTransaction, names: Iterable[str]) -> list[EpisodeText]:
        records = filter(None, (reading.records.get(self._ids[name]) for name in names))
        return list(filter(None, (episode_text.of(reading, record, self._excluded, self.chars) for record in records)))

    def _open_facts(self, reading: ReadTransaction) -> list[Record]:
        """Those that were said. What the code shows is not a model's to change."""
        found = reading.records.all(FACTS._replace(states=(*BELIEVED, State.CANDIDATE, State.DISPUTED)))
        found = [r for r in found if r.label in self._labels and r.fact.kind is not FactKind.STACK and not r.fact.about]
        evidence = reading.records.evidence([record.id for record in found])
        spoken = (r for r in found if all(item.voice is not Voice.CODE for item in evidence[r.id].values()))
        return [record for record in spoken if not self._excluded.is_named_in(record.text)]

    def _failures(self, name: str) -> int:
        reader, _, count = self._state.get(_EPISODE + name, "").partition(" ")
        return int(count) if reader == self._reader else 0


def start_over(engine: Engine, principal: Principal, workspace: Workspace) -> None:
    """Take every episode as unread."""
    with engine.gate.write(principal, workspace) as writing:
        writing.put_local_state(dict.fromkeys(writing.local_state(_STATE_PREFIX)))


def _name(record: Record) -> str:
    """Unlike an id, it is the same in every store, so the same material makes the same request."""
    return "f" + sha256(f"{record.label.space} {record.key}".encode(errors="replace")).hexdigest()[:6]


def _related(texts: Mapping[str, str], subjects: Sequence[set[str]], room: float) -> list[str]:
    """The names of the texts that are on the subject of some episode, the closest first, while they fit."""
    shares = {}
    for name, text in texts.items():
        own = set(content_terms(text)) - GENERIC_TERMS
        shares[name] = max((len(own & subject) for subject in subjects), default=0) / max(len(own), 1)
    kept = []
    for name in sorted(texts, key=lambda one: (-shares[one], one)):
        if shares[name] >= _RELATED_SHARE_MIN and len(texts[name]) <= room:
            kept.append(name)
            room -= len(texts[name])
    return kept
