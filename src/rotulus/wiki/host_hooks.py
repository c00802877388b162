"""What a host's hooks ask of the wiki: recall before a call, learning after it, and mirroring the host's own notes."""

import re
from hashlib import sha256

from rotulus.core.access import rules
from rotulus.core.engine import Engine
from rotulus.core.jobs import runner
from rotulus.core.text import off_record, screen
from rotulus.core.text.delimit import escape
from rotulus.core.text.terms import telling, terms
from rotulus.core.values.episodes import HOST_CONVERSATION
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.pages import INDEX, PageType, Relation
from rotulus.core.values.records import BELIEVED, PROJECT, RecordKind, personal
from rotulus.core.values.steps import Step, Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.facts import turns
from rotulus.facts.code.checkout import Checkout
from rotulus.llm import client
from rotulus.search import service as records_search
from rotulus.wiki import findings, search, storage
from rotulus.wiki.formats import paths
from rotulus.wiki.writing import mirror_folder

HITS_MAX, RECALL_BYTES_MAX = 5, 3072
FINDINGS_MAX = 2  # of the hits
HEADER = "[Relevant memory from prior sessions]"
_QUERY_CHARS = 2000
_SCORE_MIN, _SURE_SCORE, _NEAR_THE_BEST = 0.3, 0.7, 0.8
_OWN_BLOCK = re.compile(rf"{re.escape(HEADER)}(?:\n- .*)*")
_GREETINGS = """hi hello hey yo hiya there good morning afternoon evening night thanks thank you thx cheers ok okay yes
    no yep nope sure great cool nice fine bye goodbye see later how are is it going what up s much so very lot a
    all again everyone please got perfect hola bonjour merci danke hallo gracias ciao 你好 您好 谢谢 好的 こんにちは"""


def is_greeting(message: str) -> bool:
    return set(terms(message[:_QUERY_CHARS])) <= set(terms(_GREETINGS))


def recall(engine: Engine, principal: Principal, workspace: Workspace, message: str, on_backlog: search.Backlog) -> str:
    """A header and a line for each hit, or empty. Raw assets are never included."""
    message = _OWN_BLOCK.sub("", message).strip()[:_QUERY_CHARS]
    if is_greeting(message):
        return ""
    found = search.search(engine, principal, workspace, [message], on_backlog, limit=2 * HITS_MAX, min_score=_SCORE_MIN)
    hits = [hit for hit in found.results if hit.state in BELIEVED and hit.page_type != "asset"]
    scored = [(hit.score, f"{hit.path} ({hit.title}): {hit.snippet}") for hit in hits if hit.score >= _SCORE_MIN]
    lines = [HEADER]
    for _, text in sorted([*scored, *_findings(engine, principal, workspace, message)], key=lambda one: -one[0]):
        line = f"- {escape(text)}"
        if len(lines) <= HITS_MAX and len("\n".join([*lines, line]).encode()) <= RECALL_BYTES_MAX:
            lines.append(line)
    return "\n".join(lines) if lines[1:] else ""


def _findings(engine: Engine, principal: Principal, workspace: Workspace, message: str) -> list[tuple[float, str]]:
    options = records_search.Options(FINDINGS_MAX, (RecordKind.EPISODE,), metadata=findings.MARK, min_score=_SCORE_MIN)
    hits = records_search.search_in(engine, principal, [workspace], message, options)
    subject = set(telling(terms(message)))  # or a routine request would bring up whatever has its common words
    hits = [hit for hit in hits if hit.score >= _SURE_SCORE or not subject.isdisjoint(terms(hit.text))]
    hits = [hit for hit in hits if hit.score >= _NEAR_THE_BEST * hits[0].score]
    with engine.gate.read(principal, workspace) as reading:
        return [(hit.score, findings.line(found)) for hit in hits if (found := reading.records.get(hit.id))]


def learn(
    engine: Engine,
    principal: Principal,
    workspace: Workspace,
    *,
    session: str,
    asked: str,
    answered: str,
    visibility: str,
) -> bool:
    """Store a turn for its agent alone, and return whether it was new. Its facts and finding get `visibility`."""
    rules.check_label(principal, PROJECT._replace(visibility=visibility))
    asked = _OWN_BLOCK.sub("", asked).strip()
    if off_record.request(asked):
        return False
    if is_greeting(asked) and (len(answered) < _QUERY_CHARS // 4 or is_greeting(answered)):
        return False
    # A turn is known by its words, since a host sends it from several hooks and under several ids.
    conversation = HOST_CONVERSATION + sha256(session.encode(errors="replace")).hexdigest()[:16]
    with engine.gate.read(principal, workspace) as reading:
        turn = sha256(reading.digest_key() + f"{conversation}\0{asked}\0{answered}".encode(errors="replace"))
    steps = [
        screen.step(Step(f"{turn.hexdigest()[:16]}.{voice}", conversation, voice, text, engine.clock()))
        for voice, text in ((Voice.HUMAN, asked), (Voice.AGENT, _OWN_BLOCK.sub("", answered)))
    ]
    said = [turns.IncomingTurn(step, step.id, "user" if step.voice is Voice.HUMAN else "agent") for step in steps]
    label = personal(principal.actor)._replace(visibility=f"agent:{principal.actor}")
    added = turns.ingest(engine, principal, workspace, turns.TurnBatch(said, label, "", visibility), Checkout(None))
    with engine.gate.write(principal, workspace) as writing:
        question, answer = (writing.records.with_key(RecordKind.TURN, one.id, label.visibility) for one in steps)
        if answer:
            findings.share(writing, question, answer, visibility)
    if client.is_set(engine, workspace.name):
        body = {"actor": principal.actor, "visibility": visibility, "turns": [step.id for step in steps]}
        runner.queue(engine, principal, workspace, "pages", f"{principal.actor} {steps[0].id}", body)
    return bool(added)


def mirror(
    engine: Engine, principal: Principal, workspace: Workspace, action: str, target: str, content: str, old: str
) -> str:
    """Follow an edit of the host's own notes, in a page for that agent alone. Gives the page's path."""
    if action not in ("add", "replace", "remove") or not re.fullmatch(r"[\w.-]{1,60}", target):
        raise InvalidInput("That edit cannot be mirrored.", hint="Give add, replace or remove, and a plain name.")
    path = paths.checked(f"{mirror_folder(principal.actor)}/{target}")
    with engine.gate.write(principal, workspace) as writing:
        page = storage.get_by_key(writing, path) or storage.new_page(
            writing, path, PageType.LEAF, f"agent:{principal.actor}"
        )
        new, old = (" ".join(storage.screened(writing, text).split()) for text in (content, old))
        notes = [line.removeprefix("- ") for line in page.text.splitlines()]
        sought = "" if action == "add" else old or (new if action == "remove" else "")
        holding = (place for place, note in enumerate(notes) if sought and sought in note)
        place = notes.index(sought) if sought in notes else next(holding, len(notes))
        notes[place : place + 1] = [new] if new and action != "remove" else []
        page = storage.with_edit(writing, page, "\n".join(f"- {note}" for note in dict.fromkeys(notes)))
        page = storage.with_link(writing, page.with_page(title=f"Own notes: {target}"), Relation.CHILD_OF, INDEX)
        storage.save(writing, page, f"mirrored: {action}")
    return path
