"""Which shared events are about one record, and the lookup keys ("handles") under which they are stored."""

from itertools import combinations

from rotulus.core.text import gist
from rotulus.core.values.records import RecordKind, Ruling
from rotulus.core.values.shared import ENDING, FORGETTING, VERDICT, WORDING, Shared
from rotulus.facts.identity import first_wording
from rotulus.sync.merge.parts import digest

_PAIRED_WORDS_MAX = 12


def subject(kind: str, key_digest: str, visibility: str) -> str:
    """The lookup key of a record.

    A page's path is unique across visibilities. The record's key is given as a digest, since a merge names its fact
    that way.
    """
    return digest(kind, "" if kind == RecordKind.PAGE else visibility, key_digest)


def subject_of(event: Shared) -> str:
    return subject(event.kind, digest(event.body["key"]), event.visibility)


def merged_into(subject: str) -> str:
    return f">{subject}"


def of_event(event: Shared) -> list[str]:
    if event.kind in (FORGETTING, ENDING):
        return [event.kind]
    verdict = event.body.get("parts", {}).get(VERDICT)
    target = subject(RecordKind.FACT, verdict[3], event.visibility) if verdict and verdict[0] == Ruling.MERGED else ""
    return [subject_of(event), *similarity_keys(event), *([merged_into(target)] if target else [])]


def similarity_keys(event: Shared) -> list[str]:
    """Two events that are `alike` have one of these in common.

    Rewordings share three words in four, and so a pair among the first quarter of their words, in any fixed order.
    """
    said = _first_gist(event)
    if said is None:
        return []
    words = sorted(said.words, key=digest)
    first = words[: min(len(words) // 4 + 2, _PAIRED_WORDS_MAX)]
    groups = [words, *(() if event.body.get("exact") else combinations(first, 2))]
    within = (event.visibility, _scope(event), *said.numbers, *sorted(said.names))
    return list({"~" + digest(*within, "", *group)[:16] for group in groups})


def alike(one: Shared, other: Shared) -> bool:
    """Whether two events state the same fact. One given to `remember` matches only if no word would be lost."""
    said, also = _first_gist(one), _first_gist(other)
    if said is None or also is None or (one.visibility, _scope(one)) != (other.visibility, _scope(other)):
        return False
    return (gist.identical if one.body.get("exact") or other.body.get("exact") else gist.same)(said, also)


def _first_gist(event: Shared) -> gist.Gist | None:
    wording = event.body.get("parts", {}).get(WORDING)
    if not wording or event.body.get("over") or not first_wording(event.body["key"]):
        return None
    return gist.of(wording["text"])


def _scope(event: Shared) -> str:
    return str(event.body["parts"][WORDING]["detail"].get("scope", ""))
