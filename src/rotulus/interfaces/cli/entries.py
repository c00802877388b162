"""`entry`: the host API's writing, reading and caching."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rotulus.core.settings.config import default_home
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.governance import TIER_OF_SPACE
from rotulus.core.values.records import Classification, Space
from rotulus.interfaces.api import governance
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.options import Where, json_option, open_target, print_json, where_options

if TYPE_CHECKING:
    from rotulus.interfaces.sealer import Sealer

KEY_FILE = "sealing.key"
SPACES = click.Choice([space.value for space in Space])
TIERS = click.Choice([tier.value for tier in Classification], case_sensitive=False)
Fields = dict[str, Any]

space_option = click.option("--space", type=SPACES, default="personal", show_default=True, help="The entry's space.")
community_option = click.option("--community", "community_id", metavar="ID", help="Default: the workspace's name.")
reason_option = click.option("--reason", required=True, metavar="TEXT", help="Why. It is recorded.")
_key_option = click.option(
    "--key",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"The sealing key. Default: {KEY_FILE} in ROTULUS_HOME.",
)


def ask(where: Where, op: str, *, create: bool = False, **request: Any) -> Fields:
    with open_target(where, create=create) as target:
        return governance.govern(
            target, op, {name: value for name, value in request.items() if value not in (None, ())}
        )


def say(reply: Fields, as_json: bool, *lines: str) -> None:
    if as_json:
        print_json(reply)
    else:
        click.echo("\n".join(lines))


def line(item: Fields) -> str:
    payload, held = item.get("payload", {}), "" if item["state"] == "active" else f" [{item['state']}]"
    body = (
        "(sealed)"
        if payload.get("encryption")
        else json.dumps(item.get("fields", payload.get("body")), ensure_ascii=False)
    )
    kind, tier = item.get("artifact_kind") or item["fact_kind"], item["classification"]["source_tier"]
    return render.one_line(f"{item['id']} {item['space']} {tier} {kind}{held}: {body}", 160)


def json_in(text: str) -> Any:
    """`-` stands for standard input. What is not JSON is taken as text."""
    from rotulus.core.io.text_files import to_text

    text = to_text(sys.stdin.buffer.read()) if text == "-" else text
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        if text.lstrip().startswith("{"):
            raise InvalidInput("That starts as JSON, and is not.", hint="Check its quotes.") from None
        return text


@click.group()
def entry() -> None:
    """Write, read and cache entries, as the host API does."""


@entry.command("write")
@click.argument("kind")
@click.argument("body")
@space_option
@community_option
@click.option("--tier", type=TIERS, help="Where it may be sent. Default: the space's own.")
@click.option("--tag", "tags", multiple=True, help="A tag to find it by.")
@click.option("--fact", "is_fact", is_flag=True, help="Write a fact, whose BODY is an object of fields, never sealed.")
@click.option("--seal/--plain", default=None, help="Default: sealed, except in the public space.")
@click.option("--derived-from", multiple=True, metavar="ID", help="It takes the strictest tier of these.")
@_key_option
@where_options
@json_option
def write(kind: str, body: str, space: str, tier: str | None, where: Where, as_json: bool, **more: Any) -> None:
    """Append an entry of this KIND. BODY is JSON or text, or - for standard input."""
    is_fact, seal, key = (more.pop(name) for name in ("is_fact", "seal", "key"))
    if tier or not more["derived_from"]:
        more["classification"] = label(space, tier or TIER_OF_SPACE[Space(space)])
    if is_fact:
        reply = ask(where, "write_fact", create=True, space=space, fact_kind=kind, fields=json_in(body), **more)
    else:
        payload = _payload(json_in(body), space, seal, key)
        reply = ask(where, "write_entry", create=True, space=space, artifact_kind=kind, payload=payload, **more)
    say(reply, as_json, line(reply["fact" if is_fact else "entry"]))


@entry.command("show")
@click.argument("id")
@click.option("--open", "opens", is_flag=True, help="Print only its body, unsealed.")
@_key_option
@where_options
@json_option
def show(id: str, opens: bool, key: Path | None, where: Where, as_json: bool) -> None:
    """Print an entry or fact, with its label, as JSON."""
    [item] = ask(where, "get_entry", id=id).values()
    if not opens:
        print_json(item)
    else:
        _print_body(item.get("payload") or {"body": item["fields"]}, key)


@entry.command("list")
@space_option
@community_option
@click.option("--kind", "entry_kind", help="Only this kind.")
@click.option("--tag", "tags", multiple=True, help="It has any of these.")
@click.option("--facts", "are_facts", is_flag=True, help="List facts. With --kind, the store's own decisions too.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most to list.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Pass over so many first.")
@where_options
@json_option
def list_entries(
    tags: tuple[str, ...], are_facts: bool, limit: int, offset: int, where: Where, as_json: bool, **scope: Any
) -> None:
    """List a space's entries, newest first."""
    name = "facts" if are_facts else "entries"
    query = {"any_tag": list(tags), "limit": limit, "offset": offset, "order_by": "created-at-desc"}
    reply = ask(where, f"query_{name}", create=scope["space"] == "crisis", query=query, **scope)
    more = [f"--offset {reply['next_offset']} shows more."] if reply["next_offset"] else []
    say(reply, as_json, *(list(map(line, reply[name])) or [f"No {name} in the {scope['space']} space."]), *more)


@entry.command("cache")
@click.argument("name")
@click.argument("value", required=False)
@space_option
@community_option
@click.option("--ttl", type=click.IntRange(1), metavar="SECONDS", help="The space may shorten it. Default: 300.")
@click.option("--drop", is_flag=True, help="Invalidate it.")
@click.option("--seal/--plain", default=None, help="Default: sealed, except in the public space.")
@_key_option
@where_options
@json_option
def cache(name: str, value: str | None, ttl: int | None, drop: bool, where: Where, as_json: bool, **more: Any) -> None:
    """Print what is cached under NAME, or cache VALUE there."""
    seal, key = more.pop("seal"), more.pop("key")
    if drop:
        reply = ask(where, "invalidate", key=name, **more)
        say(reply, as_json, "Dropped." if reply["invalidated"] else "It was not cached.")
    elif value is None:
        _print_body(ask(where, "get", key=name, **more)["payload"], key)
    else:
        payload = _payload(json_in(value), more["space"], seal, key)
        reply = ask(where, "put", create=True, key=name, payload=payload, ttl_seconds=ttl, **more)
        say(reply, as_json, f"Cached until {reply['expires_at']}.")


@entry.command("observe")
@click.argument("message_type", required=False)
@click.argument("payload", default="{}")
@click.option("--correlation-id", metavar="ID", help="With no message, print that submission's status at its relay.")
@click.option(
    "--phase",
    type=click.Choice(["pre-input", "pre-send", "post-chain"]),
    help="The message's phase. Default: post-chain.",
)
@where_options
@json_option
def observe(
    message_type: str | None, payload: str, phase: str | None, where: Where, as_json: bool, **more: Any
) -> None:
    """Put a message through the observe rules. With none, check and list the rules."""
    if message_type:
        message = {"message_type": message_type, "payload": json_in(payload), "phase": phase}
        reply = ask(where, "observe", create=True, **message, **more)
        skipped = (f"{one['rule']} left none: {one['reason']}" for one in reply["skipped"])
        say(reply, as_json, f"Recorded {render.count(len(reply['fact_ids']), 'fact')}.", *skipped)
    elif more["correlation_id"]:
        reply = ask(where, "relay_status", **more)
        say(reply, as_json, f"{reply['sync_status']} since {reply['since']}")
    else:
        reply = ask(where, "observe_rules")
        say(reply, as_json, *map(_rule_line, reply["rules"]), f"Enrichment is {'on' if reply['enrich'] else 'off'}.")


def _rule_line(rule: Fields) -> str:
    state = "" if rule["enabled"] else " (off)"
    return f"{rule['name']}{state}: {', '.join(rule['message_types'])} -> {rule['fact_kind']} in {rule['space']}"


def label(space: str, tier: str) -> Fields:
    nobody = {"public_projection": {"subject_set_hash": "0" * 64, "count": 0}}
    return {
        "schema": "classification.v1",
        "source_tier": tier,
        "effective_tier": tier,
        "provenance": {"kind": "local-space", "space": space.title()},
        "bound_subjects": nobody if tier == "Public" else {"personal_or_community": []},
        "declassify_trail": [],
    }


def _payload(value: Any, space: str, seal: bool | None, key: Path | None) -> Fields:
    if seal is False or (seal is None and space == "public" and not key):
        return {"encoding": "plaintext-json", "media_type": "application/json", "body": value}
    return _sealer(key, create=True).seal(value)


def _print_body(payload: Fields, key: Path | None) -> None:
    body = _sealer(key, create=False).open(payload) if payload.get("encryption") else payload.get("body")
    if isinstance(body, bytes):
        sys.stdout.buffer.write(body)
    else:
        print_json(body)


def _sealer(key: Path | None, *, create: bool) -> "Sealer":
    from rotulus.interfaces.sealer import Sealer

    file = key or default_home() / KEY_FILE
    if create and not file.exists():
        click.echo(f"Making a sealing key in {file}. Keep a copy: without it, nothing sealed can be opened.", err=True)
    return Sealer.from_file(file, create=create)
