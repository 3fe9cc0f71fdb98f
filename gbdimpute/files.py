"""The package's own files. They are written whole or not at all, and users' text stays text."""

from __future__ import annotations

import errno
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gbdimpute.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

STAGING_PREFIX = ".partial-"
_LARGEST_SETTINGS = 1_000_000


@contextmanager
def staged(folder: str | Path, stale: Collection[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` only if the block succeeds.

    The `stale` files leave `folder` in the same step.
    """
    folder = Path(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = None
    try:
        scratch = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=folder))
        yield scratch
        _move_in(scratch, folder, stale)
    except OSError as error:
        # A full disk names no file, and the scratch folder's name means nothing to the user.
        if error.errno and STAGING_PREFIX in str(error.filename or STAGING_PREFIX):
            raise OSError(error.errno, os.strerror(error.errno), str(folder)) from error
        raise
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        if is_new:
            with suppress(OSError):  # unless it is empty
                folder.rmdir()


def _move_in(scratch: Path, folder: Path, stale: Collection[str]) -> None:
    """Old files all leave before a new one arrives, so even a kill never mixes two runs."""
    # The run's record leaves first and arrives last: its presence vouches for the rest.
    names = sorted((file.name for file in scratch.iterdir()), key=lambda name: name == "run.json")
    for name in names:
        if (folder / name).is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(folder / name))
    moves = [(scratch / name, folder / name) for name in names]
    if len(names) > 1 or stale:
        old = [name for name in dict.fromkeys([*names[::-1], *stale]) if (folder / name).is_file()]
        moves = [(folder / name, scratch / f".old-{name}") for name in old] + moves
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:  # Windows cannot move a file that is open in Excel
        for source, target in reversed(done):
            target.replace(source)
        raise


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path = Path(path)
    with staged(path.parent) as scratch:
        yield scratch / path.name


def clear_leftovers(folder: Path) -> None:
    """Remove what a killed run had staged. No other run may be writing to `folder`."""
    for scratch in folder.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table without its index. Text that a spreadsheet would run gets an apostrophe."""
    safe = table.rename(columns=_inert)
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime"]):
        if any(_is_live(cell) for cell in safe[name].unique()):
            safe[name] = safe[name].map(_inert)
    safe.to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def read_csv(path: Path, text: Collection[str]) -> pd.DataFrame:
    """What `write_csv` wrote, to the last digit. The `text` columns stay text, blanks and all."""
    import pyarrow as pa
    from pyarrow import csv

    # Arrow rounds correctly, which the parser of pandas does not in every version.
    arrow = csv.read_csv(
        pa.BufferReader(path.read_bytes()),
        csv.ReadOptions(use_threads=False),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=dict.fromkeys(text, pa.string()), null_values=[""]),
    )
    blank = [field.name for field in arrow.schema if field.type == pa.null()]
    table = arrow.to_pandas(use_threads=False).astype(dict.fromkeys(blank, float))
    for name in table.columns.intersection(list(text)):
        marked = [cell for cell in table[name].unique() if cell[:1] == "'" and _is_live(cell[1:])]
        table[name] = table[name].replace({cell: cell[1:] for cell in marked})
    return table


def read_toml(path: Path) -> dict[str, Any]:
    """A recipe or job file's contents."""
    try:
        if path.stat().st_size > _LARGEST_SETTINGS:
            raise InputError(f"{path} is over the limit of 1 MB for a settings file.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML saved as UTF-8: {error}.") from None


def _inert(cell: object) -> object:
    return f"'{cell}" if _is_live(cell) else cell


def _is_live(cell: object) -> bool:
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(tuple("=+-@\t\r")):
        return False
    if re.fullmatch(r"[-+/]+", cell):  # a test result, and no formula
        return False
    try:
        float(cell)
    except ValueError:
        return True
    return False
