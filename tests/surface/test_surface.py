import pytest
from surface import listing


@pytest.fixture(scope="module")
def now():
    return listing.surface()


def test_nothing_that_was_released_is_broken(now):
    assert listing.breaks(listing.released(), now) == []


def test_the_surface_grows_only_on_purpose(now):
    assert now == listing.released(), "If that is meant to be kept for good, run `python tests/surface/listing.py`."


@pytest.mark.parametrize(
    ("new", "found"),
    [
        ({"f": {"0:a!", "b=1", "c=2"}, "g": set()}, []),
        ({"f": {"0:a=None", "b=1"}}, []),
        ({}, ["f is gone"]),
        ({"f": {"0:a!", "b=2"}}, ["f has lost b=1"]),
        ({"f": {"1:a!", "b=1"}}, ["f has lost 0:a!", "f now needs 1:a!"]),
        ({"f": {"0:a!", "b=1", "c!"}}, ["f now needs c!"]),
    ],
)
def test_what_counts_as_a_break(new, found):
    assert listing.breaks({"f": {"0:a!", "b=1"}}, new) == found
