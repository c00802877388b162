"""A file that is too long for one page."""

import json


def test_its_parts_have_the_readers_of_the_page_that_it_replaces(cli, tmp_path):
    cli.run("wiki", "write", "log", "Salaries.", "--page-type", "hub", "--visibility", "role:ops")
    (folder := tmp_path / "notes").mkdir()
    sections = [f"## Year {number}\n\n{f'Salary {number} was raised. ' * 40}" for number in range(80)]
    (folder / "log.md").write_text("\n\n".join(sections), encoding="utf-8")
    cli.run("wiki", "import", folder)
    assert [cli.json("wiki", "load", path)["page"]["visibility"] for path in ("log", "log (part 2)")] == [
        "role:ops"
    ] * 2


def test_its_parts_go_when_it_is_shortened_or_deleted(cli, tmp_path):
    (folder := tmp_path / "notes").mkdir()

    def states_after_import(years):
        sections = [f"## Year {number}\n\n{f'Price {number} was raised. ' * 40}" for number in range(years)]
        (folder / "log.md").write_text("\n\n".join(sections), encoding="utf-8")
        cli.run("wiki", "import", folder)
        return states()

    def states():
        loaded = (cli.run("wiki", "load", f"log (part {number})", "--json", code=(0, 1, 2, 3)) for number in (2, 6))
        return [json.loads(one.stdout)["page"]["state"] if one.exit_code == 0 else "gone" for one in loaded]

    assert states_after_import(110) == ["active", "active"]
    assert states_after_import(80) == ["active", "gone"]
    cli.run("wiki", "write", "log (part 2)", "A note.", "--op", "append-section", "--section", "Notes")
    assert states_after_import(3) == ["superseded", "gone"]
    assert states_after_import(110) == ["active", "active"]
    cli.run("wiki", "write", "log", "Nothing happened.")
    assert states() == ["superseded", "superseded"]
    cli.run("wiki", "curate", "delete", "--page-id", "log")
    assert states() == ["gone", "gone"]
    states_after_import(110)
    cli.run("wiki", "curate", "delete", "--page-id", "log")
    assert states() == ["gone", "gone"]
