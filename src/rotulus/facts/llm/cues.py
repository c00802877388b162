"""The words that hint at what a sentence is doing. One pass over its words finds them all."""

import re
from collections import defaultdict
from enum import IntEnum, auto
from functools import cache


class Cue(IntEnum):
    CAUSE = auto()
    EFFECT = auto()
    DEMAND = auto()
    LIMIT = auto()
    CONTRAST = auto()
    HAZARD = auto()
    TRAP = auto()
    INTENT = auto()
    GENERAL = auto()
    WISH = auto()
    TOOLING = auto()
    BEHAVIOUR = auto()
    BYSTANDER = auto()
    FORMER = auto()
    HEDGE = auto()
    SPEAKER = auto()
    LISTENER = auto()
    TASK = auto()
    PASSING = auto()
    STATUS = auto()
    NARRATION = auto()
    LOOKS = auto()
    TRIVIA = auto()


_PHRASES = {
    Cue.CAUSE: """because, since, cause you, cause it, cause we, otherwise, due to, to avoid, to prevent, so that,
        without this, without it, without that, or else, that's why, which is why, as it, as they, caused by,
        root cause""",
    Cue.EFFECT: """so, causing, causes, prevents, preventing, avoids, avoiding, ensuring, ensures, meaning, means,
        which makes, making, leads to, results in, eliminating, guarantees, keeps, lets""",
    Cue.DEMAND: """must, requires, require, required, needs, has to, have to, expects, cannot, can't, never, always,
        mandatory, won't""",
    Cue.LIMIT: """only, doesn't, does not, don't, do not, isn't, is not, aren't, are not, unless, until, no longer,
        without, should not, shouldn't, regardless, even when, even if, even though, before""",
    Cue.CONTRAST: "instead, rather than, in favor of, in favour of, not just, unlike",
    Cue.HAZARD: """fails, fail, failing, failure, failures, breaks, break, broken, crash, crashes, aborts, hangs, hang,
        rejects, rejected, blocks, blocked, throws, panics, wrong, incorrect, incorrectly, misleading, lost, loses,
        lose, missing, conflict, conflicts, mismatch, duplicate, duplicates, invalid, exits, times out, timeout,
        warnings, can't find, discarding, discards, unrecoverable, exhaustion, bug, errors""",
    Cue.TRAP: """silently, silent, stale, race, leak, leaks, deadlock, deadlocks, flaky, infinite, overwrites,
        overwritten, corrupt, corrupts, ignores, gotcha, out of sync, in sync, drift, case sensitive, case insensitive,
        atomic, atomically, idempotent, not supported, doesn't support, does not support, doesn't recognize,
        doesn't work, does not work, incompatible, isn't compatible, not compatible, deprecated, workaround, picked up,
        picking up, picks up, both places, backward compatibility, backwards compatibility, by default, hard codes,
        hardcodes, timezone, unreliable, isn't reliable, swallows, shadowed, shadows""",
    Cue.INTENT: """deliberately, intentionally, intentional, by design, on purpose, source of truth, decided, chose,
        meant to, meant for, designed for, invariant, convention, trade off, tradeoff, canonical, reserved for,
        reserving, the whole point, policy, prefer, prefers, precedence, takes priority, falls back, fallback""",
    Cue.GENERAL: "whenever, every, any, each, all, everywhere, anywhere, anything, no one, nobody, anyone, whole",
    Cue.WISH: """should, shouldn't, we don't want, we do not want, i don't want, we want, let's not, let's only,
        let's keep, let's use, let's always, let's never, no need, we don't need, we no longer, supposed to, meant to,
        better that, better to, make sure, be sure""",
    Cue.TOOLING: """ci, hook, hooks, husky, pre commit, release, releases, releasing, workflow, workflows, deploy,
        deploys, deployment, typecheck, linter, lint, linting, test runner, migration, migrations, generated, lockfile,
        publish, publishing, changelog, docker, build, builds, production, staging, env, environment, sandbox, macos,
        windows, linux, cache, caches, token, secrets, dependency, dependencies, cli, sdk, repo, monorepo, version""",
    Cue.BEHAVIOUR: "now, no longer",
    Cue.BYSTANDER: """pre existing, preexisting, unrelated to, not related to, not our code, not from our, known issue,
        not caused by""",
    Cue.FORMER: "currently, current, previously, was, were, had, used to, today, right now, originally, did, didn't",
    Cue.HEDGE: """might, maybe, perhaps, probably, presumably, likely, seems, seem, appears, looks like, possibly,
        consider, not sure, wonder, wondering, guess, what if, could, suggest, suggests, recommend, option, options,
        the alternative, alternatively, ideally, in theory, suppose, hypothetically, worth, i think, don't think,
        i feel, i thought, i believe""",
    Cue.SPEAKER: "i, i'll, i'm, i've, i'd, me, my, let's, we'll, we'd",
    Cue.LISTENER: "you, your, yours, you're, you'll, you'd, you've",
    Cue.TASK: """this pr, the pr, this branch, this change, these changes, this task, this plan, the plan, this commit,
        this session, this fix, this issue, this one, this file, this function, this test, this case, this step,
        this pass, this turn, this patch, the patch, this slice, phase, above, below, earlier, here, here's,
        as requested, reviewer, review, follow up, out of scope, todo, the user wants, the user asked, next step,
        worktree, suggestion, suggested, nitpick, finding, findings, actionable, the worker, so far, the branch,
        the diff, is done""",
    Cue.PASSING: """for now, right now, yet, this time, today, for the moment, at the moment, just now, temporarily,
        recently, yesterday, already, again, still, anymore today, meanwhile, for this one, tonight, until i, till i""",
    Cue.STATUS: """tests pass, tests passed, test passes, all pass, all passed, passes cleanly, is clean, are clean,
        lint clean, passing, passed, succeeded, successfully, verified, committed, pushed, merged, all good, looks good,
        no changes, no change, unchanged, no new, as expected, is fine, are fine, is correct, correctly, no action,
        unaffected, untouched, uncommitted, harmless, reran, ran, lgtm, is complete""",
    Cue.NARRATION: "let me, let's, i'll, i'm, i will, i need, i can, want me, would, we'll, we need to, we should",
    Cue.LOOKS: """button, buttons, modal, color, colors, colour, badge, badges, padding, margin, font, icon, icons,
        logo, layout, spacing, tooltip, wording, tagline, heading, headline, px, visual, visually, prominent, sidebar,
        chevron, clicking, clicks on, status bar, render with, same design, expanded, collapsed, paragraph, prose,
        sentence, hover, border, banner, footer, hero, centered, avatar, avatars, redesign, redesigned, scrolling,
        navbar, dropdown, toolbar, styling, detail row, details header, the header, hard to scan, tab bar,
        screenshot""",
    Cue.TRIVIA: """import, imports, comment, comments, typo, formatted, formatting, readability, cleaner, unused,
        test case, test cases, assertion, assertions, asserts, renamed, duplication, dry, coverage, docstring, readme,
        nit, minor, covering, the test expects, tests now, test now, unit test, unit tests, tests verify, the doc,
        doc now""",
}
EXPLAINING = frozenset({
    Cue.CAUSE, Cue.EFFECT, Cue.DEMAND, Cue.CONTRAST, Cue.TRAP, Cue.INTENT, Cue.LIMIT, Cue.HAZARD, Cue.BEHAVIOUR
})  # fmt: skip
CODE_WORD = "backticked"
_LETTERS = bytes(byte if 97 <= byte <= 122 else 32 for byte in range(256))
_CODE = re.compile(r"`[^`\n]*`")
_WORD = re.compile(r"[a-z]+(?:'[a-z]+)?")
_LOOSE_SPELLINGS = {"dont": "don't", "cant": "can't", "lets": "let's", "doesnt": "doesn't", "wont": "won't"}


def cues(text: str) -> set[Cue]:
    """The cues in a text's own words, outside backticks."""
    return cues_among(words_of(text), text)


def words_of(text: str) -> list[str]:
    """In lower case. Whatever stands in backticks is one word, CODE_WORD."""
    return _WORD.findall((_CODE.sub(f" {CODE_WORD} ", text) if "`" in text else text).lower().replace("’", "'"))


def cues_among(words: list[str], text: str) -> set[Cue]:
    index = _index()
    found = set()
    for position, word in enumerate(words, 1):
        if word in index:
            for rest, cue in index[word]:
                if not rest or words[position : position + len(rest)] == rest:
                    found.add(cue)
    if ", not " in text or " not `" in text:
        found.add(Cue.CONTRAST)
    return found


def may_explain(text: str) -> bool:
    """False if the text surely has none of the EXPLAINING cues. Several times quicker than finding them."""
    return not _telling_words().isdisjoint(text.lower().encode(errors="ignore").translate(_LETTERS).split())


@cache
def _telling_words() -> frozenset[bytes]:
    phrases = (phrase for cue in EXPLAINING for phrase in _PHRASES[cue].replace("'", " ").split(","))
    common = ("that", "this", "when", "which", "the")
    words = (max(phrase.split(), key=lambda word: (word not in common, len(word))) for phrase in phrases)
    return frozenset(word.encode() for word in words)


@cache
def _index() -> dict[str, list[tuple[list[str], Cue]]]:
    index = defaultdict(list)
    for cue, phrases in _PHRASES.items():
        for first, *rest in map(str.split, phrases.split(",")):
            index[first].append((rest, cue))
    for loose, strict in _LOOSE_SPELLINGS.items():
        index[loose] += [(rest, cue) for rest, cue in index[strict] if rest or loose != "lets"]
    return dict(index)
