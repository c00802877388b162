"""Whether a tool call is worth checking against the guards. It is asked for every call, so it imports very little."""

import json

from rotulus.core.access import peek

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rotulus.project.guards.attempts import Attempt


def attempt_to_check(
    home: str, folder: str, command: str, changed: tuple[str, ...], read: tuple[str, ...]
) -> "Attempt | None":
    """None if no guard of any project can apply to the call."""
    stored = peek.guard_patterns(home)
    if stored == [] and not ("rotulus" in command and "guard" in command):
        return None
    from rotulus.project.guards import patterns
    from rotulus.project.guards.attempts import Attempt

    attempt = Attempt(folder, command, changed, read)
    if stored is None or patterns.changes_guards(attempt) or patterns.may_lift_guards(attempt):
        return attempt
    known = (patterns.Pattern(*fields) for value in stored for fields in json.loads(value))
    return attempt if any(pattern.matches(attempt, None) for pattern in known) else None
