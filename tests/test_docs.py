import re
import subprocess
import sys
from pathlib import Path

import pytest

import rotulus
from rotulus.doors.api.table import operations
from rotulus.doors.cli.app import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
USAGE = (ROOT / "docs/usage.md").read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []


def test_every_command_and_public_name_is_documented():
    assert [name for name in (*COMMANDS, *rotulus.__all__) if not re.search(rf"`{name}\b", USAGE)] == []


def test_the_python_example_prints_what_it_says(tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", USAGE, re.S)
    done = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout == example.rpartition("# ")[2]


def test_every_route_is_documented():
    page = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [entry.name for entry in operations() if f"`{entry.method} {entry.path}`" not in page] == []
