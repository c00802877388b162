"""The one section of a hub that a model writes: a summary of the hub's pages. The rest of the hub is never touched."""

from collections.abc import Sequence

from rotulus.core.access.transactions import ReadTransaction, WriteTransaction
from rotulus.core.values.records import PAGES, Record
from rotulus.wiki import storage

SECTION = "Summary of its pages, by a model"
_SOURCE = "summarized:"  # and a page's id, among the hub's sources


def with_summary(reading: ReadTransaction, hub: Record, summary: str, pages: Sequence[Record]) -> Record:
    hub = without_summary(reading, hub)
    hub = storage.with_edit(reading, hub, storage.sections(hub).appended(SECTION, summary))
    return hub.with_page(sources=(*hub.page.sources, *(_SOURCE + page.id for page in pages)))


def without_summary(reading: ReadTransaction, hub: Record) -> Record:
    hub = storage.with_edit(reading, hub, storage.sections(hub).without(SECTION))
    return hub.with_page(sources=own_sources(hub))


def own_sources(page: Record) -> tuple[str, ...]:
    """Those that its writers gave."""
    return tuple(source for source in page.page.sources if not source.startswith(_SOURCE))


def summarized_ids(hub: Record) -> list[str]:
    return [source.removeprefix(_SOURCE) for source in hub.page.sources if source.startswith(_SOURCE)]


def erase_those_of(writing: WriteTransaction, page: Record) -> None:
    """Take the summary out of every version of a hub in which it covered this page."""
    versions = [page, *(version.record for version in writing.records.revisions(page.id))]  # sync leaves no revisions
    hub_keys = {key for version in versions for key in storage.parents(version)}
    for hub in (hub for key in sorted(hub_keys) for hub in writing.records.keyed(PAGES, key)):
        if any(page.id in summarized_ids(version.record) for version in writing.records.revisions(hub.id)):
            writing.rewrite_versions(
                hub.id, lambda one: without_summary(writing, one) if page.id in summarized_ids(one) else one
            )
