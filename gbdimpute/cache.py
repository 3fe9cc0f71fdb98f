"""A disk cache for slow arrays. It is safe to delete, damage, share or make read-only."""

from __future__ import annotations

import hashlib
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
    path = folder() / f"{hashlib.sha256(about.encode() + source.tobytes()).hexdigest()}.npz"
    # The archive's checksum catches a changed digit. Damage shows as many kinds of error.
    with suppress(Exception), path.open("rb") as file:
        return np.load(file, allow_pickle=False)["result"]
    result = compute()
    with suppress(OSError), atomic(path) as scratch:
        np.savez(scratch, result=result)
    return result
