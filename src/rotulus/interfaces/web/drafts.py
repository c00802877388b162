"""A form that could not be carried out, in the shape in which a page offers to send it again."""

from typing import NamedTuple

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

# The fields that people type into, with their labels. All others are sent again as they were.
_TYPED = {"title": "Title", "text": "Your text", "content": "Your text", "q": "Your message", "output": "The error"}


class Unsent(NamedTuple):
    url: str
    typed: list[tuple[str, str, str]]  # each field's name, label and value
    hidden: list[tuple[str, str]]
    files: list[str]  # their names: a browser does not let a page choose them again


def of(request: Request, form: FormData) -> Unsent:
    texts = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
    return Unsent(
        path_and_query(request),
        [(name, _TYPED[name], value) for name, value in texts if name in _TYPED and value],
        [(name, value) for name, value in texts if name not in _TYPED],
        [file.filename for _, file in form.multi_items() if isinstance(file, UploadFile) and file.filename],
    )


def path_and_query(request: Request) -> str:
    return request.url.path + (f"?{request.url.query}" if request.url.query else "")
