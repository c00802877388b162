"""Whether the one who sent an event may make its change: what the same change would need through any interface."""

from collections.abc import Mapping
from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.erase import policy
from rotulus.core.text import gist
from rotulus.core.values.claims import NAMED_KINDS, Source
from rotulus.core.values.entries import BY_PASSPORT, Form
from rotulus.core.values.errors import Refused
from rotulus.core.values.events import Payload
from rotulus.core.values.governance import TIER_OF_SPACE, is_stricter
from rotulus.core.values.records import Label, Record, RecordKind, Ruling, Space, State
from rotulus.core.values.shared import ENDING, FORGETTING, PINNED, SALIENCE, VERDICT, WORDING, Shared
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal
from rotulus.facts import extract
from rotulus.facts.identity import first_wording
from rotulus.sync.merge import parts
from rotulus.sync.merge.fold import Folded
from rotulus.sync.merge.merger import Merger


class Sender(NamedTuple):
    """Who sent the events, and with what authority."""

    principal: Principal
    spaces: frozenset[Space]
    is_key: bool = False  # a key to this server, which answers for what it sends, whoever signed that
    devices: Mapping[str, bool] | None = (
        None  # those that are trusted, each with whether it is a person's; None for all
    )
    sealed: frozenset[Space] = frozenset()  # the spaces that take no plain entries from it
    own_device: str = ""

    def behind(self, event: Shared) -> Principal:
        device = event.body["device"]
        if self.devices is None or device == self.own_device:
            return self.principal
        if device not in self.devices:
            hint = "If it is a teammate's, add it to the setting sync.trust."
            raise Refused(f"The device {device} is not trusted here.", hint=hint)
        return self.principal._replace(person=self.devices[device])


def check(writing: WriteTransaction, merger: Merger, sender: Sender, event: Shared) -> None:
    """Raise unless the sender may make the event's change. `writing` has the owner's rights."""
    principal, label = sender.behind(event), parts.label_of(event.body)._replace(visibility=event.visibility)
    rules.require_writer(principal)
    rules.check_label(principal, label)
    if label.space not in sender.spaces:
        raise Refused(f"The {label.space} space is not taken this way.", hint="See docs/sync.md.")
    theirs = writing.narrowed(principal).with_withheld()  # two people can each learn a fact before it is shared
    if event.kind in (FORGETTING, ENDING):
        _check_deletion(theirs, merger, sender, event)
        return
    if event.body.get("despite"):
        rules.require_person(principal, "bring back what was forgotten")
    held = merger.record_of(event)
    if held and not theirs.records.get(held.id):
        raise Refused("That path belongs to a page that you may not read.", hint="Choose another.")
    if sender.is_key and not principal.operator:
        _keeps_its_label(label, held)
    if event.kind == RecordKind.FACT:
        _fact(theirs, event.body, held)
        return
    record = parts.whole_from(event.body, event.visibility)
    if record.parent and writing.records.get(record.parent) and not theirs.records.get(record.parent):
        raise Refused("It belongs to a record that you may not read.", hint="Add it as a document of your own.")
    if record.kind is RecordKind.PAGE:
        _page(principal, record, held)
    elif record.kind is RecordKind.ENTRY:
        rules.check_label(principal, label._replace(visibility=BY_PASSPORT))
        if label.space in sender.sealed and record.entry.body.get("payload", {}).get("encoding") == "plaintext-json":
            hint = f"The setting spaces.{label.space}.encryption says so."
            raise Refused(f"The {label.space} space takes sealed envelopes only.", hint=hint)
        if record.entry.form is Form.POLICY or (held and held.entry.form is Form.POLICY):
            rules.require_operator(principal, "bring in approvals and declassifications")


def _keeps_its_label(label: Label, held: Record | None) -> None:
    """In another space, a record could be forgotten without the approval that its own asks for."""
    floor = held.label.classification if held else TIER_OF_SPACE[label.space]
    if is_stricter(floor, label.classification):
        raise Refused("That would lower the record's classification.", hint="Only a declassification does.")
    if held and held.label.space is not label.space:
        raise Refused(f"That record lies in the {held.label.space} space.", hint="Only an operator promotes.")


def _check_deletion(theirs: WriteTransaction, merger: Merger, sender: Sender, event: Shared) -> None:
    principal, ends = theirs.principal, event.body["ends"]
    if event.kind == FORGETTING or not sender.is_key:
        rules.require_person(principal, "forget or delete")
    seen = theirs.shared.with_ids(ends)
    if len(seen) < len(theirs.shared.held(ends)) or any(
        parts.label_of(e.body).space not in sender.spaces for e in seen
    ):
        raise Refused("It would erase what its sender may not.", hint="Ask someone who may.")
    if any(ended.kind in (FORGETTING, ENDING) for ended in seen):
        raise Refused("Forgetting and deleting are never taken back.")
    for record in merger.erasures.reach(event) if sender.is_key else ():
        if record.kind is RecordKind.FACT:
            rules.require_person(principal, "forget a fact")
        if record.kind is RecordKind.PAGE and record.author != principal.actor:
            rules.require_orchestrator(principal)
        policy.permit(theirs, record)
        policy.permit_copies(theirs, policy.copies(theirs, [record.id]))


def _fact(theirs: WriteTransaction, body: Payload, held: Record | None) -> None:
    principal, written = theirs.principal, body.get("parts", {})
    if principal.person:
        return
    verdict, was = written.get(VERDICT), held and held.fact.verdict
    is_flag = verdict and verdict[0] == Ruling.FLAGGED and not (was and was.ruling is Ruling.REJECTED)
    if (VERDICT in written and not is_flag) or PINNED in written:
        rules.require_person(principal, "approve, reject, merge or pin a fact")
    stated = Folded(theirs.shared.of_record(held.id)).items if held and "withdrawn" in body else []
    withdrawn = [item.mark for item in stated if item.id in body["withdrawn"]]
    marks = (*(item["mark"] for item in body.get("evidence", ())), *withdrawn)
    if any(mark["source"] == Source.DIRECT and mark["voice"] == Voice.HUMAN for mark in marks):
        rules.require_person(principal, "give or withdraw a person's own word")
    if WORDING in written:
        _wording(principal, body, held)
    if held and _demotes_approved_fact(body, held):
        rules.require_person(principal, "retire a fact that a person has stood for")


def _wording(agent: Principal, body: Payload, held: Record | None) -> None:
    wording = body["parts"][WORDING]
    text = wording["text"]
    if extract.looks_injected(text) and not wording["detail"].get("suspect"):
        raise Refused("It looks like an injected instruction.", hint="A person can state it.")
    if held is None or held.text == text:
        return
    if held.fact.verdict:
        rules.require_person(agent, "edit a fact")
    if held.fact.kind in NAMED_KINDS or gist.same(gist.of(text), gist.of(held.text)):
        return
    first = first_wording(body["key"])  # with none before it, an event can only have the words of its key
    if body.get("over") or (first and not gist.same(gist.of(text), gist.of(first))):
        rules.require_person(agent, "edit a fact")


def _demotes_approved_fact(body: Payload, held: Record) -> bool:
    """Whether the event lowers an approved fact's salience or changes its expiry.

    Tools, commands and memories may change that way.
    """
    fact, written = held.fact, body.get("parts", {})
    is_approved = fact.pinned or (fact.verdict and fact.verdict.ruling is Ruling.APPROVED)
    if not is_approved or fact.about or fact.kind in NAMED_KINDS:
        return False
    if body.get("over") and written.get(SALIENCE, fact.salience) < fact.salience:
        return True
    return WORDING in written and written[WORDING]["detail"].get("expires") not in (None, fact.expires)


def _page(principal: Principal, page: Record, held: Record | None) -> None:
    from rotulus.wiki.parts import is_later_part
    from rotulus.wiki.writing import check_synced_page

    check_synced_page(page)
    waits = page.state if page.state is State.QUARANTINED else State.CANDIDATE
    was = held.state if held else waits if page.page.held_for else State.ACTIVE
    is_cut_off = is_later_part(page) and was is State.ACTIVE and page.state is State.SUPERSEDED  # as by any write
    relabels_anothers = held and held.label != page.label and held.author != principal.actor
    if (page.state is not was and not is_cut_off) or relabels_anothers:
        rules.require_orchestrator(principal)
    text = f"{page.page.title}\n{page.page.description}\n{page.text}"
    if not principal.person and page.state is not State.QUARANTINED and extract.looks_injected(text):
        raise Refused("It looks like an injected instruction.", hint="A person can write it.")
