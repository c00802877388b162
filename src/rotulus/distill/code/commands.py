"""The commands to install, test, lint, format, type-check, build and run: the best way for each part of a project."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from rotulus.distill.code.part import Offer, Part
from rotulus.distill.code.timeline import Timeline
from rotulus.distill.code.usual import is_workspace, usual_offers
from rotulus.distill.code.witnesses import Witnesses
from rotulus.distill.code.wrappers import wrapper_offers
from rotulus.model.claims import COMMAND_PURPOSES, Claim, Evidence, FactKind, Source
from rotulus.model.steps import Voice
from rotulus.sources.code.paths import folder_of, name_of
from rotulus.sources.code.readings import quote
from rotulus.sources.code.tasks import Tasks
from rotulus.sources.code.worktree import WorkingTree

PARTS_MAX = 30  # the largest parts of a monorepo get commands of their own
OTHER_WAYS_MAX = 2  # beside the best command for a purpose
MAJOR_SHARE_MIN = 0.1  # of the source files, for a part's commands to stand in a context file

_BEST, _VARIANT, _OTHER = 0.9, 0.6, 0.4
_WITNESS_BONUS = 1.5
# When a context file has no room for all, the purposes that an agent needs most come first.
_URGENCY = {"test": 0.06, "lint": 0.05, "build": 0.04, "install": 0.03, "typecheck": 0.02, "format": 0.01, "run": 0.0}
_DEEDS = {
    "install": "Install the dependencies",
    "test": "Run the tests",
    "lint": "Lint the code",
    "format": "Format the code",
    "typecheck": "Check the types",
    "build": "Build the project",
    "run": "Run the project",
}


def command_claims(timeline: Timeline, tree: WorkingTree) -> list[Claim]:
    tasks, witnesses = Tasks(tree), Witnesses(tree)
    retired = timeline.spans.keys() - timeline.usage.since.keys()
    parts = _parts(timeline, tree)
    served: dict[str, set[str]] = {}  # the purposes that each folder has a command for
    claims: list[Claim] = []
    for part in parts:
        owner = next((other for other in parts if _gathers(other, part)), None)
        offers = list(wrapper_offers(part, tasks, retired))
        if owner is None:
            offers += [*usual_offers(part), *witnesses.offers(part)]
        ranked = _ranked(offers, part, witnesses)
        served[part.folder] = set(ranked)
        major = tree.share(part.folder) >= MAJOR_SHARE_MIN
        for purpose, ways in ranked.items():
            covered = owner is not None and purpose in served.get(owner.folder, ())
            for offer, salience in _chosen(ways, shown=major and not covered):
                salience += _URGENCY[purpose] + tree.share(part.folder) / 100 if salience == _BEST else 0
                claims.append(_claim(offer, part, round(salience, 3), timeline, witnesses))
    tree.notices += [f"{path} is malformed, so its present content was skipped." for path in tasks.malformed]
    return claims


def _parts(timeline: Timeline, tree: WorkingTree) -> list[Part]:
    """The root, then the largest parts. A folder is never smaller than one within it, so it comes first."""
    files: defaultdict[str, list[str]] = defaultdict(list, {"": []})
    for path, kind in tree.kinds.items():
        if not kind.aside:
            files[folder_of(path)].append(path)
    parts = [Part(folder, tree, timeline.usage, paths) for folder, paths in files.items()]
    parts = [part for part in parts if not part.folder or (part.manifests and _can_stand_alone(part.folder))]
    return sorted(parts, key=lambda part: (-tree.share(part.folder), part.folder))[:PARTS_MAX]


def _can_stand_alone(folder: str) -> bool:
    return bool(re.fullmatch(r"[\w@][\w@ ./+-]*", folder)) and name_of(folder) not in (
        *("requirements", "test", "tests", "gradle", "buildSrc", "build-logic"),
    )


def _gathers(owner: Part, part: Part) -> bool:
    """Whether the part is a member of the owner's workspace, and so is served by the owner's commands."""
    inside = owner is not part and part.folder.startswith(f"{owner.folder}/".lstrip("/"))
    has_own_lock = part.named(r"package-lock\.json|yarn\.lock|pnpm-lock\.yaml|bun\.lockb?|uv\.lock")
    return inside and not has_own_lock and all(is_workspace(owner, ecosystem) for ecosystem in part.manifests)


def _ranked(offers: list[Offer], part: Part, witnesses: Witnesses) -> dict[str, list[Offer]]:
    scored = [o._replace(score=o.score + _WITNESS_BONUS * len(witnesses.of(part.folder, o.line))) for o in offers]
    ranked: dict[str, dict[str, Offer]] = {purpose: {} for purpose in COMMAND_PURPOSES}
    for offer in sorted(scored, key=lambda offer: (-offer.score, len(offer.line), offer)):
        ranked[offer.purpose].setdefault(offer.line, offer)
    return {purpose: list(ways.values()) for purpose, ways in ranked.items() if ways}


def _chosen(ways: list[Offer], *, shown: bool) -> Iterator[tuple[Offer, float]]:
    best, *others = ways
    yield best, _BEST if shown else _OTHER
    if shown:
        variants = {offer.variant: offer for offer in reversed(others) if offer.variant}
        yield from ((offer, _VARIANT) for offer in variants.values())
        yield from ((offer, _OTHER) for offer in [offer for offer in others if not offer.variant][:OTHER_WAYS_MAX])


def _claim(offer: Offer, part: Part, salience: float, timeline: Timeline, witnesses: Witnesses) -> Claim:
    line = f"cd {shlex.quote(part.folder)} && {offer.line}" if part.folder else offer.line
    place = f" in {part.folder}" if part.folder else ""
    if offer.variant:
        text = f"`{line}` runs {offer.variant}{place}."
    else:
        text = f"{_DEEDS[offer.purpose]}{place} with `{line}`."
    sources = {offer.path: offer.needle}
    for seen in witnesses.of(part.folder, offer.line):
        sources.setdefault(seen.path, seen.line)
    evidence: list[Evidence] = []
    for path, needle in sources.items():
        at = evidence[-1].at + 1 if evidence else max(timeline.added_at(path), 1)
        words = quote(part.tree.text(path) or "", needle) if needle else ""
        evidence.append(Evidence(Source.FILE, path, words or path, at, Voice.CODE))
    return Claim(FactKind.COMMAND, text, "", offer.purpose, line, tuple(evidence), scope=part.folder, salience=salience)
