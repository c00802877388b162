"""LangGraph: a store whose items are documents, and so are found by the one search."""

import asyncio
import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, PutOp, SearchItem, SearchOp, get_text_at_path

from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.limits import SEARCH_HITS_MAX
from rotulus.documents.queries import Document
from rotulus.integrations.core import resolve_memory
from rotulus.interfaces.async_memory import AsyncMemory
from rotulus.interfaces.memory import Memory
from rotulus.people.injection import APPLICATION_STATE

_PLACE, _UNDER = "langgraph.place", "langgraph.under"
_TESTS = {f"${name}": getattr(operator, name.replace("te", "e")) for name in ("eq", "ne", "gt", "gte", "lt", "lte")}


class RotulusStore(BaseStore):  # type: ignore[misc]
    """All its namespaces lie in one workspace. A document holds an item's value, and another its searchable words."""

    def __init__(self, memory: Memory | AsyncMemory | None = None, *, workspace: str | None = None) -> None:
        self._memory = resolve_memory(memory, workspace)

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        doers = {GetOp: self._get, PutOp: self._put, SearchOp: self._search, ListNamespacesOp: self._namespaces}
        return [doers[type(op)](op) for op in ops]

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _get(self, op: Any, kind: Any = Item, **more: Any) -> Any:
        try:
            held = self._memory.document(_ref(op.namespace, op.key))
        except NotFound:
            return None
        value, times = json.loads(held.content or "{}"), {"created_at": held.created_at, "updated_at": held.updated_at}
        return kind(value=value, key=op.key, namespace=tuple(op.namespace), **times, **more)

    def _put(self, op: Any) -> None:
        ref = _ref(op.namespace, op.key)
        words = "" if op.value is None or op.index is False else "\n\n".join(_words(op.value, op.index))
        if op.value is not None:
            try:
                text = json.dumps(op.value, ensure_ascii=False, indent=1)
            except (TypeError, ValueError) as error:
                raise InvalidInput(f"The value is not JSON: {error}.", hint="Store plain data.") from error
            place = {_PLACE: json.dumps([*op.namespace, op.key], ensure_ascii=False)}
            state = place | {APPLICATION_STATE: "langgraph"}
            self._memory.add_document(text, ref=ref, format="text", metadata=state, learn=False)
        if words.strip():
            under = [_ref(op.namespace[:depth], "") for depth in range(len(op.namespace) + 1)]
            self._memory.add_document(
                words, ref=f"{ref}:words", format="text", metadata=place | {_UNDER: under}, learn=False
            )
        for gone in [f"{ref}:words"] * (not words.strip()) + [ref] * (op.value is None):
            with suppress(NotFound):
                self._memory.delete_document(gone)

    def _search(self, op: Any) -> list[Any]:
        scores: dict[tuple[str, ...], float | None] = {}
        if op.query:
            limit = SEARCH_HITS_MAX if op.filter else min(5 * (op.offset + op.limit), SEARCH_HITS_MAX)
            under = {_UNDER: _ref(op.namespace_prefix, "")}
            for hit in self._memory.search(op.query, limit=limit, kinds=["chunk"], metadata=under):
                scores.setdefault(tuple(json.loads(hit.metadata[_PLACE])), hit.score)
        else:
            depth = len(op.namespace_prefix)
            scores = {place: None for place in self._places() if place[:-1][:depth] == tuple(op.namespace_prefix)}
        found = []
        for place, score in scores.items():
            item = self._get(GetOp(place[:-1], place[-1]), SearchItem, score=score)
            found += [item] if item and _meets(item.value, op.filter or {}) else []
            if len(found) >= op.offset + op.limit:
                break
        return found[op.offset : op.offset + op.limit]

    def _namespaces(self, op: Any) -> list[tuple[str, ...]]:
        spaces = {place[:-1] for place in self._places()}
        kept = {space[: op.max_depth] for space in spaces if all(_fits(space, c) for c in op.match_conditions or ())}
        return sorted(kept)[op.offset : op.offset + op.limit]

    def _places(self) -> list[tuple[str, ...]]:
        """Each item's namespace and key, the last changed first."""
        held: list[Document] = [d for d in self._memory.documents() if d.metadata.get(APPLICATION_STATE) == "langgraph"]
        return [tuple(json.loads(d.metadata[_PLACE])) for d in sorted(held, key=lambda d: d.updated_at, reverse=True)]


def _ref(namespace: Iterable[str], key: str) -> str:
    return "langgraph:" + sha256(json.dumps([*namespace, key]).encode()).hexdigest()[:24]


def _words(value: object, paths: Iterable[str] | None) -> Iterator[str]:
    if paths is not None:
        yield from (text for path in paths for text in get_text_at_path(value, path))
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _words(part, None)
    elif isinstance(value, str):
        yield value


def _fits(namespace: tuple[str, ...], condition: Any) -> bool:
    path = tuple(condition.path)
    part = namespace[: len(path)] if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return len(namespace) >= len(path) and all(wanted in ("*", held) for wanted, held in zip(path, part, strict=True))


def _meets(value: Any, wanted: Any) -> bool:
    if not isinstance(wanted, Mapping):
        return bool(value == wanted)
    for name, operand in wanted.items():
        if name.startswith("$") and name not in _TESTS:
            raise InvalidInput(f"There is no operator {name[:20]!r}.", hint=f"There are: {', '.join(_TESTS)}.")
        try:
            if not (_TESTS[name](value, operand) if name in _TESTS else _meets(value.get(name), operand)):
                return False
        except (TypeError, AttributeError):  # it has no such field, or one of another type
            return False
    return True
