"""Showing the observers a call that Rotulus has answered. With no rules written, it costs one look for a file."""

from rotulus.core.engine import AGENT, Engine
from rotulus.core.home import OBSERVE_FILE
from rotulus.core.values.workspaces import Workspace


def answered(
    engine: Engine, workspace: Workspace, message_type: str, payload: object, correlation_id: str = "", reply: str = ""
) -> None:
    """It never raises. The facts are the owner's, as the rules are. The reply's text is remembered already."""
    if not (engine.home / OBSERVE_FILE).exists():
        return
    from rotulus.governance.observe import observers
    from rotulus.governance.observe.rules import PHASES, PRE_INPUT, Message

    outcome = "annotate" if reply else "passthrough"
    for phase in PHASES:
        message = Message(message_type, payload, correlation_id, phase)
        seen = message if phase == PRE_INPUT else message._replace(outcome=outcome)
        observers.see(engine, AGENT, workspace, seen)
