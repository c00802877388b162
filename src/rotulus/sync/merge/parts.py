"""A record as the parts that devices write one at a time, and those parts as a record again."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from rotulus.core.access.transactions import evidence_from_json, evidence_to_json, record_from_json, record_to_json
from rotulus.core.text import home_paths
from rotulus.core.values.claims import Evidence
from rotulus.core.values.events import Payload
from rotulus.core.values.kinds import KINDS, Merge
from rotulus.core.values.records import Classification, Label, Record, RecordKind, Space, State
from rotulus.core.values.shared import CHECK, PINNED, SALIENCE, VERDICT, WHOLE, WORDING

UNWRITTEN: Mapping[str, object] = {VERDICT: None, PINNED: False}
# A page's version, and who saved it when: beside its content, since two devices can save the same content.
STAMPS = ("version", "by", "device", "updated", "dream")
_OF_THIS_STORE = ("id", "kind", "key", "author", "recorded_at", "leased")
_JUDGED = ("state", "periods", "successor")
_OF_THIS_CLONE = ("unmerged", "held", "in_repository", "private_to")
_APART = ("confidence", "origins", "affirmed_at", "checks", VERDICT, PINNED, SALIENCE, *_OF_THIS_CLONE)

canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, sort_keys=True).encode


def digest(*words: str) -> str:
    return sha256("\n".join(words).encode(errors="replace")).hexdigest()[:32]


def without_home(text: str) -> str:
    return home_paths.without(text)


def names_a_home(value: Record | Payload) -> bool:
    """Whether a fact, or the body of an event about one, has the path of someone's own folder in it."""
    if not isinstance(value, Record):
        return value["kind"] == RecordKind.FACT and bool(home_paths.HOME.search(canonical(value)))
    if value.kind is not RecordKind.FACT:
        return False
    said = canonical([value.key, value.text, value.fact._replace(verdict=None), dict(value.metadata)])
    return bool(home_paths.HOME.search(said))


def is_personal(label: Label) -> bool:
    return label.space is Space.PERSONAL or label.classification is Classification.PERSONAL


def label_of(body: Payload) -> Label:
    space, visibility, classification = body["label"]
    return Label(Space(space), visibility, Classification(classification))


def of(record: Record, title: str) -> Payload:
    """Split a record into its parts. `title` is the workspace's, which another clone may spell otherwise."""
    if KINDS[record.kind].merge is not Merge.BY_PART:
        fields = _fields(record)
        if record.kind is RecordKind.PAGE:
            fields["detail"] = {name: value for name, value in fields["detail"].items() if name not in STAMPS}
        return {WHOLE: fields}
    fact = record.fact
    verdict = fact.verdict and [*fact.verdict[:3], without_home(fact.verdict.note)]
    checks = {check_name(c.anchor): [c.holds, c.since] for c in fact.checks if c.holds is not None}
    return {WORDING: _wording(record, title), VERDICT: verdict, PINNED: fact.pinned, SALIENCE: fact.salience} | checks


def check_name(anchor: tuple[str, str]) -> str:
    return f"{CHECK}{anchor[0]}:{anchor[1]}"


def fact_from(values: Mapping[str, Any], key: str, visibility: str, title: str) -> Record:
    """Build a fact from its parts. It has no id yet, and is still to be judged."""
    wording = values[WORDING]
    detail = {name: value for name, value in wording["detail"].items() if name != "anchors"}
    detail["subject"] = detail["subject"] or title
    detail["checks"] = [(anchor, *values.get(check_name(anchor), (None, 0))) for anchor in wording["detail"]["anchors"]]
    detail |= {name: values[name] for name in (VERDICT, PINNED, SALIENCE) if values.get(name) is not None}
    judged = {"state": State.CANDIDATE, "periods": [[0]]}
    return _record(wording | judged | {"detail": detail}, RecordKind.FACT, key, visibility)


def whole_from(body: Payload, visibility: str) -> Record:
    whole = body["parts"][WHOLE]
    stamped = whole | {"detail": whole["detail"] | body.get("stamps", {})}
    return _record(stamped, RecordKind(body["kind"]), body["key"], visibility)


def mark_of(item: Evidence) -> Payload:
    """A piece of evidence without its words, and without what means something on one machine only."""
    bare = item._replace(ref=without_home(item.ref), origin=without_home(item.origin), successor="", branch="", by="")
    return {name: value for name, value in evidence_to_json(bare).items() if name != "quote"}


def evidence_from(mark: Payload, quote: str, successor: str, by: str) -> Evidence:
    return evidence_from_json(mark | {"quote": quote, "successor": successor, "by": by})


def _wording(record: Record, title: str) -> Payload:
    fields = {name: value for name, value in _fields(record).items() if name not in _JUDGED}
    detail = {name: value for name, value in fields["detail"].items() if name not in _APART}
    detail["subject"] = "" if detail["subject"] == title else detail["subject"]
    return fields | {"detail": detail | {"anchors": [list(check.anchor) for check in record.fact.checks]}}


def _fields(record: Record) -> Payload:
    """A record's fields from a value. The visibility comes from the event, not from the value."""
    fields = {name: value for name, value in record_to_json(record).items() if name not in _OF_THIS_STORE}
    fields["label"] = [record.label.space, record.label.classification]
    return dict(json.loads(json.dumps(fields)))


def _record(fields: Payload, kind: RecordKind, key: str, visibility: str) -> Record:
    space, classification = fields["label"]
    own = {"id": "", "kind": kind, "key": key, "author": "", "recorded_at": 0, "leased": False}
    return record_from_json(fields | own | {"label": (space, visibility, classification)})
