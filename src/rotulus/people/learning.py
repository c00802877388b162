"""Learning memories from a document or a conversation, and withdrawing them when it changes or goes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction, shelves
from rotulus.core.engine import Engine
from rotulus.core.jobs import runner
from rotulus.core.text import screen
from rotulus.core.values.claims import Claim, Evidence, FactKind, Source
from rotulus.core.values.limits import QUOTE_CHARS_MAX
from rotulus.core.values.records import PROJECT, TURNS, Record
from rotulus.core.values.steps import Step, Voice, voice_of
from rotulus.core.values.time import Instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import identity
from rotulus.facts import service as facts
from rotulus.people import claims as memory_claims
from rotulus.people import extract
from rotulus.people.extract.clauses import FULL_NAME

NOTE_CHARS_MAX = 1000  # a text up to this long was saved to be remembered, so all that it states is kept

_ROLE = r"user|human|customer|assistant|agent|ai|bot|model|system|developer|tool|function"
_SPEAKER = re.compile(rf"^[ \t]*(?:\*\*|\[)?(?P<name>(?i:{_ROLE})|{FULL_NAME})(?:\]:?|:\*\*|\*\*:|:)\s", re.M)
_NAMING = re.compile(
    rf"(?i:user(?:'s name)? is(?: named| called)?|user,|(?:conversations?|chats?) (?:with|between)|about) ({FULL_NAME})"
)


class Passage(NamedTuple):
    text: str
    speaker: str = ""  # a role or a name; empty for a document's own text
    at: Instant | None = None  # with none, a sentence is dated when it is first seen


def ask_model(
    engine: Engine, principal: Principal, workspace: Workspace, source: str, visibility: str = PROJECT.visibility
) -> None:
    """Have the configured model, if there is one, read what is new in a document or conversation. A job does it."""
    if engine.settings.get("provider", workspace.name) not in ("none", "off"):
        runner.queue(engine, principal, workspace, "memories", source, {"visibility": visibility})


def learn_in(
    writing: WriteTransaction,
    document: str,
    passages: Sequence[Passage],
    *,
    metadata: Mapping[str, Any] | None = None,
    context: str = "",
    visibility: str = PROJECT.visibility,
    group: str = "",
) -> list[str]:
    """Learn from passages that are the document's whole current content. Returns the ids of its memories.

    If that withdrew something, the caller purges the files.
    """
    rules.check_label(writing.principal, PROJECT._replace(visibility=visibility))
    labels = facts.checked_metadata(metadata)
    held = [item for found in memory_claims.evidence_from(writing, document).values() for item in found.values()]
    named = _NAMING.search(context)
    name = named[1] if named else memory_claims.user_name(writing, visibility)
    spoken = [part for passage in passages for part in _by_speaker(passage._replace(text=screen.text(passage.text)))]
    claims = list(_claims(document, spoken, name, {(item.ref, item.quote): item.at for item in held}, writing.now))
    claims = [memory_claims.grouped(claim, group) for claim in claims]
    stated = {(identity.key(claim), claim.evidence[0]) for claim in map(screen.claim, claims)}
    whole = "\n".join(passage.text for passage in spoken)

    def is_gone(record: Record, item: Evidence) -> bool:
        return item.quote not in whole if item.ref.endswith(extract.BY_MODEL) else (record.key, item) not in stated

    memory_claims.withdraw(writing, document, is_gone)
    ids = memory_claims.reconcile_claims(writing, ((claim, labels) for claim in claims), visibility)
    for record in memory_claims.newest_in_group(writing, shelves.from_source(document)) if held else ():
        if record.metadata != labels and record.fact.about and record.fact.about.sources == (document,):
            writing.revise(record._replace(metadata=labels), "its document's metadata changed")
    return ids


def is_left_to_memories(claim: Claim) -> bool:
    """Whether a claim is stored as a memory only. A copy as a project fact would never be replaced."""
    is_kept = extract.tells if claim.kind is FactKind.PREFERENCE else extract.is_personal
    return all(is_kept(item.quote) for item in claim.evidence)


def withdraw(writing: WriteTransaction, source: str) -> int:
    """Erase what rested on this document or conversation alone, and count that. The caller purges the files."""
    return memory_claims.withdraw(writing, source, lambda record, item: True)


def _by_speaker(passage: Passage) -> Iterator[Passage]:
    """A text whose lines open with roles, or with names that come back, is a conversation."""
    found = [] if passage.speaker else list(_SPEAKER.finditer(passage.text))
    names = Counter(match["name"] for match in found)
    has_roles = any(re.fullmatch(_ROLE, name, re.I) for name in names)
    found = [one for one in found if re.fullmatch(_ROLE, one["name"], re.I) or (not has_roles and len(names) > 1)]
    if not has_roles and (max(names.values(), default=0) < 2 and not re.search(r":\W* I\b", passage.text)):
        found = []
    yield passage._replace(text=passage.text[: found[0].start()] if found else passage.text)
    for match, following in zip(found, [*found[1:], None], strict=False):
        text = passage.text[match.end() : following.start() if following else None]
        yield passage._replace(text=text, speaker=match["name"])


def _claims(
    document: str, passages: Iterable[Passage], name: str, dated: Mapping[tuple[str, str], Instant], now: Instant
) -> Iterator[Claim]:
    """Each sentence is a moment later than the one before, so that of two rivals the later one stands."""
    passages = [passage for passage in passages if passage.text.strip()]
    is_note = not any(p.speaker for p in passages) and sum(len(p.text) for p in passages) <= NOTE_CHARS_MAX
    seen, place, last = Counter[str](), 0, dict[str, list[str]]()
    for passage in passages:
        if voice_of(passage.speaker) is Voice.AGENT:
            continue
        is_wary, earlier = not is_note and not passage.speaker, last.get(passage.speaker, [])
        listener = extract.Listener(screen.text(passage.speaker), name, wary=is_wary, earlier=earlier.copy)
        last[passage.speaker] = [*earlier, passage.text][-extract.REPAIRED_SENTENCES_MAX :]
        for sentence in extract.own_sentences(passage.text):
            seen[sentence] += 1
            ref = document if seen[sentence] == 1 else f"{document}#{seen[sentence]}"
            at = dated.get((ref, sentence[:QUOTE_CHARS_MAX]), now + place) if passage.at is None else passage.at + place
            said = Evidence(Source.DOCUMENT, ref, sentence, at, Voice.HUMAN, origin=document)
            yield from listener.hear(said) or filter(None, [extract.note(said)] if is_note else [])
            place += 1


def learn_turns(
    writing: WriteTransaction, turns: Sequence[tuple[Step, str, Mapping[str, Any]]], visibility: str, *, resent: bool
) -> None:
    """Learn from screened turns of one conversation, with their speakers and metadata. Some may be `resent`."""
    if not turns:
        return
    conversation, name = turns[0][0].conversation, memory_claims.user_name(writing, visibility)
    held = (
        [item for found in memory_claims.evidence_from(writing, conversation).values() for item in found.values()]
        if resent
        else []
    )
    dated, listeners = {(item.ref, item.quote): item.at for item in held}, dict[str, extract.Listener]()
    claims, place = list[tuple[Claim, Mapping[str, Any]]](), 0
    for step, speaker, metadata in turns:
        if speaker not in listeners:
            earlier = partial(_said_before, writing, step, speaker, visibility)
            listeners[speaker] = extract.Listener(speaker, name, earlier=earlier)
        listener = listeners[speaker]
        for sentence in extract.own_sentences(step.text) if step.voice is Voice.HUMAN else ():
            at = dated.get((step.id, sentence[:QUOTE_CHARS_MAX]), step.at + place)
            heard = listener.hear(Evidence(Source.TURN, step.id, sentence, at, Voice.HUMAN, origin=conversation))
            claims += [(claim, metadata) for claim in heard]
            place += 1
    if held:
        sent, stated = {step.id: step.text for step, _, _ in turns}, {screen.claim(c).evidence[0] for c, _ in claims}

        def is_gone(record: Record, item: Evidence) -> bool:
            if (turn := item.ref.removesuffix(extract.BY_MODEL)) not in sent:
                return False
            return item not in stated if turn == item.ref else item.quote not in sent[turn]

        memory_claims.withdraw(writing, conversation, is_gone)
    memory_claims.reconcile_claims(writing, claims, visibility)


def _said_before(writing: WriteTransaction, step: Step, speaker: str, visibility: str) -> list[str]:
    """The speaker's last stored turns before this one."""
    held = writing.records.all(TURNS._replace(visibility=visibility, parent=step.conversation))
    held.sort(key=lambda record: record.position)
    before = takewhile(lambda record: record.turn.ref != step.id, held)
    return [record.text for record in before if record.turn.speaker == speaker][-extract.REPAIRED_SENTENCES_MAX :]
