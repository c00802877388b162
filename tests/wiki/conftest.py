import pytest
from support.models import ModelServer
from support.servers import Served

from rotulus.core.jobs import runner


class Agent:
    """A client of Prismer's routes."""

    def __init__(self, server, key):
        self.server, self.key = server, key

    def get(self, route, status=200, **query):
        headers = {"x-prismer-memory-cap": self.key}
        return self.server.call(None, "GET", f"/local/memory/{route}", headers=headers, status=status, **query)

    def post(self, route, status=200, **body):
        path = route if route.startswith("/") else f"/local/memory/{route}"
        return self.server.call(None, "POST", path, body, headers={"x-prismer-memory-cap": self.key}, status=status)

    def hub(self, path, content="A hub.", **fields):
        return self.post("write", path=path, content=content, pageType="hub", **fields)["page"]

    def write(self, path, content, status=200, **fields):
        reply = self.post("write", status, **{"path": path, "content": content, "parentHubPath": "INDEX"} | fields)
        return reply.get("page", reply)

    def text(self, path, **query):
        return self.get("load", path=path, **query)["content"]

    def found(self, query, **options):
        return [hit["path"] for hit in self.get("search", q=query, **options)["results"]]

    def hook(self, event, status=200, **extra):
        return self.post(f"/v1/hooks/{event}", status, session_id="s1", extra=extra)

    def recalled(self, message, **extra):
        return self.hook("pre_llm_call", user_message=message, **extra)["context"]

    def curate(self, op, status=200, **fields):
        return self.post("curate", status, op=op, **fields)

    def candidates(self, kind):
        return self.get("health", kind=kind)["candidates"][kind]["items"]


@pytest.fixture
def server(database):
    with Served() as served:
        yield served


@pytest.fixture
def model(cli, monkeypatch):
    monkeypatch.setattr(runner, "RETRY_SECONDS", (0, 0, 0))
    served = ModelServer()
    for name, value in (("provider", "llama.cpp"), ("model", "small"), ("base-url", f"{served.url}/v1")):
        cli.run("config", "set", name, value)
    yield served
    served.close()


@pytest.fixture
def agent(server):
    return lambda name, **rights: Agent(server, server.key(name, agent=True, **rights))


@pytest.fixture
def ana(agent):
    return agent("ana", roles=["ops"])


@pytest.fixture
def bo(agent):
    return agent("bo")


@pytest.fixture
def curator(agent):
    return agent("cy", roles=["orchestrator"])
