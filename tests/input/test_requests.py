"""Whatever a request holds, the server answers it, and blames itself for none."""

import logging
import random
import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from support.junk import Junk
from support.servers import Served

pytestmark = pytest.mark.both_stores


@pytest.fixture
def junk(database, tmp_path):
    (folder := tmp_path / "files").mkdir()
    with Served(rate=1e9) as server:
        yield Junk(server, folder)


def faults(caplog):
    """MCP answers 200 for a tool that has crashed, and a job crashes after its request was answered."""
    found = [record for record in caplog.records if record.levelno >= logging.ERROR]
    caplog.clear()
    return [caplog.handler.format(record)[-700:] for record in found]


def test_one_wrong_field_is_no_fault_of_the_server(junk, effort, caplog):
    failed, understood, targets = [], 0, list(junk.targets())
    junk.plant()
    for target in targets:
        requests = junk.requests(target)
        for place, value in random.Random(target.name).sample(requests, min(len(requests), 2 * effort)):
            status = junk.send(target, place, value).status_code
            if (logged := faults(caplog)) or status >= 500:
                failed.append(f"{target.name} {place} {value!r:.40}: {status} {logged}")
        understood += junk.send(target).is_success
        if re.search("DELETE|forget|reject|delete", target.name):
            junk.plant()
    assert not failed, "\n".join(failed)
    assert understood > len(targets) / 2  # or the wrong field would not be what is refused


def test_schemathesis_finds_no_fault_and_no_reply_that_the_document_does_not_describe(junk, effort, caplog):
    junk.plant()
    schema = schemathesis.openapi.from_dict(junk.server.call(junk.key, "GET", "/openapi.json"))
    schema = schema.exclude(path_regex="/connectors$|/news$")  # one reaches out, and the other waits
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
    modes = list(schemathesis.GenerationMode)[: 1 + (effort > 1)]
    failed = []
    for operation in (result.ok() for result in schema.get_all_operations()):
        for mode in modes:

            @settings(
                max_examples=2 * effort,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(generation_mode=mode))
            def ask(case):
                if isinstance(case.body, dict):
                    case.body.pop("url", None)
                case.query = {**(case.query or {}), "workspace": "shop"}
                headers = {"Authorization": f"Bearer {junk.key}"}
                case.call_and_validate(base_url=junk.server.url, headers=headers, checks=checks)

            try:
                ask()
            except Unsatisfiable:  # a route that takes nothing cannot be given a wrong thing
                continue
            except (Exception, BaseExceptionGroup) as error:
                failed.append(f"{operation.label} {mode} {error!r:.300} {getattr(error, 'exceptions', '')!s:.1000}")
    assert not failed + faults(caplog), "\n".join(failed)
