"""Decompression with a limit on the output's size, against compression bombs."""

import io
from typing import IO, Any

RATIO_MAX = 200  # text packs to a tenth or so, and a bomb to a thousandth or less
ANY_RATIO_BYTES_MAX = 4 << 20  # a small file may repeat itself
BEYOND = f"more than {RATIO_MAX} times its size"
BY_HAND = "Nothing was imported. If you trust it, unpack it yourself and import that."


class TooLarge(Exception):
    """The data exceeds its limit. Everything before the limit was read."""


def bounded(unpacker: Any, packed_bytes: int, most: float = float("inf")) -> IO[bytes]:
    return io.BufferedReader(
        _Bounded(unpacker, int(min(most, ANY_RATIO_BYTES_MAX + RATIO_MAX * packed_bytes))), 1 << 18
    )


class _Bounded(io.RawIOBase):
    def __init__(self, source: IO[bytes], most: int) -> None:
        self._source, self._left = source, most

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(min(len(buffer), self._left or 1))
        if len(data) > self._left:
            raise TooLarge
        self._left -= len(data)
        buffer[: len(data)] = data
        return len(data)
