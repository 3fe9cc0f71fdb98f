"""Running jobs: in this process, in joblib's workers or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Generator
from concurrent.futures import BrokenExecutor
from pathlib import Path

from filelock import FileLock
from threadpoolctl import threadpool_limits

from gbdimpute.errors import FitError, InputError
from gbdimpute.workflows.jobs import Job

LOCKS = ".locks"
Outcomes = Generator[tuple[Path, str], None, None]  # each job's folder and its error, if any
_DIED = "Its worker process died, perhaps for lack of memory."
# A Dask worker may have several threads, but thread limits, PyMC and matplotlib are per process.
_TURN = threading.Lock()


def attempt(folder: Path, job: Job) -> tuple[Path, str]:
    try:
        # The worker of a killed batch may still be finishing this job.
        with _TURN, FileLock(folder.parent / LOCKS / folder.name), threadpool_limits(1):
            job.run(folder)
    except (InputError, FitError) as error:
        return folder, str(error)
    except OSError as error:
        return folder, f"{error.filename or folder}: {error.strerror or error}."
    except Exception as error:  # one job must not end the others
        return folder, f"{type(error).__name__}: {error}"
    return folder, ""


def locally(jobs: dict[Path, Job], workers: int | None) -> Outcomes:
    from joblib import Parallel, cpu_count, delayed

    workers = min(workers or min(cpu_count(), 8), len(jobs))
    if workers <= 1:
        yield from (attempt(*each) for each in jobs.items())
        return
    # Loky's workers never import the caller's script, so that needs no main guard.
    settings = {"initializer": _start_worker, "initargs": (os.getpid(),), "batch_size": 1}
    settings["max_nbytes"] = None  # else large tables become read-only files, which a kill leaves
    left, suspects = dict(jobs), 0
    while left:
        group = list(left)[: 1 if suspects else None]
        suspects = max(suspects - 1, 0)
        pool = Parallel(workers, "loky", "generator_unordered", **settings)
        try:
            for folder, error in pool(delayed(attempt)(each, jobs[each]) for each in group):
                del left[folder]
                yield folder, error
        except BrokenExecutor:
            # A dead worker takes the pool with it. Those that were running now go one at a time.
            if len(group) > 1:
                suspects = workers
            else:
                del left[group[0]]
                yield group[0], _DIED


def _start_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # Windows goes on reporting a dead parent
        threading.Thread(target=follow, daemon=True).start()


def on_cluster(jobs: dict[Path, Job], scheduler: str) -> Outcomes:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install "gbdimpute[dask]".') from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler} ({error}).") from None
    with client:
        futures = client.map(attempt, list(jobs), list(jobs.values()), pure=False)
        folders = dict(zip(futures, jobs, strict=True))
        for future in as_completed(futures, loop=client.loop):
            try:
                yield future.result()
            except Exception as error:  # a worker that keeps dying, or lacks the package
                yield folders[future], f"{type(error).__name__}: {error}"
