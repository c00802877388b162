"""The methods of the Python API for the wiki."""

from collections.abc import Sequence

from rotulus.interfaces.api import paging, wiki
from rotulus.interfaces.api.target import Target
from rotulus.wiki import views


class Wiki:
    _target: Target

    def write_page(
        self,
        path: str,
        content: str,
        *,
        title: str = "",
        parent: str = "INDEX",
        visibility: str = "",
        expected_version: int | None = None,
    ) -> views.Written:
        """Write a wiki page in Markdown. A new one goes under the hub `parent`."""
        is_new = expected_version in (None, 0) and not any(page.path == path for page in self.pages())
        return wiki.memory_write(
            self._target, path, content, title=title, visibility=visibility, expected_version=expected_version,
            parent_hub_path=parent if is_new or parent != "INDEX" else "",
        )  # fmt: skip

    def page(self, path: str, *, section: str = "", version: int | None = None) -> views.Loaded:
        """A wiki page or one of its sections, with its version, links and backlinks."""
        return wiki.memory_load(self._target, path, section=section, version=version)

    def pages(self) -> list[views.Entry]:
        """The wiki's pages, by path."""
        return paging.all_items(wiki.list_pages, self._target)

    def search_pages(self, query: str | Sequence[str], *, limit: int = 5) -> views.Found:
        """The wiki's best pages, with a snippet of each."""
        queries = [query] if isinstance(query, str) else list(query)
        return wiki.memory_search(self._target, "".join(queries[:1]), queries=queries, limit=limit)
