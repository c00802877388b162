"""The one test of whether a fact may be shared: written into a context file, or synced to a team.

A fact that fails it is held. It is still given to its own user's agent, and a person can approve it in `review`.
On a served store, the gate hides it from other members by its `private_to`.
"""

from collections.abc import Collection, Sequence

from rotulus.core.access import egress
from rotulus.core.access.rules import OWNER
from rotulus.core.access.transactions import ReadTransaction, fact_groups
from rotulus.core.text import home_paths
from rotulus.core.text.secrets import REDACTED
from rotulus.core.values.claims import BELIEF, Evidence, Source, Stance
from rotulus.core.values.records import BELIEVED, FACTS, PROJECT, Classification, Record, Ruling, Space, State
from rotulus.core.values.steps import Voice
from rotulus.facts import details
from rotulus.facts.code.checkout import Checkout

# The one origin of all that other people's committed chat logs say, so that no number of them is believed.
COMMITTED_LOG = "committed chat log"
DETAILS_NAMED_MAX = 3
HELD_SHOWN_MAX = 1000
_NOT_IN_REPOSITORY = "the repository does not have"


def publishable(record: Record) -> bool:
    """Whether the fact may stand in a context file."""
    return is_for_everyone(record) and not record.fact.held and not record.fact.unmerged


def awaits_approval(record: Record) -> bool:
    """Whether the fact is believed, and only a person's approval keeps it from being published."""
    return record.state in BELIEVED and bool(reason(record)) and is_for_everyone(record)


def awaiting_approval(reading: ReadTransaction) -> list[Record]:
    return list(filter(awaits_approval, reading.records.mentioning(fact_groups.HELD, FACTS, HELD_SHOWN_MAX)))


def reason(record: Record) -> str:
    """Why the fact is held; empty if it is not."""
    return record.fact.held or ("it was said only on a branch that is not merged" if record.fact.unmerged else "")


def lacks_details(record: Record) -> bool:
    """Whether the fact is held for something that the repository may come to have."""
    return record.fact.held.startswith(_NOT_IN_REPOSITORY)


def is_for_everyone(record: Record) -> bool:
    """What no approval changes: a personal fact, a home folder and a sentence that had a secret all stay private."""
    return (
        record.label.visibility == "workspace"
        and record.label.space in (Space.COMMUNITY, Space.PUBLIC)
        and egress.goes_as_it_is(record, Classification.COMMUNITY)
        and not fact_groups.has_private_text(record.text)
    )


def with_outcome(reading: ReadTransaction, record: Record, evidence: Collection[Evidence]) -> Record:
    """The fact with its hold and its readers."""
    if any(item.by for item in evidence) and _needs_test(record, evidence):
        evidence = _with_own_devices(reading, record, evidence)
    return _with_readers(reading, _with_hold(record, evidence), evidence)


def _with_own_devices(reading: ReadTransaction, record: Record, evidence: Collection[Evidence]) -> list[Evidence]:
    """What came from the user's other device with `--personal` is their own, and has not been shared by coming here.

    Only such an event brings the secret that salts its private quotes.
    """
    received = [event for event in reading.shared.of_record(record.id) if event.via and event.body.get("evidence")]
    own = {event.by for event in received if event.secret} - {event.by for event in received if not event.secret}
    return [item._replace(by="") if item.by in own and item.origin != COMMITTED_LOG else item for item in evidence]


def _with_hold(record: Record, evidence: Collection[Evidence]) -> Record:
    """The fact with the outcome of the test, from what was last found in the repository."""
    held = _test(record, evidence) if _needs_test(record, evidence) else ""
    return record if held == record.fact.held else record.with_fact(held=held)


def _with_readers(reading: ReadTransaction, record: Record, evidence: Collection[Evidence]) -> Record:
    """The fact with `private_to` set for as long as it comes from private conversations and is not shared.

    Whoever makes it private has just stated or read it, and so keeps it.
    """
    fact, actor = record.fact, reading.principal.actor
    author = record.author or actor
    is_unshared = bool(reason(record)) or fact.suspect or fact.confidence < BELIEF
    is_tested = record.label.visibility == PROJECT.visibility and _needs_test(record, evidence)
    is_private = is_unshared and is_tested and _is_from_private_turns(reading, author, evidence)
    readers = (fact.private_to or tuple(sorted({author, actor}))) if is_private else ()
    return record if readers == fact.private_to else record.with_fact(private_to=readers)


def _is_from_private_turns(reading: ReadTransaction, author: str, evidence: Collection[Evidence]) -> bool:
    """Whether a conversation states it, and no teammate, document or conversation that all may read does.

    What the owner's agent gives to `remember` comes from the owner's conversation. An agent with a key of its own
    speaks to the workspace.
    """
    stating = [item for item in evidence if item.stance is not Stance.ENDS] or evidence
    if any(item.source is Source.DOCUMENT or (item.by and item.origin != COMMITTED_LOG) for item in stating):
        return False
    conversations = {item.origin for item in stating if item.source is Source.TURN}
    is_open = (reading.records.has_conversation(one, author, PROJECT.visibility) for one in conversations)
    is_from_own_agent = any(item.source is Source.DIRECT and item.origin == OWNER.actor for item in stating)
    return (bool(conversations) or is_from_own_agent) and not any(is_open)


def tested(
    reading: ReadTransaction, facts: Sequence[Record], checkout: Checkout, *, look_again: bool = False
) -> list[Record]:
    """The facts with the outcome of the test, once their details have been looked up in the repository.

    A detail that was missing is looked for only with `look_again`. One that was found stays known, as it does in git.
    """
    evidence = reading.records.evidence([record.id for record in facts])
    wanted = {
        record.id: set(details.details(record.text)).difference(record.fact.in_repository or ())
        for record in facts
        if record.state not in (State.CANDIDATE, State.QUARANTINED)
        and (look_again or record.fact.in_repository is None)
        and checkout.root
        and _needs_test(record, evidence[record.id].values())
    }
    there = details.in_repository(set().union(*wanted.values()), checkout)
    found = []
    for record in facts:
        if missing := wanted.get(record.id):
            known = {*(record.fact.in_repository or ()), *(missing & there)}
            record = record.with_fact(in_repository=tuple(sorted(known)))
        found.append(with_outcome(reading, record, evidence[record.id].values()))
    return found


def _needs_test(record: Record, evidence: Collection[Evidence]) -> bool:
    """What the code says is public already, and what a person gave to `remember` or approved is meant to be."""
    fact = record.fact
    if fact.about or record.label.classification is Classification.PERSONAL:
        return False
    if fact.verdict and fact.verdict.ruling is Ruling.APPROVED:
        return False
    if any(item.voice is Voice.CODE for item in evidence):
        return False
    stating = [item for item in evidence if item.stance is not Stance.ENDS] or evidence  # to end it is not to state it
    return not any(item.source is Source.DIRECT and item.voice is Voice.HUMAN for item in stating)


def _test(record: Record, evidence: Collection[Evidence]) -> str:
    own = [item for item in evidence if item.origin != COMMITTED_LOG]
    if evidence and not own:
        return f"it is from a chat log that {next(iter(evidence)).by} committed"
    is_from_own_turn = any(item.source is Source.TURN and not item.by for item in own)
    if is_from_own_turn and not _is_vouched_for(record, own):
        return "it is not your own statement, and neither the code nor a commit bears it out"
    if REDACTED in record.text:
        return "it had a secret in it"
    if home_paths.HOME.search(record.text):
        return "it has a path in a home folder"
    if word := details.unfit_word(record.text):
        return f'"{word}" may be about a person, or said in anger'
    if record.fact.in_repository is None and not is_from_own_turn:
        return ""  # it came from a teammate or a caller, and there has been no repository to compare it with
    new = [detail for detail in details.details(record.text) if detail not in (record.fact.in_repository or ())]
    named = ", ".join(f'"{detail}"' for detail in new[:DETAILS_NAMED_MAX])
    return f"{_NOT_IN_REPOSITORY} {named}" if new else ""


def _is_vouched_for(record: Record, evidence: Collection[Evidence]) -> bool:
    """By the user's own words, a commit or a file, or by the code having what it relies on."""
    is_in_code = any(check.holds is not None for check in record.fact.checks)
    return is_in_code or any(item.voice is Voice.HUMAN or item.source is not Source.TURN for item in evidence)
