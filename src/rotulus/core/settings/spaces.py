"""The four spaces' policies, as the settings give them, and the terms on which records leave."""

from rotulus.core.access.egress import Terms
from rotulus.core.engine import Engine
from rotulus.core.settings.config import SETTINGS
from rotulus.core.values.governance import SpacePolicy
from rotulus.core.values.records import Space

_FORGETTING = dict(zip(Space, ("immediate", "approval", "tombstone", "restricted"), strict=True))
_CACHE_SECONDS_MAX = dict(zip(Space, (3600, 6 * 3600, 24 * 3600, 300), strict=True))


def policy(engine: Engine, workspace: str, space: Space) -> SpacePolicy:
    def setting(name: str) -> str:
        """Empty for what cannot be set: personal is never replicated, and nothing in crisis expires."""
        name = f"spaces.{space}.{name}"
        return engine.settings.get(name, workspace) if name in SETTINGS else ""

    days = setting("keep-days")
    return SpacePolicy(
        sealed=setting("encryption") == "required",
        keep_days=int(days) if days.isdigit() else None,
        replicates=setting("replication") == "on",
        anonymised=setting("anonymise") == "on",
        forgetting=_FORGETTING[space],
        cache_seconds_max=_CACHE_SECONDS_MAX[space],
    )


def terms(engine: Engine, workspace: str) -> Terms:
    """The inputs of the egress check.

    It reads the store and may ask a directory, so call it before opening a transaction.
    """
    from rotulus.core.access import revocations

    policies = {space: policy(engine, workspace, space) for space in Space}
    return Terms(policies, revocations.view(engine), engine.clock())
