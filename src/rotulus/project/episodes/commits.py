"""The episode of a commit whose message explains something."""

import re
from collections.abc import Callable
from functools import partial

from rotulus.core.values.episodes import EpisodeDetail, Role
from rotulus.core.values.records import PROJECT, Period, Record, RecordKind, State, new_id
from rotulus.facts.extract.prose import passages
from rotulus.project.episodes import quotes, weights
from rotulus.project.episodes.history import Commit
from rotulus.project.episodes.paths import Paths
from rotulus.project.episodes.screening import commit_key

FILES_MAX = 60
MESSAGE_CHARS_READ = 12_000
_BODY_TERMS_MIN = 5
_TRAILER = re.compile(
    r"(?m)^(?:[A-Z]\w*(?:-\w+)+: .*|\W*Generated with .*|\(cherry picked from .*|This reverts commit .*)$"
)
# Git messages are wrapped by hand, so a line that does not start an item continues the line before it.
_WRAPPED = re.compile(r"(?<=[^\n]{40}[^\n:])\n[ \t]*(?![-*+•] |\d+[.)] |[#`|>\s])")


def weighed_quotes(commit: Commit, paths: Paths, screened: Callable[[str], str]) -> list[quotes.Draft]:
    """The subject first. None if the message has no body to speak of, and its subject gives no reason either."""
    subject, _, body = commit.message[:MESSAGE_CHARS_READ].partition("\n")
    body = _WRAPPED.sub(" ", _TRAILER.sub("", body.replace("\r", ""))).strip()
    if commit.author.endswith("[bot]") and "from" in subject:
        return []  # a bot that raises versions quotes other projects' release notes
    if not body and "reason" not in weights.cues_in(subject):
        return []
    subject, body = screened(subject), screened(body)
    title = quotes.Draft(" ".join(subject.split())[: quotes.QUOTE_CHARS_MAX], Role.COMMIT, ("subject",))
    rest = quotes.drafts(passages(body, ""), Role.COMMIT, partial(paths.named, among=commit.files))
    if body and len(set().union(*(draft.content for draft in rest)) - title.content) < _BODY_TERMS_MIN:
        return []
    for draft in (title, *rest):
        draft.weigh(() if draft is title else title.content)
    return [title, *rest]


def episode(commit: Commit, paths: Paths, screened: Callable[[str], str]) -> Record | None:
    found = weighed_quotes(commit, paths, screened)
    kept = quotes.best(found, found[:1])
    if not kept or kept[0] is not found[0]:
        return None
    text, described = quotes.packed(kept)
    named = [draft.file for draft in kept if draft.file]
    files = commit.files if len(commit.files) <= FILES_MAX else ()
    detail = EpisodeDetail(
        described,
        ended=commit.at,
        author=screened(commit.author)[:100],
        files=tuple(dict.fromkeys([*files, *named])),
        symbols=quotes.symbols(kept),
    )
    return Record(
        new_id(),
        RecordKind.EPISODE,
        commit_key(commit.id),
        text,
        PROJECT,
        State.ACTIVE,
        "",
        (Period(commit.at),),
        0,
        detail,
    )
