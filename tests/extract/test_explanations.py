import pytest

from rotulus.core.values.claims import BELIEF, FactKind

PLAN = """# Fix: Carts lose items on login

## Context

This happens because `merge_carts` (`shop/cart.py:41`) silently overwrites the guest cart instead of merging it.

## Verification

- Always run the tests, because the build must never fail silently.
"""
DONE = "Done. `merge_carts` now keeps both carts instead of overwriting one, because a guest must never lose items."


@pytest.fixture
def shop(repo):
    repo.commit("Start", {"shop/cart.py": "def merge_carts(): ...\n"})
    return repo


def test_a_root_cause_is_told_as_history(talk, shop):
    (claim,) = talk.plan(PLAN).edit("shop/cart.py").believed(shop)
    assert claim.text == (
        "Past bug (Carts lose items on login): `merge_carts` silently overwrites the guest cart instead of merging it."
    )
    assert (claim.kind, [anchor.name for anchor in claim.anchors]) == (FactKind.PITFALL, ["merge_carts"])
    assert talk.published(shop) == []


def test_a_decision_is_believed_while_the_code_has_its_symbol(talk, shop):
    talk.human("fix the carts").edit("shop/cart.py").agent(DONE)
    assert [claim.text for claim in talk.believed(shop)] == [DONE.removeprefix("Done. ")]
    shop.commit("Rewrite", {"shop/cart.py": "def join(): ...\n"})
    assert talk.believed(shop) == []


def test_what_was_said_before_the_edit_is_not_told_as_true_today(talk, shop):
    talk.human("carts?").agent("`merge_carts` never checks the owner, so it silently overwrites the cart.")
    (claim,) = talk.edit("shop/cart.py").claims(shop)
    assert claim.text.startswith("Noted before a change: ")


def test_a_commit_adds_weight_and_a_revert_takes_the_claim_away(talk, shop):
    talk.human("fix the carts").edit("shop/cart.py").agent("`merge_carts` now keeps both carts instead of only one.")
    (before,) = talk.claims(shop)
    commit = shop.commit("Join them", {"shop/cart.py": "def merge_carts(): return 1\n"}, on="2025-06-01")
    assert talk.claims(shop)[0].evidence[0].weight > before.evidence[0].weight
    shop.git("revert", "--no-edit", commit)
    assert talk.claims(shop) == []


@pytest.mark.parametrize(
    "reply",
    [
        "`merge_carts` should now work, because it never silently overwrites the guest cart.",
        "I made a serious mistake, because `merge_carts` must never silently overwrite the guest cart.",
    ],
)
def test_a_forecast_or_an_apology_is_not_even_proposed(talk, shop, reply):
    assert talk.human("fix the carts").edit("shop/cart.py").agent(reply).claims(shop) == []


def test_a_fault_of_the_moment_is_not_believed_as_true_today(talk, shop):
    said = "`merge_carts` is trying to overwrite the guest cart, which silently fails because it must never be lost."
    [claim] = talk.human("why?").edit("shop/cart.py").agent(said).claims(shop)
    assert claim.evidence[0].weight < BELIEF


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        ("Change `merge_carts` so it never silently overwrites the guest cart.", FactKind.NOTE),
        ("Use `merge_carts` instead of a new query, because a guest must never lose items.", FactKind.DECISION),
    ],
)
def test_a_step_of_a_plan_is_a_decision_only_with_its_grounds(talk, shop, step, kind):
    [claim] = talk.plan(f"# Join carts\n\n## Approach\n\n{step}").edit("shop/cart.py").claims(shop)
    assert claim.kind is kind


def test_how_a_tool_behaves_is_published(talk):
    lesson = "SQLite silently ignores foreign keys unless the pragma is set on every connection."
    talk.human("fix it").shell("pytest", "1 failed", failed=True).agent(f"Found it. {lesson}").edit("db.py")
    assert talk.published() == [lesson]


def test_a_sentence_keeps_the_one_that_leans_on_it(talk):
    said = "Uploads now go through `stage_file` instead of the bucket. This prevents a race with the virus scan."
    assert [claim.text for claim in talk.human("go").edit("a.py").agent(said).claims()] == [said]


@pytest.mark.parametrize(
    "reply",
    [
        "All 12 tests pass and lint is clean, so nothing else needs to change.",
        "Let me check `merge_carts`, because it must never fail silently.",
        "We could use Redis instead, because the cache must never be stale. Want me to?",
        "This must never fail silently, because it breaks the build instead.",
        "## Options\n\n- Celery requires a broker, because the build must never block on a job.",
        "```\nRedis requires a password, because the build must never fail silently.\n```",
        "The button now uses a grey color instead of blue, so it is less prominent.",
    ],
)
def test_narration_and_proposals_are_not_believed(talk, reply):
    assert talk.human("go on").edit("a.py").agent(reply).believed() == []


def test_a_folder_that_fails_the_tests_is_worded_alike_each_time(talk, other_talk):
    talk.agent("The 6 test failures are all in `tmp/cache/`, not related to my change.")
    other_talk.agent("Those are pre-existing failures from `tmp/cache/`, where the test runner finds old copies.")
    other_talk.agent("The runner finds old tests in `tmp/cache/`. These are pre-existing failures.")
    (shared,) = {claim.text for claim in talk.claims()} & {claim.text for claim in other_talk.claims()}
    assert "`tmp/cache/`" in shared


def test_a_wordy_agent_yields_a_few_claims(talk):
    for n in range(60):
        words = [f"{stem}{chr(97 + n % 26)}{chr(97 + n // 26)}" for stem in ("aa", "bb", "cc", "dd", "ee", "ff", "gg")]
        talk.human("go").edit("a.py").agent("`{}` must {} {} {} instead of {} {}, because {} leaks.".format(*words))
    weights = [claim.evidence[0].weight for claim in talk.claims()]
    assert (sum(weight >= BELIEF for weight in weights), len(weights)) == (6, 15)


def test_what_was_found_is_kept_without_the_next_move(talk):
    found = "The caret range silently resolves to newer `typings` instead of the supported ones"
    (claim,) = talk.human("go").agent(f"{found}, so I’m pinning it.").edit("package.json").claims()
    assert claim.text.endswith(f"{found}.")
