"""Names that the source gives as text, to import on first use, which no linter follows."""

import re
from pathlib import Path

import rotulus
from rotulus.core import extensions


def test_every_target_that_is_named_as_text_exists():
    sources = [path.read_text(encoding="utf-8") for path in Path(rotulus.__file__).parent.rglob("*.py")]
    targets = {target for source in sources for target in re.findall(r'"(rotulus\.[\w.]+:\w+)"', source)}
    assert len(targets) > 10
    for target in sorted(targets):
        assert extensions.load(target) is not None, target
