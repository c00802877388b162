import json

import pytest
from support.servers import Served


class Team(Served):
    """A server with a small wiki, and a colleague who reads it."""

    def write(self, path, content, **fields):
        body = {"path": path, "content": content, **fields}
        self.call(self.colleague, "POST", "/local/memory/write", body, workspaceId="shop")

    def recalled(self, key, question):
        body = {"session_id": "s", "extra": {"user_message": question, "workspace_id": "shop"}}
        return self.call(key, "POST", "/v1/hooks/pre_llm_call", body)["context"]

    def install(self, cli, name, folder, **changes):
        """Gives the host's key. A busy machine is not to pass for a silent server."""
        cli.run("host", "install", name, "--folder", folder, "--url", self.url, "--workspace", "shop")
        file = folder / "rotulus/connection.json"
        connection = json.loads(file.read_text()) | {"recall_seconds": 60} | changes
        file.write_text(json.dumps(connection))
        return connection["key"]


@pytest.fixture
def team():
    with Team() as team:
        team.colleague = team.key("scout", agent=True)
        team.write("billing", "How money moves in the shop.", title="Billing", pageType="hub")
        team.write("billing/refunds", "Refunds need a manager's approval.", title="Refunds", parentHubPath="billing")
        yield team
