"""The home folder. A hook needs it before anything else, and when all else is broken, so this imports only `os`."""

import os
import sys

STORE_FILE = "rotulus.db"
KEYS_FILE = "rotulus.keys"  # only an encrypted store has one
BUNDLES_FOLDER = "backups"
OBSERVE_FILE = "observe.toml"
GUARD_STATE = "guard:"  # the owner's local state: the patterns of a guard, under the id of its rule


def default() -> str:
    if named := os.environ.get("ROTULUS_HOME"):
        return os.path.expanduser(named)
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
    else:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        data = os.environ.get("XDG_DATA_HOME", "").strip() or os.path.expanduser(usual)
    return os.path.join(data, "rotulus")


def database_url() -> str:
    return os.environ.get("ROTULUS_DATABASE_URL", "").strip()


def has_store(home: "str | os.PathLike[str]") -> bool:
    return bool(database_url()) or os.path.exists(os.path.join(home, STORE_FILE))


def write_private(path: "str | os.PathLike[str]", text: str, *, sync: bool = True) -> None:
    """Replace a file whole, readable by the user alone."""
    from rotulus.core.io.atomic_files import make_folder, replacing

    make_folder(os.path.dirname(os.path.realpath(path)), 0o700)
    with replacing(path, sync=sync) as file:
        file.write(text.encode())
