"""Tombstones: the keyed digests that a forgotten fact or turn leaves, by which it is known if it comes again."""

import hmac
from collections.abc import Mapping
from typing import NamedTuple

from rotulus.core.text import gist
from rotulus.core.text.gist import Gist
from rotulus.core.values.claims import NAMED_KINDS
from rotulus.core.values.events import Payload
from rotulus.core.values.records import Record

VERSION = 2
# Hex digits of a word's digest, by the tombstone's version. With only three, unrelated words often matched.
_WORD_DIGITS = {1: 3, 2: 16}


class _Scheme(NamedTuple):
    """How a group of tombstones was made. A text is digested once for each group."""

    key: bytes
    version: int
    strict: bool  # every word counts, as `gist.strict` reads them

    def whole(self, text: str) -> str:
        return hmac.digest(self.key, text.encode(errors="replace"), "sha256").hex()

    def word(self, word: str) -> str:
        return self.whole(word)[: _WORD_DIGITS[self.version]]

    def gist_of(self, text: str) -> Gist:
        return gist.strict(text) if self.strict else gist.of(text)


def key_for(digests: Payload, workspace_key: bytes) -> bytes:
    """The key of a tombstone's digests.

    One from another store names its own. Ours is derived from the workspace's key, since teammates learn it.
    """
    if "under" in digests:
        return bytes.fromhex(digests["under"])
    return hmac.digest(workspace_key, b"tombstones", "sha256") if "version" in digests else workspace_key


def of_key(key: str, workspace_key: bytes) -> Payload:
    return {"version": VERSION, "key": _current(workspace_key, strict=False).whole(key), "gist": None}


def of_fact(record: Record, workspace_key: bytes) -> Payload:
    """A fact's digests. Memories of people can differ by a single word, so for them every word counts."""
    digests = of_key(record.key, workspace_key)
    if record.fact.kind in NAMED_KINDS:
        return digests
    scheme = _current(workspace_key, strict=record.fact.about is not None)
    said = scheme.gist_of(_statement(record)).through(scheme.word)
    return digests | {"gist": [sorted(field) for field in said], "strict": scheme.strict}


def _statement(record: Record) -> str:
    """A memory that quotes its speaker states the quote, which can come again without the words that introduce it."""
    fact = record.fact
    return fact.object if fact.about and record.text.endswith(f': "{fact.object}"') else record.text


def _current(workspace_key: bytes, *, strict: bool) -> _Scheme:
    return _Scheme(key_for({"version": VERSION}, workspace_key), VERSION, strict)


class Matcher:
    """Tells which of some tombstones a key or a text matches."""

    def __init__(self, tombstones: Mapping[str, Payload], workspace_key: bytes = b"") -> None:
        self._keys: dict[_Scheme, dict[str, list[str]]] = {}
        self._gists: dict[_Scheme, dict[str, Gist]] = {}
        for tombstone_id, digests in tombstones.items():
            scheme = _Scheme(key_for(digests, workspace_key), digests.get("version", 1), digests.get("strict", False))
            self._keys.setdefault(scheme, {}).setdefault(digests["key"], []).append(tombstone_id)
            if digests["gist"]:
                self._gists.setdefault(scheme, {})[tombstone_id] = Gist(*digests["gist"]).through(str)

    def __bool__(self) -> bool:
        return bool(self._keys)

    def with_key(self, key: str) -> list[str]:
        return [found for scheme, ids in self._keys.items() for found in ids.get(scheme.whole(key), ())]

    def restated_by(self, text: str) -> dict[str, frozenset[str]]:
        """The tombstones whose fact the text restates, each with the words of the text that do so."""
        found = {}
        for scheme, gists in self._gists.items():
            plain = scheme.gist_of(text)
            said = plain.through(scheme.word)
            for tombstone_id, forgotten in gists.items():
                if forgotten.words.isdisjoint(said.words) or (scheme.strict and not forgotten.words <= said.words):
                    continue
                if gist.restates(said, forgotten):
                    found[tombstone_id] = frozenset(
                        word for word in plain.words if scheme.word(word) in forgotten.words
                    )
        return found

    def stated_words(self, sentence: str) -> frozenset[str]:
        """A `passages.Finder`."""
        return frozenset().union(*self.restated_by(sentence).values())
