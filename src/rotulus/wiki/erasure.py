"""What else goes when a page is deleted, or is closed to some of its readers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.erase import eraser
from rotulus.core.erase.eraser import Cause, Erasure
from rotulus.core.values.records import Record, RecordKind
from rotulus.wiki import hub_summaries, parts, proposals


@contextmanager
def page_dependants(writing: WriteTransaction, page: Record, erasure: Erasure, is_approved: bool) -> Iterator[None]:
    """Erasing a page also erases its later parts, its pending writes and what a model made of it."""
    erase_model_text(writing, page)  # also after a sync: the store that deleted the page may not have had that text
    yield
    if erasure.cause is not Cause.ASKED:
        return
    for part in parts.later_parts(writing, page):
        eraser.erase_in(writing, part, replace(erasure, approval=""))
    for waiting in writing.records.keyed_from(RecordKind.PAGE, f"{page.key}#", ""):
        eraser.erase_in(writing, waiting, replace(erasure, cause=Cause.RESTATED))


def erase_model_text(writing: WriteTransaction, page: Record) -> None:
    """Erase the proposals and hub summaries that were made from the page, and so may repeat it."""
    for proposed in proposals.pending(writing):
        if page.id in proposals.page_ids(proposed):
            writing.erase(proposed.id)
    hub_summaries.erase_those_of(writing, page)
