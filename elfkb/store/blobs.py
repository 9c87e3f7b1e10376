"""Numbers and arrays as they are stored, and back."""

import math
import zlib

import numpy as np
from numpy.typing import NDArray

from ..model.output import Floats

WEIGHT = np.dtype("<f8")
WARP = np.dtype("<f4")
WIDE = 2048
"""Bit errors of more bits than this are stored in two bytes each."""
_STEPS = 2**15 - 1
_LARGEST = float(np.finfo(WARP).max)


def pack_ids(ids: NDArray[np.int64]) -> bytes:
    gaps = ids.astype("<i4")
    gaps[1:] -= ids[:-1]
    packer = zlib.compressobj(level=1, wbits=10, memLevel=3)  # Small, so quick to set up.
    return packer.compress(gaps.tobytes()) + packer.flush()


def unpack_ids(data: bytes) -> NDArray[np.int64]:
    return np.frombuffer(zlib.decompress(data), "<i4").cumsum(dtype=np.int64)


def pack_single(values: NDArray[np.floating]) -> bytes:
    return np.minimum(np.maximum(values, -_LARGEST), _LARGEST).astype(WARP).tobytes()


def pack_bit_errors(values: NDArray[np.floating]) -> tuple[float | None, bytes]:
    """The scale, if there is one, and the bytes."""
    if len(values) <= WIDE:
        return None, pack_single(values)
    if not math.isfinite(largest := float(np.abs(values).max())):
        return None, pack_single(values)
    scale = max(largest / _STEPS, float(np.finfo(values.dtype).tiny))
    return scale, np.rint(values / scale).astype("<i2").tobytes()


def unpack_bit_errors(scale: float | None, data: bytes) -> Floats:
    if scale is None:
        return np.frombuffer(data, WARP).astype(np.float64)
    return np.frombuffer(data, "<i2") * scale


def number(value: float | None) -> float:
    """SQLite stores NaN as NULL."""
    return math.nan if value is None else value


def checksum(*parts: bytes | memoryview) -> int:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total
