"""The widget's four views, in Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import files

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
AT, MARKUP = "/mcp/supermemory", "<img src=x onerror=alert(1)>"


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed.")
def test_a_user_picks_saves_uploads_and_looks(server, tmp_path):
    key, trouble = server.key("ana", ["work", MARKUP]), []
    tools = {tool["name"]: tool for tool in server.mcp(key, "tools/list", {}, AT)["tools"]}

    def relay(params):
        assert "app" in tools[params["name"]].get("_meta", {}).get("ui", {}).get("visibility", ["app"])
        result = server.mcp(key, "tools/call", params, AT)
        server.finish_documents()
        return result

    def open_view(name, **arguments):
        [found] = server.mcp(key, "resources/read", {"uri": tools[name]["_meta"]["ui"]["resourceUri"]}, AT)["contents"]
        assert found["mimeType"] == "text/html;profile=mcp-app" and not any(found["_meta"]["ui"]["csp"].values())
        page.evaluate("given => openView(...given)", [found["text"], server.tool(key, name, arguments, at=AT)])

    def press(name):
        view.get_by_role("button", name=name).click()

    with sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        page = browser.new_page(offline=True)
        for event in ("pageerror", "request", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.expose_function("relay", relay)
        page.set_content((Path(__file__).parent / "host.html").read_text(encoding="utf-8"))
        view, status = page.frame_locator("iframe"), page.frame_locator("iframe").get_by_role("status")
        expect.set_options(timeout=30_000)

        open_view("select-space")
        press(MARKUP)
        expect(status).to_have_text(f"The active space is now {MARKUP}.")

        open_view("guided-save", prefill=f"</textarea>{MARKUP}")
        expect(view.get_by_role("textbox")).to_have_value(f"</textarea>{MARKUP}")
        view.get_by_role("textbox").fill("I live in Lisbon. I play the cello.")
        press("Save")
        expect(status).to_have_text(f"The memory is saved in {MARKUP}.")

        open_view("upload-file")
        view.get_by_label("File").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": files.PNG})
        press("Upload")
        expect(view.get_by_role("alert")).to_contain_text("damaged")
        view.get_by_label("File").set_input_files({"name": MARKUP, "mimeType": "", "buffer": b"I moved to Porto."})
        press("Upload")
        expect(status).to_have_text(f"{MARKUP} is kept in {MARKUP}.")

        for number in range(23):
            server.tool(key, "add_memory", {"content": f"Is {number} a number?"}, at=AT)
        open_view("memory-graph")
        press("Show older")
        expect(view.locator("rect")).to_have_count(25)
        expect(view.locator("line.updates")).to_have_count(1)
        view.locator("circle.replaced").hover()
        expect(status).to_contain_text("Replaced memory: User lives in Lisbon")
        page.screenshot(path=tmp_path / "graph.png")
        assert view.locator("img").count() == 0 and len(page.evaluate("told")) == 3 and trouble == []
        assert view.locator("html").evaluate("root => root.style.colorScheme") == "dark"
        assert page.locator("iframe").bounding_box()["height"] > 400
