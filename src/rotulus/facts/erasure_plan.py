"""Finding every place where the store holds a fact's words. It only reads, so the plan can be shown first."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction, record_to_json
from rotulus.core.erase import cleaning
from rotulus.core.text import gist, passages, sentences
from rotulus.core.text.passages import Cleaner
from rotulus.core.text.terms import key_terms
from rotulus.core.values import kinds
from rotulus.core.values.claims import NAMED_KINDS, Evidence, Source
from rotulus.core.values.episodes import Work
from rotulus.core.values.people import BY_MODEL
from rotulus.core.values.records import EPISODES, FACTS, TURNS, Filter, Record, RecordKind, Space
from rotulus.core.values.steps import Voice
from rotulus.facts import identity, memory_rules

# An agent repeats what it was told in its next few turns, in words of its own.
_ECHO_TURNS = 3
_QUOTE_WORDS_MIN = 3  # a shorter quote is too common to be erased outside the turn that it came from
_EVERY = 1 << 62


class Plan(NamedTuple):
    facts: list[Record]  # the fact, then those that restate it or were inferred from it
    shortened: list[tuple[Record, str]]  # the facts that say more than it, each with what is left of its text
    cleaner: Cleaner
    turns: dict[str, str]  # each turn that quotes or restates it, with what is left of its text
    others: list[Record]  # records of other kinds that have its words in any version
    protected: list[Record]  # entries that have them, and that the crisis space must keep


class _Wordings:
    """All the words in which a fact has been put."""

    def __init__(self, reading: ReadTransaction, fact: Record) -> None:
        texts = {revision.record.text for revision in reading.records.revisions(fact.id)} | {fact.text}
        self._is_strict = fact.fact.about is not None
        self._gists = [self._gist_of(text) for text in texts]
        self.meaning = frozenset().union(*(said.words for said in self._gists))
        spellings = self.meaning.union(*map(key_terms, texts))
        self.words = sorted(word for word in spellings if gist.of(word).words)
        self._stems = [word[: max(len(word) - 1, 3)] for word in self.words]

    def may_be_in(self, text: str) -> bool:
        return 2 * sum(map(text.casefold().__contains__, self._stems)) >= len(self._stems)

    def are_restated_by(self, text: str) -> bool:
        heard = self._gist_of(text)
        return any(self._restates(heard, said) for said in self._gists)

    def stated_words(self, sentence: str) -> frozenset[str]:
        """To deny or question a fact gives its words away too."""
        heard = self._gist_of(sentence)
        is_stated = (
            self._restates(heard, said) or (len(said.words) > 1 and said.words <= heard.words) for said in self._gists
        )
        return heard.words & self.meaning if any(is_stated) else frozenset()

    def _gist_of(self, text: str) -> gist.Gist:
        return gist.strict(text) if self._is_strict else gist.of(text)

    def _restates(self, heard: gist.Gist, said: gist.Gist) -> bool:
        return gist.restates(heard, said) and (not self._is_strict or said.words <= heard.words)


def for_fact(reading: ReadTransaction, fact: Record, *, alone: bool = False) -> Plan:
    """Plan the erasure of a fact and, unless `alone`, of the facts that restate it."""
    wordings = _Wordings(reading, fact)
    cleaner = Cleaner(wordings.stated_words, wordings.may_be_in, page_ids(reading))
    facts, shortened = [fact], list[tuple[Record, str]]()
    for record in () if alone else _restating(reading, fact, wordings):
        left = cleaner.cut_quote(record.text, wordings.meaning) if len(sentences.spans(record.text)) < 2 else ""
        left = left or cleaner.text(record.text)
        if left != record.text and passages.has_words(left):
            shortened.append((record, left))
        else:
            facts.append(record)
    facts += [record for record in memory_rules.inferred_from(reading, facts) if record not in facts]
    evidence = reading.records.evidence([record.id for record in facts])
    said = [item for found in evidence.values() for item in found.values()]
    quotes = {
        item.quote: cleaner.cut_quote(item.quote, wordings.meaning)
        for item in said
        if item.quote and item.voice is not Voice.CODE
    }
    cleaner.quotes = {quote: left for quote, left in quotes.items() if len(quote.split()) >= _QUOTE_WORDS_MIN}
    turns = _in_turns(reading, wordings, cleaner, said, quotes)
    others, protected = _in_other_records(reading, cleaner, wordings.words + _words(quotes))
    return _with_unindexed(reading, Plan(facts, shortened, cleaner, turns, others, protected))


def for_tombstones(reading: ReadTransaction, finder: passages.Finder) -> Plan:
    """Plan an erasure from digests alone. No index helps, so every record is read."""
    cleaner = Cleaner(finder, aliases=page_ids(reading))
    left = ((turn, cleaner.text(turn.text)) for turn in reading.records.all(TURNS))
    turns = {turn.id: text for turn, text in left if text != turn.text}
    return _with_unindexed(reading, Plan([], [], cleaner, turns, *_in_other_records(reading, cleaner, None)))


def cleaned_work(cleaner: Cleaner, work: Work | None) -> Work | None:
    """A turn's work without the commands that have the words, or whose errors do."""
    if work is None:
        return None
    runs = (run for run in work.runs if all(cleaner.phrase(text) == text for text in (run.command, run.error)))
    return work._replace(runs=tuple(runs))


def _with_unindexed(reading: ReadTransaction, plan: Plan) -> Plan:
    """Search does not find a turn by its commands, nor an episode by the subjects of later commits."""
    cleaner = plan.cleaner
    running = {t.id: t.text for t in reading.records.all(TURNS) if cleaned_work(cleaner, t.turn.work) != t.turn.work}
    naming = [
        episode
        for episode in reading.records.all(EPISODES)
        if any(cleaner.phrase(change.subject) != change.subject for change in episode.episode.changes)
    ]
    return plan._replace(turns=running | plan.turns, others=[*plan.others, *naming])


def page_ids(reading: ReadTransaction) -> passages.Aliases:
    """A page whose path is forgotten is renamed after its id, which other devices know it by too."""

    def alias(path: str) -> str:
        spellings = (path.casefold(), path.casefold().rpartition(".")[0])
        pages = (page for key in spellings for page in reading.records.keyed(Filter(kinds=(RecordKind.PAGE,)), key))
        return next((page.id[:8] for page in pages), "page")

    return alias


def came_from(item: Evidence, turn: Record) -> bool:
    """A transcript's turn has an id of its own. One that a caller named is unique only within its conversation."""
    is_same_conversation = bool(turn.turn.reader) or item.origin in ("", turn.parent)
    return item.source is Source.TURN and item.ref.removesuffix(BY_MODEL) == turn.turn.ref and is_same_conversation


def taught_by(reading: ReadTransaction, turn: Record) -> list[tuple[Record, bool]]:
    """The facts that have evidence from a turn, each with whether it has no other."""
    known = reading.records.all(FACTS)
    evidence = reading.records.evidence([fact.id for fact in known])
    found = []
    for fact in known:
        # The code can show a tool or a command by itself. Of a sentence it shows only that a name in it exists.
        sources = [e for e in evidence[fact.id].values() if e.voice is not Voice.CODE or fact.fact.kind in NAMED_KINDS]
        from_it = [came_from(item, turn) for item in sources]
        if any(from_it):
            found.append((fact, all(from_it)))
    return found


def holds_words(reading: ReadTransaction, cleaner: Cleaner, record: Record) -> bool:
    """Whether the words are in any version of the record, or in the reason given for one."""
    versions = [(record, ""), *((one.record, one.reason) for one in reading.records.revisions(record.id))]
    changed = [cleaning.cleaned(cleaner, one) != one or cleaner.phrase(why) != why for one, why in versions]
    return any(changed)


def was_worded_so(reading: ReadTransaction, cleaner: Cleaner, fact: Record) -> bool:
    """Whether a fact that now says something else had the words before it was edited."""
    if fact.fact.kind in NAMED_KINDS or cleaner.states(fact.text):
        return False
    earlier = (revision.record.text for revision in reading.records.revisions(fact.id))
    return any(map(cleaner.states, {identity.first_wording(fact.key), *earlier}))


def _restating(reading: ReadTransaction, fact: Record, wordings: _Wordings) -> list[Record]:
    if fact.fact.kind in NAMED_KINDS:
        return []
    others = (record for record in _with_any(reading, wordings.words, FACTS) if record.id != fact.id)
    return [one for one in others if one.fact.kind not in NAMED_KINDS and wordings.are_restated_by(one.text)]


def _in_turns(
    reading: ReadTransaction, wordings: _Wordings, cleaner: Cleaner, said: Sequence[Evidence], quotes: dict[str, str]
) -> dict[str, str]:
    turns = _with_any(reading, wordings.words + _words(quotes), TURNS)
    left, sources = dict[str, str](), list[Record]()
    for turn in turns:
        is_source = any(came_from(item, turn) for item in said)
        left[turn.id] = cleaner.text(passages.replaced(turn.text, quotes) if is_source else turn.text)
        if is_source or cleaner.states(turn.text):
            sources.append(turn)
    peculiar = _distinctive_words(wordings.words, turns, sources)
    for turn in turns:
        if any(turn.parent == one.parent and 0 <= turn.position - one.position <= _ECHO_TURNS for one in sources):
            left[turn.id] = _without_echoes(cleaner, left[turn.id], peculiar, wordings.meaning)
    return {turn.id: left[turn.id] for turn in turns if left[turn.id] != turn.text}


def _without_echoes(cleaner: Cleaner, text: str, peculiar: set[str], meaning: frozenset[str]) -> str:
    for start, end in reversed(sentences.spans(text)):
        sentence = text[start:end]
        if passages.GAP not in sentence and peculiar.intersection(key_terms(sentence)):
            text = text[:start] + cleaner.cut(sentence, meaning) + text[end:]
    return text


def _distinctive_words(words: Sequence[str], turns: Sequence[Record], sources: Sequence[Record]) -> set[str]:
    """The fact's words that were not in use before it was stated, nor in a conversation that does not state it."""
    first = {source.parent: source.position for source in sorted(sources, key=lambda source: -source.position)}
    elsewhere = (turn for turn in turns if turn.position < first.get(turn.parent, _EVERY))
    return set(words).difference(*(key_terms(turn.text) for turn in elsewhere))


def _in_other_records(
    reading: ReadTransaction, cleaner: Cleaner, words: Sequence[str] | None
) -> tuple[list[Record], list[Record]]:
    """Earlier versions, reasons and metadata are in no index, so all but parts and derived records are read."""
    reading = reading.cleared()
    found, protected = dict[str, Record](), list[Record]()
    for kind in (kind for kind in RecordKind if kind not in (RecordKind.FACT, RecordKind.TURN)):
        only = Filter(kinds=(kind,))
        is_indexed = kinds.is_derived(kind) or kind not in kinds.standalone()
        for record in (
            _with_any(reading, words, only) if is_indexed and words is not None else reading.records.all(only)
        ):
            if not _is_affected(reading, cleaner, record):
                continue
            if kind is RecordKind.ENTRY and record.label.space is Space.CRISIS:
                protected.append(record)
            else:
                found[record.id] = record
    for document in reading.records.all(Filter(kinds=(RecordKind.DOCUMENT,))):
        if document.id in found or document.document.revision > 1:  # its chunks hold its metadata and former headings
            chunks = reading.records.children(document.id)
            found |= {chunk.id: chunk for chunk in chunks if holds_words(reading, cleaner, chunk)}
    return list(found.values()), protected


def _is_affected(reading: ReadTransaction, cleaner: Cleaner, record: Record) -> bool:
    if kinds.is_derived(record.kind):
        fields = [record.text, record_to_json(record)["detail"], dict(record.metadata)]
        return bool(cleaning.mapped(fields, cleaner.phrase, names_too=False) != fields)
    is_revised_document = record.kind is RecordKind.DOCUMENT and record.document.revision > 1
    if is_revised_document or kinds.KINDS[record.kind].has_history:
        return holds_words(reading, cleaner, record)
    return cleaning.cleaned(cleaner, record) != record


def _words(quotes: Iterable[str]) -> list[str]:
    return [word for quote in quotes for word in gist.of(quote).words]


def _with_any(reading: ReadTransaction, words: Sequence[str], only: Filter) -> list[Record]:
    found = reading.index.matching([[word] for word in set(words)], only, _EVERY) if words else {}
    return list(reading.records.numbered(list(found)).values())
