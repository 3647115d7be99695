"""The gzip in blocks that `bgzip` writes. Any gzip reader takes it, and tabix and bcftools can index it."""

import struct
import zlib
from collections.abc import Iterator

# The SAM specification fixes the header, and this much text always fits a block of 64 KiB.
_HEADER = b"\x1f\x8b\x08\x04\x00\x00\x00\x00\x00\xff\x06\x00BC\x02\x00"
_TEXT_IN_A_BLOCK = 0xFF00


def bgzf_blocks(text: bytes) -> Iterator[bytes]:
    """The compressed blocks, and then the empty one that marks the end."""
    for start in [*range(0, len(text), _TEXT_IN_A_BLOCK), len(text)]:
        part = text[start : start + _TEXT_IN_A_BLOCK]
        body = zlib.compress(part, wbits=-zlib.MAX_WBITS) + struct.pack("<II", zlib.crc32(part), len(part))
        yield _HEADER + struct.pack("<H", len(_HEADER) + 2 + len(body) - 1) + body
