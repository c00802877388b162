"""Chosen repositories of a GitHub account. Its API finds them, and the git provider reads them."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, ClassVar

from rotulus.core.io.web import Fetched
from rotulus.core.values.errors import InvalidInput, NotFound, SourceError
from rotulus.documents.connectors.providers import Item, OAuth, Option, Reach, Resource, Source, Unguarded, files, http
from rotulus.documents.connectors.providers.git import Repository

PAGE_ITEMS = 100
_PAGES_MAX = 1000
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_CHOICE = re.compile(r"([0-9]+|[\w-]+/(?!\.+(?:@|$))[\w.-]+)(?:@(\w[^\s~^:?*\[\\]*))?", re.A)
_DETAILS = ("id", "full_name", "description", "private", "default_branch", "updated_at")


class GitHub(Source):
    options: ClassVar = {
        "repositories": Option("Each as OWNER/NAME or its id, with @BRANCH for another than its default"),
        "token": Option("An access token that can read them. Default: sign in", secret=True),
        **files.OPTIONS,
        "url": Option("Of a GitHub Enterprise Server. Default: https://github.com", fixed=True),
        "api-url": Option("Default: https://api.github.com", fixed=True),
    }
    every = 900
    oauth = OAuth(
        "https://github.com/login/oauth/authorize",
        "https://github.com/login/oauth/access_token",
        {"scope": "repo"},
        pkce=True,
    )
    selectable = ("repositories",)

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        self._chosen: list[tuple[str, str]] = []
        for entry in self.listed("repositories"):
            if not (found := _CHOICE.fullmatch(entry)):
                raise InvalidInput("That is no repository of GitHub.", hint="Write OWNER/NAME, or OWNER/NAME@BRANCH.")
            self._chosen.append((found[1], found[2] or "HEAD"))
        if not re.match("https?://", config.get("url", "https://")):
            raise InvalidInput("url is not a web address.", hint="It must start with https://.")
        self._found: list[tuple[dict[str, Any], str]] | None = None

    def unguarded(self) -> Unguarded:
        return Unguarded(url=self.config.get("url", ""))

    def mark(self, reach: Reach) -> str:
        marks = [
            f"{one['full_name']} {self._git(reach, one, branch).mark(reach)}"
            for one, branch in self._repositories(reach)
        ]
        return "" if self.gap else "\n".join(marks)

    def items(self, reach: Reach) -> Iterator[Item]:
        for repository, branch in self._repositories(reach):
            git, name = self._git(reach, repository, branch), repository["full_name"]
            if git.mark(reach):
                for item in git.items(reach):
                    yield item._replace(key=f"{repository['id']}@{branch}:{item.key}", name=f"{name}/{item.name}")
            elif branch not in ("HEAD", repository.get("default_branch")):  # otherwise it has no commit yet
                self.gap = f"{name} has no branch {branch}."

    def resources(self, reach: Reach, parent: str) -> Iterator[Resource]:
        for one in self._listed(reach):
            yield Resource(str(one["id"]), one["full_name"], "repositories", {key: one.get(key) for key in _DETAILS})

    def _repositories(self, reach: Reach) -> list[tuple[dict[str, Any], str]]:
        """Each that was chosen and can be found, with its branch."""
        if self._found is None:
            has_ids = any(name.isdigit() for name, _ in self._chosen)
            known = {str(one["id"]): one for one in self._listed(reach)} if has_ids else {}
            for name in (name for name, _ in self._chosen if not name.isdigit()):
                with suppress(NotFound):
                    known[name] = http.as_json(self._ask(reach, f"repos/{name}"))
            if missing := [name for name, _ in self._chosen if name not in known]:
                self.gap = f"GitHub does not show {', '.join(missing)} to this account."
            self._found = [(known[name], branch) for name, branch in self._chosen if name in known]
        return self._found

    def _git(self, reach: Reach, repository: dict[str, Any], branch: str) -> Repository:
        """The URL is built here and not taken from the API's reply, so that the token goes to no other host."""
        url = f"{self.config.get('url', 'https://github.com').rstrip('/')}/{repository['full_name']}.git"
        token = reach.grant.current() if reach.grant else self.config["token"]
        patterns = {name: self.config[name] for name in files.OPTIONS if name in self.config}
        return Repository({"repository": url, "branch": branch, "token": token, **patterns})

    def _listed(self, reach: Reach) -> Iterator[dict[str, Any]]:
        for page in count(1):
            answer, found = self._ask(reach, f"user/repos?per_page={PAGE_ITEMS}&page={page}"), None
            with suppress(ValueError):
                found = json.loads(answer.body)
            if not isinstance(found, list) or page > _PAGES_MAX:
                raise SourceError("GitHub's list of repositories cannot be read.", hint="Check the connector's URL.")
            yield from found
            if 'rel="next"' not in answer.headers.get("link", ""):
                return

    def _ask(self, reach: Reach, path: str) -> Fetched:
        url = f"{self.config.get('api-url', 'https://api.github.com').rstrip('/')}/{path}"
        tokens = reach.grant or http.FixedToken(self.config["token"])
        answer = http.authorized(reach, tokens, url, _HEADERS, is_limited=_is_limited)
        if answer.status == 401:
            raise http.refused_token(reach, "GitHub")
        if answer.status != 200:
            kind = NotFound if answer.status == 404 else SourceError
            raise kind(f"GitHub answered {answer.status}: {str(http.as_json(answer).get('message', ''))[:200]}")
        return answer


def _is_limited(answer: Fetched) -> bool:
    is_spent = answer.headers.get("x-ratelimit-remaining") == "0" or "retry-after" in answer.headers
    return answer.status == 403 and is_spent
