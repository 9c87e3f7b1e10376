"""Arrays as stored bytes, and back."""

import zlib

import numpy as np
from numpy.typing import NDArray

from ..model.output import Floats

WEIGHT = np.dtype("<f8")
WARP = np.dtype("<f4")
WIDE = 2048
"""Bit errors of more bits than this are stored in two bytes each."""
_STEPS = 2**15 - 1


def pack_ids(ids: NDArray[np.int64]) -> bytes:
    gaps = ids.astype("<i4")
    gaps[1:] -= ids[:-1]
    return zlib.compress(gaps.tobytes(), 1)


def unpack_ids(data: bytes) -> NDArray[np.int64]:
    return np.frombuffer(zlib.decompress(data), "<i4").cumsum(dtype=np.int64)


def pack_single(values: NDArray[np.floating]) -> bytes:
    largest = np.finfo(WARP).max
    return np.minimum(np.maximum(values, -largest), largest).astype(WARP).tobytes()


def pack_bit_errors(values: NDArray[np.floating]) -> dict[str, float | bytes | None]:
    if len(values) <= WIDE:
        return {"scale": None, "bit_errors": pack_single(values)}
    scale = float(np.abs(values).max()) / _STEPS or 1.0
    return {"scale": scale, "bit_errors": np.rint(values / scale).astype("<i2").tobytes()}


def unpack_bit_errors(scale: float | None, data: bytes) -> Floats:
    if scale is None:
        return np.frombuffer(data, WARP).astype(np.float64)
    return np.frombuffer(data, "<i2") * scale


def checksum(*parts: bytes | memoryview) -> int:
    total = 0
    for part in parts:
        total = zlib.crc32(part, total)
    return total
