"""The organization, which is the whole store: its settings in both API versions, and feedback to its operator."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.core import callers
from rotulus.core.values.records import new_id
from rotulus.core.values.time import DAY
from rotulus.interfaces.compat.supermemory.http import requests
from rotulus.interfaces.compat.supermemory.http.caller import Caller
from rotulus.interfaces.compat.supermemory.http.requests import Fields, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.interfaces.http.errors import HttpError
from rotulus.people import organization
from rotulus.search import llm_search

FEEDBACK_A_DAY_MAX = 20
_Told = Annotated[str, Field(max_length=10_000)]


class Organization(RequestModel):
    organizational_context: str | None = None


class Bucket(RequestModel):
    key: str
    description: str = ""


class Settings(RequestModel):
    filter_prompt: str | None = None
    should_filter: bool | None = Field(None, alias="shouldLLMFilter")
    profile_buckets: list[Bucket] | None = None
    chunk_size: requests.NoSetting = None
    include_items: requests.NoSetting = None
    exclude_items: requests.NoSetting = None


class Feedback(RequestModel):
    type: Literal["bug", "feature_request", "docs", "other"]
    title: _Told
    description: _Told
    endpoint: _Told = ""
    request_id: _Told = ""
    expected: _Told = ""
    actual: _Told = ""
    client: _Told = ""
    contact_email: _Told = ""


@route("GET", "/organization")
def get(caller: Caller, asked: RequestModel) -> Fields:
    text, on = organization.guidance(caller.engine)
    return {"organizationalContext": text if on and text else None, "namespaceCount": len(caller.everywhere())}


@route("PATCH", "/organization")
def change(caller: Caller, asked: Organization) -> Fields:
    if "organizational_context" in asked.model_fields_set:
        text = asked.organizational_context or ""
        organization.set_guidance(caller.engine, caller.principal, organization.Guidance(text, bool(text)))
    return get(caller, asked)


@route("GET", "/v3/settings")
def get_settings(caller: Caller, asked: RequestModel) -> Fields:
    text, on = organization.guidance(caller.engine)
    buckets = [{"key": name, "description": about} for name, about in organization.buckets(caller.engine).items()]
    unset = dict.fromkeys(("chunkSize", "includeItems", "excludeItems"))
    return unset | {"filterPrompt": text or None, "shouldLLMFilter": on, "profileBuckets": buckets}


@route("PATCH", "/v3/settings")
def change_settings(caller: Caller, asked: Settings) -> Fields:
    engine, (text, on) = caller.engine, organization.guidance(caller.engine)
    if asked.should_filter:
        llm_search.require_model(engine, "", "shouldLLMFilter")
    text = (asked.filter_prompt or "") if "filter_prompt" in asked.model_fields_set else text
    organization.set_guidance(
        engine,
        caller.principal,
        organization.Guidance(text, on if asked.should_filter is None else asked.should_filter),
    )
    if asked.profile_buckets is not None:
        organization.put_buckets(engine, caller.principal, {one.key: one.description for one in asked.profile_buckets})
    return {"orgId": "rotulus", "orgSlug": "rotulus", "updated": get_settings(caller, asked)}


@route("POST", "/feedback")
def feedback(caller: Caller, asked: Feedback) -> Fields:
    """It goes to this server's operator, and never to the vendor."""
    engine, principal, today = caller.engine, caller.principal, caller.engine.clock() // DAY
    day, sent = callers.caller_value(engine, principal, "feedback") or (today, 0)
    sent = sent + 1 if day == today else 1
    if sent > FEEDBACK_A_DAY_MAX:
        raise HttpError("too_often", f"Feedback is taken {FEEDBACK_A_DAY_MAX} times a day.", "Send it tomorrow.")
    callers.set_caller_value(engine, principal, "feedback", [today, sent])
    id = new_id()
    organization.note_feedback(engine, principal, {"id": id, **asked.model_dump(by_alias=True, exclude_defaults=True)})
    return {"id": id, "remaining": FEEDBACK_A_DAY_MAX - sent}
