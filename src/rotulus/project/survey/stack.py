"""One claim for each thing that the project uses or has used."""

import re
from collections.abc import Iterator, Sequence

from rotulus.core.io import git
from rotulus.core.text.names import Entity, entity_key, lookup, mentions
from rotulus.core.values.claims import INCIDENTAL, Claim, Evidence, FactKind, Source, Stance
from rotulus.core.values.steps import Voice
from rotulus.core.values.time import DAY, Instant
from rotulus.facts.code.file_versions import quote
from rotulus.facts.code.paths import ECOSYSTEMS, LANGUAGE_ECOSYSTEMS, LANGUAGES, classify, folder_of, join
from rotulus.facts.code.signs import TOOL_ROLES, Strength
from rotulus.facts.code.worktree import WorkingTree
from rotulus.project.survey.replacements import successor, unseen_predecessors
from rotulus.project.survey.roles import can_replace, is_manager, role_of
from rotulus.project.survey.timeline import Event, Span, Timeline
from rotulus.project.survey.usage import FileSign, key_of

SPANS_MAX = 10  # of a thing that keeps leaving and returning: the first and the latest are kept
ORDINARY_DEPENDENCIES_MAX = 5  # of a project that ships more than this, no single one is worth a fact
CI_NEWS_DAYS_MAX = 365
CI_IDLE_DAYS_MAX = 2 * 365
LANGUAGE_SHARE_MIN = 0.15
PART_SHARE_MIN = 0.1  # of the source files, for a part's stack to count as the project's

_ORDINARY, _MINOR = 0.3, 0.4
_IDLE = 0.45  # a tool that nothing runs, beside a rival that is run, is there for another tool's sake
_ROLES_LEFT_OVER = ("formatter", "linter", "browser testing")  # a bundler may be there for another tool's sake
_SOURCE_FILES = [f"*.{ending}" for ending in LANGUAGES]
_SALIENCE = {
    "web framework": 0.92, "app framework": 0.91, "UI framework": 0.9, "database": 0.89, "ORM": 0.87,
    "ML framework": 0.86, "CLI framework": 0.85, "cache": 0.84, "job queue": 0.84, "message broker": 0.83,
    "search engine": 0.83, "vector store": 0.83, "runtime": 0.82, "package manager": 0.82, "build tool": 0.81,
    "monorepo tool": 0.8, "test runner": 0.79, "linter": 0.78, "formatter": 0.77, "type checker": 0.76,
    "bundler": 0.75, "styling": 0.74, "browser testing": 0.73, "task runner": 0.72, "async runtime": 0.71, "CI": 0.7,
    "API layer": 0.66, "migration tool": 0.65, "state library": 0.64, "component library": 0.745,
    "validation library": 0.62, "data library": 0.6, "config library": 0.55, "data fetching library": 0.55,
    "hook manager": 0.52,
}  # fmt: skip
_BACKENDS = frozenset({"Supabase", "Firebase", "Convex", "Appwrite", "PocketBase"})  # services that hold the data
# These go without saying once the language is known, or do a small part of their role.
_UNREMARKABLE = frozenset(
    {
        *(
            "Cargo",
            "Go modules",
            "Bundler",
            "Composer",
            "NuGet",
            "Mix",
            "pip",
            "gofmt",
            "goimports",
            "rustfmt",
            "Rake",
            "gotestsum",
        ),
        *(
            "pyupgrade",
            "autoflake",
            "pydocstyle",
            "pycodestyle",
            "Pyflakes",
            "dotenv",
            "python-dotenv",
            "attrs",
            "Emotion",
            "Husky",
            "simple-git-hooks",
        ),
    }
)
_TEXTS = {
    "language": "The code is written in {}.",
    "package manager": "Dependencies are managed with {}.",
    "build tool": "The project is built with {}.",
    "build backend": "The package is built with {}.",
    "task runner": "Tasks are run with {}.",
    "test runner": "Tests are run with {}.",
    "browser testing": "Browser tests are run with {}.",
    "linter": "Code is linted with {}.",
    "formatter": "Code is formatted with {}.",
    "type checker": "Types are checked with {}.",
    "bundler": "Code is bundled with {}.",
    "CI": "CI runs on {}.",
    "hook manager": "Git hooks are managed with {}.",
    "styling": "Styles are written with {}.",
    "logging": "Logging is done with {}.",
    "hosting": "The project is hosted on {}.",
    "": "The project depends on {}.",
}


def _incidental(histories: dict[str, list[Span]], tree: WorkingTree) -> set[str]:
    """The keys of the dependencies with no known role, unless they are among a few that the product ships with."""
    ordinary = [key for key, spans in histories.items() if spans[-1].end is None and not role_of(spans[-1].entity)]
    shipped = [key for key in ordinary if any(_is_shipped(sign, tree) for sign in histories[key][-1].file_signs)]
    return set(ordinary).difference(shipped if len(shipped) <= ORDINARY_DEPENDENCIES_MAX else ())


def stack_claims(timeline: Timeline, tree: WorkingTree) -> list[Claim]:
    own = {entity_key(name) for name in timeline.packages}
    histories = {
        key: spans for key, spans in timeline.spans.items() if key not in own or role_of(spans[0].entity) in TOOL_ROLES
    }
    histories |= _languages(timeline, tree)
    every = [span for spans in histories.values() for span in spans]
    claims = {key: _claim(spans, every, tree) for key, spans in histories.items()}
    for key, spans in histories.items():
        if _is_abandoned_ci(spans[-1], every, timeline):
            claims[key] = claims[key]._replace(salience=_MINOR)
    left_over = {key for key, spans in histories.items() if _is_left_over(spans[-1], every, tree)}
    for key in _incidental(histories, tree) | left_over:
        claims[key] = claims[key]._replace(salience=INCIDENTAL)
    for span in every:
        for old in unseen_predecessors(span):
            ending = _evidence(span.start, old)._replace(stance=Stance.ENDS, successor=span.entity.name)
            claims.setdefault(key_of(old), _stated(old, [ending], _SALIENCE.get(role_of(old), _MINOR)))
    return [claims[key] for key in sorted(claims)]


def _languages(timeline: Timeline, tree: WorkingTree) -> dict[str, list[Span]]:
    """A language is in use if there are source files in it, with or without a manifest."""
    found: dict[str, list[Span]] = {}
    for language, share in tree.languages.items():
        entity = lookup(language)
        if entity is None or share < LANGUAGE_SHARE_MIN or key_of(entity) in timeline.usage.since:
            continue
        path = next(path for path in tree.sources if LANGUAGES[path.rpartition(".")[2]] == language)
        known = timeline.spans.get(key_of(entity))
        at = timeline.times[0] if timeline.times else tree.modified(path)
        found[key_of(entity)] = [Span(entity, known[0].start if known else Event(0, at, None, path, ""), [])]
    return found


def _claim(spans: list[Span], every: Sequence[Span], tree: WorkingTree) -> Claim:
    last = spans[-1]
    evidence: list[Evidence] = []
    for span in spans if len(spans) <= SPANS_MAX else [spans[0], *spans[1 - SPANS_MAX :]]:
        evidence.append(_evidence(span.start, span.entity))
        if span.end:
            new = successor(span, spans[0].start.step, every)
            ending = _evidence(span.end, span.entity, new)
            evidence.append(ending._replace(stance=Stance.ENDS, successor=new.name if new else ""))
    if last.end is None and last.file_signs and last.start.commit:
        path, sign = last.file_signs[0]
        line = quote(tree.text(path) or "", sign.needle) if sign.needle else ""
        evidence.append(Evidence(Source.FILE, path, line or path, 0, Voice.CODE))
    return _stated(last.entity, list(_in_order(evidence)), _salience(last, every, tree))


def _in_order(evidence: list[Evidence]) -> Iterator[Evidence]:
    """Commits' dates may run backwards; their order in the history does not."""
    at = 0
    for item in evidence:
        at = max(item.at, at + 1)
        yield item._replace(at=at)


def _evidence(event: Event, *about: Entity | None) -> Evidence:
    """A commit's subject is quoted only where it is about the thing; otherwise the line that changed is."""
    if event.commit is None:
        return Evidence(Source.FILE, event.path, event.line or event.path, event.at, Voice.CODE)
    subject = event.commit.subject
    named = any(mention.entity in about for mention in mentions(subject))
    words = subject if named else event.line or event.path
    return Evidence(Source.COMMIT, event.commit.short_id, words, event.at, Voice.CODE)


def _stated(entity: Entity, evidence: list[Evidence], salience: float) -> Claim:
    role = role_of(entity)
    if entity.roles[:2] == ("linter", "formatter"):
        text = f"Code is linted with {entity.name}, which can also format it."
    else:
        text = _TEXTS.get(role, f"The project uses the {role} {{}}.").format(entity.name)
    return Claim(FactKind.STACK, text, "", "uses", entity.name, tuple(evidence), salience=round(salience, 3))


def _salience(span: Span, every: Sequence[Span], tree: WorkingTree) -> float:
    entity, role = span.entity, role_of(span.entity)
    if role == "language":
        share = tree.languages.get(entity.name, 0.0 if tree.sources else 1.0)
        return 0.95 + share / 20 if share >= LANGUAGE_SHARE_MIN else _MINOR
    salience = _SALIENCE.get("database" if entity.name in _BACKENDS else role, _MINOR if role else _ORDINARY)
    if salience <= _MINOR or (entity.name in _UNREMARKABLE and not (span.end and is_manager(entity))):
        return min(salience, _MINOR)
    if _ecosystem_share(tree, entity.ecosystem) < PART_SHARE_MIN:
        return _MINOR
    file_signs = _significant_signs(span, tree)
    if _is_idle(span) and any(can_replace(entity, other.entity) and _is_run(other) for other in every):
        salience = _IDLE
    return _scaled_by_reach(salience, span, file_signs, tree)


def _significant_signs(span: Span, tree: WorkingTree) -> list[FileSign]:
    entity = span.entity
    is_tool = role_of(entity) in TOOL_ROLES or is_manager(entity)
    file_signs = [s for s in span.file_signs if (is_tool or _is_shipped(s, tree)) and _is_notable(s, tree)]
    if is_tool and not is_manager(entity) and entity.ecosystem in ("py", "js"):
        return [file_sign for file_sign in file_signs if file_sign.sign.strength > Strength.CONFIGURED]
    return file_signs


def _scaled_by_reach(salience: float, span: Span, file_signs: Sequence[FileSign], tree: WorkingTree) -> float:
    """Lower the salience of what only a small share of the source files uses."""
    folders = {"" if _is_shared(file_sign) else folder_of(file_sign.path) for file_sign in file_signs}
    reach = sum(tree.share(folder) for folder in folders)
    if reach < PART_SHARE_MIN and not (span.end and file_signs and not any(map(tree.exists, folders))):
        return _MINOR
    return salience if reach >= 2 * PART_SHARE_MIN else salience - 0.1


def _is_abandoned_ci(span: Span, every: Sequence[Span], timeline: Timeline) -> bool:
    """A CI service that left long ago, or whose files have lain untouched while another's were worked on."""
    if role_of(span.entity) != "CI" or not timeline.times:
        return False
    if span.end:
        return timeline.times[-1] - span.end.at > CI_NEWS_DAYS_MAX * DAY

    def touched(one: Span) -> Instant:
        step = max(timeline.usage.touched(file_sign.path) for file_sign in one.file_signs)
        return timeline.times[min(step, len(timeline.times) - 1)]

    others = (other for other in every if role_of(other.entity) == "CI" and other.end is None)
    return max(map(touched, others)) - touched(span) > CI_IDLE_DAYS_MAX * DAY


def _is_idle(span: Span) -> bool:
    """Whether a tool is installed, yet nothing runs or configures it."""
    if role_of(span.entity) not in (("bundler",) if span.end else ("bundler", "formatter", "linter")):
        return False
    return _is_only_installed(span)


def _is_left_over(span: Span, every: Sequence[Span], tree: WorkingTree) -> bool:
    """Whether nothing runs, configures or imports a development tool, while another is set up for its job."""
    if span.end or role_of(span.entity) not in _ROLES_LEFT_OVER or not span.file_signs:
        return False
    if not _is_only_installed(span) or any(sign.shipped for _, sign in span.file_signs):
        return False
    rivals = (other for other in every if other.end is None and can_replace(span.entity, other.entity))
    return any(not _is_only_installed(rival) for rival in rivals) and not _is_imported(span, tree)


def _is_imported(span: Span, tree: WorkingTree) -> bool:
    """Without git there is no quick search, so the answer is yes."""
    name = re.sub(r"\W", ".", span.entity.name)
    search = git.start(tree.root, "grep", "-qiIE", rf"(from|import|require)[ ('\"@]+{name}", "--", *_SOURCE_FILES)
    search.communicate()
    return search.returncode != 1


def _is_only_installed(span: Span) -> bool:
    kinds = ((classify(path), sign) for path, sign in span.file_signs)
    return all(kind and kind.format in ECOSYSTEMS and sign.strength == Strength.DECLARED for kind, sign in kinds)


def _is_run(span: Span) -> bool:
    return span.end is None and any(file_sign.sign.strength == Strength.SCRIPTED for file_sign in span.file_signs)


def _ecosystem_share(tree: WorkingTree, ecosystem: str) -> float:
    """The share of the source files that are in the ecosystem's languages; 1 if there is no telling."""
    if not ecosystem or not tree.sources:
        return 1.0
    return sum(share for language, share in tree.languages.items() if LANGUAGE_ECOSYSTEMS.get(language) == ecosystem)


def _is_shipped(file_sign: FileSign, tree: WorkingTree) -> bool:
    """A monorepo's root, and a requirements.txt beside a package's own list, hold what developers need."""
    if file_sign.path == "package.json" and tree.share("packages") + tree.share("apps") > 1 - PART_SHARE_MIN:
        return not tree.sources and file_sign.sign.shipped
    folder, _, name = file_sign.path.rpartition("/")
    listed = "\ndependencies = [" in (tree.text(join(folder, "pyproject.toml")) or "")
    return file_sign.sign.shipped and not (listed and name == "requirements.txt")


def _is_notable(file_sign: FileSign, tree: WorkingTree) -> bool:
    kind = classify(file_sign.path)
    return kind is not None and _ecosystem_share(tree, ECOSYSTEMS.get(kind.format, "")) >= PART_SHARE_MIN


def _is_shared(file_sign: FileSign) -> bool:
    """Whether the file applies to the whole project, wherever it is."""
    return file_sign.path.startswith(
        (".", "requirements/", "gradle/", "buildSrc/", "build-logic/", "tests/conftest", "scripts/", "script/")
    ) or file_sign.path.endswith((".props", ".targets"))
