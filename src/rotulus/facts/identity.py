"""Which claims state the same fact, and which are blocked because a person rejected or forgot them."""

from functools import cached_property

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text import gist, names, passages
from rotulus.core.text.terms import key_terms
from rotulus.core.values.claims import NAMED_KINDS, Claim, FactKind, Source
from rotulus.core.values.records import FACTS, Record, RecordKind, State
from rotulus.core.values.steps import Step
from rotulus.facts.tombstones import Matcher

GAP = passages.GAP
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
        said = " ".join(term for term in key_terms(claim.object) if term not in ("a", "an", "the"))
        group = f"{claim.about.group}/" if claim.about.group else ""
        return f"memory:{group}{claim.subject.casefold()}:{claim.predicate}:{said or claim.object}"
    if claim.kind is FactKind.STACK:
        return stack_key(claim.object, "" if claim.slot else claim.subject)
    if claim.kind is FactKind.COMMAND:
        return f"command:{claim.predicate}:{claim.scope}:{' '.join(claim.object.split())}"
    return key_of_wording(claim.text, claim.scope)


def key_of_wording(text: str, scope: str) -> str:
    return f"said:{scope}:{text.casefold().rstrip('.!。 ')}"


def first_wording(key: str) -> str:
    """The words with which a fact was first stated, if its key has them."""
    return key.split(":", 2)[-1] if key.startswith("said:") else ""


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
        return (*claim.about.topics, *([claim.kind.value] if claim.kind is not FactKind.NOTE else []))
    own = names.lookup(claim.object) if claim.kind is FactKind.STACK else None
    named = [*filter(None, [own]), *(mention.entity for mention in names.mentions(claim.text))]
    found = [spelling for entity in named for spelling in names.spellings(entity)]
    found += own.roles if own else ()
    found += claim.applies_to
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
    words = sorted(said.words & set(key_terms(text)))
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


class Blocklist:
    """What was rejected or forgotten, and so must not be learned again."""

    def __init__(self, reading: ReadTransaction) -> None:
        self._reading = reading

    def against(self, claim: Claim) -> list[str]:
        """The ids of the rejected and forgotten facts that this claim would bring back."""
        if not self._rejected and not self.forgotten:
            return []
        said, own_key = gist.of(claim.text), key(claim)
        rejected = [
            record.id
            for record in self._rejected
            if record.key == own_key
            or (record.fact.kind not in NAMED_KINDS and gist.restates(said, gist.of(record.text)))
        ]
        forgotten = [*self.forgotten.with_key(own_key), *self.forgotten.restated_by(claim.text)]
        return list(dict.fromkeys(rejected + forgotten))

    def forgot_stack(self, name: str) -> bool:
        return self.forgot_key(stack_key(name))

    def forgot_turn(self, visibility: str, key: str, step: Step) -> bool:
        return any(map(self.forgot_key, _turn_keys(visibility, key, step.conversation, step.text)))

    def forgot_key(self, key: str) -> bool:
        return bool(self.forgotten.with_key(key))

    @property
    def has_forgotten(self) -> bool:
        return bool(self.forgotten)

    @cached_property
    def forgotten(self) -> Matcher:
        held = self._reading.records.tombstones()
        return Matcher(held, self._reading.digest_key() if held else b"")

    @cached_property
    def _rejected(self) -> list[Record]:
        return self._reading.records.all(FACTS._replace(states=(State.REJECTED,)))


def keys_of_turn(turn: Record) -> tuple[str, ...]:
    """A turn's keys: its id and, from a transcript, its words too, since a copy in another format has other ids."""
    keys = _turn_keys(turn.label.visibility, turn.key, turn.parent, turn.text)
    return keys if turn.turn.reader else keys[:1]


def _turn_keys(visibility: str, key: str, conversation: str, text: str) -> tuple[str, str]:
    return f"turn:{visibility}\n{key}", f"said:{visibility}\n{conversation}\n{' '.join(text.split())}"
