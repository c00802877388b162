"""The model client by itself: each task's schema, a provider of the caller's own, and the strictness of the fake."""

import pytest
from support import response_format

from rotulus.core.engine import Engine
from rotulus.core.values.errors import ModelUnavailable
from rotulus.facts.llm import prompt
from rotulus.llm import client, structured
from rotulus.llm.providers import Access, Reply, Request, TryAgain
from rotulus.people import llm_findings, reflection
from rotulus.search import llm_search
from rotulus.wiki import llm_writer

SCHEMAS = [
    prompt.SCHEMA,
    llm_findings.SCHEMA,
    reflection.SCHEMA,
    llm_search._QUERIES,
    llm_search._MERGED,
    llm_writer._SCHEMA,
]


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: schema.name)
def test_each_task_sends_its_own_schema_and_strict_mode_accepts_it(server, store_folder, schema):
    server.replies = [f'{{"{schema.name}": [null]}}']  # the server turns null into an item of the schema
    with Engine.open(store_folder) as engine:
        assert len(client.ask_for_list(engine, "", "Answer in JSON.", "{}", schema)) == 1
    [request] = server.requests
    sent = request.body["response_format"]["json_schema"]
    assert (sent["strict"], sent["schema"]["required"]) == (True, [schema.name])


@pytest.mark.parametrize("change", [{"required": []}, {"additionalProperties": True}, {"allOf": [{}]}])
def test_the_fake_server_refuses_what_strict_mode_does(change):
    schema = structured.object_of(inner=structured.object_of(name=structured.STRING) | change)
    asked = {"type": "json_schema", "json_schema": {"name": "x", "strict": True, "schema": schema}}
    assert response_format.complaint({"response_format": asked})


def test_a_provider_of_the_callers_own_gets_the_retries_and_the_caps(store_folder):
    class Own:
        calls = 0

        def ask(self, request):
            self.calls += 1
            if self.calls == 1:
                raise TryAgain("Busy.", wait=0)
            return Reply("Hello.", 1500, 500)

    with Engine.open(store_folder) as engine:
        engine.settings.set("token-cap", "5000")
        model = client.Client(engine, "", Access("own"), Own())
        assert model.ask(Request("Greet.", "Hi.")).text == "Hello."
        with pytest.raises(ModelUnavailable, match="token-cap"):
            model.ask(Request("Greet.", "Hi."))
        assert (model.provider.calls, model.budget.today.tokens) == (2, 2000)
