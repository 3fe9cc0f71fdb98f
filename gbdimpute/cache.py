"""A disk cache for slow arrays. It is safe to delete, damage, share or make read-only."""

from __future__ import annotations

import hashlib
import io
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from gbdimpute import __version__
from gbdimpute.files import atomic


def folder() -> Path:
    return Path(os.environ.get("GBDIMPUTE_CACHE") or user_cache_path("gbdimpute"))


def cached(compute: Callable[[], np.ndarray], label: str, source: np.ndarray) -> np.ndarray:
    """The result of `compute`, which must depend only on the settings in `label` and `source`."""
    about = f"{__version__} {np.__version__} {label} {source.shape} {source.dtype}"
    key = _digest(about.encode() + source.tobytes())
    path = folder() / f"{key.hex()}.npy"
    # A checksum follows the array, since a changed digit would otherwise load without complaint.
    with suppress(OSError):
        content = path.read_bytes()
        array, checksum = content[: -len(key)], content[-len(key) :]
        if checksum == _digest(key + array):
            return np.load(io.BytesIO(array), allow_pickle=False)
    result = compute()
    buffer = io.BytesIO()
    np.save(buffer, result, allow_pickle=False)
    with suppress(OSError), atomic(path) as scratch:
        scratch.write_bytes(buffer.getvalue() + _digest(key + buffer.getvalue()))
    return result


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
