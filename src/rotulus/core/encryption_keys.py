"""The key of an encrypted store: in the system's keyring or under a passphrase, and written out as the recovery key.

The keys file lists how to get at it. During a conversion it lists both the old key and the new, so whichever file a
crash leaves can be opened.
"""

import base64
import json
import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from nacl import pwhash, secret
from nacl.exceptions import CryptoError

from rotulus.core.home import KEYS_FILE
from rotulus.core.values.errors import InvalidInput, StoreError

Slot = dict[str, Any]
Ask = Callable[[], str]

PASSPHRASE_VARIABLE = "ROTULUS_PASSPHRASE"
PASSPHRASE_CHARS_MIN = 8
PLAIN: Slot = {"id": "plain"}
KEY_BYTES = 32
_SERVICE = "rotulus"
_PASSES, _MEMORY_BYTES = 3, 64 << 20  # Argon2id, as RFC 9106 advises where memory is scarce

_unlocked: dict[str, bytes] = {}  # by a person, who is asked once in a process


class Locked(StoreError):
    """The store is encrypted, and its key is not available."""


def id_of(key: bytes) -> str:
    return sha256(b"rotulus store key\n" + key).hexdigest()[:16]


def recovery_key(key: bytes) -> str:
    """The key as text, with a three-byte checksum that catches typing errors."""
    letters = base64.b32encode(key + sha256(key).digest()[:3]).decode()
    return "-".join(letters[start : start + 7] for start in range(0, len(letters), 7))


def from_recovery_key(text: str) -> bytes | None:
    letters = "".join(letter for letter in text.upper() if letter.isalnum()).replace("0", "O").replace("1", "I")
    with suppress(ValueError):
        key = (raw := base64.b32decode(letters))[:KEY_BYTES]
        return key if len(key) == KEY_BYTES and raw[KEY_BYTES:] == sha256(key).digest()[:3] else None
    return None


def read(path: Path) -> list[Slot]:
    try:
        document = json.loads(path.read_bytes())
        if document["version"] == 1 and all(isinstance(slot["id"], str) for slot in document["keys"]):
            return list(document["keys"])
    except FileNotFoundError:
        return [PLAIN]
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise Locked(f"{path} cannot be read.", hint="`rotulus encrypt --recover` writes it anew from the recovery key.")


def serialize(slots: list[Slot]) -> str:
    return json.dumps({"version": 1, "keys": slots}, indent=2) + "\n"


def candidates(path: Path, ask: Ask | None = None) -> Iterator[bytes | None]:
    """Yield each key that may open the store, the cheapest to get first. None means no encryption."""
    slots = read(path)
    if PLAIN in slots:
        yield None
    yield from unlock_slots([slot for slot in slots if slot != PLAIN], ask, "The store")


def unlock_slots(slots: list[Slot], ask: Ask | None, what: str) -> Iterator[bytes]:
    """Yield each slot's key, then raise if any stayed locked. The user is asked only as a last resort."""
    told, locked = os.environ.get(PASSPHRASE_VARIABLE, ""), []
    for slot in slots:
        if key := _unlocked.get(slot["id"]) or _opened(slot, told):
            yield key
        else:
            locked.append(slot)
    if locked and ask and not told:
        told = ask()
        for slot in list(locked):
            if key := _opened(slot, told):
                _unlocked[slot["id"]] = key
                locked.remove(slot)
                yield key
    if locked:
        raise _locked(locked[-1], told, what)


def usable_slot(slot: Slot, key: bytes) -> Slot:
    """The key slot for a store restored from a backup. With no keyring, the recovery key still opens it."""
    if "keyring" in slot:
        with suppress(InvalidInput):
            _put_in_keyring(key)
    return slot


def seal(key: bytes, data: bytes) -> bytes:
    return bytes(_for_files(key).encrypt(data))


def unseal(home: Path, key: bytes | None, key_id: str, data: bytes) -> bytes:
    """Decrypt what was sealed under the store's key or one of its earlier keys."""
    for known in [key, *former_keys(read(home / KEYS_FILE), key)] if key else ():
        if id_of(known) == key_id:
            with suppress(CryptoError):
                return _for_files(known).decrypt(data)
    raise InvalidInput("It was sealed under a key that this store does not have, or was changed.", hint="Make it anew.")


def make_slot(key: bytes, passphrase: str | None, former: list[bytes]) -> Slot:
    """Make a key slot, in the keyring if there is no passphrase. `former` are the keys of older backups."""
    slot: Slot = {"id": id_of(key), "former": _for_files(key).encrypt(b"".join(former)).hex()}
    if passphrase is None:
        _put_in_keyring(key)
        return slot | {"keyring": _SERVICE}
    if len(passphrase) < PASSPHRASE_CHARS_MIN:
        raise InvalidInput("The passphrase is too short.", hint=f"Use {PASSPHRASE_CHARS_MIN} characters or more.")
    wrap = {"salt": os.urandom(pwhash.argon2id.SALTBYTES).hex(), "passes": _PASSES, "memory": _MEMORY_BYTES}
    return slot | {"passphrase": wrap | {"box": _box(wrap, passphrase).encrypt(key).hex()}}


def former_keys(slots: list[Slot], key: bytes) -> list[bytes]:
    for slot in (slot for slot in slots if slot["id"] == id_of(key)):
        with suppress(CryptoError, KeyError, ValueError):
            joined = _for_files(key).decrypt(bytes.fromhex(slot["former"]))
            return [joined[start : start + KEY_BYTES] for start in range(0, len(joined), KEY_BYTES)]
    return []


def discard(slot: Slot) -> None:
    _unlocked.pop(slot["id"], None)
    if "keyring" in slot:
        with suppress(Exception):  # each system's keyring fails in its own way, and a key that is left opens nothing
            _keyring().delete_password(_SERVICE, slot["id"])


def _opened(slot: Slot, told: str) -> bytes | None:
    key = from_recovery_key(told)
    if key is None and told and (wrap := slot.get("passphrase")):
        with suppress(CryptoError, KeyError, TypeError, ValueError):
            key = _box(wrap, told).decrypt(bytes.fromhex(wrap["box"]))
    if key is None and "keyring" in slot:
        with suppress(Exception):  # as above; the error that follows says what to do
            key = bytes.fromhex(_keyring().get_password(_SERVICE, slot["id"]))
    return key if key and id_of(key) == slot["id"] else None


def _box(wrap: Slot, passphrase: str) -> secret.Aead:
    typed = unicodedata.normalize("NFC", passphrase).encode(errors="replace")
    memory = min(wrap["memory"], 16 * _MEMORY_BYTES)
    return secret.Aead(
        pwhash.argon2id.kdf(KEY_BYTES, typed, bytes.fromhex(wrap["salt"]), min(wrap["passes"], 16), memory)
    )


def _keyring() -> Any:
    import keyring

    return keyring


def _put_in_keyring(key: bytes) -> None:
    with suppress(Exception):
        _keyring().set_password(_SERVICE, id_of(key), key.hex())
        if _keyring().get_password(_SERVICE, id_of(key)) == key.hex():
            return
    raise InvalidInput("This system has no keyring that works.", hint="Add --passphrase. Nothing was changed.")


def _for_files(key: bytes) -> secret.Aead:
    return secret.Aead(sha256(b"rotulus files\n" + key).digest())


def _locked(slot: Slot, told: str, what: str) -> Locked:
    hint = f"Set {PASSPHRASE_VARIABLE} to its passphrase or recovery key, or run this in a terminal."
    if "keyring" in slot:
        hint = f"Unlock the keyring, or set {PASSPHRASE_VARIABLE} to the recovery key."
        return Locked(f"{what} is encrypted, and the keyring does not give its key.", hint=hint)
    return Locked(f"{what} is encrypted{', and that is not its passphrase' if told else ''}.", hint=hint)
