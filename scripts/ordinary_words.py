"""Print the ordinary words of writing about software, for the lists in src/rotulus/facts/ordinary_words.

python scripts/ordinary_words.py FOLDER...
python scripts/ordinary_words.py --translated /usr/share/locale/de/LC_MESSAGES

For English, each entry of each FOLDER counts as one project. A word is kept if the prose of several projects has it,
mostly in lower case, which leaves out names. For another language, a word is kept if several programs' translated
messages have it and the English messages do not, which leaves out names too.
"""

import gettext
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rotulus.core.text.terms import terms
from rotulus.facts import details

PROJECTS_MIN = 3
PROGRAMS_MIN = 2
PROJECT_CHARS_MAX = 4_000_000
# A word between two others, after one in lower case, so that it does not start a sentence.
_IN_PROSE = re.compile(r"(?<=[a-z,] )[A-Za-z][a-z]+(?=[,.]? [a-zA-Z]|\.$)", re.M)


def texts(project: Path) -> Iterator[str]:
    size = 0
    for suffix in ("md", "mdx", "rst", "py", "go", "pod"):
        for file in sorted(project.rglob(f"*.{suffix}")):
            if size < PROJECT_CHARS_MAX and file.is_file():
                text = file.read_text("utf-8", "replace")[:100_000]
                size += len(text)
                yield text


def english(folders: list[str]) -> list[str]:
    projects, uses = Counter[str](), Counter[str]()
    for project in (entry for folder in folders for entry in sorted(Path(folder).iterdir()) if entry.is_dir()):
        found = Counter(word for text in texts(project) for word in _IN_PROSE.findall(text))
        uses.update(found)
        projects.update({"".join(terms(word)) for word in found if word.islower()})
    by_stem: dict[str, str] = {}
    for word, count in uses.most_common():
        stem = "".join(terms(word))
        if word.islower() and projects[stem] >= PROJECTS_MIN and 2 * count > uses[word.capitalize()]:
            by_stem.setdefault(stem or word, word)
    return list(by_stem.values())


def translated(folder: Path) -> list[str]:
    """The catalogues of countries, languages and keyboards are lists of names."""
    programs = Counter[str]()
    for file in folder.glob("*.mo"):
        if not file.name.startswith(("iso", "xkeyboard")):
            messages = {}
            with file.open("rb") as opened, suppress(UnicodeDecodeError):  # gettext reads headers in UTF-8 only
                messages = vars(gettext.GNUTranslations(opened))["_catalog"]
            pairs = ((str(source).lower(), text) for source, text in messages.items() if source)
            programs.update({word for source, text in pairs for word in _words(text) if word.lower() not in source})
    has_capital_nouns = folder.parent.name == "de"
    by_stem: dict[str, str] = {}
    for word, count in programs.most_common():
        if count >= PROGRAMS_MIN and (has_capital_nouns or not word[0].isupper()):
            by_stem.setdefault(details.foreign_stem(word), word)
    return list(by_stem.values())


def _words(text: str) -> list[str]:
    return [word for word in details.words(text) if word.isalpha() and len(word) > 1 and not word[1:].isupper()]


if __name__ == "__main__":
    chosen = translated(Path(sys.argv[2])) if sys.argv[1] == "--translated" else english(sys.argv[1:])
    print(textwrap.fill(" ".join(sorted(chosen)), 120))
