"""Which claims are the same fact, and which must stay out because a person turned them away."""

import hmac
from functools import cached_property
from typing import NamedTuple

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text import gist, names
from rotulus.core.text.gist import Gist
from rotulus.core.text.terms import terms
from rotulus.core.values.claims import NAMED_KINDS, Claim, FactKind, Source
from rotulus.core.values.events import Payload
from rotulus.core.values.records import FACTS, Record, RecordKind, State
from rotulus.core.values.steps import Step

GAP = "[forgotten]"  # stands where forgotten words stood
GIVEN_UP = "-"  # before an entity, says that a part of the project has left it
REWORDINGS_COMPARED_MAX = 50


def stack_key(name: str, subject: str = "") -> str:
    return f"stack:{names.entity_key(name)}:{' '.join(sorted(gist.of(subject).words))}"


def successor_keys(name: str, of: str) -> list[str]:
    """The keys that a tool can have which is named as the successor of the fact with the key `of`."""
    whole = stack_key(name)
    return [whole, whole + of.rpartition(":")[2]] if of.startswith("stack:") else [whole]


def key(claim: Claim) -> str:
    if claim.about:
        said = " ".join(term for term in terms(claim.object) if term not in ("a", "an", "the"))
        group = f"{claim.about.group}/" if claim.about.group else ""
        return f"memory:{group}{claim.subject.casefold()}:{claim.predicate}:{said or claim.object}"
    if claim.kind is FactKind.STACK:
        return stack_key(claim.object, "" if claim.slot else claim.subject)
    if claim.kind is FactKind.COMMAND:
        return f"command:{claim.predicate}:{claim.scope}:{' '.join(claim.object.split())}"
    return f"said:{claim.scope}:{claim.text.casefold().rstrip('.!。 ')}"


def entities(claim: Claim) -> tuple[str, ...]:
    """A stack fact's own entity comes first."""
    named = [claim.object] if claim.kind is FactKind.STACK else []
    named += [mention.entity.name for mention in names.mentions(claim.text)]
    named += [anchor.name for anchor in claim.anchors]
    left = [GIVEN_UP + names.entity_key(claim.gives_up)] if claim.gives_up else []
    return tuple(dict.fromkeys([*map(names.entity_key, named), *left]))


def keywords(claim: Claim) -> tuple[str, ...]:
    """Words that a question about this fact may use, though the fact does not."""
    if claim.about:
        return (*claim.about.topics, *[claim.kind.value] * (claim.kind is not FactKind.NOTE))
    own = names.lookup(claim.object) if claim.kind is FactKind.STACK else None
    named = [*filter(None, [own]), *(mention.entity for mention in names.mentions(claim.text))]
    found = [spelling for entity in named for spelling in names.spellings(entity)]
    found += own.roles if own else ()
    found += [claim.predicate] if claim.kind is FactKind.COMMAND else []
    return tuple(dict.fromkeys([*found, *([claim.kind.value] if claim.kind is not FactKind.NOTE else [])]))


def existing(reading: ReadTransaction, claim: Claim, visibility: str) -> Record | None:
    """The fact that this claim states again, in these words or others."""
    found = reading.records.with_key(RecordKind.FACT, key(claim), visibility)
    if found or claim.kind in NAMED_KINDS or claim.about:
        return found
    # What someone asked to have remembered is merged only when none of their words is lost by it.
    direct = any(item.source is Source.DIRECT for item in claim.evidence)
    alike, said = gist.identical if direct else gist.same, gist.of(claim.text)
    for record in _sharing_words(reading, claim.text, visibility, every=direct):
        fact = record.fact
        is_worded = fact.kind not in NAMED_KINDS and not fact.about
        if is_worded and fact.scope == claim.scope and alike(said, gist.of(record.text)):
            return record
    return None


def _sharing_words(reading: ReadTransaction, text: str, visibility: str, *, every: bool) -> list[Record]:
    """A rewording keeps most words, and so all those of at least one of a few groups: no pair need be compared."""
    said = gist.of(text)
    words = sorted(said.words & set(terms(text)))
    numbers = [word for word in words if word.isdigit()]  # a rewording keeps every one of these
    words = [word for word in words if not word.isdigit()]
    count = min(len(words), len(words) // 4 + 2)
    groups = [words[start::count] + numbers for start in range(count)] or [numbers]
    if every and (plain := gist.without_synonyms(words)):
        groups = [plain + numbers]
    if not groups[0]:
        return []
    found = reading.index.matching(groups, FACTS._replace(visibility=visibility), REWORDINGS_COMPARED_MAX)
    return list(reading.records.numbered(list(found)).values())


class Disguise(NamedTuple):
    """Keyed digests, by which a forgotten fact is known again."""

    key: bytes

    def whole(self, text: str) -> str:
        return hmac.digest(self.key, text.encode(), "sha256").hex()

    def word(self, word: str) -> str:
        # Short on purpose: many words share each digest, so trying a dictionary does not give the sentence back.
        return self.whole(word)[:3]


class Blocklist:
    """What was rejected or forgotten."""

    def __init__(self, reading: ReadTransaction) -> None:
        self._reading = reading

    def against(self, claim: Claim) -> list[str]:
        """The ids of the rejected and forgotten facts that this claim would bring back."""
        if not self._rejected and not self._tombstones:
            return []
        said, own_key = gist.of(claim.text), key(claim)
        found = [
            record.id
            for record in self._rejected
            if _brings_back(
                own_key, said, record.key, None if record.fact.kind in NAMED_KINDS else gist.of(record.text)
            )
        ]
        for disguise, tombstones in self._tombstones.items():
            hidden = disguise.whole(own_key), said.through(disguise.word)
            found += [id for id, buried in tombstones.items() if _brings_back(*hidden, *buried)]
        return found

    def buried(self, record: Record) -> list[str]:
        """The ids of the forgotten facts that this one states."""
        said = gist.of(record.text)
        hidden = (((d.whole(record.key), said.through(d.word)), held) for d, held in self._tombstones.items())
        return [id for own, held in hidden for id, buried in held.items() if _brings_back(*own, *buried)]

    def restates_forgotten(self, sentence: str) -> bool:
        hidden = ((gist.of(sentence).through(disguise.word), held) for disguise, held in self._tombstones.items())
        return any(buried and gist.restates(said, buried) for said, held in hidden for _, buried in held.values())

    def forgot_stack(self, name: str) -> bool:
        return self.forgot_key(stack_key(name))

    def forgot_turn(self, visibility: str, key: str, step: Step) -> bool:
        return any(map(self.forgot_key, _turn_keys(visibility, key, step.conversation, step.text)))

    def forgot_key(self, key: str) -> bool:
        hidden = ((disguise.whole(key), held) for disguise, held in self._tombstones.items())
        return any(buried == own_key for own_key, held in hidden for buried, _ in held.values())

    @property
    def has_forgotten(self) -> bool:
        return bool(self._tombstones)

    def digests(self, record: Record) -> Payload:
        """What a forgotten fact leaves behind: enough to know it again, too little to read it."""
        said = None if record.fact.kind in NAMED_KINDS else gist.of(record.text).through(self._own.word)
        return {"key": self._own.whole(record.key), "gist": said and [sorted(field) for field in said]}

    def digests_of_turn(self, turn: Record) -> list[Payload]:
        """It is known by its id; a transcript's by its words too, as a copy in another format has other ids."""
        keys = _turn_keys(turn.label.visibility, turn.key, turn.parent, turn.text)
        return [{"key": self._own.whole(one), "gist": None} for one in (keys if turn.turn.reader else keys[:1])]

    @cached_property
    def _rejected(self) -> list[Record]:
        return self._reading.records.all(FACTS._replace(states=(State.REJECTED,)))

    @cached_property
    def _tombstones(self) -> dict[Disguise, dict[str, tuple[str, Gist | None]]]:
        """One that came from another store has its digests under that store's key."""
        found: dict[Disguise, dict[str, tuple[str, Gist | None]]] = {}
        for id, held in self._reading.records.tombstones().items():
            disguise = Disguise(bytes.fromhex(held["under"])) if "under" in held else self._own
            found.setdefault(disguise, {})[id] = (held["key"], buried_gist(held))
        return found

    @cached_property
    def _own(self) -> Disguise:
        return Disguise(self._reading.digest_key())


def _turn_keys(visibility: str, key: str, conversation: str, text: str) -> tuple[str, str]:
    return f"turn:{visibility}\n{key}", f"said:{visibility}\n{conversation}\n{' '.join(text.split())}"


def buried_gist(digests: Payload) -> Gist | None:
    return Gist(*digests["gist"]).through(str) if digests["gist"] else None


def _brings_back(own_key: str, said: Gist, barred_key: str, barred: Gist | None) -> bool:
    return own_key == barred_key or (barred is not None and gist.restates(said, barred))
