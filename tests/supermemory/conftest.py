import pytest
from support.models import ModelServer
from support.servers import Served


class Api:
    """One key's requests. Each write is followed by its jobs."""

    def __init__(self, server, key):
        self.server, self.key = server, key

    def __call__(self, method, path, body=None, status=200, **query):
        reply = self.server.call(self.key, method, path, body, status=status, **query)
        self.server.finish_documents()
        return reply

    def add(self, content, tag="ana", **rest):
        return self("POST", "/v3/documents", {"content": content, "containerTag": tag, **rest})["id"]

    def found(self, q, tag="ana", **rest):
        results = self("POST", "/v4/search", {"q": q, "containerTag": tag, **rest})["results"]
        return [one.get("memory") or one["chunk"] for one in results]


@pytest.fixture
def server(database):
    with Served(works=False) as served:
        yield served


@pytest.fixture
def model(server):
    served = ModelServer()
    for name, value in {"provider": "ollama", "model": "small", "base-url": served.url}.items():
        server.engine.settings.set(name, value)
    yield served
    served.close()


@pytest.fixture
def api_for(server):
    return lambda *given, **rights: Api(server, server.key(*given, **rights))


@pytest.fixture
def api(api_for):
    return api_for("app", (), operator=True)
