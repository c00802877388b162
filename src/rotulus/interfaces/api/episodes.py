"""A project's history."""

from rotulus.interfaces.api.table import operation
from rotulus.interfaces.api.target import Local
from rotulus.project.episodes import views


@operation("POST", "/history", writes=False)
def get_history(target: Local, subject: str, *, limit: int = 20) -> views.History:
    """The episodes that shaped a path, a `path:line`, a symbol or a subject, oldest first; or one episode by its id."""
    from rotulus.project.episodes import why

    return why.history(target.engine, target.principal, target.project(False), subject, limit)


@operation("GET", "/recap")
def get_recap(target: Local, *, limit: int = 3) -> views.Recap:
    """Where the latest conversations stopped."""
    from rotulus.project.episodes import recap

    return recap.recap(target.engine, target.principal, target.project(False), limit)
