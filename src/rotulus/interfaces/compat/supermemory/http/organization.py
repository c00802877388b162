"""The organization, which is the whole store: its settings in both API versions, and feedback to its operator."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from rotulus.backup import reset
from rotulus.core import callers, credentials
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.records import new_id
from rotulus.core.values.time import DAY
from rotulus.core.values.workspaces import Principal
from rotulus.documents.connectors import clients
from rotulus.interfaces.compat.supermemory.http import replies, requests
from rotulus.interfaces.compat.supermemory.http.caller import DEFAULT_TAG, Caller
from rotulus.interfaces.compat.supermemory.http.requests import Fields, RequestModel
from rotulus.interfaces.compat.supermemory.http.table import route
from rotulus.interfaces.http.errors import HttpError
from rotulus.people import organization
from rotulus.search import llm_search

FEEDBACK_A_DAY_MAX = 20
_NAME = "rotulus"
_CLIENTS = {"github": "github", "google_drive": "google-drive", "notion": "notion"}  # by their fields' prefix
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
    github_client_id: str | None = None
    github_client_secret: str | None = None
    github_custom_key_enabled: bool | None = None
    google_drive_client_id: str | None = None
    google_drive_client_secret: str | None = None
    google_drive_custom_key_enabled: bool | None = None
    notion_client_id: str | None = None
    notion_client_secret: str | None = None
    notion_custom_key_enabled: bool | None = None


class Reset(RequestModel):
    confirmation: str


class ScopedKey(requests.Tagged):
    name: str = ""
    expires_in_days: Annotated[int, Field(ge=1, le=365)] | None = None
    rate_limit_max: requests.Unsupported = None
    rate_limit_time_window: requests.Unsupported = None


class NamedKey(RequestModel):
    id: str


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
    buckets = replies.buckets(organization.buckets(caller.engine))
    shown: Fields = dict.fromkeys(("chunkSize", "includeItems", "excludeItems"))
    for prefix, provider in _CLIENTS.items():
        client_id, name = clients.show(caller.engine, provider).client_id, to_camel(prefix)
        shown |= {f"{name}ClientId": client_id, f"{name}ClientSecret": None, f"{name}CustomKeyEnabled": bool(client_id)}
    return shown | {"filterPrompt": text or None, "shouldLLMFilter": on, "profileBuckets": buckets}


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
    for prefix, provider in _CLIENTS.items():
        if changes := _client_changes(asked, prefix):
            clients.change(engine, caller.principal, provider, changes)
    return {"orgId": _NAME, "orgSlug": _NAME, "updated": get_settings(caller, asked)}


@route("POST", "/v3/settings/suggest-buckets")
def suggest_buckets(caller: Caller, asked: RequestModel) -> Fields:
    return {"suggestions": replies.buckets(organization.suggest_buckets(caller.engine, caller.principal))}


@route("POST", "/v3/settings/reset")
def reset_organization(caller: Caller, asked: Reset) -> Fields:
    if asked.confirmation != _NAME:
        raise InvalidInput("confirmation is not the organization's name.", hint=f"To erase its data, send {_NAME}.")
    done = reset.reset_applications(caller.engine, caller.principal)
    return {
        "success": True,
        "deletedConnections": done.connectors,
        "deletedDocumentBatches": done.workspaces,
        "deletedDocumentsApprox": done.documents,
        "deletedMemoryRows": done.memories,
        "deletedExtraSpaces": done.workspaces,
        "clearedDefaultSpaceContext": DEFAULT_TAG not in done.kept,
        "settingsReset": True,
        "keptSpaces": done.kept,
    }


@route("POST", "/v3/auth/scoped-key")
def create_scoped_key(caller: Caller, asked: ScopedKey) -> Fields:
    if not (tags := asked.named_tags()):
        raise InvalidInput("containerTag is missing.", hint="Name the one that the key may reach.")
    expires = caller.engine.clock() + asked.expires_in_days * DAY if asked.expires_in_days else None
    holder = Principal(f"scoped-{new_id()[-12:]}", workspaces=frozenset(tags))
    made = credentials.create_key(caller.engine, caller.principal, holder, expires)
    return {
        "key": made.key,
        "id": made.id,
        "name": asked.name or f"scoped_{tags[0]}",
        "containerTag": tags[0],
        "containerTags": tags,
        "expiresAt": made.expires and replies.moment(made.expires),
    }


@route("DELETE", "/v3/auth/scoped-key/{id}")
def revoke_scoped_key(caller: Caller, asked: NamedKey) -> Fields:
    credentials.revoke(caller.engine, caller.principal, asked.id)
    return {"success": True}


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


def _client_changes(asked: Settings, prefix: str) -> dict[str, str]:
    """There is no shared client to fall back on, so turning the custom one off removes it."""
    if getattr(asked, f"{prefix}_custom_key_enabled") is False:
        return {"client-id": ""}
    fields = {"client-id": f"{prefix}_client_id", "client-secret": f"{prefix}_client_secret"}
    return {option: value for option, field in fields.items() if (value := getattr(asked, field)) is not None}
