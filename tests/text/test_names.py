import pytest

from rotulus.core.text.names import entity_key, lookup, mentions, package_entities, spellings, usual_name


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("postgres", "PostgreSQL"),
        ("Postgres 16", "PostgreSQL"),
        ("`py.test`", "pytest"),
        ("github-actions", "GitHub Actions"),
        ("github.com/spf13/cobra", "Cobra"),
        ("@biomejs/biome", "Biome"),
        ("left-pad", "left-pad"),
    ],
)
def test_every_spelling_has_one_usual_name(spelling, name):
    assert usual_name(spelling) == name
    assert entity_key(spelling) == entity_key(name)


def test_near_names_stay_apart():
    assert len({entity_key(name) for name in ("C", "C++", "C#", "Vite", "Vitest")}) == 5


def test_a_driver_implies_its_database():
    assert [entity.name for entity in package_entities("py", "psycopg2")] == ["psycopg2", "PostgreSQL"]


def test_a_namesake_in_another_ecosystem_is_another_thing():
    assert entity_key(package_entities("py", "babel")[0].name) != entity_key("Babel")


def test_other_spellings_leave_out_ordinary_words():
    assert "postgres" in spellings(lookup("PostgreSQL"))
    assert spellings(lookup("Node.js")) == ("nodejs",)
    assert spellings(package_entities("js", "left-pad")[0]) == ()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We moved from Travis CI to GitHub Actions", ["Travis CI", "GitHub Actions"]),
        ("Just make the button black", []),
        ("Format with black and isort", ["Black", "isort"]),
        ("See src/redis/client.py", []),
        ("订单服务改用Redis缓存", ["Redis"]),
    ],
)
def test_prose_names_a_tool_only_where_it_reads_as_one(text, names):
    assert [mention.entity.name for mention in mentions(text)] == names
