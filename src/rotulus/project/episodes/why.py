"""The history of a file, a line, a symbol or a subject: the episodes and commits that shaped it, in order."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.engine import Engine
from rotulus.core.io import git
from rotulus.core.text import links
from rotulus.core.text.terms import telling, terms
from rotulus.core.values.claims import NAMED_KINDS
from rotulus.core.values.episodes import Role
from rotulus.core.values.errors import InvalidInput, NotFound
from rotulus.core.values.limits import QUERY_CHARS_MAX
from rotulus.core.values.records import BELIEVED, EPISODES, FACTS, Record, RecordKind
from rotulus.core.values.time import SECOND, to_datetime
from rotulus.core.values.workspaces import Principal
from rotulus.core.workspaces import Project
from rotulus.facts import service as facts
from rotulus.project.episodes import brief, views
from rotulus.project.episodes.history import shallow_commits
from rotulus.project.episodes.screening import Screen
from rotulus.search import topics

EPISODES_MAX = 200
QUOTES_MAX = 3  # of each episode in a list
_FACTS_MAX = 10
_SHARE_OF_BEST_MIN = 0.55
_ASKS_WHAT_WAS_TRIED = re.compile(
    r"(?i)\s*what (?:did|have|has|was) (?:\w+ ){0,2}(?:try|tried)\b(?: (?:for|on|with|to|about)\b)?"
)
_PLACE = re.compile(r"(.+?)(?::(\d{1,7})(?:-(\d{1,7}))?)?")
_UNSHALLOW = "This clone is shallow: `git fetch --unshallow` gets the older commits."
_LOG_FORMAT = "--format=%x01%H%x00%at%x00%an%x00%s"


def history(engine: Engine, principal: Principal, project: Project, subject: str, limit: int) -> views.History:
    """`subject` is an episode's id, a path with or without `:LINE`, a name from the code, or words."""
    # Bytes of a file's name that are not UTF-8 were stored as the replacement character too.
    subject = re.sub("[\0\ud800-\udfff]", "\ufffd", subject).strip()
    if not subject or len(subject) > QUERY_CHARS_MAX or not 0 < limit <= EPISODES_MAX:
        hint = f"Give a path, a symbol or a few words, and a limit from 1 to {EPISODES_MAX}."
        raise InvalidInput("That is nothing to tell the history of.", hint=hint)
    with engine.gate.read(principal, project.workspace) as reading:
        if named := _with_id(reading, subject):
            whole = views.episode(named, named.lines)
            return views.History(subject=subject, facts=(), episodes=(whole,), earlier=0)
        screen = Screen(engine, reading, project)
        # Git shows whatever the repository holds, so only one who may read the whole store is given its answers.
        root = project.root if principal.operator else None
        found, known = _of_code(reading, screen, root, subject)
        if not found and not known:
            words = os.path.splitext(subject)[0] if _has_file_ending(root, subject) else subject
            found, known = _of_words(reading, _ASKS_WHAT_WAS_TRIED.sub("", words), limit)
        viewed = tuple(facts.to_views(reading, known[:_FACTS_MAX]))
    if not found and not known:
        hint = "Give a fact's id, a path, a symbol or a few words. `rotulus crystallize` reads what is new."
        raise NotFound(f"There is no fact or history of {subject[:80]!r} here.", hint=hint)
    found.sort(key=lambda episode: episode.at)
    kept = set(sorted(found, key=lambda episode: (bool(episode.id), episode.at))[-limit:])
    shown = tuple(episode for episode in found if episode in kept)
    return views.History(subject=subject, facts=viewed, episodes=shown, earlier=len(found) - len(shown))


def _with_id(reading: ReadTransaction, prefix: str) -> brief.Episode | None:
    if not re.fullmatch(rf"[0-9a-f]{{{facts.ID_PREFIX_CHARS_MIN},16}}", prefix):
        return None
    found = [record for record in reading.records.starting_with(prefix) if record.kind is RecordKind.EPISODE]
    return brief.Episode(found[0]) if len(found) == 1 else None


def _of_code(
    reading: ReadTransaction, screen: Screen, root: Path | None, subject: str
) -> tuple[list[views.Episode], list[Record]]:
    place = _PLACE.fullmatch(subject)
    path = _in_project(root, place[1]) if place else ""
    if not place or not path or screen.exclusions.holds(path):
        return [], []
    is_there = root is not None and os.path.exists(root / path)
    if place[2] and root and is_there:
        name, link, logged = path, "", _log(root, "-s", f"-L{place[2]},{place[3] or place[2]}:{path}")
        if not logged:
            hint = "Give a line that is committed, or the path alone."
            hint = f"{hint} {_UNSHALLOW}" if shallow_commits(root) else hint
            raise NotFound(f"Git has no history of line {place[2]} of {path}.", hint=hint)
    elif is_there or reading.records.mentioning(links.file(path), EPISODES, 1) or _has_file_ending(root, path):
        name, link, logged = path, links.file(path), _log(root, "--follow", "--", f":(literal){path}")
    elif re.fullmatch(r"[\w.:]+(?:\(\))?", subject):
        name = re.split(r"[.:]", subject.removesuffix("()"))[-1]
        link, logged = links.symbol(name), _log(root, "--no-textconv", f"-S{name}") if len(name) > 2 else []
    else:
        return [], []
    return _with_commits(reading, screen, name, link, logged), _facts_naming(reading, name)


def _with_commits(
    reading: ReadTransaction, screen: Screen, name: str, link: str, logged: list[list[str]]
) -> list[views.Episode]:
    """The episodes under the link and those of the commits. A commit that has none is listed by its subject."""
    stored = {record.id: record for record in reading.records.mentioning(link, EPISODES, EPISODES_MAX)}
    plain = []
    for commit, at, author, title in logged:
        own = reading.records.mentioning(links.commit(commit), EPISODES, EPISODES_MAX)
        own = [record for record in own if commit in record.episode.commits]
        stored |= {record.id: record for record in own}
        if not own and (title := screen.commit_subject(commit, title)):
            when = to_datetime(int(at or 0) * SECOND)
            plain.append(views.Episode(id="", source="commit", at=when, title=title, author=author, commits=(commit,)))
    wanted = telling(terms(name.rpartition("/")[2]))
    return [*plain, *(in_short(record, wanted, name) for record in stored.values())]


def _has_file_ending(root: Path | None, name: str) -> bool:
    """Whether it ends as some file of the project does, which tells `old.py` from `fees.late_fee`."""
    ending = os.path.splitext(name)[1]
    return bool(root and ending[1:].isalnum() and git.output(root, "ls-files", "--", f"*{ending}"))


def _in_project(root: Path | None, path: str) -> str:
    whole = os.path.normpath(path).replace("\\", "/")
    inside = whole.removeprefix(f"{root.as_posix()}/") if root else whole
    if root is None or inside.startswith(("/", "..")):
        return "" if root else inside
    ending = [name for name in git.lines(root, "ls-files") if name.endswith(f"/{inside}")]
    return ending[0] if len(ending) == 1 and not os.path.exists(root / inside) else inside


def _log(root: Path | None, *selection: str) -> list[list[str]]:
    lines = git.lines(root, "log", "--no-merges", f"-{EPISODES_MAX}", _LOG_FORMAT, *selection) if root else []
    logged = [line[1:].split("\0") for line in reversed(lines) if line.startswith("\x01") and line.count("\0") == 3]
    cut = shallow_commits(root) if root else set()
    return [fields for fields in logged if fields[0] not in cut]


def _facts_naming(reading: ReadTransaction, name: str) -> list[Record]:
    name = name.rpartition("/")[2]
    numbers = reading.index.matching([terms(name)], FACTS._replace(states=BELIEVED), 50) if terms(name) else []
    found = reading.records.numbered(numbers).values()
    return [fact for fact in found if name in fact.text and fact.fact.kind not in NAMED_KINDS]


def _of_words(reading: ReadTransaction, words: str, limit: int) -> tuple[list[views.Episode], list[Record]]:
    """The records that dwell on most of the words."""
    found: list[list[Record]] = []
    for only, most in ((EPISODES, limit), (FACTS._replace(states=BELIEVED), _FACTS_MAX)):
        topic = topics.read(reading, terms(words), only)
        matches = topics.matches(reading, topic, only, most)
        has_most = [
            m for m in matches if 2 * sum(topic.weights[t] for t in topic.weights.keys() & m.terms) > topic.total
        ]
        numbers = [match.number for match in has_most if match.score >= _SHARE_OF_BEST_MIN * matches[0].score]
        found.append(list(reading.records.numbered(numbers).values()))
    return [in_short(record, telling(terms(words)), "") for record in found[0]], found[1]


def in_short(record: Record, wanted: Sequence[str], path: str) -> views.Episode:
    """The episode with the few quotes that best fit these terms and this file."""
    episode = brief.Episode(record)
    return views.episode(episode, _best(episode.lines, set(wanted), path))


def _best(lines: Iterable[brief.Line], wanted: set[str], path: str) -> list[brief.Line]:
    def value(line: brief.Line) -> float:
        share = 1.0 if path and line.file == path else len(line.terms & wanted) / max(len(wanted), 1)
        return (0.3 if line.role is Role.FAILURE and share else line.weight) * (0.5 + share)

    ranked = sorted((line for line in lines if line.is_quotable), key=value, reverse=True)
    return [line for line in ranked[:QUOTES_MAX] if value(line) >= 0.12]
