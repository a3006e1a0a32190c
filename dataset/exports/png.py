"""Drawn images as PNG files.

Pillow tries every filter on every row, which takes four times as long and makes line drawings larger.
"""

import struct
import zlib
from collections.abc import Iterator

import numba
import numpy as np
from numpy.typing import NDArray

from ..features.raster import Images

_COLOUR_TYPES = {1: 0, 3: 2}  # By the count of channels: grey, RGB.


def png_files(images: Images, phases: int) -> Iterator[bytes]:
    """Yield each image in 8 bits, with its phases from left to right."""
    count, planes, height, width = images.shape
    channels = planes // phases
    header = _chunk(b"IHDR", struct.pack(">IIBBxxx", phases * width, height, 8, _COLOUR_TYPES[channels]))
    for rows in _scanlines(images.reshape(count, phases, channels, height, width)):
        pixels = _chunk(b"IDAT", zlib.compress(rows.data, 1))
        yield b"\x89PNG\r\n\x1a\n" + header + pixels + _chunk(b"IEND", b"")


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


@numba.njit(cache=True, nogil=True)
def _scanlines(images: Images) -> NDArray[np.uint8]:
    """Each row begins with a zero, for no filter."""
    count, phases, channels, height, width = images.shape
    rows = np.zeros((count, height, 1 + phases * width * channels), np.uint8)
    for image, phase, channel, row in np.ndindex(count, phases, channels, height):
        values, line = images[image, phase, channel, row], rows[image, row, 1 + phase * width * channels + channel :]
        for column in range(width):
            line[np.uint64(column * channels)] = np.int32(values[column] * np.float32(255) + np.float32(0.5))
    return rows
