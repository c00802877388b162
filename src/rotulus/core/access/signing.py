"""Ed25519 keys, named as did:key."""

import base64
import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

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

    def signed(self, document: Mapping[str, Any]) -> dict[str, Any]:
        value = self.sign(canonical(document, "signature", "issuer_delegation"))
        return {**document, "signature": {"alg": "ed25519", "value": value}}


def canonical(document: Mapping[str, Any], *left_out: str) -> bytes:
    kept = {name: value for name, value in document.items() if name not in left_out}
    return json.dumps(kept, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()


def is_signed_by(did: str, document: Mapping[str, Any]) -> bool:
    """Whether the document's `signature` is this key's. A malformed document gives False."""
    try:
        signature, data = document["signature"], canonical(document, "signature", "issuer_delegation")
        return signature["alg"] == "ed25519" and verifies(did, data, signature["value"])
    except (KeyError, TypeError, ValueError):
        return False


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
