"""Settings for all workspaces: guidance for the model that extracts memories, buckets, and callers' feedback."""

import json
import os
from collections.abc import Mapping
from typing import NamedTuple

from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.time import iso
from rotulus.core.values.workspaces import Principal
from rotulus.people import document_context, profiles

FEEDBACK_FILE = "feedback.jsonl"
_GUIDANCE = "guidance"


class Guidance(NamedTuple):
    text: str = ""
    on: bool = False


def guidance(engine: Engine) -> Guidance:
    return Guidance(*engine.gate.notes.common(_GUIDANCE) or ())


def set_guidance(engine: Engine, principal: Principal, given: Guidance) -> None:
    engine.gate.notes.put_common(principal, _GUIDANCE, [document_context.checked(given.text), given.on])


def buckets(engine: Engine) -> dict[str, str]:
    return dict(engine.gate.notes.common(profiles.SETTING) or {})


def put_buckets(engine: Engine, principal: Principal, described: Mapping[str, str]) -> None:
    engine.gate.notes.put_common(principal, profiles.SETTING, profiles.checked_buckets({}, described) or None)


def note_feedback(engine: Engine, principal: Principal, told: Mapping[str, str]) -> None:
    """As a line of JSON in the home folder, for the operator to read."""
    rules.require_writer(principal)
    line = json.dumps({"at": iso(engine.clock()), "actor": principal.actor, **screen.metadata(told)})
    with open(engine.home / FEEDBACK_FILE, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{line}\n".encode())
