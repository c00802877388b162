import pytest

from rotulus.core.values.claims import BELIEF, Rivalry
from rotulus.facts.extract import scorer
from rotulus.facts.extract.cues import Cue

CAUSE = "`flush_queue` silently drops jobs when `BATCH_SIZE` is unset, because the worker never retries a batch."


def repaired(talk, reply):
    return talk.human("the worker is broken").shell("pytest", "1 failed", failed=True).agent(reply).edit("worker.py")


def test_every_weighted_cue_exists():
    named = {name for weights in scorer.weights().values() for name in weights if name.startswith("Cue.")}
    assert named
    assert named <= {f"Cue.{cue.name}" for cue in Cue}


@pytest.mark.parametrize(
    "lead_in",
    ["One more caveat: ", "Good question — ", "The issue is clear -- ", "That's a known trap: ", "This means "],
)
def test_a_lead_in_is_left_out(talk, lead_in):
    (claim,) = repaired(talk, lead_in + CAUSE).believed()
    assert claim.text.endswith(f": {CAUSE}")
    assert lead_in.strip(" :—-") not in claim.text


def test_the_grounds_of_a_next_move_are_kept(talk):
    repaired(talk, "Since SQLite doesn't support dropping a constraint in place, I'll rebuild the table.")
    assert talk.published() == ["SQLite doesn't support dropping a constraint in place."]


def test_a_line_number_is_left_out(talk):
    (claim,) = repaired(talk, CAUSE.replace("silently", "in worker.py:41-48 silently")).believed()
    assert "in worker.py silently" in claim.text


def test_one_point_made_twice_is_one_claim(talk):
    repaired(talk, CAUSE).agent("When `BATCH_SIZE` is unset the worker never retries, so `flush_queue` drops jobs.")
    assert len(talk.claims()) == 1


def test_pushback_lowers_what_it_answers(talk, other_talk):
    said = "Jobs now go through `stage_job` instead of the queue, so a retry cannot overwrite them."
    (accepted,) = talk.human("go").edit("a.py").agent(said).human("thanks").claims()
    (refused,) = other_talk.human("go").edit("a.py").agent(said).human("no, wrong").claims()
    assert refused.evidence[0].weight < accepted.evidence[0].weight


@pytest.mark.parametrize(
    "reply",
    [
        "Added `flush_queue` and `stage_job` to the exports of the `worker` package for the scheduler.",
        "The `Retry` button must never be grey, because the sidebar silently hides it instead.",
        "The `worker` image is still stale, because the deploy has not run yet and requires a new tag.",
    ],
)
def test_reports_looks_and_passing_states_wait_for_a_person(talk, reply):
    assert talk.human("go").edit("a.py").agent(reply).believed() == []


def test_what_a_file_lacks_is_not_published_as_a_tools_behaviour(talk):
    repaired(talk, "The go.mod doesn't list `zorbase`, so the build silently fails without the workspace.")
    assert talk.claims()
    assert talk.published() == []


def test_a_variable_that_tests_need_is_believed_only_when_it_recurs(talk, other_talk):
    talk.agent("The only failure is the e2e test, which requires `SHOP_DB_URL`, and is pre-existing.")
    other_talk.agent("Two tests fail as `SHOP_DB_URL` is not set, which is unrelated to the new cart code.")
    (shared,) = {claim.text for claim in talk.claims()} & {claim.text for claim in other_talk.claims()}
    assert shared == "Some tests fail unless `SHOP_DB_URL` is set."
    assert talk.believed() == []


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("add to AGENTS.md that handlers get their clock by injection", "Handlers get their clock by injection."),
        ("add a note in CLAUDE.md: amounts are in cents", "Amounts are in cents."),
        ("great work, now put it in CLAUDE.md that amounts are in cents", "Amounts are in cents."),
        ("/spec checkout - dont mock the database", "Don't mock the database."),
        ("No, the build broke as you linted one package, just lint the whole repo.", "Lint the whole repo."),
        ("The seed file should not be edited ever.", "The seed file should not be edited ever."),
        ("we are in beta, we only do minor releases", "We are in beta, we only do minor releases."),
    ],
)
def test_a_standing_rule_in_everyday_words(talk, said, kept):
    assert talk.agent("Done.").human(said).published() == [kept]


@pytest.mark.parametrize(
    "said",
    [
        "I need a report and a way to export it in the future.",
        "Dude you are just guessing now.",
        "Use the cache for lookups and remove the old loader.",
        "Let's use a five-star scale for ratings.",
        "Use 8 columns instead of 6 for issues 12",
        "Always log them.",
        "Keep going and work through all the checks.",
    ],
)
def test_an_order_in_the_form_of_a_rule_is_not_published(talk, said):
    assert talk.human(said).agent("Done.").edit("a.py").published() == []


def test_dropping_compatibility_is_a_rule_only_when_it_recurs(talk, other_talk):
    (once,) = talk.human("we don't need backward compatibility").claims()
    (again,) = other_talk.human("there's no reason to keep legacy compat").claims()
    assert once.text == again.text
    assert once.evidence[0].weight < BELIEF <= 1 - (1 - once.evidence[0].weight) * (1 - again.evidence[0].weight)


def test_a_variable_that_only_adds_output_is_no_fix(talk):
    talk.shell("pytest", "error: LOG_LEVEL", failed=True).shell("LOG_LEVEL=debug pytest", "ok")
    assert [claim for claim in talk.claims() if claim.predicate == "fails"] == []


def test_a_command_over_several_lines_is_one_command(talk):
    talk.shell("pytest", "SHOP_KEY is not set", failed=True).shell("SHOP_KEY=1 \\\n  pytest", "ok")
    assert "`pytest` fails unless `SHOP_KEY` is set." in talk.published()


def test_the_latest_way_to_release_replaces_the_one_before(talk, other_talk, repo):
    repo.commit("Start", {"CHANGELOG.md": "", "package.json": "{}"})
    (old,) = talk.human("release").edit("CHANGELOG.md").shell("git tag v1.0.0").claims(repo)
    (new,) = other_talk.human("release").edit("CHANGELOG.md").edit("package.json").shell("git tag v1.1.0").claims(repo)
    assert (new.slot, new.rivalry) == (old.slot, Rivalry.LATEST)
    assert new.object != old.object


def test_a_cause_is_kept_with_its_cure(talk):
    cure = "`flush_queue` now raises instead of returning an empty batch."
    talk.human("the worker is broken").edit("worker.py").agent(f"Root cause: {CAUSE}\n\nFix: {cure}")
    assert [claim.text for claim in talk.claims()] == [f"Past bug: {CAUSE} {cure}"]


def test_neighbours_on_other_matters_stay_apart(talk):
    other = "`sign_url` now requires an expiry instead of defaulting to forever."
    talk.human("the worker is broken").edit("worker.py").agent(f"- {CAUSE}\n- {other}")
    assert {claim.text for claim in talk.claims()} == {CAUSE, other}


def test_what_is_said_as_i_is_believed_but_not_published(talk):
    assert "I no longer use Celery." in [claim.text for claim in talk.human("i no longer use Celery").believed()]
    assert "I no longer use Celery." not in talk.published()


def test_the_story_of_one_error_is_not_published(talk):
    repaired(talk, "The Stripe SDK requires `api_version` on every client, and leaving it out caused a crash.")
    assert talk.believed()
    assert talk.published() == []
