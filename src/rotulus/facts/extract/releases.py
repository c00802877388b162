"""How a release is made, from having seen one made."""

import re
from collections.abc import Iterator, Sequence

from rotulus.core.values.claims import BELIEF, Anchor, AnchorKind, Claim, FactKind, Rivalry
from rotulus.core.values.limits import FACT_CHARS_MAX
from rotulus.core.values.steps import Action, Step, Voice
from rotulus.facts.code.checkout import Checkout
from rotulus.facts.extract.exchanges import evidence

_SALIENCE, _BARE_SALIENCE = 0.55, 0.4
_PREPARING_EXCHANGES = 3
_TAG = re.compile(r"(?:git tag(?: -[asf]+)*|gh release create) [\"']?([A-Za-z/@_-]{0,40})\d+\.\d+\.\d+(?![\w.-])")
_CHANGELOG = re.compile(r"(?:changelog|changes|history|news)(?:\.\w+)?$", re.I)
_RELEASE_FILE = re.compile(
    rf"{_CHANGELOG.pattern}|package\.json|pyproject\.toml|cargo\.toml|setup\.(?:py|cfg)|pom\.xml"
    r"|_*version_*(?:\.\w+)?",
    re.I,
)
_COMMENT = re.compile(r"(?:^[ \t]*[*;]|(?<!\S)(?://|#(?!define)|/\*|-- )).*", re.M)
_VERSION_FIELD = re.compile(r"\bversion\W{1,8}v?\d+\.\d", re.I)
_VERSION_NUMBER = re.compile(r"\d\.\d+\.\d|major\W+\d|\(\d+, \d+, \d", re.I)


def extract(steps: Sequence[Step], checkout: Checkout) -> Iterator[Claim]:
    edited: list[list[str]] = [[]]  # the files edited after each prompt
    for step in steps:
        call = step.call
        if step.voice is Voice.HUMAN:
            edited.append([])
        elif call is None or call.failed or call.declined:
            continue
        elif call.action is Action.EDIT:
            edited[-1] += call.paths
        elif tag := _TAG.search(call.command):
            recent = [path for paths in edited[-_PREPARING_EXCHANGES:] for path in paths]
            yield from _claims(step, tag, _release_files(recent, checkout))


def _claims(step: Step, tag: re.Match[str], files: list[str]) -> Iterator[Claim]:
    listed = " and ".join(f"`{name}`" for name in files)
    text = f"To release, update {listed}, then tag the commit `{tag[1]}X.Y.Z`."
    if files and len(text) <= FACT_CHARS_MAX:
        # That the version is bumped goes without saying; that there is a changelog to keep does not.
        salience = _SALIENCE if any(_CHANGELOG.search(name) for name in files) else _BARE_SALIENCE
        anchors = tuple(Anchor(AnchorKind.PATH, name) for name in files)
        seen = evidence(step, tag[0], BELIEF, "a release that was made")
        yield Claim(
            FactKind.NOTE, text, "", "is released by", listed, (seen,), anchors, slot=f"release:{tag[1]}",
            rivalry=Rivalry.LATEST, salience=salience,
        )  # fmt: skip


def _release_files(edited: list[str], checkout: Checkout) -> list[str]:
    """The changelogs and files that hold a version, among those edited, by their paths in the project today."""
    found = set()
    for path in (path.replace("\\", "/") for path in edited):
        name = path.rpartition("/")[2]
        if _RELEASE_FILE.fullmatch(name):
            there = [known for known in checkout.find(name) if f"/{path}".endswith(f"/{known}")]
            found.update(sorted(there, key=len)[-1:])
    return sorted(name for name in found if _changes_with_each_release(name, checkout))


def _changes_with_each_release(path: str, checkout: Checkout) -> bool:
    """A file that takes the version from the tag or the build has no number to update."""
    name = path.rpartition("/")[2]
    if _CHANGELOG.fullmatch(name):
        return True
    version = _VERSION_NUMBER if "version" in name.lower() else _VERSION_FIELD
    return bool(version.search(_COMMENT.sub("", checkout.read(path))))
