"""Which classifications may be sent to a model or embedder that runs on another machine."""

from collections.abc import Mapping

from rotulus.core.engine import Engine
from rotulus.core.io import proxies
from rotulus.core.values.errors import ModelUnavailable
from rotulus.core.values.governance import is_stricter
from rotulus.core.values.records import Classification, Record
from rotulus.core.values.workspaces import Principal, Workspace

SETTING = "labels.remote-models"


def limit(engine: Engine, workspace: str) -> Classification:
    return Classification(engine.settings.get(SETTING, workspace))


def may_read(engine: Engine, workspace: str, tier: Classification) -> bool:
    """Whether the configured provider may be sent text of this tier. An agent's own program counts as remote."""
    if not is_stricter(tier, limit(engine, workspace)):
        return True
    from rotulus.llm.providers import openai_compatible, programs

    provider, url = (engine.settings.get(name, workspace) for name in ("provider", "base-url"))
    return provider not in programs.PROVIDERS and proxies.is_local(url or openai_compatible.URLS.get(provider, ""))


def require(engine: Engine, workspace: str, tier: Classification) -> None:
    if not may_read(engine, workspace, tier):
        hint = "Choose a provider on this machine, or change that setting."
        raise ModelUnavailable(f"{SETTING} keeps {tier} text from a remote model.", hint=hint)


def to_embed(
    engine: Engine, principal: Principal, workspace: Workspace, records: Mapping[int, Record]
) -> dict[int, Record]:
    """The records that may be sent to the configured remote embedder. The others are still found by their words."""
    tier, url = limit(engine, workspace.name), engine.settings.get("embeddings-url")
    is_ollama = engine.settings.get("embeddings").startswith("ollama:")
    is_here = proxies.is_local(url) if url else is_ollama
    if tier is Classification.PERSONAL or is_here:
        return dict(records)
    from rotulus.core.access import egress
    from rotulus.core.settings import spaces

    terms = spaces.terms(engine, workspace.name)
    with engine.gate.write(principal, workspace) as writing:
        refused = egress.release(
            writing, list(records.values()), egress.Route(egress.Surface.MODEL, tier), terms
        ).refused
    return {number: record for number, record in records.items() if record.id not in refused}
