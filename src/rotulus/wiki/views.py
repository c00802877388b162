"""The wiki as its users see it. These shapes are public: fields are added, never changed."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A page in a list."""

    page_id: str
    path: str
    title: str
    page_type: str
    snippet: str
    state: str = "active"
    updated_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Hub(Entry):
    children: tuple[Entry, ...]


@dataclass(frozen=True, kw_only=True)
class Map:
    index: Entry
    hubs: tuple[Hub, ...]
    nearest: tuple[Entry, ...]
    truncated: bool  # there are more hubs


@dataclass(frozen=True, kw_only=True)
class Page:
    id: str
    path: str
    uri: str
    title: str
    description: str
    page_type: str
    version: int  # 0 for a page that is made from facts
    content_hash: str
    state: str
    visibility: str
    superseded_by: str | None = None  # a path
    source_refs: tuple[str, ...] = ()
    updated_at: datetime | None = None
    updated_by: str = ""


@dataclass(frozen=True, kw_only=True)
class Link:
    id: str
    source_uri: str
    target_uri: str
    relation: str
    weight: float = 1.0
    updated_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Links:
    outbound: tuple[Link, ...] = ()
    backlinks: tuple[Link, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Loaded:
    page: Page
    content: str
    section: str | None = None
    sections: tuple[str, ...] = ()
    links: Links = Links()


@dataclass(frozen=True, kw_only=True)
class Version:
    version: int
    at: datetime
    actor: str
    device: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Placement:
    target_path: str
    relation: str


@dataclass(frozen=True, kw_only=True)
class Written:
    page: Page
    link: Placement | None = None
    deduplicated: bool = False  # this page was distilled from the same asset before, and nothing was written
    merged: bool = False  # others had changed other sections since the expected version, and their changes stay


@dataclass(frozen=True, kw_only=True)
class Result:
    page_id: str
    path: str
    title: str
    page_type: str  # or fact, or asset
    snippet: str
    score: float
    token_count: int
    state: str
    via: str  # fts, or graph for a page that is linked from a hit
    hub_path: str | None = None
    superseded_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Answer:
    query: str
    results: tuple[Result, ...]


@dataclass(frozen=True, kw_only=True)
class StartPoint:
    path: str
    title: str
    page_type: str
    children_count: int
    why: str = "structural-entry"


@dataclass(frozen=True, kw_only=True)
class Navigation:
    start_points: tuple[StartPoint, ...]
    reason: str = "text-miss"
    guidance: str = "Nothing matched. Load the hub nearest to your subject, and follow its children."


@dataclass(frozen=True, kw_only=True)
class Found(Answer):
    results_by_query: tuple[Answer, ...]
    truncated: bool
    navigation: Navigation | None = None


@dataclass(frozen=True, kw_only=True)
class Candidate(Entry):
    reason: str
    other_page_id: str | None = None
    other_path: str | None = None


@dataclass(frozen=True, kw_only=True)
class Candidates:
    items: tuple[Candidate, ...]
    total: int


@dataclass(frozen=True, kw_only=True)
class Proposal:
    id: str
    change: str  # merge, rewrite or compaction
    path: str
    summary: str
    stale: bool  # its pages have changed, so it can only be declined
    content: str  # the page as it would be
    diff: str


@dataclass(frozen=True, kw_only=True)
class Curated:
    op: str
    pages: tuple[Page, ...] = ()  # as they now are
    deleted: tuple[str, ...] = ()
    candidates: dict[str, Candidates] | None = None
