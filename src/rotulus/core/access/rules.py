"""The one rule on who may do what."""

from functools import lru_cache

from rotulus.core.values.entries import BY_PASSPORT
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.pages import NotOrchestrator
from rotulus.core.values.records import Classification, Label, Space
from rotulus.core.values.workspaces import Principal

# Whoever can open the store's file owns it: the file's permissions are the credential.
OWNER = Principal("owner", operator=True)

_NAMED_VISIBILITIES = ("agent", "private", "role", "council", "task")
_NAME_CHARS_MAX = 300


def reaches(principal: Principal, workspace_name: str) -> bool:
    return principal.operator or workspace_name in principal.workspaces


def may_read(principal: Principal, workspace_name: str) -> bool:
    return reaches(principal, workspace_name) or workspace_name in principal.granted


@lru_cache(maxsize=1024)  # every transaction asks
def visibilities(principal: Principal, workspace_name: str | None = None) -> frozenset[str] | None:
    """The visibilities that the principal may read and write; None for all.

    A grant carries no role into another workspace.
    """
    if principal.operator:
        return None
    if workspace_name is not None and not reaches(principal, workspace_name):
        return frozenset(["workspace"])
    groups = {"role": principal.roles, "council": principal.councils, "task": principal.tasks}
    memberships = (f"{kind}:{name}" for kind, names in groups.items() for name in names)
    own = (f"agent:{principal.actor}", f"private:{principal.actor}", *([BY_PASSPORT] if principal.cleared else []))
    return frozenset(("workspace", *own, *memberships))


def reader_name(principal: Principal, workspace_name: str) -> str | None:
    """Whose unshared facts the principal may read: None for everyone's, and under a grant nobody's."""
    if principal.operator:
        return None
    return principal.actor if reaches(principal, workspace_name) else ""


def check_label(principal: Principal, label: Label) -> None:
    kind, _, name = label.visibility.partition(":")
    if label.visibility not in ("workspace", BY_PASSPORT) and not (kind in _NAMED_VISIBILITIES and _is_name(name)):
        raise InvalidInput(
            f"{label.visibility[:60]!r} is not a visibility.",
            hint="Use workspace, or one of agent:, private:, role:, council: and task: with a name.",
        )
    if not isinstance(label.space, Space) or not isinstance(label.classification, Classification):
        raise InvalidInput("The record's space or classification is unknown.", hint="See docs/governance.md.")
    allowed = visibilities(principal)
    if allowed is not None and label.visibility not in allowed:
        raise Refused(
            f"{principal.actor} may not write to {label.visibility}.", hint="Choose a visibility that you hold."
        )


def no_lower(label: Label, earlier: Label) -> Label:
    """Keep the stricter classification. Only a declassification lowers one, and for a single use."""
    from rotulus.core.values.governance import strictest

    return label._replace(classification=strictest((label.classification, earlier.classification)))


def require_writer(principal: Principal) -> None:
    if principal.read_only:
        raise Refused(f"{principal.actor} may only read.", hint="Use a credential that may write.")


def require_person(principal: Principal, action: str) -> None:
    if not principal.person:
        raise Refused(f"Only a person may {action}.", hint="Flag the fact, and a person will decide.")


def is_orchestrator(principal: Principal) -> bool:
    return principal.operator or "orchestrator" in principal.roles


def require_orchestrator(principal: Principal) -> None:
    if not is_orchestrator(principal):
        raise NotOrchestrator("Only an orchestrator may do that.", hint="It takes a key with the role orchestrator.")


def require_operator(principal: Principal, action: str) -> None:
    if not principal.operator:
        raise Refused(f"Only an operator may {action}.", hint="Ask the store's owner to.")


def _is_name(text: str) -> bool:
    return bool(text.strip()) and text.isprintable() and len(text) <= _NAME_CHARS_MAX
