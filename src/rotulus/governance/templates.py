"""A plugin's passport template: the profiles that it would like, as a plain list or signed by its publisher."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rotulus.core.access import revocations, signing
from rotulus.core.engine import Engine
from rotulus.core.values.governance import Denied
from rotulus.governance.observe import modules

SCHEMA = "rotulus-passport-template.v1"


class Template(NamedTuple):
    profiles: list[Mapping[str, Any]]
    publisher: str = ""


def of_module(engine: Engine, name: str) -> Template | None:
    """None if it ships none. One that is forged, or whose publisher local policy does not name, is refused."""
    declared = modules.declared("PASSPORT_TEMPLATE", name).get(name)
    if not declared:
        return None
    template = _verified(name, declared) if isinstance(declared, Mapping) else Template(list(declared))
    trusted = revocations.local_policy(engine).publishers
    if trusted and template.publisher not in trusted:
        cause = f"is signed by {template.publisher}" if template.publisher else "is not signed"
        raise Denied("policy_denied", f"The template of {name} {cause}.", "See the setting passports.publishers.")
    return template


def _verified(name: str, document: Mapping[str, Any]) -> Template:
    publisher, profiles = str(document.get("publisher")), document.get("profiles")
    is_its_own = document.get("schema") == SCHEMA and document.get("module") == name
    if not (is_its_own and isinstance(profiles, list) and signing.is_signed_by(publisher, document)):
        message = f"The template of {name} was changed after it was signed, or is another module's."
        raise Denied("passport_invalid", message, "Install the plugin again, from its publisher.")
    return Template(profiles, publisher)
