"""The three APIs of chat models, as JSON: where instructions go, and what was said."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from rotulus.integrations.core import ASSISTANT, TOOL, USER, Message, with_block, without_block

Body = Mapping[str, Any]
_SYSTEM = ("system", "developer")
_TEXTS = ("text", "input_text", "output_text")


def field(item: object, name: str) -> Any:
    """Read a field of a mapping or of an SDK's object."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def text_of(content: object) -> str:
    if isinstance(content, str) or not isinstance(content, list | tuple):
        return content if isinstance(content, str) else ""
    return "\n".join(field(part, "text") or "" for part in content if field(part, "type") in _TEXTS)


def _call(call_id: str | None, name: str | None, arguments: object) -> Message:
    given = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    return Message(ASSISTANT, f"{name}({given})", call_id or "call")


def messages_of(items: Iterable[object]) -> list[Message]:
    """From the items of any of the three APIs, which never use one field in two senses."""
    return [message for item in items for message in _messages(item)]


def _messages(item: object) -> Iterator[Message]:
    role, kind, content = field(item, "role"), field(item, "type") or "", field(item, "content")
    if role in ("tool", "function"):
        yield Message(TOOL, text_of(content), field(item, "tool_call_id") or "call")
    elif kind.endswith("_call_output"):
        yield Message(TOOL, text_of(field(item, "output")), field(item, "call_id") or "call")
    elif kind.endswith("_call") and field(item, "call_id"):
        yield _call(field(item, "call_id"), field(item, "name"), field(item, "arguments"))
    elif role in (USER, ASSISTANT):
        parts = content if isinstance(content, list | tuple) else ()
        results = [part for part in parts if field(part, "type") == "tool_result"]
        yield from (Message(TOOL, text_of(field(part, "content")), field(part, "tool_use_id")) for part in results)
        if text_of(content) or not results:
            yield Message(role, text_of(content))
        for part in parts:
            if field(part, "type") == "tool_use":
                yield _call(field(part, "id"), field(part, "name"), field(part, "input"))
        for call in field(item, "tool_calls") or ():
            function = field(call, "function")
            yield _call(field(call, "id"), field(function, "name"), field(function, "arguments"))


def _instructed(content: Any, block: str, kind: str = "text") -> Any:
    """Instructions that are a string or a list of parts, with this block and no other."""
    if content is None or isinstance(content, str):
        return with_block(content, block)
    parts = []
    for part in content:
        text = field(part, "text")
        if not isinstance(text, str) or (left := without_block(text)) == text:
            parts.append(part)
        elif left:
            parts.append({**part, "text": left})
    return parts + [{"type": kind, "text": block}] * bool(block)


def _cleared(items: Iterable[Any]) -> list[Any]:
    """Without the blocks in their system messages, nor the messages that held nothing else."""
    kept = []
    for item in items:
        content = field(item, "content")
        if field(item, "role") not in _SYSTEM or not content or (left := _instructed(content, "")) == content:
            kept.append(item)
        elif left:
            kept.append({**item, "content": left})
    return kept


def chat_with_block(messages: Iterable[Any], block: str) -> list[Any]:
    """It joins the system message at the head, since some servers allow no second one."""
    kept = _cleared(messages)
    head = next((place for place, item in enumerate(kept) if field(item, "role") not in _SYSTEM), len(kept))
    if block and head:
        kept[head - 1] = {**kept[head - 1], "content": _instructed(kept[head - 1].get("content"), block)}
    return [{"role": "system", "content": block}, *kept] if block and not head else kept


def _with_field(body: Body, name: str, block: str) -> dict[str, Any]:
    changed = {key: value for key, value in body.items() if key != name}
    instructions = _instructed(body.get(name) or None, block)
    return changed | {name: instructions} if instructions else changed


def _responses_with_block(body: Body, block: str) -> dict[str, Any]:
    changed = _with_field(body, "instructions", block)
    return changed | {"input": _cleared(body["input"])} if isinstance(body.get("input"), list) else changed


def _responses_asked(body: Body) -> list[Message]:
    given = body.get("input")
    return [Message(USER, given)] if isinstance(given, str) else messages_of(given or ())


class Streamed:
    """Gathers an answer from the events of a stream of any of the three APIs."""

    def __init__(self) -> None:
        self._text, self._calls = list[str](), dict[int, list[str]]()

    def take(self, event: object) -> list[Message] | None:
        """The answer, once this event has ended it."""
        kind, delta, index = field(event, "type"), field(event, "delta"), field(event, "index")
        if kind in ("response.completed", "response.incomplete"):
            return messages_of(field(field(event, "response"), "output") or ())
        if kind == "content_block_start" and field(part := field(event, "content_block"), "type") == "tool_use":
            self._calls[index] = [field(part, "id"), field(part, "name"), ""]
        elif kind == "content_block_delta" and index in self._calls:
            self._calls[index][2] += field(delta, "partial_json") or ""
        elif kind == "content_block_delta":
            self._text.append(field(delta, "text") or "")
        is_over = kind == "message_stop"
        for choice in field(event, "choices") or ():
            if not field(choice, "index"):
                self._take_chat(field(choice, "delta"))
                is_over = bool(field(choice, "finish_reason"))
        if not is_over:
            return None
        return [Message(ASSISTANT, "".join(self._text)), *(_call(*call) for call in self._calls.values())]

    def _take_chat(self, delta: object) -> None:
        self._text.append(field(delta, "content") or "")
        for call in field(delta, "tool_calls") or ():
            held, function = self._calls.setdefault(field(call, "index"), ["", "", ""]), field(call, "function")
            for place, more in enumerate((field(call, "id"), field(function, "name"), field(function, "arguments"))):
                held[place] += more or ""


class Dialect(NamedTuple):
    asked: Callable[[Body], list[Message]]
    with_block: Callable[[Body, str], dict[str, Any]]
    answer: Callable[[object], list[Message]]


_DIALECTS = {
    "/chat/completions": Dialect(
        lambda body: messages_of(body.get("messages") or ()),
        lambda body, block: {**body, "messages": chat_with_block(body.get("messages") or (), block)},
        lambda reply: messages_of(field(choice, "message") for choice in (field(reply, "choices") or ())[:1]),
    ),
    "/responses": Dialect(
        _responses_asked, _responses_with_block, lambda reply: messages_of(field(reply, "output") or ())
    ),
    "/v1/messages": Dialect(
        lambda body: messages_of(body.get("messages") or ()),
        lambda body, block: _with_field(body, "system", block),
        lambda reply: messages_of([reply]),
    ),
}


def at(path: str) -> Dialect | None:
    return _DIALECTS.get(path.partition("?")[0])
