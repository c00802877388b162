"""The one way in which a form changes something.

An action runs under the versions that its form saw. Afterwards the browser is sent to a page that says how the records
stand, with the engine's notices. If a version differs, the page shows the conflict and offers the form again.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import wraps
from typing import Any, NamedTuple

from starlette.responses import RedirectResponse, Response

from rotulus.core.values.errors import ContextFileError, InvalidInput, VersionConflict
from rotulus.facts import browse
from rotulus.interfaces.web import drafts, outcomes
from rotulus.interfaces.web.outcomes import Outcome, Sentence
from rotulus.interfaces.web.request import SEEN, PageRequest, Show, add_route

_ON_A_REPLICA = "The team's server gets this with the next `rotulus` command in the project, or `rotulus sync`."


class Done(NamedTuple):
    """What an action returns. Its sentences come from the operation's result, never from the button."""

    path: str  # of the page to show next
    query: Mapping[str, object] = {}
    records: Sequence[str] = ()  # the ids of those to describe as they stand now
    sentences: Sequence[Sentence] = ()
    values: Mapping[str, Any] = {}  # for that page's template


class Rule(NamedTuple):
    field: str  # in which the form must carry what it saw; empty if nothing can be overwritten
    why_unversioned: str


Act = Callable[[PageRequest], Done | Response]
RULES: dict[str, Rule] = {}  # by path


def action(path: str, *, version: str = SEEN, unversioned: str = "", is_final: bool = False) -> Callable[[Act], Show]:
    """Register a POST. Its form must have the field `version`, unless `unversioned` says why it needs none.

    The gate checks the field `seen`. An action that names another hands that to a feature which checks it in its
    transaction. After a conflict, an action that `is_final` is not offered again without its confirmation page.
    """
    rule = RULES[path] = Rule("" if unversioned else version, unversioned)

    def register(act: Act) -> Show:
        @wraps(act)
        def run(request: PageRequest) -> Response:
            if rule.field and not request.form.get(rule.field):
                message = "Nothing is selected, or the form does not say which version it saw."
                raise InvalidInput(message, hint="Open the page again, and choose there.")
            request.seen = _versions_in(request) if rule.field == SEEN else {}
            try:
                with request.engine.expecting(request.workspace, request.seen) if request.seen else nullcontext():
                    done = act(request)
            except VersionConflict as conflict:
                return _conflict(request, conflict, is_final)
            except ContextFileError as error:  # it comes after the store has the change
                done = Done("/constitution", sentences=[Sentence(str(error), True)])
            return _redirect(request, done) if isinstance(done, Done) else done

        add_route(path, "POST", run)
        return run

    return register


def _versions_in(request: PageRequest) -> dict[str, str]:
    parts = (value.partition(":") for value in request.every(SEEN))
    return {record_id: version for record_id, _, version in parts}


def _redirect(request: PageRequest, done: Done) -> Response:
    sentences = list(done.sentences)
    if done.records or request.seen:
        sentences += outcomes.describe(request.engine, request.principal, request.project, done.records, request.seen)
        if request.principal.operator and request.engine.settings.get("server.url", request.workspace.name):
            sentences.append(Sentence(_ON_A_REPLICA))
    sentences = list(dict.fromkeys([*sentences, *request.notice_sentences()]))
    token = request.site.outcomes.keep(request.principal, Outcome(sentences, done.values))
    path, mark, fragment = done.path.partition("#")
    return RedirectResponse(request.url(path, **done.query, outcome=token) + mark + fragment, 303)


def _conflict(request: PageRequest, conflict: VersionConflict, is_final: bool) -> Response:
    """The form is offered again with today's versions, unless one of its records is gone."""
    now = {row.id: (row, reason) for row, reason in browse.with_reasons(*request.at, list(request.seen))}
    unsent = drafts.of(request.http, request.form)
    hidden = [(name, value) for name, value in unsent.hidden if name != SEEN]
    hidden += [(SEEN, f"{row.id}:{row.version}") for row, _ in now.values()]
    return request.show(
        "conflict", 409, unsent=unsent._replace(hidden=hidden), is_final=is_final,
        changed=[now[one] for one in conflict.ids if one in now], gone=len(request.seen) - len(now),
    )  # fmt: skip
