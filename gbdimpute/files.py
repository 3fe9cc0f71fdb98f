"""Writing files: whole or not at all, with users' text kept as text."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

STAGING_PREFIX = ".partial-"


@contextmanager
def staged(folder: str | Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds."""
    folder = Path(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=folder))
    try:
        yield scratch
        # The run's record moves last, so its presence means that the rest arrived.
        for file in sorted(scratch.iterdir(), key=lambda file: file.name == "run.json"):
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path = Path(path)
    with staged(path.parent) as scratch:
        yield scratch / path.name


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index. Text that a spreadsheet would run gets an apostrophe."""
    safe = table.rename(columns=_inert)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime"]):
        safe[name] = safe[name].map(_inert)
    safe.to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def _inert(cell: object) -> object:
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(tuple("=+-@\t\r")):
        return cell
    try:
        float(cell)
    except ValueError:
        return "'" + cell
    return cell
