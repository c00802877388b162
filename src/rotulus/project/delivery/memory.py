"""The facts and episodes that one conversation may be told: all that its user may read, but for its own."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from rotulus.core.access.transactions import ReadTransaction
from rotulus.core.text import links
from rotulus.core.values.episodes import CONTINUES
from rotulus.core.values.records import BELIEVED, EPISODES, FACTS, Filter, Record
from rotulus.project.episodes.brief import Episode
from rotulus.search import topics

BELIEVED_FACTS = FACTS._replace(states=BELIEVED)

_OWN_EPISODES_MAX = 20
_FORKS_MAX = 8


class Memory:
    def __init__(self, reading: ReadTransaction, conversation: str) -> None:
        self.reading, self._conversation = reading, conversation
        self._episodes: dict[str, Episode] = {}

    def linked(self, link: str, limit: int, only: Filter = EPISODES) -> list[Episode]:
        """The latest first."""
        numbers = self.reading.records.latest_mentioning(link, only, limit)
        indexed = self.reading.index.terms_of(numbers)
        found = self._as_episodes({number: indexed[number] for number in numbers})
        return sorted(found.values(), key=lambda episode: -episode.record.valid_from)

    def about(self, topic: topics.Topic, limit: int, score_min: float, only: Filter = EPISODES) -> dict[Episode, float]:
        """Each with its score, the best first."""
        matches = [match for match in topics.matches(self.reading, topic, only, limit) if match.score >= score_min]
        found = self._as_episodes({match.number: match.terms for match in matches})
        return {found[match.number]: match.score for match in matches if match.number in found}

    def facts_with(self, groups: Sequence[Sequence[str]], limit: int) -> list[Record]:
        """Believed facts that have all the terms of one group."""
        numbers = self.reading.index.matching(groups, BELIEVED_FACTS, limit)
        return self.not_own(self.reading.records.numbered(numbers).values())

    def not_own(self, facts: Iterable[Record]) -> list[Record]:
        facts = list(facts)
        evidence = self.reading.records.evidence([fact.id for fact in facts])
        origins = {fact.id: {item.origin for item in evidence[fact.id].values()} for fact in facts}
        return [fact for fact in facts if not origins[fact.id] or not origins[fact.id] <= self._own_conversations]

    def _as_episodes(self, indexed: dict[int, list[str]]) -> dict[int, Episode]:
        found = {}
        for number, record in self.reading.records.numbered(list(indexed)).items():
            detail = record.episode
            if detail.conversation:
                is_own = detail.conversation in self._own_conversations
            else:
                is_own = not self._own_commits.isdisjoint(detail.commits)
            if not is_own:
                found[number] = self._episodes.setdefault(record.id, Episode(record, indexed[number]))
        return found

    @cached_property
    def _own_conversations(self) -> set[str]:
        names, name = set[str](), self._conversation
        while name and name not in names and len(names) < _FORKS_MAX:
            names.add(name)
            name = self.reading.local_state(CONTINUES + name).get(CONTINUES + name, "")
        return names

    @cached_property
    def _own_commits(self) -> set[str]:
        linked = (links.conversation(name) for name in self._own_conversations)
        found = (self.reading.records.mentioning(link, EPISODES, _OWN_EPISODES_MAX) for link in linked)
        return {commit for episodes in found for episode in episodes for commit in episode.episode.commits}
