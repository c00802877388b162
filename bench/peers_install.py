"""An environment and a home folder for each system, with its model in place and everything that calls out off."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
MODEL, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER = ("config.json", "special_tokens_map.json", "tokenizer_config.json", "tokenizer.json", "vocab.txt")
BM25_LANGUAGES = (
    "arabic danish dutch english finnish french german greek hungarian italian norwegian portuguese romanian russian "
    "spanish swedish turkish"
)
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "MEM0_TELEMETRY": "False",  # PostHog, and the notices that it fetches from GitHub
    "ANONYMIZED_TELEMETRY": "False",  # Chroma
    "BASIC_MEMORY_NO_PROMOS": "1",  # Umami
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_LOGFIRE_ENABLED": "false",
    "BASIC_MEMORY_LOGFIRE_SEND_TO_LOGFIRE": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


class Setup(NamedTuple):
    system: str  # its class in peers_systems
    distribution: str
    requirements: tuple[str, ...]
    command: tuple[str, ...]  # searches for the query that is appended; () if it has no local command line
    settings: dict[str, str]


MEM0 = ("mem0ai==2.2.1", "fastembed==0.10.0")
MEMPALACE = ("mempalace==3.11.0", "tokenizers<1")  # Chroma calls methods that tokenizers 1.0 removed
PALACE_SEARCH = ("mempalace", "search", "--results", "10")
CORES = str(os.cpu_count() or 1)
PALACE = {
    "MEMPALACE_EMBEDDING_THREADS": CORES,
    "MEMPALACE_PALACE_PATH": "{store}/palace",
    "MEMPALACE_EMBEDDING_MODEL": "minilm",
    "MEMPALACE_LANG": "en",
}
SETUPS = {
    "rotulus": Setup(
        "Rotulus",
        "rotulus",
        (str(CHECKOUT),),
        ("rotulus", "search", "--workspace", "bench", "--limit", "10"),
        {"ROTULUS_HOME": "{store}"},
    ),
    "mem0": Setup("Mem0", "mem0ai", MEM0, (), {}),
    "mem0-hybrid": Setup("Mem0", "mem0ai", (*MEM0, "mem0ai[nlp]", "spacy==3.8.*"), (), {}),
    "mempalace": Setup("MemPalace", "mempalace", MEMPALACE, PALACE_SEARCH, PALACE),
    "mempalace-exact": Setup(
        "MemPalaceUnion", "mempalace", MEMPALACE, PALACE_SEARCH, PALACE | {"MEMPALACE_BACKEND": "sqlite_exact"}
    ),
    "basic-memory": Setup(
        "BasicMemory",
        "basic-memory",
        ("basic-memory==0.24.1", "fastembed==0.10.0"),
        ("basic-memory", "tool", "search-notes"),
        {
            "BASIC_MEMORY_CONFIG_DIR": "{store}/config",
            "BASIC_MEMORY_HOME": "{store}/notes",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL": "sentence-transformers/all-MiniLM-L6-v2",
            "BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY": "0",  # its default suits another model, and would hide most hits
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_THREADS": CORES,
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_BATCH_SIZE": "32",
            "BASIC_MEMORY_SEMANTIC_EMBEDDING_SYNC_BATCH_SIZE": "32",
        },
    ),
}


class Place:
    """One system's part of the work folder."""

    def __init__(self, work: Path, name: str) -> None:
        self.work, self.name, self.setup = work, name, SETUPS[name]
        self.folder = work / name
        self.home, self.store, self.built = (self.folder / part for part in ("home", "store", "built"))
        self.results = work / f"{name}.json"
        self.bin = self.folder / "env/bin"
        self.packages = self.folder / "env/lib/python3.12/site-packages"

    def environment(self) -> dict[str, str]:
        """Nothing of the caller's: no keys, no settings."""
        settings = {name: value.format(store=self.store) for name, value in self.setup.settings.items()}
        own = {"HOME": str(self.home), "FASTEMBED_CACHE_PATH": str(self.home / "fastembed")}
        return {"PATH": f"{self.bin}:{os.defpath}", "LANG": "C.UTF-8"} | own | OFFLINE | settings


def install(place: Place) -> dict[str, Any]:
    """A peer is installed once, and Rotulus afresh from the checkout."""
    done, wanted = place.folder / "installed.txt", "\n".join(place.setup.requirements)
    pip = [str(place.bin / "python"), "-m", "pip", "--disable-pip-version-check"]
    if place.name == "rotulus" or not done.exists() or done.read_text() != wanted:
        python = _conda(place.work / "python", "python=3.12", "pip") / "bin/python"
        subprocess.run([python, "-m", "venv", place.bin.parent], check=True)
        subprocess.run([*pip, "install", "--quiet", *place.setup.requirements], check=True)
        _seed_models(place)
        done.write_text(wanted)
    listed = json.loads(subprocess.run([*pip, "list", "--format=json"], check=True, capture_output=True).stdout)
    versions = {item["name"].lower().replace("_", "-"): item["version"] for item in listed if item["name"] != "pip"}
    return {
        "version": versions[place.setup.distribution],
        "bytes": size(place.packages) - size(place.packages / "pip"),
        "packages": versions,
    }


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _conda(prefix: Path, *wanted: str) -> Path:
    if not any(prefix.glob("conda-meta/*.json")):
        if not shutil.which("micromamba"):
            sys.exit("micromamba is not on PATH. Install it: it provides Python 3.12 and spaCy's English model.")
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.run(["micromamba", "create", "--quiet", "--yes", "--prefix", prefix, *channel, *wanted], check=True)
    return prefix


def _seed_models(place: Place) -> None:
    """Put the model where the system looks first, so that it downloads nothing."""
    if place.name == "rotulus":
        folder = _snapshot(place.home / ".cache/huggingface/hub", MODEL)
        _fetch(place, folder, {name: name for name in ("onnx/model_quantized.onnx", "tokenizer.json")})
        return
    if place.setup.distribution == "mempalace":
        folder = place.home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
    else:
        folder = _snapshot(place.home / "fastembed", "Qdrant/all-MiniLM-L6-v2-onnx")
    _fetch(place, folder, {"onnx/model.onnx": "model.onnx"} | {name: name for name in TOKENIZER})
    if place.name == "mem0-hybrid":
        prefix = _conda(place.work / "spacy-model", "--no-deps", "python=3.12", "spacy-model-en_core_web_sm=3.8.0")
        for part in prefix.glob("lib/python3.12/site-packages/en_core_web_sm*"):
            shutil.copytree(part, place.packages / part.name, dirs_exist_ok=True)
        # This "model" is only lists of stop words. They can be empty, since mem0 has spaCy drop stop words first.
        folder = _snapshot(place.home / "fastembed", "Qdrant/bm25")
        for name in ("config.json", *(f"{language}.txt" for language in BM25_LANGUAGES.split())):
            (folder / name).touch()


def _snapshot(cache: Path, repository: str) -> Path:
    root = cache / f"models--{repository.replace('/', '--')}"
    for folder in (root / "refs", root / "snapshots" / REVISION):
        folder.mkdir(parents=True, exist_ok=True)
    (root / "refs/main").write_text(REVISION)
    return root / "snapshots" / REVISION


def _fetch(place: Place, folder: Path, names: dict[str, str]) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    for source, target in names.items():
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        downloaded = hf_hub_download(MODEL, source, revision=REVISION, cache_dir=place.work / "models")
        shutil.copyfile(downloaded, folder / target)
