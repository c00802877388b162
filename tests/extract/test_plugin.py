import re
from pathlib import Path

import pytest

from rotulus.core import plugin_loader
from rotulus.plugins import Step, Voice, claims_of

PAGE = Path(__file__).parents[2] / "docs/learning.md"


def test_the_documented_extractor_adds_a_fact(tmp_path, monkeypatch, request, cli, transcript):
    [example] = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    (tmp_path / "site/house-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/house-1.dist-info/entry_points.txt").write_text("[rotulus.extractors]\nhouse = house:extract\n")
    (tmp_path / "site/house.py").write_text(example)
    monkeypatch.syspath_prepend(tmp_path / "site")
    plugin_loader.load.cache_clear()
    request.addfinalizer(plugin_loader.load.cache_clear)
    transcript().human("HOUSE RULE: Invoices go out on the first Monday.")
    cli.run("crystallize")
    assert "Invoices go out on the first Monday." in cli.believed()


@pytest.mark.parametrize(
    ("voice", "text", "quote", "count"),
    [
        (Voice.HUMAN, "Invoices go out on Mondays.", "on Mondays", 1),
        (Voice.TOOL, "Invoices go out on Mondays.", "on Mondays", 0),
        (Voice.HUMAN, "Invoices go out on Mondays.", "on Fridays", 0),
        (Voice.HUMAN, "Invoices go out. " * 20, "on Mondays", 0),
    ],
)
def test_a_claim_needs_a_true_quote_of_someone(voice, text, quote, count):
    assert len(claims_of(Step("1", "c", voice, "we bill on Mondays", 0), text, quote=quote)) == count
