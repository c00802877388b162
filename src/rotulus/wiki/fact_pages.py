"""Facts, as the wiki shows them: a hub for each kind, with a section for each topic. Nothing is copied."""

from collections import Counter, defaultdict

from rotulus.core.access.transactions import KIND, ReadTransaction
from rotulus.core.text import names
from rotulus.core.values.claims import FactKind
from rotulus.core.values.pages import INDEX, PageDetail, PageLink, PageType, Relation
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, RETIRED, Period, Record, RecordKind, State
from rotulus.core.values.time import iso

FOLDER = "facts"
LISTED_MAX = 500  # in one hub
_ABOUT = {
    FactKind.ABANDONED: ("Abandoned", "What was tried and given up."),
    FactKind.COMMAND: ("Commands", "How to install, test, check, build and run."),
    FactKind.DECISION: ("Decisions", "What was decided, and why."),
    FactKind.NOTE: ("Notes", "Other things that are known."),
    FactKind.PITFALL: ("Pitfalls", "What goes wrong, and the fix."),
    FactKind.PREFERENCE: ("Preferences", "How people like things done."),
    FactKind.RULE: ("Rules", "What must and must not be done."),
    FactKind.STACK: ("Stack", "The languages, tools and services in use."),
}
_BELIEVED = FACTS._replace(states=BELIEVED)


def is_hub(key: str) -> bool:
    return key in (f"{FOLDER}/{kind}" for kind in _ABOUT)


def path_of(fact: Record) -> str:
    return f"{FOLDER}/{fact.fact.kind}/{fact.id}"


def hubs(reading: ReadTransaction) -> list[Record]:
    """The hubs with a fact that this reader may see, without their text."""
    there = _ABOUT if reading.index.total(_BELIEVED) else ()
    return [_hub(kind, "") for kind in there if reading.records.mentioning(KIND + kind, _BELIEVED, 1)]


def facts(reading: ReadTransaction, hub: str, limit: int = LISTED_MAX) -> list[Record]:
    return reading.records.mentioning(KIND + hub.rpartition("/")[2], _BELIEVED, limit)


def page(reading: ReadTransaction, key: str) -> Record | None:
    """The generated page for this key, if it names a fact or a hub of facts."""
    if is_hub(key):
        return _hub(FactKind(key.rpartition("/")[2]), _by_topic(facts(reading, key)))
    hub, _, fact_id = key.rpartition("/")
    only = FACTS._replace(states=(*BELIEVED, *RETIRED, State.DISPUTED))
    if not (is_hub(hub) or not hub) or (fact := reading.records.get(fact_id, only)) is None:
        return None
    said = reading.records.evidence([fact.id])[fact.id].values()
    quotes = [f"- {iso(item.at)[:10]}, {item.source}: {' '.join(item.quote.split()) or item.ref}" for item in said]
    under = PageLink(Relation.CHILD_OF, f"{FOLDER}/{fact.fact.kind}")
    detail = PageDetail(path_of(fact), PageType.LEAF, fact.text, links=(under,))
    text = "\n".join([fact.text, "", "## Evidence", "", *quotes])
    return fact._replace(kind=RecordKind.PAGE, key=path_of(fact), text=text, detail=detail, successor="")


def _hub(kind: FactKind, text: str) -> Record:
    key, under = f"{FOLDER}/{kind}", (PageLink(Relation.CHILD_OF, INDEX),)
    detail = PageDetail(key, PageType.HUB, *_ABOUT[kind], links=under)
    return Record(key, RecordKind.PAGE, key, text, PROJECT, State.ACTIVE, "", (Period(0),), 0, detail)


def _by_topic(found: list[Record]) -> str:
    """A topic is a part of the project, or the thing that a fact shares with most others."""
    named = {fact.id: [mention.entity.name for mention in names.mentions(fact.text)] for fact in found}
    counts, topics = Counter(name for held in named.values() for name in set(held)), defaultdict(list)
    for fact in sorted(found, key=lambda fact: (-fact.fact.salience, fact.key)):
        shared = [name for name in named[fact.id] if counts[name] > 1 or fact.fact.kind is not FactKind.STACK]
        topic = fact.fact.scope or max(shared, key=counts.__getitem__, default="")
        topics[topic].append(f"- {fact.text} ([evidence](/{path_of(fact)}))")
    return "\n\n".join(f"## {topic or 'General'}\n\n" + "\n".join(topics[topic]) for topic in sorted(topics))
