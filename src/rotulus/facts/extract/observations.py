"""What can be observed of each remark in a conversation: its words, its place in the work, and what the code says."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rotulus.core.text.terms import content_terms
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract.exchanges import Exchange, exchanges
from rotulus.facts.extract.features import cue_features, form_features
from rotulus.facts.extract.grounding import Grounding, ground
from rotulus.facts.extract.remarks import Remark, Role, remarks
from rotulus.facts.extract.scorer import flags, steps
from rotulus.facts.extract.settings import Setting, setting_of

_REPLY_CHARS_MIN = 50
_FOLLOWING_EXCHANGES = 2


class Observation(NamedTuple):
    remark: Remark
    exchange: int
    setting: Setting
    grounding: Grounding
    terms: frozenset[str]
    features: set[str]


def glances(conversation: Sequence[Step], checkout: Checkout) -> Iterator[Observation]:
    """Each remark, with the features that are quick to find."""
    parts = exchanges(conversation)
    for index, part in enumerate(parts):
        if not (found := [remark for step in _explaining(part) for remark in remarks(step)]):
            continue
        setting = setting_of(part, parts[index + 1 : index + 1 + _FOLLOWING_EXCHANGES], checkout)
        terms = [frozenset(content_terms(remark.text)) for remark in found]
        crowd = steps("Remarks", len(found), 6, 20)
        for remark, own, echo in zip(found, terms, _echoes(found, terms), strict=True):
            features = cue_features(remark) | _of_work(remark, setting) | crowd
            features |= steps("Echo", echo, 0.3, 0.5) | steps("OnTopic", len(setting.topic & own), 1, 2, 4)
            features |= steps("InCommit", len(setting.message & own) / (len(own) + 2), 0.25, 0.45)
            yield Observation(remark, index, setting, Grounding(), own, features)


def examined(glanced: Sequence[Observation], checkout: Checkout) -> Iterator[Observation]:
    """With the rest of their features, and what the code says."""
    groundings = ground((seen.remark.text for seen in glanced), checkout)
    for seen in glanced:
        grounding = groundings[seen.remark.text]
        features = seen.features | form_features(seen.remark) | flags(InCode=grounding.held, NotInCode=grounding.lost)
        yield seen._replace(grounding=grounding, features=features)


def _explaining(part: Exchange) -> list[Step]:
    plans = [part.prompt] if part.prompt and part.prompt.voice == Voice.PLAN else []
    return plans + [reply for reply in part.replies() if len(reply.text) >= _REPLY_CHARS_MIN]


def _echoes(found: list[Remark], terms: list[frozenset[str]]) -> Iterator[float]:
    """The share of each remark's terms that other replies have too. What mattered is said again in the summary."""
    by_reply: dict[str, set[str]] = {}
    for remark, own in zip(found, terms, strict=True):
        by_reply.setdefault(remark.step.id, set()).update(own)
    counts = Counter(term for reply in by_reply.values() for term in reply)
    repeated = {term for term, count in counts.items() if count > 1}
    return (len(own & repeated) / (len(own) + 2) for own in terms)


def _of_work(remark: Remark, setting: Setting) -> set[str]:
    step = remark.step
    planned, last = step.voice == Voice.PLAN, step.id == setting.last
    return steps("Reply", len(step.text), 250, 1000, 3000) | flags(
        Planned=planned,
        Listed=remark.listed,
        Aside=remark.aside,
        Opens=remark.start < 80,
        Closing=last,
        Summary=last and setting.edited,
        Answer=last and setting.asked,
        Early=step.id in setting.early,
        Diagnosis=step.id in setting.diagnoses,
        Worked=setting.worked,
        Committed=setting.committed,
        Repairs=setting.repairs,
        Repaired=setting.repairs and (remark.role == Role.CAUSE or last),
        Recorded=setting.recorded,
        InViews=setting.in_views,
        InProse=setting.in_prose,
        Tidies=setting.tidies,
        Cosmetic=setting.cosmetic,
        Corrected=setting.corrected,
        Disputed=setting.disputed,
    )
