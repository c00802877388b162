"""The table of tools. Each is a function of the call and its arguments, whose annotation is their schema."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar, get_type_hints

from pydantic import Field

from rotulus.interfaces.compat.supermemory.http.requests import Fields, RequestModel

_F = TypeVar("_F", bound=Callable[..., Any])
Name = Annotated[str, Field(min_length=1, max_length=128)]


class Scoped(RequestModel):
    namespace: Name | None = Field(
        default=None, description="A space, if the user names one. Default: the active space"
    )
    container_tag: Name | None = Field(default=None, description="The older name of namespace")


class Answer(NamedTuple):
    text: str  # for the model
    fields: Fields  # for programs and widgets


class Tool(NamedTuple):
    act: Callable[..., Answer]
    asked: type[RequestModel]
    description: str
    writes: bool
    shows: bool  # its result is shown by the widget
    for_model: bool


TOOLS: dict[str, Tool] = {}


def tool(
    name: str, older: str = "", *, writes: bool = False, shows: bool = False, for_model: bool = True
) -> Callable[[_F], _F]:
    def enter(act: _F) -> _F:
        description = " ".join((inspect.getdoc(act) or "").split())
        TOOLS[name] = Tool(act, get_type_hints(act)["asked"], description, writes, shows, for_model)
        if older:
            TOOLS[older] = TOOLS[name]._replace(description=f"The older name of {name}.")
        return act

    return enter
