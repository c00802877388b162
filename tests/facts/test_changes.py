"""A change retires what it replaced, however that was worded and whichever is read first."""

from datetime import UTC, datetime

import pytest

from rotulus import Turn


def believed(memory):
    return {fact.text for fact in memory.facts()}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Builds run on CircleCI.", "We moved CI from CircleCI to Buildkite."),
        ("The bundler is webpack.", "We migrated from webpack to Vite."),
        ("Always mock the clock in Mocha tests.", "We replaced Mocha with Jest."),
        ("Sessions are kept in Memcached.", "We no longer use Memcached."),
        ("We use Quokka to send the newsletters.", "We switched from Quokka to Wombat for the newsletters."),
        ("The job queue is Redis.", "We moved the job queue from Redis to RabbitMQ."),
        ("Browser tests use Cypress.", "Playwright replaced Cypress for browser tests."),
        ("Python is formatted with Black.", "Python is now formatted with Ruff instead of Black."),
        ("Logs are sent to the syslog daemon.", "Logs are now sent to standard output."),
        ("Support tickets go to the help desk.", "From today support tickets go to the on-call engineer."),
        ("The largest upload that we allow is 2 GB.", "The largest upload that we allow is 8 GB."),
        ("The rate limit is 100.", "The rate limit was raised to 500."),
        ("Tokens last 12 hours.", "Tokens last 7 days."),
        ("The worker requires Python 3.10.", "The worker requires Python 3.12."),
        ("We use PostgreSQL 14.", "We use PostgreSQL 17."),
    ],
)
def test_a_change_retires_what_was_said_before(memory, old, new):
    memory.remember(old)
    memory.remember(new)
    assert new in believed(memory)
    assert [fact.state for fact in memory.facts(all=True) if fact.text == old] == ["superseded"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The API is stateless.", "The API is now rate limited."),
        ("Never use MongoDB.", "We moved from MongoDB to PostgreSQL."),
        ("We use Redis for the page cache.", "We moved the job queue from Redis to RabbitMQ."),
        ("Jest cannot load our modules, so we want Vitest.", "We replaced Jest with Vitest."),
        ("We support Python 3.11.", "We support Python 3.12."),
        ("The worker requires Python 3.10.", "The API requires Python 3.12."),
        ("Logs are sent to the syslog daemon.", "Logs are sent to standard output."),
        ("Reminder 1 goes out 7 days after the due date.", "Reminder 2 goes out 14 days after the due date."),
    ],
)
def test_what_a_change_does_not_touch_stays(memory, old, new):
    memory.remember(old)
    memory.remember(new)
    assert {old, new} <= believed(memory)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "change", ["We moved from Celery to Dramatiq.", "We moved the thumbnails from Celery to Dramatiq."]
)
def test_the_order_of_reading_does_not_matter(memory, order, change):
    said = [(1, "We use Celery for the thumbnails."), (6, change)]
    for month, text in said[::order]:
        at = datetime(2026, month, 1, tzinfo=UTC)
        memory.add_conversation(f"c{month}", [Turn(id="t", speaker="user", text=text, at=at)])
    assert believed(memory) and all("Dramatiq" in text for text in believed(memory))
    assert said[0][1] in {fact.text for fact in memory.facts(as_of=datetime(2026, 3, 1, tzinfo=UTC))}


def test_what_relied_on_a_tool_returns_with_it(memory):
    for text in ("Sessions are kept in Memcached.", "We no longer use Memcached.", "We use Memcached."):
        memory.remember(text)
    assert "Sessions are kept in Memcached." in believed(memory)


@pytest.mark.parametrize("text", ["Never use MongoDB.", "Stop using Redis.", "Avoid using Jest", "Nobody uses Yarn."])
def test_a_word_against_a_tool_does_not_put_it_in_the_stack(memory, text):
    assert memory.remember(text).kind != "stack"
