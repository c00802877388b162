"""Ed25519 keys, named as did:key."""

import base64
from functools import lru_cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_PREFIX = "did:key:z"
_MULTICODEC = b"\xed\x01"
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_DID_CHARS = 56
_SIGNATURE_CHARS = 86


class Signer:
    def __init__(self, seed: bytes) -> None:
        self.seed, self._key = seed, Ed25519PrivateKey.from_private_bytes(seed)
        number, digits = int.from_bytes(_MULTICODEC + self._key.public_key().public_bytes_raw()), ""
        while number:
            number, digit = divmod(number, 58)
            digits = _BASE58[digit] + digits
        self.did = _PREFIX + digits

    def sign(self, data: bytes) -> str:
        """The signature, in unpadded base64url."""
        return _encoded(self._key.sign(data))


def verifies(did: str, data: bytes, signature: str) -> bool:
    """Whether the signature is valid. Malformed input gives False."""
    key = _public_key(did)
    if key is None or len(signature) != _SIGNATURE_CHARS:
        return False
    try:
        raw = base64.urlsafe_b64decode(signature + "==")
        key.verify(raw, data)
    except (InvalidSignature, ValueError):
        return False
    return _encoded(raw) == signature  # one signature has one spelling


def is_did(text: str) -> bool:
    return _public_key(text) is not None


def _encoded(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


@lru_cache(maxsize=1024)
def _public_key(did: str) -> Ed25519PublicKey | None:
    digits, number = did.removeprefix(_PREFIX), 0
    if len(did) != _DID_CHARS or digits == did or not set(digits) <= set(_BASE58):
        return None
    for digit in digits:
        number = number * 58 + _BASE58.index(digit)
    raw = number.to_bytes(36).lstrip(b"\0")
    is_ed25519 = len(raw) == 34 and raw.startswith(_MULTICODEC)
    return Ed25519PublicKey.from_public_bytes(raw[2:]) if is_ed25519 else None
