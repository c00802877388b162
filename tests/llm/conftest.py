import pytest
from support.models import ModelServer


@pytest.fixture
def server(cli):
    """The configured provider: a local server that speaks OpenAI's protocol."""
    started = ModelServer()
    for name, value in {"base-url": started.url, "provider": "openai", "model": "small"}.items():
        cli.run("config", "set", name, value)
    yield started
    started.close()
