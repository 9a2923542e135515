"""What happened to the pixels while an oracle answered."""

import zlib
from dataclasses import dataclass, field


@dataclass
class Trace:
    """With nothing in `own_work`, one call of a library got the inputs and its result is the answer."""

    own_work: str = ""
    functions: list[str] = field(default_factory=list)  # that were given pixels
    inputs: list[int] = field(default_factory=list)  # that reached them
    heard: int = 0  # a digest of all else that the libraries were told
    calls: int = 0  # of the cited function
    only_echoes: bool = False  # every call gave back one of its arguments

    def hear(self, words: str) -> None:
        self.heard = zlib.crc32(words.encode(errors="replace"), self.heard)
