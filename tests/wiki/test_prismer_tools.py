import pytest

pytestmark = pytest.mark.only_on("sqlite")


def test_the_manifest_and_the_chosen_pages_are_the_reader_s_own(ana, bo):
    ana.write("rollback", "Drain the canary.", title="Rollback", description="How to go back.")
    ana.write("lunch", "Soup is at noon.", pageType="decision")
    ana.write("pager", "The canary pages Dee.", visibility="role:ops")

    def listed(**query):
        found = bo.get("recall/manifest", **query)
        return [entry["path"] for entry in found["entries"]], found["truncated"]

    assert listed() == listed(q="zebra") == (["lunch", "rollback"], False)
    assert listed(q="canary") == (["rollback"], False) and listed(limit=1) == (["lunch"], True)
    assert listed(pageType="decision") == (["lunch"], False)
    [entry] = bo.get("recall/manifest", pageType="leaf")["entries"]
    assert entry["description"] == "How to go back." and entry["mtimeMs"] > 10**12
    chosen = bo.post("recall/finalize", paths=["pager", "invented", "rollback"], snippetMaxBytes=5)["results"]
    assert [(one["path"], one["snippet"]) for one in chosen] == [("rollback", "Drain")]


def test_a_page_is_made_and_checked_with_the_pkf_tools(ana, server):
    def tool(name, status=200, **body):
        return ana.post(f"/local/pkf/{name}", status, **body)

    first, second = tool("mint-sids", count=2)["sids"]
    source = '<script type="application/prismer+json">{"title": "Tea", "description": "Tea.", "pkfVersion": "1.1"}'
    source += f'</script><section><h2 id="water" data-sid="{first}">Water</h2><p>Boil it.</p></section>'
    source += f'<section><h2 id="leaves" data-sid="{second}">Leaves</h2><p>绿茶 is best.</p></section>'
    checked = tool("validate", source=source)
    assert (checked["structureStatus"], checked["schemaVersion"], checked["diagnostics"]) == ("pass", "1.1", [])
    assert ana.write("tea", source)["contentHash"] == checked["sourceHash"]
    assert "iframe" in tool("validate", source=source + "<iframe></iframe>")["diagnostics"][0]["message"]
    assert [one["sectionSid"] for one in tool("outline", source=source)["sections"]] == [first, second]
    assert [one["anchorSlug"] for one in tool("search", source=source, query="绿茶")["matches"]] == ["leaves"]
    assert tool("read", source=source, sectionSid=first)["content"].endswith("<p>Boil it.</p>")
    assert not tool("read", source=source, anchorSlug="water", maxBytes=9)["complete"]
    assert not tool("read", source=source, anchorSlug="milk")["ok"]
    assert tool("mint-sids", 400, count=51)["error"] == "pkf_sid_count_invalid"
    assert tool("outline", 400)["error"] == "pkf_source_required"
    assert tool("validate", 413, source="x" * 140_000)["error"] == "pkf_source_too_large"
    assert tool("bundle-commit", 404)["error"] == "pkf_route_not_found"
    assert server.call(None, "POST", "/local/pkf/mint-sids", {}, status=401)["error"] == "memory_cap_required"
