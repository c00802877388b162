"""One whole turn in each real host, which finds the plugin by itself after `rotulus host install`."""

import json
import os

import pytest
from support.hosts import TOOLS, Hermes, OpenClaw, ScriptedModel
from support.servers import eventually

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEST_HOSTS"), reason="It needs Hermes and OpenClaw, which scripts/test-hosts installs."
)


@pytest.fixture(params=[OpenClaw, Hermes], ids=lambda kind: kind.name)
def host(request, home, team):
    with ScriptedModel() as model:
        yield request.param(home, model, team.url)


def test_a_turn_reads_writes_and_is_remembered(host, team, cli):
    key = team.install(cli, host.name, host.folder)
    page = {"path": "billing/invoices", "content": "Invoices go out on Mondays.", "parentHubPath": "billing"}
    output = host.ask(
        "Do refunds need approval? We use Stripe for payments.",
        host.call("memory_search", query="refunds approval"),
        host.call("memory_load", path="billing/refunds"),
        host.call("memory_browse"),
        host.call("memory_write", **page),
        host.call("memory_curate", op="rebuild_index"),
        host.note("The warehouse closes at noon on Fridays."),
        "Yes, a manager's.",
    )
    assert "Yes, a manager's." in output
    first = json.dumps(host.model.requests[0])
    assert [name for name in TOOLS if name not in first] == []
    assert "How money moves" in "".join(host.model.said("system", 0))
    assert "Refunds need a manager" in "".join(host.model.said("user", 0))
    searched, loaded, browsed, _, curated, _ = host.model.said("tool")
    assert "billing/refunds" in searched and "Refunds need a manager" in loaded and "How money moves" in browsed
    assert "orchestrator_only" in curated

    assert "Mondays" in team.recalled(team.colleague, "When do invoices go out?")
    assert eventually(lambda: "Stripe" in team.recalled(team.colleague, "Do we use Stripe?"))
    assert "noon" in team.recalled(key, "When does the warehouse close?")
    assert "noon" not in team.recalled(team.colleague, "When does the warehouse close?")


def test_the_host_answers_while_the_server_is_down(host, team, cli):
    team.install(cli, host.name, host.folder)
    team.__exit__()
    assert "Without it." in host.ask("We use Stripe.", host.call("memory_search", query="refunds"), "Without it.")
    assert "does not answer" in host.model.said("tool")[0]
    assert len(list(host.folder.glob("rotulus/outbox/*.json"))) == 1
