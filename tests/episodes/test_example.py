"""The example in docs/hooks.md."""

import re

from support.manual import blocks


def without_hashes(text):
    return re.sub(r"\b[0-9a-f]{7}\b", "", text).splitlines()


def test_the_manual_shows_lines_that_an_agent_is_given(fees, repo, transcript, cli, listener, report):
    cli.run("crystallize")
    code = "def late_fee(invoice):\n    return invoice.total // 50\n"
    repo.commit("Tidy up", {"billing/fees.py": code}, on="2025-08-01")
    later = transcript(on="2025-09-01")
    later.human(
        "The regulator lowered its ceiling, so the cap that we settled for the late fee must drop to 900 cents."
    )
    later.agent("Amended: `late_fee` stays a flat 40 cents for each overdue day, and its cap is now 900 cents.")
    cli.run("crystallize")
    [example] = [block.text for block in blocks("hooks.md") if block.text.startswith("<rotulus-context>\nHistory")]
    given, shown = without_hashes(listener().prompt(report)), without_hashes(example)
    assert [line for line in given if line in shown] == shown, "\n".join(given)
