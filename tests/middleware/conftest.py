import pytest
from support.chat_apis import ChatServer


@pytest.fixture
def api(monkeypatch):
    """Clients that are given no address find this one."""
    with ChatServer() as server:
        for vendor, path in (("OPENAI", "/v1"), ("ANTHROPIC", "")):
            monkeypatch.setenv(f"{vendor}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{vendor}_API_KEY", "none")
        yield server
