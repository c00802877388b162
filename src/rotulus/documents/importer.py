"""Importing another system's export: each user's or tag's documents and memories, in a workspace of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from rotulus.core import log, set_aside
from rotulus.core.access.transactions import WriteTransaction
from rotulus.core.engine import Engine
from rotulus.core.text import screen
from rotulus.core.values.claims import Evidence, Source
from rotulus.core.values.documents import Status
from rotulus.core.values.errors import InvalidInput, Refused
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.records import APPLICATION
from rotulus.core.values.steps import Voice
from rotulus.core.values.workspaces import Principal, Workspace
from rotulus.documents import jobs, queries, storage
from rotulus.documents.foreign_exports import Item, read
from rotulus.documents.intake import Draft
from rotulus.facts import service as facts
from rotulus.people import claims as memory_claims
from rotulus.people import extract

__all__ = ["Imported", "import_items", "read"]

_AT_ONCE = 200  # memories in one transaction
_UNTAGGED = "sm_project_default"


@dataclass(frozen=True, kw_only=True)
class Imported:
    system: str
    workspaces: tuple[str, ...]
    documents: int
    memories: int
    skipped: dict[str, int]  # by reason


def import_items(engine: Engine, principal: Principal, items: Sequence[Item], into: str | None) -> Imported:
    """Importing it again adds nothing. `into` names the workspace for an export of one owner, or of none."""
    by_owner, done, skipped = _by_owner(items, into), Counter[bool](), Counter[str]()
    for name in by_owner:  # a name that cannot be a workspace's stops it before anything is written
        engine.gate.workspace(principal, name, create=False)
    for number, (name, owned) in enumerate(by_owner.items()):
        engine.progress("Importing", number, len(by_owner))
        if workspace := engine.gate.workspace(principal, name, create=True):
            for item, reason in _imported(engine, principal, workspace, owned):
                skipped.update([reason]) if reason else done.update([item.is_document])
    return Imported(
        system=items[0].system, workspaces=tuple(by_owner), documents=done[True], memories=done[False],
        skipped=dict(skipped),
    )  # fmt: skip


def _by_owner(items: Sequence[Item], into: str | None) -> dict[str, list[Item]]:
    if not items:
        hint = "Export the list of memories itself: docs/supermemory.md says how."
        raise InvalidInput("The file has no documents or memories.", hint=hint)
    of_document = {item.id: item.owners or (_UNTAGGED,) for item in items if item.is_document}
    owners = [
        item.owners or next((of_document[one] for one in (item.id, *item.sources) if one in of_document), ())
        for item in items
    ]
    named = set(filter(None, owners))
    if into is not None and len(named) > 1:
        hint = "Leave out --workspace and --project, and each gets a workspace of its own."
        raise InvalidInput(f"The export is of {len(named)} users or tags, whose memories must not mix.", hint=hint)
    if into is None and not all(owners) and len(named) != 1:
        hint = "Import one user's at a time, with --workspace NAME."
        raise InvalidInput("The export does not say whose some of its memories are.", hint=hint)
    found: dict[str, list[Item]] = {}
    for item, own in zip(items, owners, strict=True):
        for name in [into] if into is not None else own or min(named):
            found.setdefault(name, []).append(item)
    return found


def _imported(
    engine: Engine, principal: Principal, workspace: Workspace, items: Sequence[Item]
) -> list[tuple[Item, str]]:
    """Each item, with why it was left out if it was. Memories that come with documents are not drawn from them anew."""
    items = sorted(items, key=lambda item: item.at or 0)
    refs = Counter(item.ref for item in {item.id: item for item in items}.values())
    learn, known = all(item.is_document for item in items), dict[str, str]()
    outcomes, sentences = list[tuple[Item, str]](), list[Item]()
    for item in items:
        if item.is_gone or not item.text.strip():
            outcomes.append((item, "forgotten or replaced there" if item.is_gone else "exported without content"))
        elif not item.is_document and len(item.text) <= FACT_CHARS_MAX:
            sentences.append(item)
        else:
            ref = item.ref if item.ref and refs[item.ref] == 1 else item.id
            draft = Draft(item.text, item.url, ref, title=item.title, metadata=item.metadata, at=item.at)
            learns = not item.is_document or (learn and not item.url)
            try:
                kept = storage.put(engine, principal, workspace, draft._replace(learn=learns))
                known[item.id] = kept.id
                outcomes.append((item, kept.error or "" if kept.status == Status.FAILED else ""))
            except Exception as error:
                if not set_aside.is_of_the_input(error):
                    raise
                outcomes.append((item, _why_left_out(item, error)))

    def state(some: Sequence[Item]) -> list[tuple[Item, str]]:
        with engine.gate.write(principal, workspace) as writing:
            return [(item, _state(writing, item, known)) for item in some]

    for start in range(0, len(sentences), _AT_ONCE):
        done, failed = set_aside.in_halves(sentences[start : start + _AT_ONCE], state)
        outcomes += [outcome for some in done for outcome in some]
        outcomes += [(item, _why_left_out(item, error)) for item, error in failed]
    jobs.settle(engine, principal, workspace)
    return outcomes


def _why_left_out(item: Item, error: Exception) -> str:
    if isinstance(error, Refused):  # it holds for every item
        raise error
    return error.message if isinstance(error, InvalidInput) else f"{screen.text(item.id)!a}: {log.cause(error)}"


def _state(writing: WriteTransaction, item: Item, known: dict[str, str]) -> str:
    """In its own words, as of its own date, and resting on its documents if they are here."""
    try:
        text, metadata = facts.checked_sentence(item.text), facts.checked_metadata(item.metadata)
    except InvalidInput as error:
        return error.message
    ref, at = (
        screen.text(item.id) or sha256(text.encode()).hexdigest()[:16],
        writing.now if item.at is None else item.at,
    )
    held = (queries.named(writing, known.get(source, source)) for source in item.sources)
    origins = [(Source.DOCUMENT, one.id) for one in held if one] or [(Source.DIRECT, item.system)]
    name, kept = memory_claims.user_name(writing, APPLICATION.visibility), list[str]()
    for source, origin in origins:
        main, *others = extract.stated(Evidence(source, ref, text, at, Voice.HUMAN, origin=origin), name)
        if main.about and item.static is not None:
            main = main._replace(about=main.about._replace(static=item.static))
        claims = (claim._replace(expires=item.expires or claim.expires) for claim in (main, *others))
        kept += memory_claims.reconcile_claims(writing, ((claim, metadata) for claim in claims), APPLICATION.visibility)
    return "" if kept else "erased or rejected here"
