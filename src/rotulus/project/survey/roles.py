"""Which tools do the same job, so that one can take another's place."""

from rotulus.core.text.names import Entity

# A project has several of each of these side by side, and one's leaving says nothing about another's coming.
_SIDE_BY_SIDE = frozenset(
    {
        *("language", "runtime", "test library", "file linter", "security scanner", "data library", "ML framework"),
        *("service", "serializer", "API layer", "container tool", "app framework", "styling", "web server", "hosting"),
    }
)
# Each of these does one small part of its role: only its like, or a tool of several roles, can take over from it.
_SPECIALITIES = {
    "isort": "imports", "reorder-python-imports": "imports", "goimports": "imports", "pyupgrade": "upgrades",
    "autoflake": "dead code", "pydocstyle": "docstrings", "tox": "matrix", "nox": "matrix", "Hatch": "matrix",
    "Karma": "browsers", "gotestsum": "reports", "Bower": "browsers", "Conda": "binaries", "Pixi": "binaries",
    "python-dotenv": "dotenv", "dotenv": "dotenv", "Error Prone": "compiling", "Changesets": "notes",
}  # fmt: skip
_ALSO = {"TypeScript": "type checker"}
_SAME_JOB = {"compiler": "bundler", "build backend": "build tool"}


def role_of(entity: Entity) -> str:
    """Its main role; empty for an ordinary dependency."""
    return entity.roles[0] if entity.roles else ""


def is_manager(entity: Entity) -> bool:
    return "package manager" in entity.roles


def shared_role(old: Entity, new: Entity) -> str:
    """A role that both have, in one ecosystem; empty if there is none."""
    ecosystems = {"js" if entity.name == "TypeScript" else entity.ecosystem for entity in (old, new)} - {""}
    if old == new or len(ecosystems) > 1:
        return ""
    theirs = _jobs(new)
    return next((job for job in _jobs(old) if job in theirs), "")


def can_replace(old: Entity, new: Entity) -> bool:
    role = shared_role(old, new)
    if not role or (role in _SIDE_BY_SIDE and not (is_manager(old) and is_manager(new))):
        return False
    return _SPECIALITIES.get(old.name) == _SPECIALITIES.get(new.name) or len(new.roles) > 1


def _jobs(entity: Entity) -> list[str]:
    roles = [*entity.roles, *filter(None, [_ALSO.get(entity.name)])]
    return sorted((_SAME_JOB.get(role, role) for role in roles), key=_SIDE_BY_SIDE.__contains__)
