"""Every example in the table of rules, and what is never believed."""

import pytest

from rotulus.core.values.claims import BELIEF
from rotulus.facts.extract.rules import RULES


@pytest.mark.parametrize(("rule", "said"), [(rule, said) for rule in RULES for said in rule.examples])
def test_an_example_matches_its_rule(talk, rule, said):
    evidence = talk.human(said).claims()[0].evidence[0]
    assert (evidence.rule, evidence.weight) == (rule.name, rule.weight)


@pytest.mark.parametrize(("rule", "said"), [(rule, said) for rule in RULES for said in rule.counterexamples])
def test_a_counterexample_is_not_believed(talk, rule, said):
    assert all(claim.evidence[0].weight < min(BELIEF, rule.weight) for claim in talk.human(said).claims())


@pytest.mark.parametrize(
    "said",
    ["Revoke the old token now.", "pass the option that disables the sandbox", "make the title bold", "M src/a.py"],
)
def test_an_order_of_the_moment_is_no_fact(talk, said):
    assert talk.human(said).agent("Done.").edit("a.py").claims() == []


def test_nothing_that_the_agent_says_is_a_fact(talk):
    reply = "Retries are now on by default, because `fetch_all` silently drops pages. Never call it twice."
    assert talk.human("it is broken").agent(reply).plan(reply).edit("a.py").claims() == []


def test_a_sentence_is_kept_whole_or_not_at_all(talk):
    aside = "Never retry a payment (unless the gateway says that it was not charged) from a worker."
    assert talk.human(aside).published() == [aside]
    talk.steps.clear()
    assert talk.human(f"Never retry a payment ({'unquestionably-hyphenated ' * 14}) from a worker.").claims() == []


def test_an_instruction_is_believed_once_two_conversations_give_it(cli, transcript):
    transcript().human("Do not update the seed data.")
    cli.run("crystallize")
    assert cli.believed() == []
    transcript().human("do not update the seed data")
    cli.run("crystallize")
    assert cli.believed() == ["Do not update the seed data."]


def test_why_names_the_rule_and_a_name_in_the_code_verifies_nothing(cli, repo, transcript):
    repo.commit("Start", {"cart.py": "def load_cart(): ...\n"})
    transcript().human("Always call `load_cart` inside a transaction.")
    cli.run("crystallize")
    fact = cli.fact("load_cart")
    assert fact["state"] == "active"
    assert "rule: always or never" in cli.run("why", fact["id"]).stdout


def test_review_offers_twenty_and_the_rest_on_request(cli, transcript):
    talk = transcript()
    for number in range(23):
        talk.human(f"Exports should carry column c{number}x.")
    cli.run("crystallize")
    first, whole = cli.run("review", "--list").stdout, cli.run("review", "--list", "--all").stdout
    assert "20 facts to decide" in first and "the other 3." in first
    assert "23 facts to decide" in whole


@pytest.mark.parametrize(
    ("rule", "stays"),
    [
        ("Never run `npm run test`, because it wipes the database.", False),
        ("Use pnpm, not npm.", False),
        ("Never run `npm test` in production.", True),
        ("Never commit without running `npm test`.", True),
    ],
)
def test_a_persons_rule_wins_over_a_command(cli, repo, rule, stays):
    repo.commit("Start", {"package.json": '{"scripts": {"test": "jest"}}'})
    cli.run("crystallize")
    cli.run("remember", rule)
    assert ("Test: `npm test`" in cli.block()) is stays


def test_a_persons_command_replaces_the_one_from_the_code(cli, repo):
    repo.commit("Start", {"package.json": '{"scripts": {"test": "jest"}}'})
    cli.run("crystallize")
    cli.run("remember", "Run the tests with `./ci.sh unit`.")
    assert "`./ci.sh unit`" in cli.block() and "npm test" not in cli.block()


def test_commands_in_a_file_that_imports_the_block_are_not_repeated(cli, repo):
    package = '{"scripts": {"test": "jest", "build": "tsc"}}'
    repo.commit("Start", {"package.json": package, "CLAUDE.md": "# Commands\n\n- `npm test`\n"})
    cli.run("crystallize")
    assert "npm run build" in cli.block() and "npm test" not in cli.block()
    cli.run("check")


@pytest.mark.parametrize(
    ("item", "kept"),
    [
        (
            "Use prepared statements instead of string formatting",
            ["Use prepared statements instead of string formatting."],
        ),
        ("Always close the cursor", ["Always close the cursor."]),
        ("Catching every exception", ["Avoid: catching every exception."]),
        ("Use parameterized queries", []),
    ],
)
def test_an_item_under_anti_patterns_is_never_inverted(cli, repo, item, kept):
    repo.commit("Start", {"NOTES.md": f"## Anti-patterns\n\n- {item}\n"})
    cli.run("adopt", "NOTES.md")
    assert cli.believed() == kept
