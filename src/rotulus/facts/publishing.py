"""Which facts may be written into a context file."""

from rotulus.core.access import egress
from rotulus.core.text import home_paths
from rotulus.core.values.records import Classification, Record, Space


def publishable(record: Record) -> bool:
    """Writing a context file is publishing: nothing personal, and nothing for some readers only."""
    return (
        record.label.visibility == "workspace"
        and record.label.space in (Space.COMMUNITY, Space.PUBLIC)
        and egress.goes_as_it_is(record, Classification.COMMUNITY)
        and not record.fact.unmerged
        and not home_paths.HOME.search(record.text)
        and "[redacted]" not in record.text
    )
