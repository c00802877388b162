"""Each memory system behind one small interface. This runs in the system's own environment, so imports are late."""
# mypy: disable-error-code="import-not-found"

import asyncio
import os
import subprocess
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

LIMIT = 10
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SPACE = "bench"


class Item(NamedTuple):
    id: str
    speaker: str
    text: str
    at: str
    line: str  # for systems that have no fields for a speaker and a date


class System:
    """When an `add` returns, what it added can be found; when `settle` returns, it is embedded."""

    embeds_later = False

    def __init__(self, store: Path) -> None:
        raise NotImplementedError

    def add(self, conversation: str, item: Item) -> None:
        self.add_many({conversation: [item]})

    def add_many(self, conversations: dict[str, list[Item]]) -> None:
        raise NotImplementedError

    def fill(self, conversations: dict[str, list[Item]]) -> None:
        """Prepare a store. This is not timed."""
        self.add_many(conversations)
        self.settle()

    def search(self, query: str) -> list[str]:
        """The `id` or the `line` of each hit."""
        raise NotImplementedError

    def embed_query(self, query: str) -> bool:
        """Only embed it, which a search cannot beat. False if that is not measured for this system."""
        return False

    def settle(self) -> None:
        pass

    def close(self) -> None:
        pass


class Rotulus(System):
    embeds_later = True

    def __init__(self, store: Path) -> None:
        from rotulus import Memory

        self._memory = Memory.open(store, workspace=SPACE)

    def add_many(self, conversations: dict[str, list[Item]]) -> None:
        from rotulus import Turn

        for name, items in conversations.items():
            turns = [Turn(id=i.id, speaker=i.speaker, text=i.text, at=datetime.fromisoformat(i.at)) for i in items]
            self._memory.add_conversation(name, turns)

    def search(self, query: str) -> list[str]:
        return [hit.ref for hit in self._memory.search(query, limit=LIMIT, kinds=["turn"])]

    def embed_query(self, query: str) -> bool:
        [model] = self._memory._here.engine.embedders.values()  # the one that is loaded, so memory is not doubled
        model.embed([query], query=True)
        return True

    def settle(self) -> None:
        self._memory.settle()

    def close(self) -> None:
        self._memory.close()


class Mem0(System):
    """Keyword scoring and entities are on or off by what its environment holds."""

    def __init__(self, store: Path) -> None:
        from mem0 import Memory

        vectors = {"path": str(store / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "fastembed", "config": {"model": MODEL, "embedding_dims": 384}},
                "vector_store": {"provider": "qdrant", "config": vectors},
                # It insists on a client, which infer=False never calls. This address has no host to reach.
                "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "file:///unused"}},
                "history_db_path": str(store / "history.db"),
            }
        )

    def add_many(self, conversations: dict[str, list[Item]]) -> None:
        for items in conversations.values():
            self._memory.add([{"role": "user", "content": item.line} for item in items], user_id=SPACE, infer=False)

    def search(self, query: str) -> list[str]:
        found = self._memory.search(query, top_k=LIMIT, filters={"user_id": SPACE})
        return [hit["memory"] for hit in found["results"]]

    def close(self) -> None:
        self._memory.close()
        self._memory.vector_store.client.close()


class MemPalace(System):
    candidates = "vector"

    def __init__(self, store: Path) -> None:
        self._palace = str(store / "palace")
        self._drawers: Any = None

    def _collection(self) -> Any:
        from mempalace.palace import get_collection

        if self._drawers is None:
            self._drawers = get_collection(self._palace)
        return self._drawers

    def add(self, conversation: str, item: Item) -> None:
        from mempalace.miner import add_drawer

        add_drawer(self._collection(), SPACE, conversation, item.line, item.id, 0, SPACE)

    def fill(self, conversations: dict[str, list[Item]]) -> None:
        """Chroma pads every text to 256 tokens. Unpadded, the same vectors take a fraction of the time."""
        from mempalace.embedding import get_embedding_function

        embed = get_embedding_function()
        embed.tokenizer.no_padding()
        self.add_many(conversations, lambda line: embed([line])[0].tolist())

    def add_many(self, conversations: dict[str, list[Item]], embed: Callable[[str], list[float]] | None = None) -> None:
        for name, items in conversations.items():
            self._collection().upsert(
                embeddings=[embed(item.line) for item in items] if embed else None,
                ids=[item.id for item in items],
                documents=[item.line for item in items],
                metadatas=[
                    {"wing": SPACE, "room": name, "source_file": item.id, "chunk_index": 0, "filed_at": item.at}
                    for item in items
                ],
            )

    def search(self, query: str) -> list[str]:
        from mempalace.searcher import search_memories

        found = search_memories(query, self._palace, n_results=LIMIT, candidate_strategy=self.candidates)
        if "error" in found:
            raise RuntimeError(found["error"])
        return [hit["text"] for hit in found["results"]]


class MemPalaceUnion(MemPalace):
    candidates = "union"


class BasicMemory(System):
    """Its MCP tools, called without a transport as its own command line does. In bulk: files, then `reindex`."""

    embeds_later = True

    def __init__(self, store: Path) -> None:
        self._notes = Path(os.environ["BASIC_MEMORY_HOME"])
        self._notes.mkdir(exist_ok=True)
        self._loop = asyncio.Runner()
        self._files_wait = False
        from basic_memory.config import ConfigManager, init_cli_logging
        from basic_memory.services.initialization import initialize_app

        init_cli_logging()
        self._loop.run(initialize_app(ConfigManager().config))

    def add(self, conversation: str, item: Item) -> None:
        from basic_memory.mcp.tools import write_note

        self._loop.run(write_note(title=item.id, content=item.line, directory=conversation, output_format="json"))

    def add_many(self, conversations: dict[str, list[Item]]) -> None:
        for name, items in conversations.items():
            (self._notes / name).mkdir(exist_ok=True)
            for item in items:
                head = f"---\ntitle: {item.id}\ntype: note\npermalink: {name}/{item.id}\n---\n".lower()
                (self._notes / name / f"{item.id}.md").write_text(f"{head}\n{item.line}\n", encoding="utf-8")
        self._reindex("--search")
        self._files_wait = True

    def search(self, query: str) -> list[str]:
        from basic_memory.mcp.tools import search_notes

        found = self._loop.run(search_notes(query=query, page_size=LIMIT, output_format="json"))
        if not isinstance(found, dict):
            raise RuntimeError(found)
        return [hit["title"] for hit in found["results"]]

    def settle(self) -> None:
        from basic_memory.index.local_schedulers import drain_background_tasks
        from basic_memory.index.note_content_materialization import drain_pending_materializations

        self._loop.run(drain_pending_materializations())
        self._loop.run(drain_background_tasks())
        if self._files_wait:
            self._reindex("--embeddings")
            self._files_wait = False

    def close(self) -> None:
        from basic_memory.db import shutdown_db

        self._loop.run(shutdown_db())
        self._loop.close()

    def _reindex(self, what: str) -> None:
        subprocess.run([Path(sys.executable).with_name("basic-memory"), "reindex", what], check=True)


SYSTEMS = {system.__name__: system for system in (Rotulus, Mem0, MemPalace, MemPalaceUnion, BasicMemory)}

if __name__ == "__main__":  # SYSTEM STORE QUERY: the least that a program does to search once
    opened = SYSTEMS[sys.argv[1]](Path(sys.argv[2]))
    print(*opened.search(sys.argv[3]), sep="\n")
    opened.close()
