"""The organization, which is the whole store: its settings in both families, and feedback to its operator."""

from typing import Annotated, Literal

from pydantic import Field

from rotulus.doors.http.errors import HttpError
from rotulus.doors.http.supermemory import asking
from rotulus.doors.http.supermemory.asking import Asked, Fields
from rotulus.doors.http.supermemory.caller import Caller
from rotulus.doors.http.supermemory.table import route
from rotulus.engine.assisted import assisted_search
from rotulus.engine.people import common
from rotulus.model.records import new_id
from rotulus.model.time import DAY

FEEDBACK_A_DAY_MAX = 20
_Told = Annotated[str, Field(max_length=10_000)]


class Organization(Asked):
    organizational_context: str | None = None


class Bucket(Asked):
    key: str
    description: str = ""


class Settings(Asked):
    filter_prompt: str | None = None
    should_filter: bool | None = Field(None, alias="shouldLLMFilter")
    profile_buckets: list[Bucket] | None = None
    chunk_size: asking.NoSetting = None
    include_items: asking.NoSetting = None
    exclude_items: asking.NoSetting = None


class Feedback(Asked):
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
def get(caller: Caller, asked: Asked) -> Fields:
    text, on = common.guidance(caller.engine)
    return {"organizationalContext": text if on and text else None, "namespaceCount": len(caller.everywhere())}


@route("PATCH", "/organization")
def change(caller: Caller, asked: Organization) -> Fields:
    if "organizational_context" in asked.model_fields_set:
        text = asked.organizational_context or ""
        common.guide(caller.engine, caller.principal, common.Guidance(text, bool(text)))
    return get(caller, asked)


@route("GET", "/v3/settings")
def get_settings(caller: Caller, asked: Asked) -> Fields:
    text, on = common.guidance(caller.engine)
    buckets = [{"key": name, "description": about} for name, about in common.buckets(caller.engine).items()]
    unset = dict.fromkeys(("chunkSize", "includeItems", "excludeItems"))
    return unset | {"filterPrompt": text or None, "shouldLLMFilter": on, "profileBuckets": buckets}


@route("PATCH", "/v3/settings")
def change_settings(caller: Caller, asked: Settings) -> Fields:
    engine, (text, on) = caller.engine, common.guidance(caller.engine)
    if asked.should_filter:
        assisted_search.require_model(engine, "", "shouldLLMFilter")
    text = (asked.filter_prompt or "") if "filter_prompt" in asked.model_fields_set else text
    common.guide(
        engine, caller.principal, common.Guidance(text, on if asked.should_filter is None else asked.should_filter)
    )
    if asked.profile_buckets is not None:
        common.put_buckets(engine, caller.principal, {one.key: one.description for one in asked.profile_buckets})
    return {"orgId": "rotulus", "orgSlug": "rotulus", "updated": get_settings(caller, asked)}


@route("POST", "/feedback")
def feedback(caller: Caller, asked: Feedback) -> Fields:
    """It goes to this server's operator, and never to the vendor."""
    engine, principal, today = caller.engine, caller.principal, caller.engine.clock() // DAY
    day, sent = engine.gate.notes.own(principal, "feedback") or (today, 0)
    if (sent := sent * (day == today) + 1) > FEEDBACK_A_DAY_MAX:
        raise HttpError("too_often", f"Feedback is taken {FEEDBACK_A_DAY_MAX} times a day.", "Send it tomorrow.")
    engine.gate.notes.put_own(principal, "feedback", [today, sent])
    id = new_id()
    common.note_feedback(engine, principal, {"id": id, **asked.model_dump(by_alias=True, exclude_defaults=True)})
    return {"id": id, "remaining": FEEDBACK_A_DAY_MAX - sent}
