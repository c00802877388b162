"""A sentence-embedding model that runs on this machine, from the Hugging Face hub or a folder."""

import json
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotulus.core import extras
from rotulus.core.jobs import native_calls
from rotulus.core.values.errors import ModelUnavailable
from rotulus.search.embedders import DEFAULT_MODEL, Choice, hub, measured_baseline

TOKENS_MAX = 256
_BATCH_CHARS = 3000  # a larger batch is no faster, and takes more memory
_THREADS_MAX = 4


class OnnxModel:
    """A transformer with its tokenizer."""

    def __init__(self, choice: Choice, tokens_max: int) -> None:
        if not find_spec("onnxruntime"):  # it is left out where it has no build
            hint = f"{extras.how_to_install('embeddings')} If it has no build for this Python yet, use an earlier one."
            raise ModelUnavailable("ONNX Runtime, which runs local models, is not installed.", hint=hint)
        self.folder, weights = hub.find(choice.model, download=choice.download)
        self.name = choice.model if not Path(choice.model).expanduser().is_dir() else _folder_name(weights)
        self._load(choice, weights, tokens_max)

    @native_calls.finished_before_exit()
    def _load(self, choice: Choice, weights: Path, tokens_max: int) -> None:
        beside = ThreadPoolExecutor(1)
        tokenizing = beside.submit(_tokenizer, self.folder, tokens_max)
        beside.shutdown(wait=False)
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # its uploader starts at import
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = 1  # a query runs beside the other lanes, and batches beside each other
        if choice.brief:  # optimising the graph takes as long as fifty queries
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.add_session_config_entry("session.disable_prepacking", "1")
        try:
            self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
            self._tokenizer = tokenizing.result()
        except Exception as error:  # neither library has an error class of its own
            hint = hub.repair_hint(choice.model, self.folder)
            raise ModelUnavailable(f"The model {choice.model} is damaged.", hint=hint) from error
        self._inputs = [item.name for item in self._session.get_inputs()]

    @native_calls.finished_before_exit()
    def run(self, texts: Sequence[Any]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The first output and the attention mask, for texts or for pairs of texts."""
        encoded = self._tokenizer.encode_batch(texts) if len(texts) > 1 else [self._tokenizer.encode(texts[0])]
        mask = np.array([item.attention_mask for item in encoded], dtype=np.int64)
        feed = {
            "input_ids": np.array([item.ids for item in encoded], dtype=np.int64),
            "attention_mask": mask,
            "token_type_ids": np.array([item.type_ids for item in encoded], dtype=np.int64),
        }
        try:
            return self._session.run(None, {name: feed[name] for name in self._inputs})[0], mask
        except Exception as error:
            hint = "Choose a sentence-embedding model for `embeddings`, and a cross-encoder for `reranker`."
            raise ModelUnavailable(f"The model {self.name} cannot be run on text.", hint=hint) from error


class OnnxEmbedder:
    local = True

    def __init__(self, choice: Choice) -> None:
        self._model = OnnxModel(choice, TOKENS_MAX)
        self.name = self._model.name
        self._first_token, self._prefixes = _pooling_and_prefixes(choice.model, self._model.folder)

    @cached_property
    def baseline(self) -> float:
        return 0.0 if self.name == DEFAULT_MODEL else measured_baseline(self)

    def embed(self, texts: Sequence[str], *, query: bool = False) -> NDArray[np.float32]:
        texts = [self._prefixes[query] + text[: TOKENS_MAX * 8] for text in texts]
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # texts of one length need no padding
        batches: list[list[str]] = [[]]
        for index in order:
            if batches[-1] and (len(batches[-1]) + 1) * (len(texts[index]) + 10) > _BATCH_CHARS:
                batches.append([])
            batches[-1].append(texts[index])
        if len(batches) == 1:
            return self._batch(batches[0])[np.argsort(order)]
        with ThreadPoolExecutor(min(_cores(), _THREADS_MAX)) as threads:
            return np.concatenate(list(threads.map(self._batch, batches)))[np.argsort(order)]

    def _batch(self, texts: list[str]) -> NDArray[np.float32]:
        states, mask = self._model.run(texts)
        if states.ndim == 3:
            states = states[:, 0] if self._first_token else np.einsum("ijk,ij->ik", states, mask.astype(states.dtype))
        vectors: NDArray[np.float32] = states / np.maximum(np.linalg.norm(states, axis=1, keepdims=True), 1e-9)
        return vectors.astype(np.float32)


def _tokenizer(folder: Path, tokens_max: int) -> Any:
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
    tokenizer.truncation, tokenizer.padding = Truncation(tokens_max), Padding()
    return tokenizer.compile()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _folder_name(weights: Path) -> str:
    """Other weights in the same folder are another model."""
    from hashlib import sha256

    with weights.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(size // 2)
        return f"{weights.parent.resolve() / weights.name}@{size}-{sha256(file.read(1 << 16)).hexdigest()[:8]}"


def _pooling_and_prefixes(model: str, folder: Path) -> tuple[bool, tuple[str, str]]:
    """Whether the first token stands for the text, and what goes before a record and before a query."""
    name = Path(model).name.lower()
    first_token = any(family in name for family in ("bge-", "arctic-embed", "granite-embedding"))
    prefixes = ("passage: ", "query: ") if "e5-" in name else ("", "")
    if "nomic-embed" in name:
        prefixes = ("search_document: ", "search_query: ")
    try:
        if (pooling := folder / hub.POOLING).is_file():
            first_token = bool(json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
        if (told := folder / hub.PROMPTS).is_file() and (prompts := json.loads(told.read_bytes()).get("prompts")):
            prefixes = (
                prompts.get("document") or prompts.get("passage") or prefixes[0],
                prompts.get("query") or prefixes[1],
            )
    except (OSError, ValueError, AttributeError) as error:
        raise ModelUnavailable(f"The settings of {model} cannot be read: {error}.", hint="Correct them.") from error
    return first_token, prefixes
