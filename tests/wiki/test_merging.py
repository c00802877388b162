import pytest

PAGE = "# Runbook\n\nRead on.\n\n## Start\n\nPress go.\n\n## Stop\n\nPress halt."
FRONT = '<script type="application/prismer+json">{"title": "Runbook", "description": "How."}</script>'


def edit_twice(ana, bo, base, first, second, status=200):
    ana.write("runbook", base)
    ana.write("runbook", first, expectedVersion=1)
    return bo.post("write", status, path="runbook", content=second, expectedVersion=1)


@pytest.mark.only_on("sqlite")
def test_edits_of_different_sections_merge(ana, bo):
    first = PAGE.replace("go.", "[go](buttons).").replace("# Runbook", "# The runbook") + "\n\n## Call\n\nRing Dee."
    second = PAGE.replace("halt.", "halt twice.") + "\n\n### Checks\n\nLook."
    assert edit_twice(ana, bo, PAGE, first, second)["merged"]
    assert ana.text("runbook") == first.replace("halt.", "halt twice.\n\n### Checks\n\nLook.")
    ana.write("buttons", "They are red.")
    assert len(ana.get("load", path="buttons")["links"]["backlinks"]) == 1


@pytest.mark.only_on("sqlite")
def test_pkf_sections_merge_with_their_wrappers(ana, bo):
    def page(*bodies):
        return FRONT + "".join(f'\n<section><h2 id="s{n}">S{n}</h2><p>{b}</p></section>' for n, b in enumerate(bodies))

    edit_twice(ana, bo, page("a", "b"), page("a", "b2"), page("a", "b", "c"))
    assert ana.text("runbook") == page("a", "b2", "c")


@pytest.mark.only_on("sqlite")
def test_edits_that_cannot_both_hold_conflict(ana, bo, curator):
    twice = "## Step\n\nOne.\n\n## Step\n\nTwo."
    for base, first, second in (
        (PAGE, PAGE.replace("go", "run"), PAGE.replace("go", "walk")),
        (PAGE, PAGE.partition("\n\n## Stop")[0], PAGE.replace("halt", "quit")),
        (PAGE, PAGE.replace("## Stop", "## End"), PAGE.replace("## Stop", "## Finish")),
        (PAGE, PAGE + "\n\n```", PAGE + "\n\n## Call\n\nRing Dee."),
        (twice, f"## Step\n\nZero.\n\n{twice}", twice.replace("Two", "Both")),
    ):
        assert edit_twice(ana, bo, base, first, second, 409)["error"] == "page_conflict"
        assert ana.text("runbook") == first
        curator.curate("delete", pageId="runbook")


def test_a_writer_closes_its_own_conflict_and_no_one_else_s(ana, bo):
    lost = edit_twice(ana, bo, PAGE, PAGE.replace("go", "run"), PAGE.replace("go", "walk"), 409)["conflictId"]
    ana.write("runbook", PAGE.replace("go", "jog"), resolves=lost)
    assert len(bo.candidates("conflicts")) == 1
    bo.write("runbook", PAGE.replace("go", "jog or walk"), expectedVersion=3, resolves=lost)
    assert bo.candidates("conflicts") == []
