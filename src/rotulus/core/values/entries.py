"""Entries: records that callers shape themselves, and the facts that the store appends about other records."""

from collections.abc import Mapping
from enum import StrEnum
from types import MappingProxyType
from typing import Any, NamedTuple

from rotulus.core.values.time import Instant

# The visibility of every entry. An operator holds it; anyone else does for one call, once a passport allows that call.
BY_PASSPORT = "passport"
OBSERVED = "observed"  # a tag of each fact that an observe rule has made


class Form(StrEnum):
    ENTRY = "entry"  # a payload, sealed or plain
    FACT = "fact"  # something that happened, as fields
    CACHE = "cache"
    POLICY = "policy"  # a decision about another record. No caller writes one as such


class EntryDetail(NamedTuple):
    form: Form
    kind: str
    body: Mapping[str, Any]  # an entry's payload and attributes, or a fact's fields
    tags: tuple[str, ...] = ()
    community: str = ""
    about: str = ""  # the id of the record that it decides on, or was promoted from
    origin: Mapping[str, Any] = MappingProxyType({})  # its label's provenance, subjects and quarantine marker
    expires: Instant | None = None
