"""Which tool replaced which. The files show what was added and removed; a commit's subject only helps to pair them."""

import re
from collections.abc import Iterator, Sequence

from rotulus.core.text.names import Entity, entity_key, lookup
from rotulus.core.values.time import DAY
from rotulus.facts.code.paths import ECOSYSTEMS, classify, folder_of
from rotulus.facts.code.signs import TOOL_ROLES
from rotulus.project.survey.roles import can_replace, role_of, shared_role
from rotulus.project.survey.timeline import Event, Span

# How long before the old one left, or after, its successor may have come.
OVERLAP_DAYS_MAX = 90
TOOL_OVERLAP_DAYS_MAX = 3 * 365  # a linter or a CI service often runs beside its successor for years
GAP_DAYS_MAX = 30

_LONG_OVERLAP = frozenset({"linter", "formatter", "test runner", "type checker", "CI", "package manager"})
_NAME = r"[`'\"]?([\w@][\w@./-]*(?: (?:CI|Actions|Pipelines))?)[`'\"]?"
_OLD_THEN_NEW = re.compile(
    rf"\b(?:(?:replac|swap)\w*(?: out)? {_NAME} (?:with|by|for)|from {_NAME} to|(?:switch|migrat|mov)\w* {_NAME} to"
    rf"|(?:drop|remov)\w* {_NAME},? (?:in favou?r of|for|use)) {_NAME}|{_NAME} ?(?:->|→|=>) ?{_NAME}",
    re.I,
)
_NEW_THEN_OLD = re.compile(
    rf"{_NAME} (?:instead of|in place of|rather than|replaces) {_NAME}|\bto {_NAME} from {_NAME}"
)


def stated_changes(subject: str) -> Iterator[tuple[str, str]]:
    """The (old, new) names in a subject such as "Replace nose with pytest"."""
    if not subject.startswith("Revert "):
        for pattern, order in ((_OLD_THEN_NEW, 1), (_NEW_THEN_OLD, -1)):
            for found in pattern.finditer(subject):
                old, new = [name.rstrip(".") for name in found.groups() if name][::order]
                yield old, new


def successor(old: Span, first_step: int, spans: Sequence[Span]) -> Entity | None:
    """What took over when a span ended, if anything did. It came after `first_step`, when the old one first did."""
    end = old.end
    if end is None:
        return None
    stated = [new for was, new in stated_changes(end.commit.subject if end.commit else "") if _is(was, old.entity)]
    if not stated and not old.entity.roles:
        return None
    there = [span for span in spans if span.entity != old.entity and (span.end is None or span.end.step > end.step)]
    for span in there:
        if span.start.step <= end.step and any(_is(name, span.entity) for name in stated):
            return span.entity
    rivals = [
        span for span in there if span.entity.roles and span.start.step > first_step and _took_over(old, end, span)
    ]
    nearest = min(
        rivals,
        key=lambda span: (
            span.start.step != end.step,
            span.entity.roles[0] != old.entity.roles[0],
            abs(span.start.at - end.at),
            span.entity.name,
        ),
        default=None,
    )
    return nearest.entity if nearest else None


def unseen_predecessors(new: Span) -> Iterator[Entity]:
    """What the commit that brought a thing says it replaced. No manifest shows SQLite or unittest in Python."""
    for was, now in stated_changes(new.start.commit.subject if new.start.commit else ""):
        old = lookup(was)
        if old and _is(now, new.entity) and can_replace(old, new.entity):
            yield old


def _took_over(old: Span, end: Event, new: Span) -> bool:
    if not can_replace(old.entity, new.entity):
        return False
    ecosystems = {_ecosystem(span) for span in (old, new)} - {""}
    if len(ecosystems) > 1 or (old.file_signs[0].sign.shipped > new.file_signs[0].sign.shipped and _is_library(old)):
        return False
    if not folder_of(old.file_signs[0].path) and "/" in new.start.path and role_of(old.entity) not in _LONG_OVERLAP:
        return new.start.step == end.step and _is_library(old)  # what one package does is not what the project does
    days = (end.at - new.start.at) / DAY
    overlap = TOOL_OVERLAP_DAYS_MAX if shared_role(old.entity, new.entity) in _LONG_OVERLAP else OVERLAP_DAYS_MAX
    return new.start.step == end.step or -GAP_DAYS_MAX <= days <= overlap


def _is_library(span: Span) -> bool:
    return span.entity.roles[0] not in TOOL_ROLES


def _ecosystem(span: Span) -> str:
    kind = classify(span.file_signs[0].path)
    by_file = ECOSYSTEMS.get(kind.format, "") if kind and _is_library(span) else ""
    return span.entity.ecosystem or by_file


def _is(name: str, entity: Entity) -> bool:
    return entity_key(name) in (entity_key(entity.name), entity_key(entity.name.rpartition("/")[2]))
