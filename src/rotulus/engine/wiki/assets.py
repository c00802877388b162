"""Raw assets: documents of the wiki, which teach nothing until a page is distilled from them."""

from dataclasses import dataclass
from hashlib import sha256

from rotulus.engine.core import Engine
from rotulus.engine.documents import keeping, reading
from rotulus.engine.documents.intake import Draft
from rotulus.model.documents import Format
from rotulus.model.records import PROJECT
from rotulus.model.workspaces import Principal, Workspace


@dataclass(frozen=True, kw_only=True)
class Asset:
    id: str
    uri: str  # what a page that is distilled from it links to
    name: str
    content_hash: str
    chunks: int


def add(engine: Engine, principal: Principal, workspace: Workspace, name: str, content: str, visibility: str) -> Asset:
    """The same text again is the same asset."""
    label = PROJECT._replace(visibility=visibility)
    draft = Draft(content, name=name.strip() or "asset", format=Format.MARKDOWN, learn=False, label=label)
    kept = reading.get(engine, principal, workspace, keeping.put(engine, principal, workspace, draft).id)
    digest = sha256((kept.content or "").encode()).hexdigest()
    uri = f"prismer://asset/{kept.id}"
    return Asset(id=kept.id, uri=uri, name=kept.name or "asset", content_hash=digest, chunks=kept.chunks)
