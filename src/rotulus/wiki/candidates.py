"""Finding the pages that need a curator's attention. Pages are grouped, never compared pair by pair."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from heapq import nsmallest
from zlib import crc32

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text.terms import content_terms
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import INDEX, PageType, Relation
from rotulus.core.values.records import BELIEVED, PAGES, Record, State
from rotulus.core.values.time import DAY, Instant
from rotulus.wiki import contradictions, fact_pages, proposals, reading, storage, views

KINDS = ("orphans", "duplicates", "stale", "conflicts", "oversized", "proposals")
LISTED_MAX = 500
STALE_DAYS = 180
OVERSIZED_CHARS = storage.PAGE_CHARS_MAX // 2
OVERSIZED_CHILDREN = 100
_ALIKE_SHARE = 0.8
_MARKS, _COMPARED_MAX = 4, 10
Finding = tuple[Record, str, Record | None]  # a page, why, and the other page in the matter


def list_candidates(store: ReadTransaction, kind: str, limit: int, now: Instant) -> dict[str, views.Candidates]:
    if kind not in (*KINDS, "all") or not 1 <= limit <= LISTED_MAX:
        hint = f"Choose all or one of {', '.join(KINDS)}, and a limit of 1 to {LISTED_MAX}."
        raise InvalidInput("Those candidates cannot be listed.", hint=hint)
    survey = Survey(store, now)
    found = {name: list(getattr(survey, name)()) for name in KINDS if kind in (name, "all")}
    return {
        name: views.Candidates(items=tuple(map(_to_view, one[:limit])), total=len(one)) for name, one in found.items()
    }


class Survey:
    def __init__(self, store: ReadTransaction, now: Instant) -> None:
        self._store = store
        self._now, self.every = now, {record.key: record for record in store.records.all(PAGES)}
        self.standing = [record for record in self.every.values() if record.state in BELIEVED]

    @cached_property
    def hubs(self) -> dict[str, Record]:
        return {record.key: record for record in self.standing if record.page.type is PageType.HUB}

    def is_placed(self, record: Record) -> bool:
        return any(key in self.hubs or key == INDEX or fact_pages.is_hub(key) for key in storage.parents(record))

    def orphans(self) -> Iterator[Finding]:
        for record in self.standing:
            if record.page.type is not PageType.HUB and not self.is_placed(record):
                yield record, "it hangs under no hub", None

    def duplicates(self) -> Iterator[Finding]:
        for record, other in alike(self.standing, _ALIKE_SHARE):
            how_much = "the same text as" if other.text == record.text else "most words of"
            yield record, f"it has {how_much} another", other

    def stale(self) -> Iterator[Finding]:
        for record in self.standing:
            targets = (self.every.get(link.target) for link in record.page.links)
            if gone := next((other for other in targets if other and other.state is State.SUPERSEDED), None):
                yield record, "it links to a page that is superseded", gone
            elif record.page.type is PageType.LEAF and record.page.updated < self._now - STALE_DAYS * DAY:
                yield record, f"it has not changed in {STALE_DAYS} days", None

    def conflicts(self) -> Iterator[Finding]:
        for record in self.every.values():
            if record.page.held_for and not record.page.proposal:
                why = "reads like an injected instruction" if record.state is State.QUARANTINED else "lost a race"
                yield record, f"this write {why}", self.every.get(record.page.held_for)
        for record in self.standing:
            for link in record.page.links:
                other = self.every.get(link.target)
                if link.relation is Relation.CONTRADICTS and other and other.state in BELIEVED:
                    yield record, "it contradicts another page", other
        for found in contradictions.find(self.standing):
            yield found.page, f"it says “{found.sentence}” and another page says “{found.other_sentence}”", found.other

    def proposals(self) -> Iterator[Finding]:
        for record in self.every.values():
            if record.page.proposal:
                yield record, proposals.describe(self._store, record), self.every.get(record.page.held_for)

    def oversized(self) -> Iterator[Finding]:
        children = Counter(key for record in self.standing for key in storage.parents(record))
        for record in self.standing:
            if len(storage.content(record)) > OVERSIZED_CHARS:
                yield record, f"it has more than {OVERSIZED_CHARS} characters", None
            elif children[record.key] > OVERSIZED_CHILDREN:
                yield record, f"it has more than {OVERSIZED_CHILDREN} children", None


def alike(pages: Iterable[Record], share: float) -> Iterator[tuple[Record, Record]]:
    """Each page that shares more than this of its words with an earlier one of its visibility, and that one.

    It uses MinHash: pages that share most words almost surely share a lowest word hash.
    """
    marked = defaultdict[tuple[str, str], list[tuple[Record, set[str]]]](list)
    for record in pages:
        words = set(content_terms(record.text))
        marks = nsmallest(_MARKS, words, key=lambda word: crc32(word.encode()))
        groups = [marked[record.label.visibility, mark] for mark in (record.text[:2000], " ".join(marks), *marks)]
        earlier = (other for group in groups for other in group[:_COMPARED_MAX])
        if other := next((one for one, theirs in earlier if len(words & theirs) > share * len(words | theirs)), None):
            yield record, other
        else:
            for group in groups:
                group.append((record, words))


def _to_view(finding: Finding) -> views.Candidate:
    record, reason, other = finding
    other_id, other_path = (other.id, other.page.path) if other else (None, None)
    return views.Candidate(
        **vars(reading.entry_of(record)), reason=reason, other_page_id=other_id, other_path=other_path
    )
