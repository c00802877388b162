"""Finding pages that say different things about one subject, with no model.

Sentences are grouped by their subject, so the work grows with the number of sentences and not with their pairs.
A wrong flag costs a curator's trust, so whatever is in doubt is left out.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

from rotulus.core.text import gist
from rotulus.core.text.terms import terms
from rotulus.core.values.pages import PageType
from rotulus.core.values.records import Record
from rotulus.facts.extract import prose
from rotulus.wiki import statements
from rotulus.wiki.statements import Statement

WORDINGS_MAX = 3  # more values for one subject are a form that each page fills in for its own subject
_DATED_OR_NUMBERED = re.compile(r"\d{4}-\d\d|\d+\.\d+|(?<![a-z])\d+(?![a-z])", re.I)
# A list under such a heading means the opposite of what its items say.
_FORBIDS = re.compile(r"(?i)\b(?:not|never|avoid|forbidden|anti-?patterns?)\b|n['’]ts?\b")
# With only these words, a sentence is about whatever its page is about.
_PLACEHOLDERS = """service server app application tool package module library component function method command script
    job task test value option field parameter type name owner status version date port timeout limit maximum minimum
    size count total time duration estimate effort priority author listen return require support need meet meeting"""


_KINDS_OF_PAGE = "note guide handbook runbook checklist overview process policy schedule calendar faq page doc rule"


class Contradiction(NamedTuple):
    page: Record
    sentence: str
    other: Record
    other_sentence: str


class _Said(NamedTuple):
    page: Record
    statement: Statement
    headings: tuple[str, ...]  # the page's title, and the headings above the sentence


def find(pages: Iterable[Record]) -> Iterator[Contradiction]:
    """One for each pair of pages. Give only pages that the reader may see."""
    by_subject, placeholders = defaultdict[frozenset[str], list[_Said]](list), gist.of(_PLACEHOLDERS).words
    for page in pages:
        for said in _statements(page):
            words = {word for word in said.statement.subject if not word.startswith("+")}
            if words - placeholders and (len(words) > 1 or said.statement.values.keys() & {"day", "date", "name"}):
                by_subject[said.statement.subject].append(said)
    reported = set[frozenset[str]]()
    for group in by_subject.values():
        for earlier, later in _disagreeing(group) if group[1:] else ():
            if (pair := frozenset((earlier.page.id, later.page.id))) not in reported:
                reported.add(pair)
                yield Contradiction(later.page, later.statement.text, earlier.page, earlier.statement.text)


def _statements(page: Record) -> Iterator[_Said]:
    """An archive, a log and a numbered report each tell of their own time."""
    name = re.sub(r"^\d{1,3}[-_. ]| \(part \d+\)$", "", posixpath.basename(page.key))
    if page.page.type is PageType.ARCHIVE or _DATED_OR_NUMBERED.search(f"{posixpath.dirname(page.key)} {name}"):
        return
    for passage in prose.passages(page.text, ""):
        is_dated = any(_DATED_OR_NUMBERED.search(heading.lstrip("0123456789. ")) for heading in passage.headings)
        is_forbidden = passage.listed and passage.headings and _FORBIDS.search(passage.headings[-1])
        if not (is_dated or is_forbidden) and (statement := statements.read(passage.text)):
            yield _Said(page, statement, (page.page.title, *passage.headings))


def _disagreeing(group: Sequence[_Said]) -> Iterator[tuple[_Said, _Said]]:
    first_of: dict[object, _Said] = {}
    by_page: dict[str, object] = {}
    for said in sorted(group, key=lambda said: (said.page.page.updated, said.page.key)):
        wording = said.statement.is_denied, tuple(said.statement.values.items())
        first_of.setdefault(wording, said)
        if by_page.setdefault(said.page.id, wording) != wording or len(first_of) > WORDINGS_MAX:
            return  # a page that has both is listing cases
    for one, other in combinations(first_of.values(), 2):
        if statements.difference(one.statement, other.statement) and not _are_about_different_things(one, other):
            yield one, other


def _are_about_different_things(one: _Said, other: _Said) -> bool:
    """As under the headings "Staging database" and "Production database", or in pages at `eu/setup` and `us/setup`."""
    if posixpath.basename(one.page.key) == posixpath.basename(other.page.key):
        return True
    subject = one.statement.subject
    ours, theirs = (gist.of(". ".join(said.headings).lower()).names - subject for said in (one, other))
    if ours - theirs and theirs - ours:
        return True
    pairs = product(set(one.headings) - set(other.headings), set(other.headings) - set(one.headings))
    return any(_name_two_of_a_kind(terms(first), terms(second), subject) for first, second in pairs)


def _name_two_of_a_kind(one: list[str], other: list[str], subject: frozenset[str]) -> bool:
    if len(one) < 2 or len(other) < 2 or one == other or one[-1] != other[-1] or one[-1] in terms(_KINDS_OF_PAGE):
        return False
    return subject.isdisjoint(one[:-1] + other[:-1])
