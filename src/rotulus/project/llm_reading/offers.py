"""The models on this machine that could read a project's episodes, and whether the project needs one."""

import shutil
import subprocess
from dataclasses import dataclass

from rotulus.core.engine import Engine
from rotulus.core.text.terms import STOP_WORDS
from rotulus.core.values.episodes import Role
from rotulus.core.values.records import EPISODES
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.llm.providers import programs
from rotulus.project.episodes.brief import Episode

LOCAL_MODELS_MAX = 3
_LIST_SECONDS_MAX = 3
_EPISODES_SAMPLED = 100
_WORDS_MIN = 6  # a shorter message does not show its language
_OTHER_LANGUAGE_SHARE = 0.4
_SHARED_WITH_OTHER_LANGUAGES = {"a", "am", "an", "as", "do", "i", "in", "is", "me", "on", "so", "to", "was", "also"}


@dataclass(frozen=True, kw_only=True)
class Offer:
    provider: str
    model: str = ""  # set for a local model


def found() -> list[Offer]:
    """No agent's program is started, and no port is tried."""
    agents = [Offer(provider=name) for name in programs.installed()]
    return agents + [Offer(provider="ollama", model=name) for name in _ollama_models()[:LOCAL_MODELS_MAX]]


def accept(engine: Engine, project: Project, offer: Offer) -> None:
    """For this project only."""
    engine.settings.set("provider", offer.provider, project.workspace.name)
    if offer.model:
        engine.settings.set("model", offer.model, project.workspace.name)


def need(engine: Engine, principal: Principal, project: Project) -> str:
    """Why rules alone will learn little here; empty if there is no such reason."""
    if not project.workspace.number:
        return ""
    with engine.gate.read(principal, project.workspace) as reading:
        stored = [record for record in reading.records.all(EPISODES) if record.episode.conversation]
    latest = sorted(stored, key=lambda record: record.valid_from)[-_EPISODES_SAMPLED:]
    said = [line.text for one in latest for line in Episode(one).lines if line.role in (Role.USER, Role.REQUEST)]
    verdicts = [verdict for verdict in map(_is_english, said) if verdict is not None]
    if verdicts and verdicts.count(False) >= _OTHER_LANGUAGE_SHARE * len(verdicts):
        return (
            "This project needs a model: much of its conversation is not in English, and the rules miss most of that."
        )
    return ""


def _is_english(text: str) -> bool | None:
    """None if the text is too short to tell, or is mostly code."""
    letters = [letter for letter in text if letter.isalpha()]
    if sum(not letter.isascii() for letter in letters) * 4 > len(letters):
        return False
    words = [word for word in (one.strip(".,!?:").lower() for one in text.split()) if word.isalpha()]
    if len(words) < _WORDS_MIN:
        return None
    return not (STOP_WORDS - _SHARED_WITH_OTHER_LANGUAGES).isdisjoint(words)


def _ollama_models() -> list[str]:
    program = shutil.which("ollama")
    if program is None:
        return []
    try:
        listed = subprocess.run(
            [program, "list"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_LIST_SECONDS_MAX, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.split() for line in listed.stdout.decode(errors="replace").splitlines()[1:])
    # Ollama also lists models that only embed, and models that run at its vendor.
    return [row[0] for row in rows if row and "embed" not in row[0] and not row[0].endswith("cloud")]
