"""A sentence-embedding model that runs on this machine, from the Hugging Face hub or a folder."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rotulus.model.errors import ModelUnavailable
from rotulus.recall.embedders import DEFAULT_MODEL

TOKENS_MAX = 256
_BATCH_TEXTS = 16
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")

_log = logging.getLogger(__name__)


class OnnxEmbedder:
    def __init__(self, model: str, *, download: bool) -> None:
        self.name = model
        weights, vocabulary = _files(model, download)
        import onnxruntime
        from tokenizers import Padding, Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(vocabulary)
        except Exception as error:  # neither library has an error class of its own
            hint = f"Delete {weights.parent}, and it is downloaded again."
            raise ModelUnavailable(f"The model {model} is damaged.", hint=hint) from error
        tokenizer.truncation, tokenizer.padding = Truncation(TOKENS_MAX), Padding()
        self._tokenizer = tokenizer.compile()
        self._inputs = [item.name for item in self._session.get_inputs()]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # texts of one length need no padding
        batches = (order[start : start + _BATCH_TEXTS] for start in range(0, len(order), _BATCH_TEXTS))
        vectors = np.concatenate([self._batch([texts[index] for index in batch]) for batch in batches])
        return vectors[np.argsort(order)]

    def _batch(self, texts: list[str]) -> NDArray[np.float32]:
        encoded = self._tokenizer.encode_batch([text[: TOKENS_MAX * 8] for text in texts])
        ids = np.array([item.ids for item in encoded], dtype=np.int64)
        mask = np.array([item.attention_mask for item in encoded], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        sums = (states * mask[:, :, None].astype(np.float32)).sum(axis=1)
        vectors: NDArray[np.float32] = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
        return vectors


def _files(model: str, download: bool) -> tuple[Path, Path]:
    folder = Path(model).expanduser()
    if folder.is_dir():
        weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise ModelUnavailable(f"{folder} holds no model.", hint="It needs model.onnx and tokenizer.json.")
        return weights, folder / "tokenizer.json"
    try:
        return _from_hub(model, offline=True)
    except ModelUnavailable:
        if not download:
            raise
    _log.warning("Downloading the embedding model %s, once.", model)
    return _from_hub(model, offline=False)


def _from_hub(model: str, *, offline: bool) -> tuple[Path, Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(model, name, revision=_REVISIONS.get(model), local_files_only=offline))

    try:
        vocabulary = fetch("tokenizer.json")
        for name in _WEIGHTS[:-1]:
            try:
                return fetch(name), vocabulary
            except EntryNotFoundError:
                continue
        return fetch(_WEIGHTS[-1]), vocabulary
    except Exception as error:  # the hub's client lets those of its HTTP library and of the file system through
        cause = "has not been downloaded" if offline else f"could not be downloaded ({type(error).__name__})"
        raise ModelUnavailable(f"The model {model} {cause}.", hint="`rotulus crystallize` fetches it.") from error
