"""`passport`."""

import json
from datetime import datetime
from typing import IO, Any

import click

from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.api import governance
from rotulus.interfaces.cli.access import expiry
from rotulus.interfaces.cli.entries import SPACES, Fields, say
from rotulus.interfaces.cli.options import json_option, open_store_target, print_json

_GRANTS = ("read", "write", "index", "cache", "forget", "quarantine", "crisis-status")
_KINDS = {"key": "http-module", "plugin": "in-process-module", "person": "participant"}


@click.group()
def passport() -> None:
    """Say who, beside the operator, may use which entries."""


@passport.command()
@click.argument("caller")
@click.option("--grant", "grants", multiple=True, type=click.Choice(_GRANTS), help="What it may do.")
@click.option("--space", "spaces", multiple=True, type=SPACES, help="Where it may do so.")
@click.option("--community", "community_ids", multiple=True, metavar="ID", help="Default: any.")
@click.option("--kind", "entry_kinds", multiple=True, metavar="KIND", help="Of entries and facts. Default: any.")
@click.option("--as", "kind", type=click.Choice(list(_KINDS)), default="key", help="What CALLER is. Default: key.")
@click.option("--profiles", type=click.File("rb"), metavar="FILE", help="A JSON list of profiles, in place of grants.")
@click.option("--template", is_flag=True, help="Grant what the plugin CALLER asks for.")
@click.option(
    "--staleness", type=click.IntRange(0), default=300, metavar="SECONDS", help="Of revocations. Default: 300."
)
@click.option("--expires", metavar="DATE|30d|12h", callback=expiry, help="Default: never.")
@click.option("--for-store", metavar="DID", help="Print it, for that store to install.")
@click.option(
    "--delegation", type=click.File("rb"), metavar="FILE", help="Sign as another store's proxy, and print it."
)
@json_option
def issue(caller: str, kind: str, template: bool, expires: datetime | None, as_json: bool, **given: Any) -> None:
    """Sign and install a passport for CALLER: a key's actor, or a plugin's name."""
    scope = {
        "allowed_callers": [{"kind": _KINDS[kind], "label": caller}],
        "profiles": [] if template else _profiles(given),
    }
    proof = given["delegation"] and _object(given["delegation"], "issuer_delegation")
    store = given["for_store"] or (proof and proof.get("principal_key"))
    request = {"template": caller} if template else {"scope": scope}
    signed = _ask(
        "issue" if store else "sign",
        **request,
        expires_at=expires and expires.isoformat(),
        node_id=store and f"node:{store.removeprefix('node:')}",
        issuer_delegation=proof,
    )
    say(signed, as_json or bool(store), signed["passport_id"])


@passport.command()
@click.argument("file", type=click.File("rb"))
@click.option("--for", "callers", multiple=True, metavar="CALLER", help="Default: the callers that it names.")
@json_option
def install(file: IO[bytes], callers: tuple[str, ...], as_json: bool) -> None:
    """Install a passport of this store, of its proxy, or of an issuer in the setting passports.issuers."""
    reply = _ask("install", passport=_object(file, "passport"), callers=list(callers))
    say(reply, as_json, f"Installed {reply['passport_id']} for {', '.join(reply['callers'])}.")


@passport.command("list")
@json_option
def list_passports(as_json: bool) -> None:
    """List the installed and the fetched passports with their standing, and this store's own key."""
    reply = _ask("list")
    lines = [
        f"{one['passport_id']} {held['standing']}, for {', '.join(held['callers'])}: {_granted(one)}"
        for one in reply["passports"]
        for held in [reply["installed"][one["passport_id"]]]
    ]
    lines += [
        f"{id} {held['standing']}, for {', '.join(held['callers'])}, from the source"
        for id, held in reply.get("fetched", {}).items()
    ]
    say(reply, as_json, *(lines or ["No passports."]), f"This store issues as {reply['issuer']}")


@passport.command()
@click.argument("id")
@json_option
def revoke(id: str, as_json: bool) -> None:
    """End a passport, a delegation with all that it signed, or a declassification."""
    reply = _ask("revoke", id=id)
    is_unknown = not reply["passports"] and ":" in id
    say(reply, as_json, f"Revoked {id}." + (" No installed passport rests on it." if is_unknown else ""))


@passport.command()
@click.argument("did")
@click.option(
    "--expires", metavar="DATE|30d|12h", callback=expiry, default="30d", show_default=True, help="When it ends."
)
@json_option
def delegate(did: str, expires: datetime, as_json: bool) -> None:
    """Print a proof with which the key DID can sign passports in this store's name."""
    print_json(_ask("delegate", proxy_key=did, expires_at=expires.isoformat()))


@passport.command()
@click.option("--passport", "files", multiple=True, type=click.File("rb"), metavar="FILE", help="List these passports.")
@click.option("--no-passports", is_flag=True, help="List no passports, which ends all that were listed before.")
@json_option
def publish(files: tuple[IO[bytes], ...], no_passports: bool, as_json: bool) -> None:
    """Print a signed list of this store's revocations, or of passports, for other stores to take as a source."""
    listed = [_object(file, "passport") for file in files]
    print_json(_ask("publish", passports=listed if listed or no_passports else None))


@passport.command()
@click.argument("module", metavar="PLUGIN")
@click.argument("profiles", type=click.File("rb"), metavar="FILE")
@json_option
def template(module: str, profiles: IO[bytes], as_json: bool) -> None:
    """As a plugin's publisher, sign the JSON list of profiles in FILE, and print its PASSPORT_TEMPLATE."""
    print_json(_ask("template", module=module, profiles=_json(profiles)))


def _ask(op: str, **request: Any) -> Fields:
    with open_store_target(create=True) as target:
        return governance.manage_passports(target, op, request)


def _profiles(given: Fields) -> Any:
    if given["profiles"]:
        return _json(given["profiles"])
    if not given["grants"] or not given["spaces"]:
        raise click.UsageError("Give --grant and --space, or --profiles, or --template.")
    spaces = list(given["spaces"])
    profile = {"profile": "memarium-space-access@v1", "spaces": spaces}
    profile |= {name: list(given[name]) for name in ("community_ids", "entry_kinds") if given[name]}
    grants = {f"memarium/{grant}": spaces for grant in given["grants"]}
    return [{**profile, "grants": grants, "max_revocation_staleness_seconds": given["staleness"]}]


def _json(file: IO[bytes]) -> Any:
    try:
        return json.loads(to_text(file.read()))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{file.name} is not JSON: {error}.", hint="Give the file as it was printed.") from None


def _object(file: IO[bytes], wrapper: str) -> Fields:
    found = _json(file)
    if not isinstance(found, dict) or not isinstance(inner := found.get(wrapper, found), dict):
        raise InvalidInput(f"{file.name} holds no {wrapper}.", hint="Give the file as it was printed.")
    return inner


def _granted(document: Fields) -> str:
    grants = (item for profile in document["scope"]["profiles"] for item in profile.get("grants", {}).items())
    return "; ".join(f"{name.removeprefix('memarium/')} in {', '.join(spaces)}" for name, spaces in grants)
