"""The commands to install, test, lint, format, type-check, build and run: the best way for each part of a project."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator

from rotulus.core.values.claims import COMMAND_PURPOSES, Claim, Evidence, FactKind, Source
from rotulus.core.values.steps import Voice
from rotulus.facts.code.file_versions import quote
from rotulus.facts.code.manifests import uses_gem_above
from rotulus.facts.code.paths import Format, folder_of, join, name_of
from rotulus.facts.code.programs import run_once_option, watches
from rotulus.facts.code.shell import invocations
from rotulus.facts.code.tasks import TaskCall, Tasks
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.default_commands import USUAL, default_options, is_workspace
from rotulus.project.survey.documented_commands import DocumentedCommands
from rotulus.project.survey.part import CommandOption, Part
from rotulus.project.survey.task_commands import task_options
from rotulus.project.survey.timeline import Timeline

PARTS_MAX = 30  # the largest parts of a monorepo get commands of their own
REPEATS_MAX = 2  # parts that may repeat a command of the root; of more, none is kept
MAJOR_SHARE_MIN = 0.1  # of the source files, for a part's commands to stand in a context file
ECOSYSTEM_SHARE_MIN = 0.2  # of a part's source files, for a second language to have commands of its own

_IN_EVERY_PACKAGE = {
    "pnpm": "pnpm -r {}",
    "npm": "npm run {} --workspaces --if-present",
    "Bun": "bun run --filter '*' {}",
}
_SUPPORTING_FOLDERS = frozenset({"requirements", "test", "tests", "gradle", "buildSrc", "build-logic"})
_FLUTTER_SHELLS = frozenset({"android", "ios", "macos"})  # Flutter builds these itself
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


def _usual_options(part: Part, parts: list[Part], tasks: Tasks, documented: DocumentedCommands) -> list[CommandOption]:
    """The commands that the part's ecosystem has by default, and those that its documentation and CI name."""
    usual = [*default_options(part), *documented.offers(part, tasks)]
    if _is_unused_go_module(part, parts, documented):
        return [offer for offer in usual if offer.ecosystem != "go"]
    return usual


def command_claims(timeline: Timeline, tree: WorkingTree) -> list[Claim]:
    tasks, documented = Tasks(tree), DocumentedCommands(tree)
    retired = timeline.spans.keys() - timeline.usage.since.keys()
    parts = _parts(timeline, tree)
    served: dict[str, set[tuple[str, str]]] = {}  # by folder: each purpose and ecosystem that has a command
    claims: list[Claim] = []
    minor: list[tuple[CommandOption, Part]] = []
    for part in parts:
        owner = next((other for other in parts if _is_workspace_member(other, part)), None)
        offers = [*task_options(part, tasks, retired), *_workspace_offers(part, parts, tasks)]
        if owner is None or "py" in part.manifests:  # a Python workspace has no commands that reach its members
            usual = _usual_options(part, parts, tasks, documented)
            offers += [
                offer for offer in usual if _is_specific_to_part(offer, part, parts[0], is_member=owner is not None)
            ]
        served[part.folder] = set()
        for ways in _ranked(offers, part, documented):
            leading = _leading(ways, part)
            served[part.folder] |= {(offer.purpose, offer.ecosystem) for offer in leading}
            above = served.get(owner.folder if owner else "", set()) if part.folder else set()
            if _is_worth_listing(leading[0], part, above, is_member=owner is not None):
                weighed = _weighed(leading, ways, part)
                claims += [_claim(offer, part, salience, timeline, documented) for offer, salience in weighed]
            elif leading[0].score > USUAL or documented.of(part.folder, leading[0].line):
                minor.append((leading[0], part))  # a small part gets no command that is only a guess
    claims += [_claim(offer, part, _OTHER, timeline, documented) for offer, part in _without_repeats(minor, served[""])]
    tree.notices += [f"{path} is malformed, so it was skipped." for path in tasks.malformed]
    return claims


def _parts(timeline: Timeline, tree: WorkingTree) -> list[Part]:
    """The root, then the largest parts. A folder is never smaller than one within it, so it comes first."""
    files: defaultdict[str, list[str]] = defaultdict(list, {"": []})
    for path, kind in tree.kinds.items():
        if not kind.aside:
            files[folder_of(path)].append(path)
    parts = [Part(folder, tree, timeline.usage, paths) for folder, paths in files.items()]
    parts = [part for part in parts if not part.folder or _can_stand_alone(part)]
    return sorted(parts, key=lambda part: (-tree.share(part.folder), part.folder))[:PARTS_MAX]


def _can_stand_alone(part: Part) -> bool:
    if not part.manifests or part.has("__init__.py") or name_of(part.folder) in _SUPPORTING_FOLDERS:
        return False
    above, _, platform = part.folder.rpartition("/")
    if platform in _FLUTTER_SHELLS and join(above, "pubspec.yaml") in part.tree.kinds:
        return False
    if uses_gem_above(part.text("Gemfile")):
        return False
    return bool(re.fullmatch(r"[\w@][\w@ ./+-]*", part.folder))


def _is_workspace_member(owner: Part, part: Part) -> bool:
    """Whether the part is a member of the owner's workspace, and so is served by the owner's commands."""
    inside = owner is not part and part.folder.startswith(f"{owner.folder}/".lstrip("/"))
    return inside and not _has_own_lock(part) and all(is_workspace(owner, name) for name in part.manifests)


def _is_specific_to_part(offer: CommandOption, part: Part, root: Part, *, is_member: bool) -> bool:
    """A tool that only the root names is run from the root, and a workspace is installed as a whole."""
    if is_member:
        return offer.purpose not in ("install", "build")
    return part is root or offer.ecosystem not in root.manifests or offer.path.startswith((f"{part.folder}/", "."))


def _is_unused_go_module(part: Part, parts: list[Part], documented: DocumentedCommands) -> bool:
    """Whether the real Go module is in a folder below this one. `./...` does not reach into another module."""
    inside = f"{part.folder}/".lstrip("/")
    modules = [other.folder for other in parts if other is not part and other.has("go.mod")]
    modules = [folder for folder in modules if folder.startswith(inside)]
    if not part.has("go.mod") or not modules:
        return False
    built = documented.folders_in_ci("go")
    nested = tuple(f"{folder}/" for folder in modules)
    has_code = any(path.endswith(".go") and not path.startswith(nested) for path in part.tree.sources_in(part.folder))
    is_outweighed = sum(map(part.tree.share, modules)) > part.tree.share(part.folder) / 2
    return not has_code or (part.folder not in built and not built.isdisjoint(modules) and is_outweighed)


def _has_own_lock(part: Part) -> bool:
    return any(part.tree.kinds[path].format == Format.LOCK for path in part.files)


def _workspace_offers(part: Part, parts: list[Part], tasks: Tasks) -> Iterator[CommandOption]:
    """A script that several of a workspace's packages have can be run in all of them at once."""
    manager = part.manager("js") if part.has("package.json") and is_workspace(part, "js") else ""
    members = (
        [other.folder for other in parts if _is_workspace_member(part, other)] if manager in _IN_EVERY_PACKAGE else []
    )
    for name in ("test", "lint", "typecheck", "build"):
        scripts = [task for folder in members for task in tasks.resolve(TaskCall("npm", name), folder)]
        calls = [call for script in scripts for call in invocations(script.body)]
        if len(scripts) > 1 and not any(watches(call) or run_once_option(call) for call in calls):
            line = _IN_EVERY_PACKAGE[manager].format(name)
            yield CommandOption(name, line, USUAL + 8, scripts[0].path, scripts[0].needle, "js")


def _ranked(offers: list[CommandOption], part: Part, documented: DocumentedCommands) -> Iterator[list[CommandOption]]:
    """The ways for each purpose, best first."""

    def score(offer: CommandOption) -> float:
        share = part.share(offer.ecosystem)
        beside_the_point = len(part.manifests) > 1 and share < ECOSYSTEM_SHARE_MIN
        return (
            offer.score + share + _WITNESS_BONUS * len(documented.of(part.folder, offer.line)) - 50 * beside_the_point
        )

    ways: dict[str, dict[str, CommandOption]] = {purpose: {} for purpose in COMMAND_PURPOSES}
    for offer in sorted(offers, key=lambda offer: (-score(offer), len(offer.line), offer)):
        # A package.json that only brings a formatter, or a Gemfile for the website, makes no commands by itself.
        if offer.score > USUAL + 5 or len(part.manifests) == 1 or part.share(offer.ecosystem) >= MAJOR_SHARE_MIN:
            ways[offer.purpose].setdefault(offer.line, offer)
    return (list(found.values()) for found in ways.values() if found)


def _leading(ways: list[CommandOption], part: Part) -> list[CommandOption]:
    """The best way, and beside it the best for each other ecosystem that makes up much of the part."""
    best: dict[str, CommandOption] = {ways[0].ecosystem: ways[0]}
    for offer in ways if ways[0].ecosystem else ():
        if offer.ecosystem and not offer.variant and part.share(offer.ecosystem) >= ECOSYSTEM_SHARE_MIN:
            best.setdefault(offer.ecosystem, offer)
    return list(best.values())


def _is_worth_listing(best: CommandOption, part: Part, above: set[tuple[str, str]], *, is_member: bool) -> bool:
    """A part's command is left out where the part is small, or a command further up does its work."""
    if part.tree.share(part.folder) < MAJOR_SHARE_MIN:
        return False
    if not any((best.purpose, ecosystem) in above for ecosystem in ("", *part.manifests)):
        return True
    return not is_member and (best.purpose == "test" or (best.purpose == "install" and _has_own_lock(part)))


def _without_repeats(
    minor: list[tuple[CommandOption, Part]], of_root: set[tuple[str, str]]
) -> list[tuple[CommandOption, Part]]:
    """A task that the root and many parts have says nothing about any one of them."""
    repeats = Counter((offer.purpose, offer.ecosystem) for offer, _ in minor)
    purposes = {purpose for purpose, _ in of_root}
    return [
        (offer, part)
        for offer, part in minor
        if offer.purpose not in purposes or repeats[offer.purpose, offer.ecosystem] <= REPEATS_MAX
    ]


def _weighed(
    leading: list[CommandOption], ways: list[CommandOption], part: Part
) -> Iterator[tuple[CommandOption, float]]:
    """The best way for each ecosystem, and the variants that do another job. A second way to do one job is noise."""
    for offer in leading:
        reach = part.tree.share(part.folder) * part.share(offer.ecosystem)
        yield offer, round(_BEST + _URGENCY[offer.purpose] + reach / 100, 3)
    others = [offer for offer in ways if offer not in leading]
    variants = {offer.variant: offer for offer in reversed(others) if offer.variant}
    yield from ((offer, _VARIANT) for offer in variants.values())


def _claim(
    offer: CommandOption, part: Part, salience: float, timeline: Timeline, documented: DocumentedCommands
) -> Claim:
    line = f"cd {shlex.quote(part.folder)} && {offer.line}" if part.folder else offer.line
    place = f" in {part.folder}" if part.folder else ""
    if offer.variant:
        text = f"`{line}` runs {offer.variant}{place}."
    else:
        text = f"{_DEEDS[offer.purpose]}{place} with `{line}`."
    sources = {offer.path: offer.needle}
    for seen in documented.of(part.folder, offer.line):
        sources.setdefault(seen.path, seen.line)
    evidence: list[Evidence] = []
    for path, needle in sources.items():
        at = evidence[-1].at + 1 if evidence else max(timeline.added_at(path), 1)
        words = quote(part.tree.text(path) or "", needle) if needle else ""
        evidence.append(Evidence(Source.FILE, path, words or path, at, Voice.CODE))
    return Claim(FactKind.COMMAND, text, "", offer.purpose, line, tuple(evidence), scope=part.folder, salience=salience)
