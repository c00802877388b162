"""The files of a Google Drive. Docs and Slides are exported as text, and Sheets as workbooks."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar
from urllib.parse import quote, urlencode

from rotulus.core.io.web import Fetched
from rotulus.core.values.documents import Unreadable
from rotulus.core.values.errors import InvalidInput, NotFound, SourceError
from rotulus.documents.connectors.providers import (
    Item,
    OAuth,
    Option,
    Reach,
    Resource,
    Source,
    files,
    http,
    token_endpoint,
)

PAGE_ITEMS = 1000
_OWN = "application/vnd.google-apps."
_WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"  # as CSV, only the first tab comes
_EXPORTS = {f"{_OWN}document": "text/markdown", f"{_OWN}spreadsheet": _WORKBOOK, f"{_OWN}presentation": "text/plain"}
_PICTURE = re.compile(rb"(?m)^\[image\d+\]: <data:.*")  # a Doc's pictures come inside it
_FIELDS = "id,name,mimeType,modifiedTime,md5Checksum,size,webViewLink,trashed"
_RENEWAL = ("refresh-token", "client-id", "client-secret")
_RATE_REASONS = {"rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded"}
_SCOPE = "https://www.googleapis.com/auth/drive.readonly"
_OAUTH = OAuth(
    "https://accounts.google.com/o/oauth2/v2/auth",
    "https://oauth2.googleapis.com/token",
    {"scope": _SCOPE, "access_type": "offline", "prompt": "consent"},  # else only a first sign-in gives a refresh token
    pkce=True,
    needed_scope=_SCOPE,
)


class Drive(Source):
    options: ClassVar = {
        "token": Option("An access token with the scope drive.readonly. It lasts about an hour", secret=True),
        "refresh-token": Option("In its place, with the client's id and secret, for one that lasts", secret=True),
        "client-id": Option("Of the OAuth client that the refresh token was given to"),
        "client-secret": Option("That client's secret", secret=True),
        "folders": Option("The ids of the folders to take, with all under them. Default: the whole Drive"),
        "files": Option("The ids of single files to take"),
        "sync-scope": Option("`selected` takes nothing until folders or files are named. Default: full"),
        "api-url": Option("Default: https://www.googleapis.com", fixed=True),
        "token-url": Option("Default: https://oauth2.googleapis.com/token", fixed=True),
    }
    oauth = _OAUTH
    selectable = ("folders", "files")

    def __init__(self, config: Mapping[str, str]) -> None:
        super().__init__(config)
        self._own: _OwnTokens | None = None
        if config.get("sync-scope", "full") not in ("full", "selected"):
            raise InvalidInput("sync-scope is not known.", hint="Give full or selected.")
        if "refresh-token" in config and not all(name in config for name in _RENEWAL):
            raise InvalidInput("google-drive needs a token.", hint=f"Give token, or all of {', '.join(_RENEWAL)}.")
        if not all(re.fullmatch(r"[\w-]+", one, re.A) for one in (*self.listed("folders"), *self.listed("files"))):
            raise InvalidInput("That is no id of Google Drive.", hint="It is the long last part of the folder's URL.")

    def items(self, reach: Reach) -> Iterator[Item]:
        for file in self._files(reach):
            kind = file["mimeType"]
            if not file.get("trashed") and _is_readable(file):
                version = f"{file.get('md5Checksum') or file['modifiedTime']} {file['name']}"
                version += " all tabs" if _EXPORTS.get(kind) == _WORKBOOK else ""  # release 0.1.0 read only the first
                named = {"title" if kind in _EXPORTS else "name": file["name"], "url": file.get("webViewLink", "")}
                read = partial(self._read, reach, file)
                yield Item(file["id"], version, read, media_type=_EXPORTS.get(kind, kind), **named)

    def resources(self, reach: Reach, parent: str) -> Iterator[Resource]:
        if not re.fullmatch(r"[\w-]*", parent, re.A):
            raise InvalidInput("That is no id of Google Drive.", hint="Give the id of a folder that was listed.")
        within = f"'{parent}' in parents" if parent else "('root' in parents or sharedWithMe)"
        for file in self._paged(reach, f"{within} and trashed = false"):
            is_folder = file["mimeType"] == f"{_OWN}folder"
            if is_folder or _is_readable(file):
                details = {"mimeType": file["mimeType"], "type": "folder" if is_folder else "file"}
                yield Resource(file["id"], file["name"], "folders" if is_folder else "files", details)

    def _files(self, reach: Reach) -> Iterator[dict[str, Any]]:
        waiting, met = self.listed("folders"), set(self.listed("folders"))
        if not waiting and not self.listed("files") and self.config.get("sync-scope") != "selected":
            yield from self._paged(reach, "trashed = false")
        for folder in waiting:  # one that is not there would otherwise list as empty
            self._ask(reach, f"files/{folder}", fields="id", supportsAllDrives="true")
        while waiting:
            for file in self._paged(reach, f"'{waiting.pop()}' in parents and trashed = false"):
                if file["mimeType"] == f"{_OWN}folder" and file["id"] not in met:
                    met.add(file["id"])
                    waiting.append(file["id"])
                yield file
        for one in self.listed("files"):
            try:
                yield http.as_json(self._ask(reach, f"files/{one}", fields=_FIELDS, supportsAllDrives="true"))
            except NotFound:
                continue

    def _paged(self, reach: Reach, query: str) -> Iterator[dict[str, Any]]:
        asked = {"q": query, "pageSize": str(PAGE_ITEMS), "fields": f"nextPageToken,incompleteSearch,files({_FIELDS})"}
        asked |= {"supportsAllDrives": "true", "includeItemsFromAllDrives": "true"}
        while True:
            found = http.as_json(self._ask(reach, "files", **asked))
            if found.get("incompleteSearch"):
                self.gap = "Google Drive says that its listing is incomplete."
            yield from found["files"]  # a page may be empty, and not be the last
            if not (following := found.get("nextPageToken")):
                return
            if following == asked.get("pageToken"):
                raise SourceError("Google Drive's pages of results do not advance.", hint="It will be asked again.")
            asked["pageToken"] = following

    def _read(self, reach: Reach, file: dict[str, Any]) -> bytes:
        path = f"files/{quote(file['id'], safe='')}"
        if exported := _EXPORTS.get(file["mimeType"]):
            data = self._ask(reach, f"{path}/export", mimeType=exported).body
            return data if exported == _WORKBOOK else _PICTURE.sub(b"", data)
        files.require_size(int(file.get("size", 0)))
        return self._ask(reach, path, alt="media", supportsAllDrives="true").body

    def _ask(self, reach: Reach, path: str, **query: str) -> Fetched:
        url = (
            f"{self.config.get('api-url', 'https://www.googleapis.com').rstrip('/')}/drive/v3/{path}?{urlencode(query)}"
        )
        self._own = self._own or _OwnTokens(reach, self.config)
        answer = http.authorized(
            reach, reach.grant or self._own, url, {}, is_limited=lambda a: bool(_why(a) & _RATE_REASONS)
        )
        if answer.status == 401:
            raise http.refused_token(reach, "Google Drive")
        if answer.status != 200:
            kind = Unreadable if "exportSizeLimitExceeded" in _why(answer) else SourceError
            told = f"Google Drive answered {answer.status} for {path}: {', '.join(_why(answer)) or 'no reason'}."
            raise NotFound(told) if answer.status == 404 else kind(told)
        return answer


class _OwnTokens:
    """The tokens that were given as options. Google does not replace a refresh token when it is used."""

    def __init__(self, reach: Reach, config: Mapping[str, str]) -> None:
        self._reach, self._config, self._token = reach, config, config.get("token", "")

    def current(self) -> str:
        if not self._token:
            self.renew()
        return self._token

    def renew(self) -> bool:
        if "refresh-token" not in self._config:
            return False
        fields = {"grant_type": "refresh_token", "refresh_token": self._config["refresh-token"]}
        self._token = token_endpoint.request(self._reach, _OAUTH, self._config, fields)["access_token"]
        return True


def _is_readable(file: dict[str, Any]) -> bool:
    kind = file["mimeType"]
    is_plain = not kind.startswith((_OWN, "image/", "audio/", "video/")) and files.is_readable(file["name"])
    return kind in _EXPORTS or is_plain or kind == "application/pdf"


def _why(answer: Fetched) -> set[str]:
    error = http.as_json(answer).get("error") if answer.status >= 400 else None
    return {str(one.get("reason"))[:60] for one in error.get("errors", ())} if isinstance(error, dict) else set()
