"""Sealed envelopes, which callers make and open. The store never has the key."""

import base64
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from nacl import bindings
from nacl.exceptions import CryptoError

from rotulus.core.io import atomic_files
from rotulus.core.io.text_files import to_text
from rotulus.core.values.errors import InvalidInput

KEY_BYTES, SUITE = 32, "xchacha20-poly1305@v1"
_NONCE_BYTES = 24


class Sealer:
    """Seals with XChaCha20-Poly1305, under a key of 32 bytes."""

    def __init__(self, key: bytes, *, sealed_by: str = "rotulus") -> None:
        if not isinstance(key, bytes) or len(key) != KEY_BYTES:
            raise InvalidInput(f"A sealing key is {KEY_BYTES} bytes.", hint=f"os.urandom({KEY_BYTES}) makes one.")
        self._key, self._sealed_by = key, sealed_by
        self.key_ref = "key:" + hashlib.sha256(b"key_ref\n" + key).hexdigest()[:16]

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], *, create: bool = False) -> Self:
        """The file holds the key in hex. With `create`, one that is missing is made, for its user alone to read."""
        file = Path(path).expanduser()
        try:
            if create and not file.exists():
                _create(file)
            return cls(bytes.fromhex(to_text(file.read_bytes())))
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not hex"
            raise InvalidInput(
                f"{file} gives no key: {cause}.", hint="Name the file that it was sealed with."
            ) from None

    def seal(self, value: Any, *, aad: bytes = b"") -> dict[str, Any]:
        """An entry's `payload`, from bytes or from what JSON can hold. To open it takes the same `aad`."""
        is_bytes, nonce = isinstance(value, bytes), os.urandom(_NONCE_BYTES)
        try:
            plain = value if is_bytes else json.dumps(value, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"The value is not JSON: {error}.", hint="Seal bytes, or plain values.") from error
        sealed = bindings.crypto_aead_xchacha20poly1305_ietf_encrypt(plain, aad, nonce, self._key)
        envelope = {"sealed_by": self._sealed_by, "key_ref": self.key_ref, "suite": SUITE}
        envelope |= {"ciphertext": _encoded(sealed), "nonce": _encoded(nonce)}
        return {
            "encoding": "sealed-bytes-v1" if is_bytes else "sealed-json-v1",
            "media_type": "application/octet-stream" if is_bytes else "application/json",
            "body": None,
            "encryption": envelope | {"aad_digest": _encoded(hashlib.sha256(aad).digest())},
        }

    def open(self, payload: Mapping[str, Any], *, aad: bytes = b"") -> Any:
        try:
            sealed, nonce = (base64.urlsafe_b64decode(payload["encryption"][n] + "==") for n in ("ciphertext", "nonce"))
            plain = bindings.crypto_aead_xchacha20poly1305_ietf_decrypt(sealed, aad, nonce, self._key)
            return plain if payload["encoding"] == "sealed-bytes-v1" else json.loads(plain)
        except (CryptoError, KeyError, TypeError, ValueError):
            hint = "It takes the key and the aad that it was sealed with, and must not have been changed."
            raise InvalidInput("The envelope does not open.", hint=hint) from None


def _create(file: Path) -> None:
    """Create the key file atomically, and never over one that another process has just made."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    scratch = file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(scratch, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600), "w", encoding="utf-8") as written:
            written.write(os.urandom(KEY_BYTES).hex() + "\n")
            written.flush()
            atomic_files.flush(written.fileno())
        os.link(scratch, file)
        atomic_files.flush_folder(file.parent)
    except FileExistsError:
        pass
    finally:
        scratch.unlink(missing_ok=True)


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")
