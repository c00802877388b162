"""Finding every place where the store holds a fact's words, and taking them out."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction, shelves
from rotulus.core.text import gist, sentences
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import NAMED_KINDS, Evidence, Source
from rotulus.core.values.records import FACTS, TURNS, Filter, Record, RecordKind, new_id
from rotulus.core.values.steps import Voice
from rotulus.facts import identity, memory_rules
from rotulus.facts.identity import GAP
from rotulus.facts.reconcile import Reconciler

# An agent repeats what it was told in its next few turns, in words of its own.
_ECHO_TURNS = 3
_EVERY = 1 << 62


class Erasure(NamedTuple):
    facts: list[Record]  # the fact, then any others that restate it
    turns: dict[str, str]  # each turn that quotes or restates it, with what is left of its text
    passages: list[str]  # the words that go, wherever else they are quoted
    pages: dict[str, list[str]]  # each page, document or chunk that has such words in any version, with them


def plan(reading: ReadTransaction, fact: Record, *, alone: bool = False) -> Erasure:
    """Unless it goes `alone`, the facts that restate it go too."""
    wordings = {revision.record.text for revision in reading.records.revisions(fact.id)}
    gists = [gist.of(wording) for wording in wordings]
    words = sorted({term for wording in wordings for term in gist.of(wording).words | set(terms(wording))})
    words = [word for word in words if gist.of(word).words]
    facts = [fact]
    if fact.fact.kind not in NAMED_KINDS and not alone:
        others = (record for record in _with_any(reading, words, FACTS) if record.id != fact.id)
        others = (record for record in others if record.fact.kind not in NAMED_KINDS)
        facts += [record for record in others if any(gist.restates(gist.of(record.text), said) for said in gists)]
    facts += [record for record in memory_rules.inferred_from(reading, facts) if record not in facts]
    said = [item for found in reading.records.evidence([f.id for f in facts]).values() for item in found.values()]
    quotes = {item.quote for item in said if item.quote and item.voice is not Voice.CODE}
    turns = _with_any(reading, words + [word for quote in quotes for word in gist.of(quote).words], TURNS)
    sources = [turn for turn in turns if any(_came_from(item, turn) for item in said)]
    repeats = {turn.id: [one for one in _sentences(turn.text) if _repeats_any(one, gists)] for turn in turns}
    sources += [turn for turn in turns if repeats[turn.id] and turn not in sources]
    peculiar = _peculiar(words, turns, sources)
    left, passages = {}, set(quotes)
    for turn in turns:
        echoes = any(turn.parent == s.parent and 0 <= turn.position - s.position <= _ECHO_TURNS for s in sources)
        gone = [quote for quote in quotes if quote in turn.text and (turn in sources or len(quote.split()) > 2)]
        gone += repeats[turn.id]
        if echoes:
            gone += [sentence for sentence in _sentences(turn.text) if peculiar & set(terms(sentence))]
        if gone:
            left[turn.id] = without(turn.text, gone)
            passages.update(gone)
    pages = _in_pages(reading, words, gists, [quote for quote in quotes if len(quote.split()) > 2])
    return Erasure(facts, left, sorted(passages.union(*pages.values())), pages)


def carry_out(writing: WriteTransaction, erasure: Erasure) -> None:
    bar = identity.Blocklist(writing)
    for record in erasure.facts:
        writing.forget(record.id, bar.digests(record))
    take_out(writing, erasure)


def taught_by(reading: ReadTransaction, turn: Record) -> list[tuple[Record, bool]]:
    """The facts that have evidence from a turn, each with whether it has no other."""
    known = reading.records.all(FACTS)
    evidence = reading.records.evidence([fact.id for fact in known])
    sources = ((fact, [_came_from(item, turn) for item in evidence[fact.id].values()]) for fact in known)
    return [(fact, all(from_it)) for fact, from_it in sources if any(from_it)]


def forget_turn(writing: WriteTransaction, turn: Record) -> None:
    """The turn, and its words where a fact quotes them. `turn` is as it was before any of its facts were forgotten."""
    first, *others = identity.Blocklist(writing).digests_of_turn(turn)
    writing.forget(turn.id, first)
    for digests in others:
        writing.add_tombstone(new_id(), turn.label, digests)
    for fact in writing.records.all(FACTS):
        writing.rewrite_evidence(fact.id, lambda item: item._replace(quote=GAP) if _came_from(item, turn) else item)


def take_out(writing: WriteTransaction, erasure: Erasure) -> None:
    """The facts' words, from all other records."""
    for turn_id, text in erasure.turns.items():
        writing.reword(turn_id, text)
    for page_id in _pages_behind(writing, erasure.pages):
        writing.rewrite_versions(page_id, lambda version: version)
    for page_id, gone in erasure.pages.items():
        writing.rewrite_versions(page_id, partial(record_without, gone))
    for page_id, gone in erasure.pages.items():
        _take_out_of_memories(writing, page_id, gone)
    gone_ids = {record.id for record in erasure.facts}
    gone_keys = {record.key for record in erasure.facts}

    def rewrite(key: str, item: Evidence) -> Evidence:
        if item.successor and not gone_keys.isdisjoint(identity.successor_keys(item.successor, key)):
            return item._replace(successor="", quote=GAP)
        whole = len(item.quote.split()) > 2 and any(item.quote in passage for passage in erasure.passages)
        return item._replace(quote=GAP if whole else without(item.quote, erasure.passages))

    reconciler = Reconciler(writing)
    for record in writing.records.all(FACTS):
        writing.rewrite_evidence(record.id, partial(rewrite, record.key))
        if record.successor in gone_ids:
            reconciler.touch(record)
    for record in erasure.facts:
        reconciler.touch_around(record)
    reconciler.settle_wholly()


def _pages_behind(writing: WriteTransaction, rewritten: Collection[str]) -> list[str]:
    """The copy of a write that lost stands for one of its page's shared events, so the page must be stated anew too."""
    copies = (page_id for page_id in rewritten if not writing.shared.of_record(page_id))
    behind = {lost.record for copy in copies for lost in writing.shared.starting_with(copy)}
    return [page_id for page_id in sorted(behind) if page_id not in rewritten and writing.records.get(page_id)]


def _take_out_of_memories(writing: WriteTransaction, document: str, gone: Sequence[str]) -> None:
    """They carry their document's metadata, as it is or as it was."""
    for record in writing.records.numbered(writing.memories.numbers(shelves.from_source(document), Filter())).values():
        ever = [revision.record.metadata for revision in writing.records.revisions(record.id)]
        if any(_mapped(one, partial(without, passages=gone)) != one for one in ever):
            cleaned = _mapped(record.metadata, partial(without, passages=gone))
            writing.revise(record._replace(metadata=cleaned), "part of its metadata was forgotten")
            writing.reword(record.id, record.text)


def without(text: str, passages: Iterable[str]) -> str:
    for passage in sorted(passages, key=len, reverse=True):
        text = text.replace(passage, GAP)
    return text


def without_forgotten(bar: identity.Blocklist, text: str) -> str:
    """A new turn, less the sentences that restate what was forgotten."""
    if not bar.has_forgotten:
        return text
    return without(text, [sentence for sentence in _sentences(text) if bar.restates_forgotten(sentence)])


def metadata_without_forgotten(bar: identity.Blocklist, metadata: Mapping[str, Any]) -> Any:
    return _mapped(metadata, partial(without_forgotten, bar)) if bar.has_forgotten else metadata


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {change(name): _mapped(inner, change) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def _strings(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [*value, *_strings(list(value.values()))]
    if isinstance(value, list | tuple):
        return [text for inner in value for text in _strings(inner)]
    return [value] if isinstance(value, str) else []


def _in_pages(
    reading: ReadTransaction, words: Sequence[str], gists: Sequence[gist.Gist], quotes: Sequence[str]
) -> dict[str, list[str]]:
    """Earlier versions are in no index, so every page is looked through."""
    found, stems = {}, [word[: max(len(word) - 1, 3)] for word in words]
    whole = reading.records.all(Filter(kinds=(RecordKind.PAGE, RecordKind.DOCUMENT)))

    def look_through(record: Record, *, has_past: bool) -> bool:
        versions = (record, *(one.record for one in (reading.records.revisions(record.id) if has_past else ())))
        texts = {text for one in versions for text in (one.text, *_beside_text(one))}
        likely = [text for text in texts if 2 * sum(map(text.casefold().__contains__, stems)) >= len(stems)]
        gone = [quote for text in likely for quote in quotes if quote in text]
        gone += [sentence for text in likely for sentence in _sentences(text) if _repeats_any(sentence, gists)]
        names = (text for text in likely if record.kind is not RecordKind.PAGE and " " not in text)
        gone += [name for name in names if _repeats_any(re.sub(r"[\W_]+", " ", unquote(name)), gists)]
        if gone:
            found[record.id] = gone
        return bool(gone)

    for record in _with_any(reading, words, Filter(kinds=(RecordKind.CHUNK,))):
        look_through(record, has_past=False)
    for record in whole:
        is_page = record.kind is RecordKind.PAGE
        has_past = (record.page.version if is_page else record.document.revision) > 1
        if (look_through(record, has_past=has_past) or has_past) and not is_page:
            for chunk in reading.records.children(record.id):  # they hold its metadata, and their former headings
                look_through(chunk, has_past=has_past)
    return found


def _beside_text(record: Record) -> tuple[str, ...]:
    """PKF can hold words in comments and attributes, which its Markdown lacks."""
    if record.kind is RecordKind.DOCUMENT:
        detail = record.document
        return (detail.context, detail.ref, detail.url, detail.name, *_strings(record.metadata))
    if record.kind is RecordKind.CHUNK:
        return (*record.chunk.title.split(" > "), *_strings(record.metadata))
    if record.kind is not RecordKind.PAGE:
        return ()
    page = record.page
    return (page.title, page.description, page.pkf, *page.front.splitlines(), *page.sources)


def record_without(passages: Sequence[str], record: Record) -> Record:
    """Markup can split a sentence, so a PKF page that loses words goes on as its Markdown."""
    cleaned = record._replace(text=without(record.text, passages))
    if record.kind in (RecordKind.DOCUMENT, RecordKind.CHUNK):
        cleaned = cleaned._replace(metadata=_mapped(record.metadata, partial(without, passages=passages)))
    if record.kind is RecordKind.DOCUMENT:
        title, name, context = (
            without(getattr(record.document, part), passages) for part in ("title", "name", "context")
        )
        ref, url = (one * (without(one, passages) == one) for one in (record.document.ref, record.document.url))
        detail = record.document._replace(title=title, name=name, context=context, ref=ref, url=url)
        return cleaned._replace(detail=detail, key=record.key if ref == record.document.ref else f"={record.id}")
    if record.kind is RecordKind.CHUNK:
        said = f"{record.chunk.speaker}: "
        text = (
            said + cleaned.text if record.text.startswith(said) and not cleaned.text.startswith(said) else cleaned.text
        )
        return cleaned._replace(text=text, detail=record.chunk._replace(title=without(record.chunk.title, passages)))
    if record.kind is not RecordKind.PAGE:
        return cleaned
    page = record.page
    cleaned = cleaned.with_page(
        title=without(page.title, passages),
        description=without(page.description, passages),
        front=page.front if without(page.front, passages) == page.front else "",  # a gap would break its YAML
        sources=tuple(source for source in page.sources if without(source, passages) == source),
    )
    if cleaned == record and without(page.pkf, passages) == page.pkf:
        return record
    left = unquote(cleaned.text)
    links = (link for link in page.links if unquote(link.href).removeprefix("/") in left)
    return cleaned.with_page(pkf="", links=tuple(links))


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences.spans(text)]


def _repeats_any(sentence: str, facts: Sequence[gist.Gist]) -> bool:
    """To deny or question a fact gives its words away too."""
    heard = gist.of(sentence)
    return any(gist.restates(heard, fact) or (len(fact.words) > 1 and fact.words <= heard.words) for fact in facts)


def _came_from(item: Evidence, turn: Record) -> bool:
    return item.source is Source.TURN and item.ref == turn.turn.ref and item.origin in ("", turn.parent)


def _with_any(reading: ReadTransaction, words: Sequence[str], only: Filter) -> list[Record]:
    found = reading.index.matching([[word] for word in set(words)], only, _EVERY) if words else {}
    return list(reading.records.numbered(list(found)).values())


def _peculiar(words: Sequence[str], turns: Sequence[Record], sources: Sequence[Record]) -> set[str]:
    """The fact's words that were not in use before it was stated, nor in a conversation that does not state it."""
    first = {source.parent: source.position for source in sorted(sources, key=lambda source: -source.position)}
    elsewhere = (turn for turn in turns if turn.position < first.get(turn.parent, _EVERY))
    return set(words).difference(*(terms(turn.text) for turn in elsewhere))
