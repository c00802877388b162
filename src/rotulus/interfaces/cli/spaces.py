"""`space`, `quarantine` and `declassify`."""

from typing import Any

import click

from rotulus.core.values.governance import CRISIS_KEEP_DAYS_MIN
from rotulus.interfaces.cli import render
from rotulus.interfaces.cli.entries import SPACES, TIERS, Fields, ask, community_option, line, reason_option, say
from rotulus.interfaces.cli.options import Where, json_option, where_options

_SURFACES = ("export", "inac", "bus", "interface", "agora", "whisper")


@click.group()
def space() -> None:
    """The four spaces: their policies, promotion, approvals and the crisis findings."""


@space.command("list")
@where_options
@json_option
def list_spaces(where: Where, as_json: bool) -> None:
    """Show each space's policy, and count its entries."""
    reply = ask(where, "all_projections")
    say(reply, as_json, *map(_space_lines, reply["projections"]))


@space.command()
@click.argument("id")
@click.argument("to_space", metavar="SPACE", type=SPACES)
@click.option("--community", "to_community_id", metavar="ID", help="Default: the workspace's name.")
@reason_option
@where_options
@json_option
def promote(where: Where, as_json: bool, **request: Any) -> None:
    """Copy a record into a wider space, with a fact that says where it came from."""
    reply = ask(where, "promote", **request)
    say(reply, as_json, line(reply.get("entry") or reply["fact"]))


@space.command()
@click.argument("id", required=False)
@click.option("--standing", "actor", metavar="ACTOR", help="In place of ID: let this actor, or *, always forget.")
@click.option("--space", type=click.Choice(["community", "personal"]), help="For --standing. Default: community.")
@click.option("--kind", "entry_kind", help="For --standing: only this kind, such as fact, page or an entry's own.")
@community_option
@reason_option
@where_options
@json_option
def approve(id: str | None, actor: str | None, space: str | None, where: Where, as_json: bool, **request: Any) -> None:
    """Record that a record of the community space may be forgotten."""
    if (id is None) == (actor is None):
        raise click.UsageError("Give a record's ID, or --standing ACTOR.")
    if actor:
        reply = ask(where, "approve_standing", create=True, actor=actor, space=space or "community", **request)
    else:
        reply = ask(where, "approve", id=id, space=space, **request)
    say(reply, as_json, _approval_line(reply))


@space.command()
@click.option("--revoke", "id", metavar="ID", help="End this one.")
@click.option("--reason", metavar="TEXT", default="Revoked on the command line.", help="Why it is ended.")
@where_options
@json_option
def approvals(id: str | None, reason: str, where: Where, as_json: bool) -> None:
    """List the approvals in force, or revoke one."""
    if id:
        say(ask(where, "revoke_approval", id=id, reason=reason), as_json, f"Revoked {id}.")
    else:
        reply = ask(where, "approvals")
        say(reply, as_json, *(list(map(_approval_line, reply["approvals"])) or ["No approvals are in force."]))


@space.command()
@where_options
@json_option
def sweep(where: Where, as_json: bool) -> None:
    """Erase now what is past its time. `crystallize` and a server do so by themselves."""
    reply = ask(where, "sweep")
    say(reply, as_json, f"Erased {render.count(reply['erased'], 'record')}.")


@space.command()
@click.option(
    "--resolve", "detector", metavar="DETECTOR", help="Silence its finding until that has gone and come back."
)
@click.option("--reason", metavar="TEXT", help="Why it is resolved. It is recorded.")
@where_options
@json_option
def crisis(detector: str | None, reason: str | None, where: Where, as_json: bool) -> None:
    """Run the crisis detectors, or resolve a finding."""
    if detector:
        reply = ask(where, "crisis_resolve", create=True, detector=detector, reason=reason or "")
        return say(reply, as_json, f"{detector}: {reply['resolution']}.")
    reply = ask(where, "crisis_status", create=True)
    found = [f"{one['detector']}, since {one['detected_at']}: {one['detail']}" for one in reply["active_findings"]]
    procedures = (
        "`rotulus entry list --space crisis` lists the procedures, and `rotulus entry show ID --open` prints one."
    )
    return say(reply, as_json, *(found or [f"No findings from {', '.join(reply['detectors'])}."]), procedures)


@click.group()
def quarantine() -> None:
    """Decide on entries that came without a label."""


@quarantine.command("list")
@click.option("--space", type=SPACES, help="Default: all of them.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most to list.")
@where_options
@json_option
def list_held(where: Where, as_json: bool, **request: Any) -> None:
    """List what waits, oldest first."""
    reply = ask(where, "quarantine_list", **request)
    more = ["More wait behind these."] if reply["next_entry_offset"] or reply["next_fact_offset"] else []
    say(
        reply,
        as_json,
        *(list(map(line, reply["entries"] + reply["facts"])) or ["No entries are in quarantine."]),
        *more,
    )


@quarantine.command()
@click.argument("id")
@reason_option
@where_options
@json_option
def accept(id: str, reason: str, where: Where, as_json: bool) -> None:
    """Release an entry. It stays Personal."""
    say(ask(where, "quarantine_accept", id=id, reason=reason), as_json, f"Accepted {id}.")


@quarantine.command()
@click.argument("id")
@reason_option
@where_options
@json_option
def reject(id: str, reason: str, where: Where, as_json: bool) -> None:
    """Keep an entry out of queries and egress for good."""
    say(ask(where, "quarantine_reject", id=id, reason=reason), as_json, f"Rejected {id}.")


@click.command()
@click.argument("id")
@click.option("--to", type=TIERS, required=True, help="One step below its tier: Community or Public.")
@click.option(
    "--surface",
    type=click.Choice(_SURFACES),
    required=True,
    help="export: files and archives; inac: replication; bus: a remote embedder; the others: a read that names them.",
)
@click.option("--topic", "topic_class", default="general", show_default=True, help="What it may be sent for.")
@click.option(
    "--ttl", type=click.IntRange(1), metavar="SECONDS", help="Any number of uses for so long. Default: one use."
)
@reason_option
@where_options
@json_option
def declassify(ttl: int | None, where: Where, as_json: bool, **request: Any) -> None:
    """Let a record go one tier lower, on one surface and topic. Its own tier never changes."""
    request["from"] = "Community" if request["to"] == "Public" else "Personal"
    mode = {"kind": "persistent-for-topic-class", "ttl_seconds": ttl} if ttl else {"kind": "one-shot"}
    reply = ask(where, "declassify", mode=mode, **request)
    lasts = f"until {reply['declassification']['expires_at']}" if ttl else "once"
    said = f"{request['id']} may go to a {request['to']} destination by {request['surface']}, {lasts}."
    say(reply, as_json, said, f"`rotulus passport revoke {reply['policy_fact_id']}` takes that back.")


def _space_lines(found: Fields) -> str:
    policy, unlabelled = found["policy"], sum(found["fallback_stamped_facts_per_space_per_day"].values())
    kept = f"{policy['keep_days']} days" if policy["keep_days"] else "for ever"
    kept += f", and at least {CRISIS_KEEP_DAYS_MIN} days" if found["space"] == "crisis" else ""
    told = [
        f"kept {kept}",
        f"forgetting: {policy['forgetting']}",
        "replicated" if policy["replicates"] else "not replicated",
    ]
    told += [
        word for word, holds in (("sealed entries", policy["sealed"]), ("anonymised", policy["anonymised"])) if holds
    ]
    counts = (
        f"entries: {found['entry_count']}, facts: {found['fact_count']}, in quarantine: {found['quarantined_count']}"
    )
    return f"{found['space']:<10} {'; '.join(told)}\n{'':<10} {counts}" + (
        f", came unlabelled: {unlabelled}" if unlabelled else ""
    )


def _approval_line(approval: Fields) -> str:
    scope = ", ".join(f"{name} {value}" for name, value in approval["scope"].items())
    return f"{approval['governance_ref']} {approval['space']}, {scope}; by {approval['issuer']}: {approval['reason']}"
