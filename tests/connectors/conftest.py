import pytest
from support.s3 import s3, s3_server  # noqa: F401

from rotulus.core.engine import OWNER, Engine
from rotulus.core.values.records import Order
from rotulus.documents import queries
from rotulus.documents.connectors import service as keeping


class Connected:
    """One connector, as the store's owner uses it."""

    def __init__(self):
        self.engine = Engine.open()
        self.place = self.engine, OWNER, self.engine.gate.workspace(OWNER, "shop", create=True)

    def allow(self, host):
        self.engine.settings.set("documents.allow-hosts", host)

    def add(self, provider, config, **options):
        self.id = keeping.add(*self.place, provider, config, **options).id
        return keeping.wait_for_sync(*self.place, self.id).runs[0]

    def sync(self, **config):
        keeping.change(*self.place, self.id, config) if config else keeping.sync(*self.place, self.id)
        return keeping.wait_for_sync(*self.place, self.id).runs[0]

    def changes(self, **config):
        run = self.sync(**config)
        assert (run.status, run.failures) == ("done", []), run.error
        return run.added, run.updated, run.deleted

    @property
    def texts(self):
        found = queries.list_documents(*self.place, Order())[0]
        return {one.name or one.title: queries.get(*self.place, one.id).content.strip() for one in found}


@pytest.fixture
def connected(database):
    made = Connected()
    with made.engine:
        yield made
