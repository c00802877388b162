"""A file that is too long for one page."""


def test_its_parts_have_the_readers_of_the_page_that_it_replaces(cli, tmp_path):
    cli.run("wiki", "write", "log", "Salaries.", "--page-type", "hub", "--visibility", "role:ops")
    (folder := tmp_path / "notes").mkdir()
    sections = [f"## Year {number}\n\n{f'Salary {number} was raised. ' * 40}" for number in range(80)]
    (folder / "log.md").write_text("\n\n".join(sections), encoding="utf-8")
    cli.run("wiki", "import", folder)
    assert [cli.json("wiki", "load", path)["page"]["visibility"] for path in ("log", "log (part 2)")] == [
        "role:ops"
    ] * 2
