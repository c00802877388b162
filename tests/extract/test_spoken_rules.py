import pytest


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("Always rebase onto main, please.", "Always rebase onto main."),
        ("Never run `echo it actually works` in CI.", "Never run `echo it actually works` in CI."),
    ],
)
def test_a_rule_is_kept_without_what_belongs_to_talk(cli, transcript, said, kept):
    transcript().human(f"From now on, {said[0].lower()}{said[1:]}")
    cli.run("crystallize")
    assert cli.believed() == [kept]


@pytest.mark.parametrize(
    ("said", "is_rule"),
    [
        ("When you add a setting, document it in the README.", True),
        ("When you add the setting, document it in the README.", False),
        ("If a test is flaky, fix it instead of retrying.", True),
        ("If the test is flaky, fix it.", False),
        ("Our staging database is shared, so never truncate its tables.", True),
        ("Every new endpoint needs an integration test.", True),
    ],
)
def test_what_is_said_of_every_case_is_a_rule(cli, transcript, said, is_rule):
    transcript().human(said)
    cli.run("crystallize")
    assert [(fact["kind"], fact["text"]) for fact in cli.json("facts")] == [("rule", said)] * is_rule


def test_a_note_about_a_command_that_a_rule_names_takes_no_line(cli):
    cli.run("remember", "Always run `yarn run audit` before a release.")
    cli.run("remember", "The output of `yarn audit` is long.")
    cli.run("remember", "The output of `yarn why` is short.")
    block = cli.run("context").stdout
    assert ("before a release" in block, "is long" in block, "is short" in block) == (True, False, True)
