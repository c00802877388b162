"""Conversations that a program hands over."""

from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256
from typing import TYPE_CHECKING

from rotulus.core import extensions, views
from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.erase import retention
from rotulus.core.jobs import runner
from rotulus.core.text import off_record, screen
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.jobs import Job
from rotulus.core.values.limits import TURN_CHARS_MAX
from rotulus.core.values.records import APPLICATION, TURNS, Record, RecordKind
from rotulus.core.values.steps import Step, Voice, voice_of
from rotulus.core.values.time import is_instant, to_instant
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import service as facts
from rotulus.facts import turns, withdrawal
from rotulus.facts.code.checkout import Checkout
from rotulus.people import learning, llm_reader

if TYPE_CHECKING:
    from rotulus.people.background_learning import BackgroundLearning

ID_CHARS_MAX = 500
_STORED_EXCHANGE = ""  # stands for the last exchange of an earlier call, as no turn has this key


def add(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    conversation: str,
    given: Iterable[views.Turn],
    visibility: str,
    *,
    later: "BackgroundLearning | None" = None,
) -> int:
    """Append the turns to the conversation, and count the new ones. An id that it already has corrects that turn.

    With `later`, learning from them may be left to a job. That runs as the owner, so it is for the owner's turns.
    """
    _check_id(conversation, "conversation")
    label = APPLICATION._replace(visibility=visibility)
    rules.check_label(principal, label)
    said, now = [], engine.clock()
    for turn in given:
        _check_id(turn.id, "turn")
        if len(turn.text) > TURN_CHARS_MAX:
            hint = "Nothing was stored. Split it into several turns."
            raise InvalidInput(f"The turn {turn.id} has more than {TURN_CHARS_MAX} characters.", hint=hint)
        voice = voice_of(turn.speaker)
        step = Step(turn.id, conversation, voice, screen.text(turn.text), to_instant(turn.at) if turn.at else now)
        if not is_instant(step.at) or len(turn.speaker) > ID_CHARS_MAX:
            hint = f"Give a year from 2 to 9998, and a speaker of up to {ID_CHARS_MAX} characters."
            raise InvalidInput(f"The turn {turn.id} has a time or speaker that cannot be kept.", hint=hint)
        metadata = facts.checked_metadata(turn.metadata)
        offset = int(((turn.at and turn.at.utcoffset()) or timedelta()).total_seconds())
        key, speaker = f"{conversation}\n{turn.id}", screen.text(turn.speaker)
        said.append(turns.IncomingTurn(step, key, speaker, metadata, utc_offset=offset))
    said = _on_the_record(engine, principal, workspace, said, visibility)
    by_model = llm_reader.is_on(engine, workspace.name)
    by_model &= engine.settings.get("turns.keep-days", workspace.name) != "0"  # a model reads only stored turns
    intake = turns.TurnBatch(said, label, visibility_of_facts=visibility, people=learning.TurnLearner(by_model))
    if later and (added := _kept_for_later(engine, principal, workspace, intake, by_model)):
        later.queued(workspace)
    else:
        if later:
            later.learn(workspace, wait=True)
        added = turns.ingest(engine, principal, workspace, intake, Checkout(None))
    if said and by_model:
        llm_reader.queue(engine, principal, workspace, conversation, visibility)
        if later:
            later.read_by_model_soon(workspace)
    told = {"turns": [{"speaker": one.speaker, "text": one.step.text} for one in said], "added": added}
    extensions.call_answered(engine, workspace, "middleware.save", told | {"actor": principal.actor}, conversation)
    return added


def _on_the_record(
    engine: Engine, principal: Principal, workspace: Workspace, said: list[turns.IncomingTurn], visibility: str
) -> list[turns.IncomingTurn]:
    """Leave out what a person asked not to be kept. Their request and the reply to it can come in separate calls."""
    if not said:
        return said
    conversation = said[0].step.conversation
    name = "off the record:" + sha256(f"{visibility}\n{conversation}".encode(errors="replace")).hexdigest()[:32]
    with engine.gate.read(principal, workspace) as reading:
        was_hidden = int(reading.local_state(name).get(name, 0))
    listener = off_record.Listener(was_hidden)
    listener.exchange = [_STORED_EXCHANGE]
    kept = [one for one in said if listener.keeps(one.key, one.step.text, by_person=one.step.voice is Voice.HUMAN)]
    if listener.hidden != was_hidden or listener.taken_back:
        with engine.gate.write(principal, workspace) as writing:
            writing.put_local_state({name: str(listener.hidden) if listener.hidden else None})
            stored = writing.records.all(TURNS._replace(parent=conversation, visibility=visibility))
            stored.sort(key=lambda turn: turn.position)
            gone = [turn for turn in stored if turn.key in listener.taken_back]
            is_new = all(turn.key != said[0].key for turn in stored)
            if _STORED_EXCHANGE in listener.taken_back and is_new and not was_hidden:
                asked = [place for place, turn in enumerate(stored) if turn.turn.voice is Voice.HUMAN]
                gone += stored[asked[-1] :] if asked else []
            withdrawal.withdraw(writing, [turn for turn in gone if turn.author == principal.actor])
        engine.gate.purge()
    return [one for one in kept if one.key not in listener.taken_back]


def _kept_for_later(
    engine: Engine, principal: Principal, workspace: Workspace, intake: turns.TurnBatch, by_model: bool
) -> int:
    """Count the turns that were stored: none, unless each is new. A correction takes effect at once."""
    keys = list(dict.fromkeys(said.key for said in intake.said if said.step.text.strip()))
    if not keys or len(keys) < len(intake.said) or retention.horizon(engine, workspace) is not None:
        return 0
    with engine.gate.write(principal, workspace) as writing:
        if writing.records.keys_held(TURNS._replace(visibility=intake.label.visibility), keys):
            return 0
        if added := turns.keep(writing, turns.without_forgotten(writing, intake)):  # else the sequence is not its own
            body = {"keys": keys, "visibility": intake.label.visibility, "by_model": by_model}
            writing.queue(runner.TURNS, str(writing.sequence), body)
    return added


def learn(engine: Engine, principal: Principal, job: Job) -> None:
    """One transaction, so that it is done once, and nothing is learned from a turn that was erased meanwhile."""
    visibility = str(job.body["visibility"])
    with engine.gate.write(principal, job.workspace, flush=False) as writing:
        if not writing.take(job):
            return
        held = (writing.records.with_key(RecordKind.TURN, key, visibility) for key in job.body["keys"])
        said = [_as_said(record) for record in held if record]
        learner = learning.TurnLearner(bool(job.body.get("by_model")))
        intake = turns.TurnBatch(said, APPLICATION, visibility_of_facts=visibility, people=learner)
        turns.learn(writing, intake, turns.claims_in(intake, Checkout(None)), resent=False)


def relearn(engine: Engine, principal: Principal, workspace: Workspace) -> int:
    """Read every conversation again, by today's rules or by the model, and count them."""
    rules.require_operator(principal, "have everything read again")
    by_model, held = llm_reader.is_on(engine, workspace.name), dict[tuple[str, str], list[str]]()
    with engine.gate.read(principal, workspace) as reading:
        for record in reading.records.all(TURNS):
            if not record.turn.reader:  # a transcript tells of a project
                held.setdefault((record.parent, record.label.visibility), []).append(record.id)
    for (conversation, visibility), ids in held.items():
        with engine.gate.write(principal, workspace) as writing:
            stored = sorted(filter(None, map(writing.records.get, ids)), key=lambda one: one.position)
            learning.TurnLearner(by_model).learn_turns(writing, list(map(_as_said, stored)), visibility, resent=True)
        if by_model:
            llm_reader.queue(engine, principal, workspace, conversation, visibility, again=True)
    return len(held)


def _as_said(record: Record) -> turns.IncomingTurn:
    step = Step(record.turn.ref, record.parent, record.turn.voice, record.text, record.valid_from)
    return turns.IncomingTurn(step, record.key, record.turn.speaker, record.metadata, None, record.turn.utc_offset)


def _check_id(value: str, of: str) -> None:
    if not isinstance(value, str) or not 0 < len(value) <= ID_CHARS_MAX or not value.isprintable():
        hint = f"Use a string of 1 to {ID_CHARS_MAX} printable characters."
        raise InvalidInput(f"{str(value)[:40]!r} cannot be a {of}'s id.", hint=hint)
