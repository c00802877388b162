"""Translating the filters of both API versions into conditions."""

import math
from collections.abc import Callable
from typing import Any, Literal

from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr

from rotulus.core.values.conditions import Condition, Group, Match, Test
from rotulus.core.values.errors import InvalidInput
from rotulus.interfaces.compat.supermemory.http.requests import OWN, RequestModel, parsed

DEPTH_MAX, OPERANDS_MAX = 5, 200
FILEPATH = f"{OWN}filepath"
_Value = StrictStr | StrictBool | StrictInt | StrictFloat
_Split = Callable[[dict[str, Any]], tuple[bool, object] | None]
_V5 = {"eq": Test.EQUALS, "gt": Test.ABOVE, "gte": Test.AT_LEAST, "lt": Test.BELOW, "lte": Test.AT_MOST}
_V5 |= {"contains": Test.CONTAINS, "arrayContains": Test.EQUALS}
_V5_NEGATED = {"neq": "eq", "notContains": "contains", "arrayNotContains": "arrayContains"}


class _OldTest(RequestModel):
    key: str
    value: _Value
    filter_type: Literal["metadata", "numeric", "array_contains", "string_contains"] = "metadata"
    numeric_operator: Literal[">", "<", ">=", "<=", "="] = "="
    negate: bool = False
    ignore_case: bool = False


class _NewTest(RequestModel):
    field: str
    operator: str
    value: _Value
    case_sensitive: bool = True


def of_v3(filters: object, filepath: str = "") -> Condition | None:
    """A path that ends in a slash stands for all under it."""
    parts = [_tree(filters, _old_group, _old_test)] if filters not in (None, {}, "") else []
    if filepath:
        parts.append(Match(FILEPATH, Test.STARTS if filepath.endswith("/") else Test.EQUALS, filepath))
    return Group(True, tuple(parts)) if parts else None


def of_v5(expression: object) -> Condition | None:
    return None if expression is None else _tree(expression, _new_group, _new_test)


def _tree(root: object, split: _Split, test: Callable[[dict[str, Any]], Match]) -> Condition:
    count = 0

    def read(node: object, depth: int) -> Condition:
        nonlocal count
        count += bool(depth)
        if not isinstance(node, dict):
            raise _bad("Each of its parts must be an object.")
        group = split(node)
        if count > OPERANDS_MAX or (group and depth == DEPTH_MAX):
            raise _bad(f"It may have {OPERANDS_MAX} operands, in groups {DEPTH_MAX} deep.")
        if group is None:
            return test(node)
        every, parts = group
        if not isinstance(parts, list):
            raise _bad("A group's operands must be a list.")
        return Group(every, tuple(read(part, depth + 1) for part in parts))

    return read(root, 0)


def _old_group(node: dict[str, Any]) -> tuple[bool, object] | None:
    return ("AND" in node, next(iter(node.values()))) if node.keys() in ({"AND"}, {"OR"}) else None


def _new_group(node: dict[str, Any]) -> tuple[bool, object] | None:
    is_group = node.keys() == {"operator", "operands"} and node["operator"] in ("and", "or")
    return (node["operator"] == "and", node["operands"]) if is_group else None


def _old_test(node: dict[str, Any]) -> Match:
    given = parsed(_OldTest, node)
    if given.filter_type == "numeric" or given.numeric_operator != "=":
        return Match(given.key, Test(given.numeric_operator), _number(given.value), given.negate)
    test = Test.CONTAINS if given.filter_type == "string_contains" else Test.EQUALS
    return Match(given.key, test, given.value, given.negate, given.ignore_case)


def _new_test(node: dict[str, Any]) -> Match:
    given = parsed(_NewTest, node)
    if (test := _V5.get(_V5_NEGATED.get(given.operator, given.operator))) is None:
        raise _bad(f"Its operators are {', '.join((*_V5, *_V5_NEGATED))}.")
    value = given.value if test in (Test.EQUALS, Test.CONTAINS) else _number(given.value)
    return Match(given.field, test, value, given.operator in _V5_NEGATED, not given.case_sensitive)


def _number(value: str | float) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (ValueError, OverflowError):
        pass
    raise _bad("A numeric comparison needs a number.")


def _bad(hint: str) -> InvalidInput:
    return InvalidInput("The filter cannot be read.", hint=hint)
