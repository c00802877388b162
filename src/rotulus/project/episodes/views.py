"""Episodes as users and their programs see them. These shapes are public: fields are added, never changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rotulus.core.values.episodes import Role
from rotulus.core.values.time import to_datetime
from rotulus.core.views import Fact
from rotulus.project.episodes import brief


@dataclass(frozen=True, kw_only=True)
class Episode:
    id: str  # empty for a commit that explains nothing, which is listed but not stored
    source: str  # conversation or commit
    at: datetime
    title: str
    author: str = ""  # a commit's; or whose conversation it was, if not this user's
    conversation: str = ""
    commits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    quotes: tuple[str, ...] = ()  # each with its speaker
    outcome: str = ""  # what the agent said of it at the end
    since: str = ""  # what later commits did to its code


@dataclass(frozen=True, kw_only=True)
class History:
    subject: str
    facts: tuple[Fact, ...]  # believed today
    episodes: tuple[Episode, ...]  # oldest first
    earlier: int  # how many older ones were left out


@dataclass(frozen=True, kw_only=True)
class Stop:
    """Where one conversation stopped."""

    at: datetime
    agent: str
    conversation: str
    subject: str  # the title of its last episode
    request: str  # the user's last message that says what the work was
    reply: str  # empty if the agent had not answered
    files: tuple[str, ...]
    commits: tuple[str, ...]
    failing: tuple[str, ...]  # the commands whose last run failed


@dataclass(frozen=True, kw_only=True)
class Recap:
    stops: tuple[Stop, ...]  # the latest first
    committed_since: tuple[str, ...]


def episode(stored: brief.Episode, lines: Sequence[brief.Line]) -> Episode:
    detail = stored.detail
    outcome = next((line for line in stored.lines if line.role is Role.OUTCOME), None)
    shown = [line for line in lines if line is not outcome and line.text != stored.title and line.is_quotable]
    return Episode(
        id=stored.record.id,
        source="conversation" if detail.conversation else "commit",
        at=to_datetime(stored.record.valid_from),
        title=stored.title,
        author=detail.author,
        conversation=detail.conversation,
        commits=detail.commits,
        files=detail.files,
        quotes=tuple(brief.quoted(stored, shown)),
        outcome=outcome.text if outcome else "",
        since="".join(brief.aftermath(stored)),
    )


def history_lines(history: History) -> list[tuple[str, list[str]]]:
    """Headings with their lines, for a person or an agent."""
    parts = [("Believed today:", [fact.text for fact in history.facts])] if history.facts else []
    for one in history.episodes:
        commits = ", ".join(commit[:7] for commit in one.commits)
        source = f"commit {commits} by {one.author}" if one.source == "commit" else "conversation"
        source += f" of {one.author}" if one.author and one.source != "commit" else ""
        lines = [*one.quotes, *([f'Outcome: "{one.outcome}"'] if one.outcome else [])]
        lines += [f"Committed as {commits}."] if commits and one.source != "commit" else []
        name = f" ({one.id[:8]})" if one.id else ""
        parts.append((f'{one.at.date()}, {source}{name}, "{one.title}"', [*lines, *filter(None, [one.since])]))
    return parts


def recap_lines(recap: Recap) -> list[tuple[str, list[str]]]:
    parts = []
    for stop in recap.stops:
        lines = {
            "The user last asked": stop.request and f'"{stop.request}"',
            "The agent ended with": f'"{stop.reply}"' if stop.reply else "no reply",
            "Files": ", ".join(stop.files),
            "Committed as": ", ".join(commit[:7] for commit in stop.commits),
            "Still failing": "; ".join(stop.failing),
        }
        heading = f'{stop.at:%Y-%m-%d %H:%M} UTC, in {stop.agent}, "{stop.subject}"'
        parts.append((heading, [f"{name}: {text}" for name, text in lines.items() if text]))
    return [*parts, ("Committed since:", list(recap.committed_since))] if recap.committed_since else parts
