"""Raw assets: documents of the wiki. Nothing is learned from one until a page is written from it."""

from dataclasses import dataclass
from hashlib import sha256

from rotulus.core.engine import Engine
from rotulus.core.values.documents import Format
from rotulus.core.values.records import PROJECT
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import queries, storage
from rotulus.documents.intake import Draft


@dataclass(frozen=True, kw_only=True)
class Asset:
    id: str
    uri: str  # what a page that is distilled from it links to
    name: str
    content_hash: str
    chunks: int


def add(engine: Engine, principal: Principal, workspace: Workspace, name: str, content: str, visibility: str) -> Asset:
    """Add an asset. Adding the same text again gives the same asset."""
    label = PROJECT._replace(visibility=visibility)
    draft = Draft(content, name=name.strip() or "asset", format=Format.MARKDOWN, learn=False, label=label)
    kept = queries.get(engine, principal, workspace, storage.put(engine, principal, workspace, draft).id)
    digest = sha256((kept.content or "").encode()).hexdigest()
    uri = f"prismer://asset/{kept.id}"
    return Asset(id=kept.id, uri=uri, name=kept.name or "asset", content_hash=digest, chunks=kept.chunks)
