"""Long texts are stored compressed."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEADER = 18


def pack(text: str) -> bytes:
    return zstd.compress(text.encode(), level=1)


def unpack(blob: bytes) -> str:
    return zstd.decompress(blob).decode()


def unpacked_size(blob: bytes) -> int:
    """In bytes of UTF-8. It needs only the first `HEADER` bytes."""
    return zstd.get_frame_info(blob).decompressed_size or 0
