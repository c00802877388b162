"""docs/limits.md says what the code does."""

import importlib
import re
from pathlib import Path

import rotulus

PACKAGE = Path(rotulus.__file__).parent
PAGE = Path(__file__).parents[2] / "docs/limits.md"
UNITS = {"": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "million": 10**6}


def constant(name):
    """`module.NAME`, in whichever package that module lies."""
    stem, attribute = name.split(".")
    files = [*PACKAGE.rglob(f"{stem}.py"), *PACKAGE.rglob(f"{stem}/__init__.py")]
    defining = [f for f in files if re.search(rf"^(\w+, )*{attribute}(, \w+)* = ", f.read_text(encoding="utf-8"), re.M)]
    assert len(defining) == 1, f"{name} is defined in {defining}"
    parts = defining[0].relative_to(PACKAGE.parent).with_suffix("").parts
    return getattr(importlib.import_module(".".join(parts).removesuffix(".__init__")), attribute)


def test_each_number_is_its_constant():
    lines = PAGE.read_text(encoding="utf-8").partition("\n## ")[0].splitlines()
    rows = [line.split("|")[1:-1] for line in lines if line.startswith("| ") and not line.startswith(("| **", "| Of"))]
    assert len(rows) > 100
    for what, most, _, constants in rows:
        numbers = re.findall(r"(\d(?:[\d,.]*\d)?)(?: (KiB|MiB|GiB|million))?", most)
        said = [float(number.replace(",", "")) * UNITS[unit] for number, unit in numbers]
        assert said == [constant(name) for name in re.findall(r"`(.+?)`", constants)] != [], what
