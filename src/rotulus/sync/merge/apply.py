"""Rebuilding a record from its shared events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rotulus.core.access.transactions import KIND, WriteTransaction
from rotulus.core.values.claims import Evidence, FactKind
from rotulus.core.values.records import FACTS, Check, Period, Record, RecordKind, Ruling, State
from rotulus.core.values.shared import VERDICT, WHOLE, WORDING, Fate, Shared
from rotulus.facts import erasure
from rotulus.facts.identity import GAP, Blocklist
from rotulus.facts.reconcile import Reconciler
from rotulus.facts.tool_dependencies import DEPENDANTS_MAX
from rotulus.sync.merge import handles, outgoing, parts
from rotulus.sync.merge.fold import Folded, Item
from rotulus.sync.merge.parts import canonical

_MERGES_FOLLOWED_MAX = 50
# By a page's key and visibility, the versions that an export carries beside its events, each with why it was written.
EarlierVersions = Mapping[tuple[str, str], Sequence[tuple[Record, str]]]


class Applier:
    """Rebuilds records within one transaction. `settle` then judges the rebuilt facts."""

    def __init__(self, writing: WriteTransaction) -> None:
        self._writing, self._reconciler = writing, Reconciler(writing)
        self._has_new_stack = False
        self.earlier: EarlierVersions = {}

    def rebuild(self, record_id: str, words: Mapping[str, str], carried: Sequence[Evidence] = ()) -> None:
        """Rebuild a record. `words` maps digests to quotes; `carried` is evidence from a record merged into it."""
        folded = Folded(self._writing.shared.of_record(record_id))
        if WORDING in folded.values and folded.items:
            self._fact(record_id, folded, words, carried)
        elif WHOLE in folded.values:
            self._whole(record_id, folded)

    def rejudge(self, record: Record) -> None:
        """Mark the fact, if it still exists, and the facts that it affects, to be judged again."""
        self._reconciler.touch_related(record)
        self._has_new_stack |= record.fact.kind is FactKind.STACK

    def settle(self) -> None:
        """A tool can arrive after the fact that names it as its successor, or go before that does."""
        records = self._writing.records
        stack = records.mentioning(KIND + FactKind.STACK, FACTS, DEPENDANTS_MAX) if self._has_new_stack else []
        evidence = records.evidence([record.id for record in stack])
        for record in stack:
            if any(item.successor for item in evidence[record.id].values()):
                self._reconciler.touch_related(record)
        self._has_new_stack = False
        self._reconciler.settle_until_stable()

    def _fact(self, record_id: str, folded: Folded, words: Mapping[str, str], carried: Sequence[Evidence]) -> None:
        writing, first = self._writing, folded.live(WORDING)[0]
        held = writing.records.get(record_id)
        before = writing.records.evidence([record_id])[record_id] if held else {}
        added, withdrawn = _evidence(folded.items, before, words, carried)
        evidence = [*(item for event, item in before.items() if event not in withdrawn), *added]
        values = folded.values | {VERDICT: self._verdict(folded, record_id)}
        key = min(event.body["key"] for event in folded.events)
        made = parts.fact_from(values, key, first.visibility, writing.workspace.title)
        is_own = any(not item.by for item in evidence)
        made = made._replace(id=record_id, leased=not is_own and any(event.leased for event in folded.events))
        unmerged = bool(held and held.fact.unmerged) and all(item.branch for item in evidence)
        in_repository = held.fact.in_repository if held and held.text == made.text else None
        made = made.with_fact(checks=_checks(made, held), unmerged=unmerged, in_repository=in_repository)
        if held is None:
            self._has_new_stack |= made.fact.kind is FactKind.STACK
            self._reconciler.adopt(made._replace(periods=(Period(min(item.at for item in evidence)),)), evidence)
            return
        if added or withdrawn:
            writing.change_evidence(record_id, added, withdrawn)
        self.rejudge(held)
        made = made.with_fact(private_to=held.fact.private_to)
        self._reconciler.touch(made._replace(state=held.state, periods=held.periods, successor=held.successor))

    def _verdict(self, folded: Folded, record_id: str) -> object:
        """The verdict, with the local id of a merge's target. Of facts merged into each other, one stays."""
        verdict = folded.values.get(VERDICT)
        if not verdict or verdict[0] != Ruling.MERGED:
            return verdict
        keys, kept = {record_id: min(event.body["key"] for event in folded.events)}, ""
        for _ in range(_MERGES_FOLLOWED_MAX):
            then = folded.values.get(VERDICT)
            if not then or then[0] != Ruling.MERGED:
                break
            subject = handles.subject(RecordKind.FACT, then[3], folded.events[0].visibility)
            target = next((event.record for event in self._writing.shared.with_handles([subject])), "")
            if target == record_id and keys[record_id] == min(keys.values()):
                return None
            kept = kept or target
            if not target or target in keys:
                break
            folded = Folded(self._writing.shared.of_record(target))
            keys[target] = min(event.body["key"] for event in folded.events)
        return [*verdict[:3], kept]

    def _whole(self, record_id: str, folded: Folded) -> None:
        writing, held = self._writing, self._writing.records.get(record_id)
        first = folded.live(WHOLE)[0]
        made, reason = _made(first, record_id), f"{first.by} wrote it"
        if folded.values[WHOLE] != first.body["parts"][WHOLE]:
            edits = [event for event in folded.live(WHOLE) if event not in folded.conflicts()]
            merged = first._replace(body=first.body | {"parts": folded.values}, leased=any(e.leased for e in edits))
            made, reason = _made(merged, record_id), f"merged the edits of {', '.join(sorted({e.by for e in edits}))}"
        is_behind = False
        if made.kind is RecordKind.PAGE and self.earlier:
            before, held = held, self._add_earlier_versions(made, held)
            is_behind = held is not before
        if held is None:
            writing.add(made, reason=reason)
        elif made.kind is not RecordKind.PAGE:
            writing.revise(made, reason)
        elif is_behind or (parts.of(made, ""), made.label) != (parts.of(held, ""), held.label):
            writing.revise(made.with_page(version=max(made.page.version, held.page.version + 1)), reason)
        if made.kind is RecordKind.PAGE:
            self._conflicts(made, folded)

    def _add_earlier_versions(self, page: Record, held: Record | None) -> Record | None:
        """Store the versions between the stored page and the new one, but none with words that were forgotten here."""
        for version, reason in self.earlier.get((page.key, page.label.visibility), ()):
            is_between = (held.page.version if held else 0) < version.page.version < page.page.version
            if is_between and version.label == page.label and not self._has_forgotten_words(version):
                version = version._replace(id=page.id, leased=page.leased)
                held = self._writing.revise(version, reason) if held else self._writing.add(version, reason=reason)
        return held

    def _has_forgotten_words(self, page: Record) -> bool:
        blocklist, texts = Blocklist(self._writing), (page.text, page.page.title, page.page.description)
        return blocklist.has_forgotten and any(erasure.without_forgotten(blocklist, text) != text for text in texts)

    def _conflicts(self, page: Record, folded: Folded) -> None:
        """Keep each losing concurrent edit beside the page, as a pending write."""
        writing, lost = self._writing, {outgoing.copy_id(event): event for event in folded.conflicts()}
        copies = {outgoing.copy_id(event) for event in folded.events}
        for copy in writing.records.keyed_from(RecordKind.PAGE, f"{page.key}#", ""):
            if lost.pop(copy.id, None) is None and copy.id in copies and not writing.shared.of_record(copy.id):
                writing.erase(copy.id, purge=False, fate=Fate.DROPPED)
        for own_id, event in lost.items():
            copy = _made(event, own_id)._replace(key=f"{page.key}#{own_id}", state=State.CANDIDATE, successor="")
            reason = f"{event.by} wrote it while someone else changed the page"
            writing.add(copy.with_page(held_for=page.page.held_for or page.key, version=1), reason=reason)


def _made(event: Shared, record_id: str) -> Record:
    made = parts.whole_from(event.body, event.visibility)._replace(id=record_id, leased=event.leased)
    return made.with_page(by=event.by) if made.kind is RecordKind.PAGE and event.via else made


def _evidence(
    stated: Sequence[Item], held: Mapping[str, Evidence], words: Mapping[str, str], carried: Sequence[Evidence]
) -> tuple[list[Evidence], list[str]]:
    """The evidence to add, and the events whose evidence to withdraw. What this store has keeps its own quote."""
    by_mark = defaultdict[str, list[tuple[str, Evidence]]](list)
    for event, evidence in (*held.items(), *(("", evidence) for evidence in carried)):
        by_mark[canonical(parts.mark_of(evidence))].append((event, evidence))
    kept, added = set[str](), list[Evidence]()
    for item in sorted(stated, key=lambda item: item.quote not in words):
        known = by_mark[canonical(item.mark)]
        same = [(event, evidence) for event, evidence in known if item.is_of(evidence)]
        if not same or (item.quote in words and not any(evidence.quote for _, evidence in same)):
            same = [("", _with_words(item, words))]
            known[:] = [*(one for one in known if not item.is_of(one[1])), *same]
        kept.update(event for event, _ in same)
        if not any(event for event, _ in same) and same[0][1] not in added:
            added.append(same[0][1])
    return added, [event for event in held if event not in kept]


def _with_words(item: Item, words: Mapping[str, str]) -> Evidence:
    successor = words.get(item.successor, "")
    quote = GAP if item.successor and not successor else words.get(item.quote, "")
    return parts.evidence_from(item.mark, quote, successor, item.event.by if item.event.via else "")


def _checks(made: Record, held: Record | None) -> tuple[Check, ...]:
    """Keep another clone's result for an anchor beside this clone's last one."""
    before, found = {check.anchor: check for check in held.fact.checks} if held else {}, []
    for check in made.fact.checks:
        old = before.get(check.anchor, Check(check.anchor))
        here = old.here if old.told else old.holds
        found.append(check if here == check.holds else check._replace(told=True, here=here))
    return tuple(found)
