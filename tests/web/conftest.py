import pytest
from support.servers import Served
from support.web import Demo

from rotulus.interfaces.cli import demo_story


@pytest.fixture
def demo(tmp_path, database):
    """The server's folder has the demo's first commit, and the store is empty."""
    folder = tmp_path / "linkbox"
    demo_story.play(
        demo_story.SESSIONS[0]._replace(message="Start", files={"README.md": "Links.\n"}), folder, tmp_path / "t"
    )
    with Served(folder=folder) as server:
        yield Demo(server, folder)
