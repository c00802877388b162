"""Encrypting a tombstone's digests, so that only a store that had the forgotten words can test a guess at them.

The digests are encrypted under a random key. That key is wrapped once for each shared event that held the words,
under a secret that only the event's signature gives. Those events are erased, and their ids give nothing away.
"""

import base64
import hmac
import json
import os
from collections.abc import Iterable, Mapping

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from rotulus.core.values.events import Payload
from rotulus.core.values.shared import Shared

_NONCE_BYTES = 12
_PADDED_BYTES = 1024  # the length would otherwise tell how many words the fact had


def seal(digests: Payload, secrets: Mapping[str, str]) -> tuple[Payload, str]:
    """`secrets` has each event's `Shared.holder_secret`, by its id. Gives the sealed digests and their key."""
    key, nonce, plain = ChaCha20Poly1305.generate_key(), os.urandom(_NONCE_BYTES), json.dumps(digests).encode()
    plain += b" " * (-len(plain) % _PADDED_BYTES)
    box = base64.b64encode(nonce + ChaCha20Poly1305(key).encrypt(nonce, plain, None)).decode()
    return {"box": box, "keys": {id: _masked(key, secret, box).hex() for id, secret in secrets.items()}}, key.hex()


def key_from(sealed: Payload, held: Iterable[Shared]) -> str:
    """The key of sealed digests, if one of these events unwraps it."""
    for event in held:
        key = _masked(bytes.fromhex(sealed["keys"][event.id]), event.holder_secret, sealed["box"]).hex()
        if opened(sealed, key) is not None:
            return key
    return ""


def opened(sealed: Payload, key: str) -> Payload | None:
    """Decrypt the digests. None without the right key."""
    try:
        box = base64.b64decode(sealed["box"])
        plain = ChaCha20Poly1305(bytes.fromhex(key)).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], None)
        return dict(json.loads(plain))
    except (InvalidTag, ValueError, TypeError, RecursionError):
        return None


def _masked(key: bytes, secret: str, box: str) -> bytes:
    mask = hmac.digest(bytes.fromhex(secret), box.encode(), "sha256")
    return bytes(one ^ other for one, other in zip(key, mask, strict=True))
