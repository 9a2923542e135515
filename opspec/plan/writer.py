"""The bytes that `core/reader.cpp` reads: 64-bit integers, texts and lists, behind a checksum and a header."""

import struct
import zlib
from collections.abc import Collection, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


class Writer:
    def __init__(self, header: str) -> None:
        self._bytes = bytearray()
        self.texts(header)

    def words(self, *words: int) -> None:
        self._bytes += struct.pack(f"<{len(words)}q", *words)

    def texts(self, *texts: str) -> None:
        for text in texts:
            encoded = text.encode(errors="replace")
            self.words(len(encoded))
            self._bytes += encoded

    def word_list(self, words: Collection[int]) -> None:
        self.words(len(words), *words)

    def listing(self, items: Collection[_Item]) -> Iterable[_Item]:
        """Start a list. The caller writes each item."""
        self.words(len(items))
        return items

    def sealed(self) -> bytes:
        return struct.pack("<q", zlib.crc32(self._bytes)) + self._bytes
