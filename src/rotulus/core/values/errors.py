"""The error classes. Each error names its cause, and gives the next step as a hint."""


class RotulusError(Exception):
    """A failure that the user can act on."""

    code = "error"

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details: dict[str, object] = {}  # what a protocol's own errors carry beside the words

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InvalidInput(RotulusError):
    """A value is malformed, unknown or past a limit."""

    code = "invalid_input"


class NotFound(RotulusError):
    """The thing is absent, or hidden from this principal: the two look the same."""

    code = "not_found"


class Refused(RotulusError):
    """The gate, or an earlier decision of a person, does not allow this."""

    code = "refused"


class Unauthenticated(RotulusError):
    """The credential is missing or not valid."""

    code = "unauthenticated"


IN_PROGRESS = "It is being carried out."  # the message of a Conflict that ends by itself


class Conflict(RotulusError):
    """The same request is already running, or has already run."""

    code = "conflict"


class VersionConflict(Conflict):
    """Records were changed or erased after the caller read them."""

    def __init__(self, ids: list[str]) -> None:
        super().__init__("That was changed or erased after you read it.", hint="Read it again, and decide anew.")
        self.ids = ids


class Unreachable(RotulusError):
    """A server that this depends on does not answer. Trying again may help."""

    code = "unreachable"


class StoreError(RotulusError):
    """The store cannot be opened, read or written."""

    code = "store"


class Interrupted(StoreError):
    """The database went away in mid-transaction, and kept nothing of it."""


class SourceError(RotulusError):
    """A transcript or repository cannot be read."""

    code = "source"


class ContextFileError(RotulusError):
    """A context file cannot be changed without risk to the user's own text."""

    code = "context_file"


class ModelUnavailable(RotulusError):
    """A model cannot be downloaded, loaded or reached."""

    code = "model_unavailable"
