"""The queue of passages that no model has read yet, and storing the facts that a model finds in them."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen, sentences
from rotulus.core.values.errors import SourceError
from rotulus.core.values.records import RecordKind, personal
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.core.workspaces import Project
from rotulus.facts import erasure
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.identity import GAP, Blocklist
from rotulus.facts.llm import findings as checks
from rotulus.facts.llm import passages, prompt
from rotulus.facts.llm.duplicates import Duplicates
from rotulus.facts.llm.passages import Excerpt, Passage
from rotulus.facts.llm.prompt import Finding
from rotulus.facts.reconcile import Reconciler
from rotulus.project.transcripts.own_steps import StepSource
from rotulus.project.transcripts.reader import Transcript

QUEUED_PASSAGES_MAX = 2000  # the best; the others wait for a later run
UNREADABLE_REPLIES_MAX = 3  # after this many about a passage, it waits for another model

# The cache: digests of where the passages are, and of the transcripts that have none left. It holds no text.
_STATE_PREFIX = "model-"
_PASSAGE, _TRANSCRIPT, _READ = "model-passage:", "model-transcript:", "read"


@dataclass
class Outcome:
    facts: dict[str, str] = field(default_factory=dict)  # the state of each, by its id
    dropped: Counter[str] = field(default_factory=Counter)


class Queue:
    """The unread passages of some transcripts, best first. `reader` names the model."""

    def __init__(
        self, engine: Engine, principal: Principal, project: Project, found: Sequence[Transcript], reader: str
    ) -> None:
        self._engine, self._principal, self._workspace = engine, principal, project.workspace
        self._source = StepSource(engine, project)
        self._reader = sha256(reader.encode(errors="replace")).hexdigest()[:8]
        with engine.gate.read(principal, project.workspace) as reading:
            self._state = reading.local_state(_STATE_PREFIX)
        self.left = 0
        self._waiting = heapq.nlargest(QUEUED_PASSAGES_MAX, self._unread(found), key=self._rank)

    def batches(self, chars: int) -> list[list[Passage]]:
        found: list[list[Passage]] = []
        room = 0
        for passage in self._waiting:
            if passage.chars > room:
                found.append([])
                room = chars
            found[-1].append(passage)
            room -= passage.chars
        return found

    def shown(self, batch: Sequence[Passage]) -> str:
        """The batch as a model is given it."""
        return prompt.data(self._without_forgotten(batch))

    def store_answer(
        self, batch: Sequence[Passage], answer: prompt.Answer, checkout: Checkout, outcome: Outcome
    ) -> None:
        """The facts and the note that their passages were read are saved together."""
        claims = checks.claims(answer.findings, self._without_forgotten(batch), checkout, outcome.dropped)
        updates = {
            _PASSAGE + passage.id: _READ if answer.whole else f"{self._reader} {self._failures(passage) + 1}"
            for passage in batch
        }
        with self._engine.gate.write(self._principal, self._workspace) as writing:
            reconciler, duplicates = Reconciler(writing), Duplicates(writing) if claims else None
            ids = [duplicates.absorb(reconciler, screen.claim(claim)) for claim in claims] if duplicates else []
            reconciler.settle()
            writing.put_local_state(updates)
            outcome.facts |= {id: reconciler.current(id).state.value for id in ids if id}
        outcome.dropped += Counter("it was rejected or forgotten" for id in ids if id is None)
        self._state |= updates
        if answer.whole:
            self._waiting = [passage for passage in self._waiting if _PASSAGE + passage.id not in updates]
            self.left -= len(batch)

    def _unread(self, found: Sequence[Transcript]) -> Iterator[Passage]:
        changed = [t for t in found if self._state.get(_transcript_key(t)) != t.stamp]
        seen, finished = set[str](), {}
        for done, transcript in enumerate(changed):
            self._engine.progress("Choosing passages", done, len(changed))
            unread = False
            try:
                for passage in passages.select(self._source.users_own(transcript)):
                    if self._state.get(_PASSAGE + passage.id) == _READ:
                        continue
                    unread = True
                    if passage.id not in seen and self._failures(passage) < UNREADABLE_REPLIES_MAX:
                        seen.add(passage.id)
                        self.left += 1
                        yield passage
            except SourceError:  # reading it with no model has said why
                continue
            if not unread:
                finished[_transcript_key(transcript)] = transcript.stamp
        if finished:
            with self._engine.gate.write(self._principal, self._workspace) as writing:
                writing.put_local_state(finished)

    def _failures(self, passage: Passage) -> int:
        reader, _, count = self._state.get(_PASSAGE + passage.id, "").partition(" ")
        return int(count) if reader == self._reader else 0

    def _rank(self, passage: Passage) -> tuple[int, float, int]:
        return -self._failures(passage), passage.worth, passage.excerpts[-1].step.at

    def _without_forgotten(self, batch: Sequence[Passage]) -> Sequence[Passage]:
        with self._engine.gate.read(self._principal, self._workspace) as reading:
            blocklist = Blocklist(reading)
            if not blocklist.has_forgotten:
                return batch
            return [p._replace(excerpts=tuple(_cleaned(reading, blocklist, e) for e in p.excerpts)) for p in batch]


def start_over(engine: Engine, principal: Principal, workspace: Workspace) -> None:
    """Take every passage as unread."""
    with engine.gate.write(principal, workspace) as writing:
        writing.put_local_state(dict.fromkeys(writing.local_state(_STATE_PREFIX)))


def answered(findings: Sequence[Finding]) -> prompt.Answer:
    return prompt.Answer(list(findings[: prompt.FACTS_PER_REPLY_MAX]), whole=True)


def _cleaned(reading: ReadTransaction, blocklist: Blocklist, excerpt: Excerpt) -> Excerpt:
    """The transcript still has what `forget` took out of the stored turn."""
    visibility = personal(reading.principal.actor).visibility
    is_gone = blocklist.forgot_turn(visibility, excerpt.step.id, excerpt.step)
    text = GAP if is_gone else erasure.without_forgotten(blocklist, excerpt.step.text)
    held = reading.records.with_key(RecordKind.TURN, excerpt.step.id, visibility)
    if held and GAP in held.text:
        said = (text[start:end] for start, end in sentences.spans(text))
        text = erasure.without(text, [sentence for sentence in said if sentence not in held.text])
    return excerpt._replace(step=excerpt.step._replace(text=text))


def _transcript_key(transcript: Transcript) -> str:
    return _TRANSCRIPT + sha256(f"{transcript.path}\n{transcript.part}".encode(errors="replace")).hexdigest()[:32]
