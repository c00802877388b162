"""The settings of spaces, labels, passports and observers."""

from rotulus.core.settings.definition import Setting, like

_DID = r"did:key:z[1-9A-HJ-NP-Za-km-z]+"
_DIDS = rf"none|{_DID}(?: ?, ?{_DID})*"
_GRANT = "(?:read|write|index|cache|forget|declassify|quarantine|crisis-status):(?:personal|community|public|crisis)"


def _each(policy: str, pattern: str, about: str, **defaults: str) -> dict[str, Setting]:
    return {f"spaces.{space}.{policy}": like(pattern, default, about) for space, default in defaults.items()}


GOVERNANCE_SETTINGS: dict[str, Setting] = {
    **_each(
        "encryption",
        "required|optional",
        "Whether the space takes entries as sealed envelopes only: required or optional",
        personal="required",
        community="required",
        public="optional",
        crisis="required",
    ),
    **_each(
        "keep-days",
        r"forever|[1-9]\d{0,5}",
        "How many days the space keeps a record after its last change: a number, or forever",
        personal="forever",
        community="forever",
        public="forever",
    ),
    **_each(
        "replication", "on|off", "Whether the space is replicated: on or off", community="on", public="on", crisis="off"
    ),
    **_each(
        "anonymise",
        "on|off",
        "Whether what is promoted into the space loses addresses and its subjects' names: on or off",
        community="off",
        public="on",
    ),
    "labels.mode": like(
        "legacy-stamp-then-warn|strict-required",
        "legacy-stamp-then-warn",
        "What becomes of an entry with no label: legacy-stamp-then-warn, or strict-required",
    ),
    "labels.strict-not-before": like(
        r"2\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])", "2026-06-30", "The first day on which strict mode can hold"
    ),
    "labels.clean-days": like(r"\d{1,4}", "7", "How many days without an unlabelled write strict mode waits for"),
    "labels.remote-models": like(
        "Personal|Community|Public",
        "Personal",
        "The strictest tier that a remote model or embedder is sent: Personal, Community or Public",
    ),
    "passports.issuers": like(_DIDS, "none", "The did:key of each other issuer whose passports are taken"),
    "passports.subjects": like(
        rf"none|[^,=]+={_DID}(?: ?,[^,=]+={_DID})*", "none", "The keys that callers are bound to, as NAME=did:key:z..."
    ),
    "passports.deny": Setting("none", "Callers that are refused, whatever passport they have"),
    "passports.auto-issue": Setting("none", "Modules whose own template may be issued as their passport"),
    "passports.revocations-file": Setting("", "A file of revoked ids"),
    "passports.directory": Setting("", "A folder or URL that publishes revoked ids"),
    "passports.source": Setting("", "A file, folder or URL that publishes passports"),
    "passports.source-grants": like(
        rf"none|{_GRANT}(?: ?, ?{_GRANT})*", "none", "What those passports may grant, as in read:public,write:community"
    ),
    "passports.source-signers": like(
        _DIDS, "none", "The did:key of each who may sign the lists of passports.directory and passports.source"
    ),
    "passports.publishers": like(_DIDS, "none", "The did:key of each who may sign plugins' templates"),
    "passports.freshness": like(
        r"[1-9]\d{0,7}", "300", "How many seconds old the view of revocations, and of fetched passports, may be"
    ),
    "archivist.key": Setting(
        "", "Your key to the server that keeps your archives", variable="ROTULUS_ARCHIVIST_KEY", secret=True
    ),
    "host-api": like("on|off", "on", "Whether entries can be read and written: on or off"),
}
