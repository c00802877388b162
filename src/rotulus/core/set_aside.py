"""Going on past one input that cannot be handled, and naming it. A fault of the store or of the model stops the run."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rotulus.core import log
from rotulus.core.values.errors import ModelUnavailable, StoreError

NAMED_MAX = 5
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def is_of_the_input(error: Exception) -> bool:
    """Whether the error may be of one input alone. A row that cannot be decoded is a ValueError too."""
    return isinstance(error, ValueError) or not isinstance(error, StoreError | ModelUnavailable)


def tell(what: str, error: Exception) -> None:
    logging.getLogger("rotulus").warning("Set aside %s. %s", what, log.cause(error))


@contextmanager
def on_error(what: str) -> Iterator[None]:
    """End the block, and go on, if it fails on its input."""
    try:
        yield
    except Exception as error:
        if not is_of_the_input(error):
            raise
        tell(what, error)


def in_halves(
    items: Sequence[_Item], act: Callable[[Sequence[_Item]], _Result]
) -> tuple[list[_Result], list[tuple[_Item, Exception]]]:
    """Act on all the items at once or, if that fails, on each half. Gives the results, and the items that fail."""
    try:
        return [act(items)], []
    except Exception as error:
        if not items or not is_of_the_input(error):
            raise
        if len(items) == 1:
            return [], [(items[0], error)]
    first, second = in_halves(items[: len(items) // 2], act), in_halves(items[len(items) // 2 :], act)
    return first[0] + second[0], first[1] + second[1]


def names(found: Sequence[str]) -> str:
    more = f" and {len(found) - NAMED_MAX:,} more" if len(found) > NAMED_MAX else ""
    return ", ".join(found[:NAMED_MAX]) + more
