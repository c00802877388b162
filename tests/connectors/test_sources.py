import io
import time
from datetime import UTC, datetime

import openpyxl
import pytest
from support import files
from support.rotulus import files_holding
from support.services import TOKEN, Drive, GitHost, Notion

from rotulus.core.engine import OWNER
from rotulus.core.jobs import runner
from rotulus.core.values.errors import InvalidInput
from rotulus.core.values.time import SECOND


def write(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


@pytest.mark.both_stores
def test_a_folder_is_followed(connected, tmp_path):
    folder = tmp_path / "My Notes (é)"
    left = dict.fromkeys((".env", "node_modules/x.js", "drafts/a.md", "logo.png"), "Left out.")
    write(folder, {"a.md": "Oak.", "sub/b.txt": "Élm.\r\n".encode("utf-16"), "c.docx": files.word_file(), **left})
    write(tmp_path, {"outside.md": "Not in the folder."})
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    assert connected.add("folder", {"path": str(folder), "exclude": "drafts/"}).added == 3
    assert connected.changes() == (0, 0, 0) and connected.texts["sub/b.txt"] == "Élm."
    write(folder, {"a.md": "Ash.", "sub/b.txt": "Élm.\n", "new.md": "Yew."})
    (folder / "c.docx").unlink()
    assert connected.changes() == (1, 1, 1)
    write(folder, {"new.md": "", "bad.pdf": "%PDF-1.4 broken"})
    run = connected.sync()
    assert (run.deleted, [one.name for one in run.failures]) == (1, ["bad.pdf"])
    assert connected.changes(include="*.md") == (0, 0, 2)
    folder.rename(tmp_path / "moved")
    assert "Nothing was deleted" in connected.sync().error and connected.texts == {"a.md": "Ash."}


def test_the_limit_holds_and_room_is_used(connected, tmp_path):
    write(tmp_path / "notes", {f"{name}.md": name for name in "abc"})
    run = connected.add("folder", {"path": str(tmp_path / "notes")}, limit=2)
    assert (run.added, run.over_limit) == (2, 1)
    (tmp_path / "notes/a.md").unlink()
    assert [connected.changes(), connected.changes()] == [(0, 0, 1), (1, 0, 0)]


@pytest.mark.parametrize("remote", [False, True], ids=["path", "url"])
def test_a_repository_gives_what_is_committed(connected, repo, remote):
    def commit(texts):
        write(repo.path, texts)
        repo.git("add", "-A")
        repo.git("commit", "-m", "Change")

    commit({"README.md": "Oak.", "docs/é b.md": "Elm."})
    write(repo.path, {"README.md": "Ash."})
    with GitHost(repo.path.parent) as host:
        config = {"repository": f"{host.url}/shop/.git", "token": TOKEN} if remote else {"repository": str(repo.path)}
        assert connected.add("git", config).error is None
        assert connected.texts == {"README.md": "Oak.", "docs/é b.md": "Elm."}
        host.asked.clear()
        assert connected.changes() == (0, 0, 0) and len(host.asked) == remote
        (repo.path / "docs/é b.md").unlink()
        commit({"src/app.py": "print(1)"})
        assert connected.changes() == (1, 1, 1)
        assert connected.sync(branch="absent").status == "failed" and len(connected.texts) == 2
        assert not remote or connected.sync(token="wrong").code == "unauthenticated"
    with pytest.raises(InvalidInput, match="cannot be changed"):
        connected.sync(repository="https://example.com/other.git")


def test_a_website_is_crawled_within_its_folder_and_its_rules(connected):
    def page(text, *links, **headers):
        body = f"<html><p>{text}</p><nav>" + "".join(f'<a href="{link}">x</a>' for link in links)
        return 200, {"Content-Type": "text/html", **headers}, body.encode()

    with files.Site() as site:
        links = ("a.html#top", "old", "/blog/", "private/x.html", "print.html?full", "mailto:a@b.example", "gone.html")
        site.pages |= {"/docs": (301, {"Location": "/docs/"}, b""), "/docs/": page("Start.", *links)}
        site.pages |= {"/docs/a.html": page("Oak.", "b.html", ETag='"1"'), "/docs/b.html": page("Elm.", "c.html")}
        site.pages["/docs/old"] = 302, {"Location": "a.html"}, b""
        site.pages["/robots.txt"] = 200, {}, b"User-agent: *\nDisallow: /docs/private\nDisallow: /*?full$"
        config = {"url": f"http://127.0.0.1:{site.port}/docs", "depth": "2"}
        assert "not at a public address" in connected.add("website", config).error and site.asked == []
        connected.allow(f"127.0.0.1:{site.port}")
        assert connected.changes() == (3, 0, 0)
        assert {path for path, _ in site.asked} - set(site.pages) == {"/docs/gone.html"}
        site.pages |= {"/docs/a.html": (304, {}, b""), "/docs/b.html": page("Ash.")}
        assert connected.changes() == (0, 1, 0)
        assert any(headers.get("If-None-Match") == '"1"' for _, headers in site.asked)
        site.pages["/docs/b.html"] = 503, {"Retry-After": "0"}, b""
        assert "nothing was deleted" in connected.sync().error and connected.texts["b.html"] == "Ash."
        del site.pages["/docs/b.html"]
        assert connected.changes() == (0, 0, 1)
        site.pages |= {"/docs/old": (302, {"Location": "private.html"}, b""), "/docs/private.html": page("Yew.")}
        assert connected.changes() == (0, 0, 0)  # a redirect does not get around robots.txt


@pytest.fixture
def notion(connected):
    with Notion() as service:
        connected.allow(service.host)
        yield service


def test_notion_is_paged_and_only_what_changed_is_read(connected, notion, store_folder):
    block, cells = notion.block, [[{"plain_text": "Lisbon"}], [{"plain_text": "train"}]]
    body = [block("heading_1", "Travel"), block("bulleted_list_item", "Ask", block("to_do", "Book", checked=True))]
    body.append(block("table", "", block("table_row", "", cells=cells)))
    tags = {"type": "multi_select", "multi_select": [{"name": "hr"}, {"name": "new"}]}
    notion.put("p0", "Handbook", *body, Tags=tags, Due={"type": "date", "date": {"start": "2026-05-01", "end": None}})
    for number in range(1, 5):
        notion.put(f"p{number}", f"Page {number}", block("paragraph", "Oak."))
    assert connected.add("notion", {"token": TOKEN, "api-url": notion.url}).added == 5
    expected = "# Handbook\n\nTags: hr, new\nDue: 2026-05-01\n\n## Travel\n\n- Ask\n\n- [x] Book\n\n| Lisbon | train |"
    assert connected.texts["Handbook"] == expected
    notion.asked.clear()
    this_minute = f"{datetime.now(UTC):%Y-%m-%dT%H:%M}:00.000Z"
    notion.put("p1", "Page 1", block("paragraph", "Elm."), edited=this_minute)
    notion.pages["p2"]["in_trash"] = True
    del notion.pages["p3"]
    notion.unindexed.add("p4")
    assert connected.changes() == (0, 1, 2)
    assert [path for path in notion.asked if "blocks" in path] == ["/v1/blocks/p1/children"]
    notion.put("p1", "Page 1", block("paragraph", "Ash."), edited=this_minute)
    assert connected.changes() == (0, 1, 0)
    assert files_holding(TOKEN, store_folder) == []


def test_notions_rarer_shapes_are_read_and_a_partial_listing_deletes_nothing(connected, notion):
    body = [notion.block("transcription", "", title=[{"plain_text": "Standup"}]), {"object": "block", "id": "bare"}]
    key = {"type": "unique_id", "unique_id": {"prefix": "OPS", "number": 7}}
    place = {"type": "place", "place": {"lat": 1, "lon": 2, "name": None, "address": "Rua Nova"}}
    notion.put("p0", "Minutes", *body, Key=key, Where=place)
    assert connected.add("notion", {"token": TOKEN, "api-url": notion.url}).added == 1
    assert connected.texts["Minutes"] == "# Minutes\n\nKey: OPS-7\nWhere: Rua Nova\n\nStandup"
    notion.status = "incomplete"
    assert "more results than it gives" in connected.sync().error
    notion.status, notion.pages["p0"] = "complete", {"object": "page", "id": "p0"}
    assert "may not read" in connected.sync().error and len(connected.texts) == 1


def test_a_rate_limit_is_waited_for_and_a_long_one_puts_the_sync_off(connected, notion):
    for number in range(3):
        notion.put(f"p{number}", f"Page {number}")
    notion.trouble = [None, notion.error(429, "rate_limited", **{"Retry-After": 1})]
    started = time.monotonic()
    assert connected.add("notion", {"token": TOKEN, "api-url": notion.url}).added == 3
    assert time.monotonic() - started >= 1
    notion.trouble = [None, notion.error(429, "rate_limited", **{"Retry-After": 7200})]
    assert connected.sync().code == "rate_limited" and len(connected.texts) == 3
    [job] = runner.list_jobs(connected.engine, OWNER)
    assert job.due > connected.engine.clock() + 7000 * SECOND
    notion.trouble = [(400, {"message": f"Bad header: {TOKEN}"})]
    assert connected.sync().error == "Notion answered 400: Bad header: [secret]"
    assert connected.sync(token="wrong").code == "unauthenticated" and len(connected.texts) == 3


def workbook(**rows):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for tab, row in rows.items():
        book.create_sheet(tab).append(row)
    book.save(file)
    return file.getvalue()


def test_google_drive_is_paged_exported_and_renewed(connected):
    with Drive() as drive:
        connected.allow(drive.host)
        drive.put("top", "Team", kind="folder")
        drive.put("sub", "Plans", kind="folder", parent="top")
        drive.put("doc", "Plan v1.2", b"Oak.\n\n[image1]: <data:image/png;base64,AAAA>", "document", "sub")
        drive.put("sheet", "Prices", workbook(Drinks=["tea", 3], Food=["cake", 4]), "spreadsheet", "top")
        drive.put("form", "Survey", kind="form", parent="top")
        drive.put("note", "note.txt", b"Elm.")
        drive.trouble = [drive.error(403, "userRateLimitExceeded")]
        urls = {"api-url": drive.url, "token-url": f"{drive.url}/token"}
        assert connected.add("google-drive", {"token": TOKEN, "folders": "top", **urls}).error is None
        assert connected.texts.keys() == {"Plan v1.2", "Prices"} and connected.texts["Plan v1.2"] == "Oak."
        assert "tea" in connected.texts["Prices"] and "cake" in connected.texts["Prices"]
        drive.token = "expired"
        assert connected.sync().code == "unauthenticated"
        drive.asked.clear()
        renewal = {"refresh-token": TOKEN, "client-id": "c", "client-secret": "hush"}
        assert connected.changes(folders="", **renewal) == (1, 0, 0)
        assert not any("export" in path for path in drive.asked)
        drive.put("note", "note.txt", b"Ash.", modified="2026-02-01T10:00:00.000Z")
        del drive.files["sheet"]
        drive.incomplete = True
        assert connected.changes() == (0, 1, 0)
        drive.incomplete = False
        assert connected.changes() == (0, 0, 1)
        assert connected.sync(folders="absent").status == "failed" and len(connected.texts) == 2
