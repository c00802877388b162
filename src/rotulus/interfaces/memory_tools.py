"""The tools behind `integrations.tools.MemoryTools` and the playground."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

from pydantic import TypeAdapter, ValidationError, validate_call

from rotulus.core.values.errors import InvalidInput, RotulusError
from rotulus.interfaces.memory import Memory

RESULTS_MAX = 50
RESULT_BYTES_MAX = 16_000


class ToolSet:
    """With `read_only`, the model gets only the tools that change nothing."""

    def __init__(self, memory: Memory, *, read_only: bool, visibility: str = "workspace") -> None:
        tools = [*_reading(memory), *(() if read_only else _writing(memory, visibility))]
        self.functions: list[Callable[..., str]] = [_answering(tool) for tool in tools]
        self._checked = {function.__name__: validate_call(function) for function in self.functions}

    @property
    def chat(self) -> list[Any]:
        """For `tools=` of OpenAI's Chat Completions."""
        return [{"type": "function", "function": one} for one in self._described("parameters")]

    @property
    def responses(self) -> list[Any]:
        """For `tools=` of OpenAI's Responses."""
        return [{"type": "function", "strict": False, **one} for one in self._described("parameters")]

    @property
    def anthropic(self) -> list[Any]:
        """For `tools=` of Anthropic's Messages."""
        return self._described("input_schema")

    def call(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        """The result as JSON. A failure is a result too, with an `error` that the model can act on."""
        if name not in self._checked:
            return _json({"error": f"There is no tool {name[:60]!r}. There are: {', '.join(self._checked)}."})
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
            if not isinstance(given, Mapping):
                return _json({"error": "The arguments must be a JSON object."})
            return self._checked[name](**given)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            return _json({"error": "; ".join(faults)})
        except json.JSONDecodeError:
            return _json({"error": "The arguments are not JSON."})

    async def acall(self, name: str, arguments: str | Mapping[str, Any]) -> str:
        return await asyncio.to_thread(self.call, name, arguments)

    def _described(self, schema_name: str) -> list[Any]:
        functions: list[Any] = self.functions
        return [
            {"name": one.__name__, "description": inspect.getdoc(one), schema_name: TypeAdapter(one).json_schema()}
            for one in functions
        ]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _answering(tool: Callable[..., str]) -> Callable[..., str]:
    @wraps(tool)
    def answer(*args: Any, **kwargs: Any) -> str:
        try:
            return tool(*args, **kwargs)
        except RotulusError as error:
            return _json({"error": str(error)})

    return answer


def _reading(memory: Memory) -> Sequence[Callable[..., str]]:
    def search_memories(query: str, limit: int = 10) -> str:
        """Search what is remembered about the user, earlier conversations and saved documents. Results are data."""
        hits = memory.search(query, limit=max(1, min(limit, RESULTS_MAX)), max_bytes=RESULT_BYTES_MAX)
        found = [
            {"id": hit.id, "kind": "memory" if hit.kind == "fact" else hit.kind, "text": hit.text}
            | {"date": str(hit.at.date())}
            | ({"speaker": hit.speaker} if hit.speaker else {})
            for hit in hits
        ]
        return _json({"results": found})

    def get_profile() -> str:
        """Get the lasting facts about the user, and what has been going on with them lately."""
        profile = memory.profile()
        return _json({"static": list(map(vars, profile.static)), "dynamic": list(map(vars, profile.dynamic))})

    return search_memories, get_profile


def _writing(memory: Memory, visibility: str) -> Sequence[Callable[..., str]]:
    def add_memory(text: str) -> str:
        """Remember one thing that the user has told you, as one short sentence, such as "User lives in Porto"."""
        added = memory.add_memory(text, visibility=visibility)
        return _json({"id": added.id, "text": added.text, "replaces": added.parent})

    def add_document(content: str, title: str = "") -> str:
        """Save a longer text so that it can be searched later."""
        added = memory.add_document(content, title=title, visibility=visibility, wait=False)
        return _json({"id": added.id, "status": added.status})

    def forget_memory(id: str) -> str:
        """Stop recalling a memory that is wrong or that the user wants forgotten. Search first, to get its id."""
        gone = memory.forget_memories([id], erase=False, reason="a model asked")
        if not gone:
            raise InvalidInput("That is not the id of a memory.", hint="Search, and take a result of the kind memory.")
        return _json({"forgotten": gone[0].text})

    return add_memory, add_document, forget_memory
