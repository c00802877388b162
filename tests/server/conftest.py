import pytest
from support.servers import Served


@pytest.fixture
def server(database):
    with Served() as served:
        yield served


@pytest.fixture
def ana(server):
    return server.key("ana")


@pytest.fixture
def operator(server):
    return server.key("root", (), operator=True)
