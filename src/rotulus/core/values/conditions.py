"""Conditions on a record's metadata. They become part of a query, before ranking and limits."""

from enum import StrEnum
from typing import NamedTuple


class Test(StrEnum):
    EQUALS = "="  # a list passes any test that one of its items does
    CONTAINS = "contains"
    STARTS = "starts"
    ABOVE = ">"
    AT_LEAST = ">="
    BELOW = "<"
    AT_MOST = "<="


class Match(NamedTuple):
    name: str
    test: Test
    value: str | float | bool
    negated: bool = False  # which a record without that name passes
    any_case: bool = False


class Group(NamedTuple):
    every: bool  # all of its parts must hold, or else any one
    parts: tuple["Match | Group", ...]  # quoted as a whole, it would make every hook start the compiler


Condition = Match | Group
