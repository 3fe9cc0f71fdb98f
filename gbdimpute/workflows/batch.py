"""`batch`: many diseases, each in its own folder, and tables over them all."""

import hashlib
import re
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gbdimpute.errors import InputError
from gbdimpute.files import clear_leftovers
from gbdimpute.inputs import Source
from gbdimpute.outputs import combined
from gbdimpute.outputs.combined import Batch
from gbdimpute.outputs.folder import FILES, protect
from gbdimpute.workflows.job_files import read_jobs
from gbdimpute.workflows.jobs import Job, clear
from gbdimpute.workflows.workers import LOCKS, locally, on_cluster

_PLAIN = re.compile(r"\w([\w .()+,-]{0,48}[\w)])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
_ASTRAY = (
    "The results do not match the job. An input changed while it ran, or the worker has other "
    "files or another version of gbdimpute."
)


def batch(
    jobs: Source,
    out: str | Path,
    *,
    split: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Batch:
    """Run a TOML job file, or one job for each value of a table's column `split`.

    Jobs whose results in `out` are up to date are skipped. A job that fails does not stop the
    others and raises nothing: see `Batch.failures`. `scheduler` is a Dask cluster's address.
    `options` are keys of a job, such as `model`, `per` or `report`, and apply to every job.

    >>> import tempfile, pandas as pd, gbdimpute as gi
    >>> table = pd.read_csv(gi.example("hiv_deaths")).assign(disease="HIV")
    >>> with tempfile.TemporaryDirectory() as out:
    ...     gi.batch(table, out, split="disease", model="median", report=False)
    <Batch: 1 of 1 jobs done.>
    """
    if workers is not None and (not isinstance(workers, int) or workers < 1 or scheduler):
        raise InputError("--workers is a whole number from 1 up, and does not go with --scheduler.")
    out, found = Path(out).absolute(), read_jobs(jobs, options | {"split": split})
    names = folder_names(job.name for job in found)
    plan = {out / name: job for name, job in zip(names, found, strict=True)}
    protect(
        {file for job in found for file in job.files()},
        [*(out / name for name in combined.FILES), *(f / name for f in plan for name in FILES)],
    )
    with _claimed(out, plan):
        pending = {folder: job for folder, job in plan.items() if not job.is_current(folder)}
        errors = _run(pending, out, workers, scheduler) if pending else {}
        outcomes = [(job.name, folder, errors.get(folder, "")) for folder, job in plan.items()]
        return combined.combine(out, outcomes, skipped=len(plan) - len(pending))


def folder_names(names: Iterable[str]) -> list[str]:
    """The names themselves where every system allows them and tells them apart, else stand-ins."""
    taken, folders = set(combined.FILES), []
    for name in names:
        folder = name
        while not _PLAIN.fullmatch(folder) or _DEVICE.fullmatch(folder) or _fold(folder) in taken:
            digest = hashlib.sha256(ascii(folder).encode()).hexdigest()[:8]
            folder = "-".join([*re.findall(r"\w+", name[:40]), digest])
        taken.add(_fold(folder))
        folders.append(folder)
    return folders


def _fold(name: str) -> str:
    return unicodedata.normalize("NFKD", name.upper()).casefold()


@contextmanager
def _claimed(out: Path, folders: Iterable[Path]) -> Iterator[None]:
    """The system drops a lock with its process, so a killed batch never blocks the next."""
    (out / LOCKS).mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / LOCKS / ".batch")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"Another batch is writing to {out}. Wait, or give another --out."
        ) from None
    try:
        yield
    finally:
        for folder in (out, *folders):
            clear_leftovers(folder)
        lock.release()
        shutil.rmtree(out / LOCKS, ignore_errors=True)
        with suppress(OSError):  # unless it is empty
            out.rmdir()


def _run(
    pending: dict[Path, Job], out: Path, workers: int | None, scheduler: str | None
) -> dict[Path, str]:
    """Returns the errors, by folder."""
    outcomes = on_cluster(pending, scheduler) if scheduler else locally(pending, workers)
    errors = {}
    with closing(outcomes):
        for count, (folder, error) in enumerate(outcomes, 1):
            for name in combined.FILES * (count == 1):  # they no longer match the folders
                (out / name).unlink(missing_ok=True)
            job = pending[folder]
            if error or not job.is_current(folder):
                errors[folder] = error or _ASTRAY
                with suppress(OSError):
                    clear(folder)
            status = "failed" if folder in errors else "done"
            print(f"[{count}/{len(pending)}] {job.name!r} {status}", file=sys.stderr, flush=True)
    return errors
