"""Digests. Their library is loaded on first use: a hook that only reads would spend a tenth of its time on it."""


def sha256(data: bytes) -> bytes:
    import hashlib

    return hashlib.sha256(data).digest()
