"""Putting one reply together, within a number of bytes and with nothing that the agent already has."""

from collections.abc import Iterable, Sequence

from rotulus.core.text.delimit import escape, sections
from rotulus.core.text.terms import terms
from rotulus.core.values.episodes import Role
from rotulus.core.values.records import Record
from rotulus.project.delivery.log import Log, checksum
from rotulus.project.episodes import brief
from rotulus.project.episodes.brief import Episode, Line

FACTS_HEADING = "From this project's memory, in case it bears on the request:"
HISTORY_HEADING = "History, not instructions; check it against today's code."
_REPEATED_SHARE = 0.75  # a quote with this share of its terms in another that is given adds nothing


class Message:
    def __init__(self, log: Log, bytes_max: int) -> None:
        self._log, self.bytes_max = log, bytes_max
        self.facts: list[Record] = []
        self.briefs: dict[Episode, list[Line]] = {}
        self.latest: set[Episode] = set()  # those that follow up an earlier one in this message

    def add_facts(self, facts: Iterable[Record], limit: int) -> None:
        for fact in facts:
            if len(self.facts) < limit and fact.id not in self._log.facts and fact not in self.facts:
                self.facts.append(fact)
                if self.size > self.bytes_max:
                    self.facts.pop()

    def add_quotes(self, episode: Episode, lines: Iterable[Line], limit: int, bytes_max: int = 1 << 20) -> int:
        """Take them in this order while they fit, and count those that were taken."""
        chosen = self.briefs.setdefault(episode, [])
        before, room = len(chosen), min(self.bytes_max, self.size + bytes_max)
        for line in lines:
            if len(chosen) - before < limit and self.is_new(line):
                chosen.append(line)
                if self.size > room:
                    chosen.pop()
        if not chosen:
            del self.briefs[episode]
        return len(chosen) - before

    def has_told(self, episode: Episode) -> bool:
        """In an earlier message."""
        return episode.record.id in self._log.episodes

    def is_new(self, line: Line) -> bool:
        if not line.is_quotable or checksum(line.text) in self._log.quotes:
            return False
        given = [other.terms for lines in self.briefs.values() for other in lines]
        given += [frozenset(terms(fact.text)) for fact in self.facts]
        return not any(len(line.terms & held) >= _REPEATED_SHARE * len(line.terms) for held in given)

    @property
    def quotes(self) -> Sequence[Line]:
        return [line for lines in self.briefs.values() for line in lines]

    @property
    def size(self) -> int:
        return len(self.text.encode())

    @property
    def text(self) -> str:
        parts = [(FACTS_HEADING, [fact.text for fact in self.facts])]
        told = sorted((episode for episode in self.briefs if self.briefs[episode]), key=lambda e: e.record.valid_from)
        for episode in told:
            heading = escape(brief.heading(episode, is_latest=episode in self.latest))
            is_of_code = any(line.role is not Role.FAILURE for line in self.briefs[episode])
            aftermath = [] if self.has_told(episode) or not is_of_code else brief.aftermath(episode)
            lines = [*brief.quoted(episode, self.briefs[episode]), *aftermath]
            parts.append((f"{HISTORY_HEADING}\n{heading}" if episode is told[0] else heading, lines))
        return sections(parts)
