import pytest

from rotulus.core.values.pages import PageDetail, PageType
from rotulus.core.values.records import PROJECT, Period, Record, RecordKind, State
from rotulus.wiki import contradictions, statements


def flagged(*texts, paths=("deploys", "handbook", "faq", "tips")):
    details = [PageDetail(path, PageType.LEAF, path.rpartition("/")[2]) for path in paths]
    pages = (
        Record(one.path, RecordKind.PAGE, one.path, text, PROJECT, State.ACTIVE, "", (Period(0),), 0, one)
        for one, text in zip(details, texts, strict=False)
    )
    return bool(list(contradictions.find(pages)))


@pytest.mark.parametrize(
    "pair",
    [
        "Deploys happen on Mondays. | We deploy every Thursday, because support is in.",
        "Releases go out on **Mondays** at 10:00. | - Releases ship on Thursdays",
        "The code freeze starts on 3 May. | The code freeze starts on May 10th, 2027.",
        "Backups start at 2 am. | Backups start at 14:00.",
        "Signing keys rotate monthly. | Signing keys rotate yearly.",
        "Invoices are kept for 7 years. | Invoices are stored for 90 days.",
        "Uploads are limited to 5 MB. | Uploads are limited to 1 GB.",
        "Refunds need one approval. | Refunds need 3 approvals.",
        "The billing API listens on port 8080. | The billing API listens on port 9090.",
        "The release manager is Priya. | The release manager is Marco Diaz.",
        "Priya owns billing. | Marco owns billing.",
        "Contractors can access production. | Contractors cannot access production.",
        "Always squash commits before merging. | Don't squash commits before merging.",
    ],
)
def test_different_values_for_one_subject_are_flagged(pair):
    assert flagged(*pair.split(" | "))


@pytest.mark.parametrize(
    "pair",
    [
        "Deploys happen on Mondays. | Retros happen on Thursdays.",
        "Deploys happen on Mondays. | Staging deploys happen on Thursdays.",
        "Deploys happen on Mondays. | Deploys happen on Mondays and Thursdays.",
        "Deploys happen on Mondays. | Deploys never happen on Thursdays.",
        "The outage was on Monday. | The outage was on Thursday.",
        "Sessions expire after 60 minutes. | Sessions expire after 1 hour.",
        "Backups start at 2 pm. | Backups start at 14:00.",
        "The code freeze starts on 3 May. | The code freeze starts on 2027-05-03.",
        "Passwords need at least 8 characters. | Passwords need at most 64 characters.",
        "The service listens on port 8080. | The service listens on port 9090.",
        "Never do these:\n\n- Squash commits before merging. | Don't squash commits before merging.",
        "Alerts fire when the disk is full. | Alerts fire when the disk is not full.",
        "The worker uses Redis. | The worker uses PostgreSQL.",
        "The release manager is Priya. | The release manager is Priya Rao.",
        "Review created: 2027-01-05 | Review created: 2027-02-06",
        "## Staging\n\nBackups start at 2 am. | ## Production\n\nBackups start at 4 am.",
        "```\nDeploys happen on Mondays.\n``` | Deploys happen on Thursdays.",
        "Lint takes 1 minute. | Lint takes 2 minutes. | Lint takes 3 minutes. | Lint takes 4 minutes.",
    ],
)
def test_what_can_both_be_true_is_not_flagged(pair):
    assert not flagged(*pair.split(" | "))


def test_pages_about_their_own_time_or_place_are_not_compared():
    for paths in (("eu/setup", "us/setup"), ("minutes/2027-01-04", "minutes/2027-02-01")):
        assert not flagged("Deploys happen on Mondays.", "Deploys happen on Thursdays.", paths=paths)


def test_each_rule_reads_its_example():
    assert all(list(statements.read(rule.example).values) == [rule.name] for rule in statements.rules())


def test_a_flag_quotes_both_pages_to_those_who_may_read_both(ana, bo, curator):
    ana.write("deploys", "Deploys happen on Mondays.")
    ana.write("pager", "Deploys happen on Thursdays.", visibility="role:ops")
    [flag] = ana.candidates("conflicts")
    assert "Mondays" in flag["reason"] and "Thursdays" in flag["reason"]
    assert {flag["path"], flag["otherPath"]} == {"deploys", "pager"}
    assert bo.candidates("conflicts") == curator.candidates("conflicts") == []
