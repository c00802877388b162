"""Embedders turn text into vectors. They are plugins, in the entry point group `rotulus.embedders`."""

from pathlib import Path
from typing import NamedTuple

from rotulus.core.values.embedder import Embedder
from rotulus.core.values.errors import ModelUnavailable

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"  # the setting `multilingual`

_UNRELATED = (
    "The orchard lost most of its pears to a late frost.",
    "Which port does the staging database listen on?",
    "She tuned the cello before the second movement.",
    "Interest on the loan is paid every quarter.",
    "The goalkeeper was sent off in extra time.",
    "Bake the loaf until its crust sounds hollow.",
)


class Choice(NamedTuple):
    """What a plugin is made from."""

    model: str
    download: bool = False  # whether it may take the time to fetch the model
    url: str = ""
    key: str = ""
    brief: bool = False  # it will embed a query or two, so a quick start matters more than speed


def load(setting: str, *, download: bool, url: str = "", key: str = "", brief: bool = False) -> Embedder:
    """The embedder for a setting of the form `PLUGIN:MODEL`, or `MODEL` for an ONNX one."""
    plugin, model = plugin_of(setting), setting.partition(":")[2]
    if not plugin:
        from rotulus.search.embedders.onnx import OnnxEmbedder

        return OnnxEmbedder(Choice(MULTILINGUAL_MODEL if setting == "multilingual" else setting, download, brief=brief))
    from rotulus.core import plugin_loader

    known = plugin_loader.load("rotulus.embedders")
    if plugin not in known:
        raise ModelUnavailable(f"There is no embedder {plugin!r}.", hint=f"There are: {', '.join(sorted(known))}.")
    embedder: Embedder = known[plugin](Choice(model, download, url, key, brief))
    return embedder


def plugin_of(setting: str) -> str:
    """Empty for an ONNX model."""
    plugin, colon, _ = setting.partition(":")
    return plugin if colon and len(plugin) > 1 else ""  # one letter is a drive


def setting_of(name: str) -> str:
    """The setting that gives the embedder of this name. A folder's model is named by its weights and their digest."""
    weights, at, _ = name.rpartition(".onnx@")
    if not at:
        return name
    folder = Path(weights).parent
    return str(folder if (folder / "tokenizer.json").is_file() else folder.parent)


def measured_baseline(embedder: Embedder) -> float:
    vectors, count = embedder.embed(_UNRELATED), len(_UNRELATED)
    return min(max((float((vectors @ vectors.T).sum()) - count) / (count * (count - 1)), 0.0), 0.95)
