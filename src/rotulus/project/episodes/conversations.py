"""The episodes of a conversation, from its stored turns."""

from collections.abc import Iterator, Sequence
from functools import partial

from rotulus.core.text import command_errors, links
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import NOTABLE, EpisodeDetail, Failure, Role
from rotulus.core.values.records import Period, Record, RecordKind, State, new_id
from rotulus.core.values.steps import Step, Voice
from rotulus.facts.extract import pasted
from rotulus.facts.extract.prose import passages
from rotulus.project.episodes import failures, quotes, split, weights
from rotulus.project.episodes.paths import Paths
from rotulus.project.episodes.quotes import Draft, FileFinder

FILES_MAX = 60
FAILURES_MAX = 8
TURN_CHARS_READ = 12_000
_THIS_USER = "user"  # the speaker of the turns that this store's user typed
_COMMANDS_MAX = 80
_SHORT_ANSWER_TERMS = 5
_AGREEMENT_CHARS_MAX = 300
_RARE_ACTIVITIES = ("tag", "publish", "release", "deploy")  # how one of these was done is worth telling the next time
_NARRATION_CHARS_MAX = 70  # a shorter remark between two tool calls only says what comes next


def episodes(turns: Sequence[Record], paths: Paths) -> Iterator[Record]:
    for exchanges in split.stretches(turns):
        yield _episode(exchanges, paths)


def _episode(exchanges: Sequence[split.Exchange], paths: Paths) -> Record:
    turns = [turn for exchange in exchanges for turn in exchange.turns]
    works = [turn.turn.work for turn in turns if turn.turn.work]
    edited = dict.fromkeys(filter(None, (paths.edited(path, work.folder) for work in works for path in work.edited)))
    kept, failed = _kept_quotes(exchanges, turns, partial(paths.named, among=edited))
    text, described = quotes.packed(kept)
    named = (draft.file for draft in kept if draft.file and draft.weight >= NOTABLE / 3)
    others = (turn.turn.speaker for turn in turns if turn.turn.voice is Voice.HUMAN and turn.turn.speaker != _THIS_USER)
    author = next(others, "")
    detail = EpisodeDetail(
        described,
        ended=turns[-1].valid_from,
        conversation=turns[0].parent,
        author=author,
        turns=tuple(turn.id for turn in turns),
        files=tuple(dict.fromkeys([*edited, *named]))[:FILES_MAX],
        symbols=quotes.symbols(kept),
        links=_command_links(turns),
        agreements=() if author else tuple(_agreements(kept, turns)),
        has_edits=bool(edited),
        failures=failed,
    )
    first = turns[0]
    periods = (Period(first.valid_from),)
    return Record(
        new_id(), RecordKind.EPISODE, f"turn {first.id}", text, first.label, State.ACTIVE, "", periods, 0, detail
    )


def _kept_quotes(
    exchanges: Sequence[split.Exchange], turns: Sequence[Record], find_file: FileFinder
) -> tuple[list[Draft], tuple[Failure, ...]]:
    """The episode's lines, and its failures with their lines' numbers. The title, outcome and failures always stay."""
    failed = sorted(failures.in_turns(turns), key=lambda failure: not failure.fixed)[:FAILURES_MAX]
    by_turn = weighed_quotes(exchanges, {failure.turn.id for failure in failed}, find_file)
    told = [(failure, Draft(failure.text, Role.FAILURE), _explanation(by_turn[failure.turn.id])) for failure in failed]
    for failure, draft, _ in told:
        by_turn[failure.turn.id].insert(0, draft)
    found = [draft for drafts in by_turn.values() for draft in drafts]
    required = [*found[:1], *_outcome(exchanges, by_turn), *(one for _, draft, why in told for one in (draft, *why))]
    kept = quotes.best(found, required)
    line = {draft: number for number, draft in enumerate(kept)}
    return kept, tuple(
        Failure(
            line[draft], tuple(line[one] for one in why if one in line), failure.error, failure.trigger, failure.fixed
        )
        for failure, draft, why in told
        if draft in line
    )


def weighed_quotes(
    exchanges: Sequence[split.Exchange], after_failure: set[str], find_file: FileFinder
) -> dict[str, list[Draft]]:
    """The quotes of each turn, by its id."""
    found: dict[str, list[Draft]] = {}
    question: Draft | None = None
    for exchange in exchanges:
        for turn in exchange.turns:
            if turn.turn.voice is Voice.HUMAN:
                found[turn.id] = _of_user(turn, Role.USER if found else Role.REQUEST, question, find_file)
            elif turn.turn.voice is Voice.PLAN:
                found[turn.id] = _of_plan(turn, find_file)
            elif turn.turn.subagent or (len(turn.text) <= _NARRATION_CHARS_MAX and turn is not exchange.reply):
                found[turn.id] = []
            else:
                place = [
                    "reply" if turn is exchange.reply else "at work",
                    *(["after failure"] if turn.id in after_failure else []),
                ]
                place += ["after edits"] if turn is exchange.reply and exchange.edited else []
                place += ["last exchange"] if exchange is exchanges[-1] else []
                found[turn.id] = quotes.drafts(passages(turn.text[:TURN_CHARS_READ], ""), Role.AGENT, find_file, *place)
        last = found[exchange.reply.id][-1:] if exchange.reply else []
        question = last[0] if last and last[0].text.endswith(("?", "？")) else None
    _weigh(found)
    return found


def _of_user(turn: Record, role: Role, question: Draft | None, find_file: FileFinder) -> list[Draft]:
    """Of what the user pasted, only error messages are kept."""
    if "\n" not in turn.text and len(turn.text) <= pasted.TYPED_CHARS_MAX:
        return _answering(question, quotes.drafts(passages(turn.text, ""), role, find_file))
    typed = pasted.typed(Step(turn.id, turn.parent, Voice.HUMAN, turn.text, turn.valid_from))
    found = _answering(question, quotes.drafts(typed, role, find_file))
    own = " ".join(draft.text for draft in found)
    if len(turn.text) <= 2 * len(own):
        return found
    lines = command_errors.telling_lines(turn.text, command_errors.COMPARED_LINES_MAX)
    return found + [Draft(line, Role.PASTED, weight=0.3) for line in lines if line not in own]


def _answering(question: Draft | None, found: list[Draft]) -> list[Draft]:
    """The start of an answer is only understood with its question, so the two are always given together."""
    if not question or not found:
        return found
    opening = found[0].text.partition(" ")[0].rstrip(",.!:;").lower()
    if len(found[0].content) < _SHORT_ANSWER_TERMS or len(opening) <= 3 or opening == "that":
        question.role, found[0].needs = Role.QUESTION, question
    return found


def _of_plan(turn: Record, find_file: FileFinder) -> list[Draft]:
    """A plan opens with its title, and then with why the work is needed."""
    parts = passages(turn.text[:TURN_CHARS_READ], "")
    opening = parts[0].headings[:2] if parts else ()
    title = [Draft(opening[0], Role.PLAN)] if opening and turn.text.startswith("# ") else []
    why = [part for part in parts if part.headings[: len(opening)] == opening and part.start < 2000]
    rest = [part for part in parts if part not in why]
    return title + quotes.drafts(why, Role.PLAN, find_file, "opening") + quotes.drafts(rest, Role.PLAN, find_file)


def _weigh(by_turn: dict[str, list[Draft]]) -> None:
    found = [draft for drafts in by_turn.values() for draft in drafts if draft.role is not Role.PASTED]
    by_user = {term for draft in found if draft.role in (Role.USER, Role.REQUEST) for term in draft.content}
    by_agent = {term for draft in found if draft.role is Role.AGENT for term in draft.content}
    for draft in found:
        draft.weigh(by_user if draft.role is Role.AGENT else by_agent)


def _explanation(drafts: Sequence[Draft]) -> list[Draft]:
    """What the agent said first after a failure, if that is more than what it will do next."""
    return [draft for draft in drafts[:2] if draft.role is Role.AGENT and draft.weight >= 0.15]


def _outcome(exchanges: Sequence[split.Exchange], by_turn: dict[str, list[Draft]]) -> list[Draft]:
    """The sentence of the last reply that best tells the result. A reply to "commit it" has none."""
    for exchange in reversed(exchanges):
        only_commits = exchange.commits and exchange is not exchanges[0]
        if exchange.reply is None or only_commits:
            continue
        drafts = [draft for draft in by_turn[exchange.reply.id] if draft.role is Role.AGENT and draft.weight >= 0.1]
        if drafts:
            chosen = next((draft for draft in drafts[:6] if " now " in draft.text), drafts[0])
            chosen.role = Role.OUTCOME
            return [chosen]
    return []


def _command_links(turns: Sequence[Record]) -> tuple[str, ...]:
    """The commands that worked the last time that they were run."""
    worked: dict[str, bool] = {}
    for run in (run for turn in turns if turn.turn.work for run in turn.turn.work.runs):
        for command in links.commands(run.command):
            worked |= dict.fromkeys(command.forms, not run.error)
    return tuple(links.worked(form) for form, did_work in worked.items() if did_work)[:_COMMANDS_MAX]


def _agreements(kept: Sequence[Draft], turns: Sequence[Record]) -> Iterator[tuple[str, int]]:
    """The lines that tell how commits, pull requests or the like are to be done, or how a release was done."""
    done_phrases = _rare_activities_done(turns)
    for number, draft in enumerate(kept):
        is_users = draft.role in (Role.USER, Role.REQUEST) and len(draft.text) <= _AGREEMENT_CHARS_MAX
        if not is_users and draft.role is not Role.OUTCOME:
            continue
        is_rule = is_users and weights.is_standing(draft.text)
        for name, phrases in links.ACTIVITIES.items():
            is_named = any(set(terms(phrase)).issubset(draft.terms) for phrase in phrases)
            if is_named and (is_rule or (len(draft.content) > 3 and not done_phrases.isdisjoint(phrases))):
                yield name, number


def _rare_activities_done(turns: Sequence[Record]) -> set[str]:
    """As the words that people use for them."""
    runs = (run for turn in turns if turn.turn.work for run in turn.turn.work.runs if not run.error)
    done = {name for run in runs for command in links.commands(run.command) for name in command.activities}
    return {phrase for name in done.intersection(_RARE_ACTIVITIES) for phrase in links.ACTIVITIES[name]}
