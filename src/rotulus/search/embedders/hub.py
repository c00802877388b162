"""Where an ONNX model's files are: in a folder, or in the Hugging Face cache, to which they are downloaded once."""

import os
from pathlib import Path

from rotulus.core.values.errors import ModelUnavailable
from rotulus.search.embedders import DEFAULT_MODEL

POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_REACH_SECONDS_MAX = 10


def find(model: str, *, download: bool) -> tuple[Path, Path]:
    """The model's folder, and its weights."""
    folder = Path(model).expanduser()
    if folder.is_dir() or folder.is_absolute() or model.startswith("."):
        if found := _whole(folder):
            return found
        raise ModelUnavailable(f"{folder} holds no model.", hint="It needs model.onnx and tokenizer.json.")
    if found := _cached(model):
        return found
    if not download:
        raise ModelUnavailable(f"The model {model} has not been downloaded.", hint="`rotulus crystallize` fetches it.")
    return _download(model)


def repair_hint(model: str, folder: Path) -> str:
    """What to do about damaged files. A snapshot only links to them, so deleting that alone would change nothing."""
    if _repository(model) in folder.parents:
        return f"Delete {_repository(model)}, and `rotulus crystallize` downloads it again."
    return f"Replace the files in {folder}."


def _whole(folder: Path) -> tuple[Path, Path] | None:
    weights = next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)
    return (folder, weights) if weights and (folder / "tokenizer.json").is_file() else None


def _cache() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    return Path(os.environ.get("HF_HUB_CACHE") or os.path.join(home, "hub")).expanduser()


def _repository(model: str) -> Path:
    return _cache() / f"models--{model.replace('/', '--')}"


def _cached(model: str) -> tuple[Path, Path] | None:
    """The cache's layout is documented, and its client takes longer to import than a whole search."""
    repository = _repository(model)
    try:
        return _whole(
            repository / "snapshots" / (_REVISIONS.get(model) or (repository / "refs/main").read_text().strip())
        )
    except (OSError, ValueError):
        return None


def _download(model: str) -> tuple[Path, Path]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import logging

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    revision, endpoint = _REVISIONS.get(model), os.environ.get("HF_ENDPOINT")

    def fetch(name: str) -> Path:
        return Path(hf_hub_download(model, name, revision=revision, cache_dir=_cache(), endpoint=endpoint))

    def offered(name: str) -> bool:
        """Asked first because a download waits out several retries where there is no network."""
        try:
            get_hf_file_metadata(
                hf_hub_url(model, name, revision=revision, endpoint=endpoint), timeout=_REACH_SECONDS_MAX
            )
        except HfHubHTTPError as error:
            if error.response.status_code not in (401, 403, 404):
                raise
            return False
        return True

    try:
        weights = next(filter(offered, _WEIGHTS), None)
        if weights:
            logging.getLogger("rotulus").warning("Downloading the model %s, once.", model)
            for optional in filter(offered, () if revision else (POOLING, PROMPTS, f"{weights}_data")):
                fetch(optional)
            return fetch("tokenizer.json").parent, fetch(weights)
    except Exception as error:  # the hub's client lets those of its HTTP library and of the file system through
        cause = getattr(error, "strerror", None) or type(error).__name__
        message = f"The model {model} could not be downloaded ({cause})."
        raise ModelUnavailable(message, hint="`rotulus crystallize` tries again.") from error
    raise ModelUnavailable(f"The hub offers no ONNX weights for {model}.", hint="Check the name, or give a folder.")
