"""Cost, memory and repeatability of a large batch: `python benchmarks/batch.py [JOBS]`.

Each synthetic job has 40 countries; every fourth is fitted by `random` and the rest by `median`.
Needs Linux and the dask extra.
"""

from __future__ import annotations

import hashlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from gbdimpute import reference


def write_jobs(folder: Path, count: int) -> Path:
    rng, text = np.random.default_rng(0), "[defaults]\nper = 100_000\nreport = false\n"
    for number in range(count):
        codes = rng.choice(reference.members().index, 40, replace=False)
        table = pd.DataFrame({"iso3": codes, "year": 2015, "value": rng.lognormal(2, 1, 40)})
        table.to_csv(folder / f"{number}.csv", index=False)
        model = "median" if number % 4 else "random"
        text += f'[[job]]\nname = "job {number}"\ndata = "{number}.csv"\nmodel = "{model}"\n'
    (folder / "jobs.toml").write_text(text, encoding="utf-8")
    return folder / "jobs.toml"


def run(jobs: Path, out: str, *options: str, kill_after: int = 0) -> tuple[float, float]:
    """CPU seconds of the command with its workers, and the megabytes of the largest process."""
    command = [sys.executable, "-m", "gbdimpute", "batch", jobs, "--out", out, *options]
    process = subprocess.Popen(
        command, cwd=jobs.parent, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    for line in process.stderr:  # ends only when the workers have gone too
        if line.startswith(f"[{kill_after}/"):
            process.kill()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == (-9 if kill_after else 0), line
    return cost(usage)


def cost(usage: resource.struct_rusage) -> tuple[float, float]:
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def on_dask(jobs: Path) -> tuple[float, float]:
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        costs = [run(jobs, "dask", "--scheduler", cluster.scheduler_address)]
        costs += map(cost, client.run(resource.getrusage, resource.RUSAGE_SELF).values())
    seconds, megabytes = zip(*costs, strict=True)
    return sum(seconds), max(megabytes)


def contents(folder: Path) -> dict[Path, bytes | bool]:
    return {
        path.relative_to(folder): path.is_file() and hashlib.sha256(path.read_bytes()).digest()
        for path in folder.rglob("*")
    }


def main(folder: Path, count: int) -> None:
    def show(label: str, out: str, usage: tuple[float, float]) -> None:
        is_same = contents(folder / out) == contents(folder / "one") if out else "-"
        print(f"{label:32}{usage[0]:7.1f} s{usage[1]:6.0f} MB   same files: {is_same}", flush=True)

    quarter = write_jobs(folder, count // 4)
    show(f"{count // 4} jobs, one worker", "", run(quarter, "quarter", "--workers", "1"))
    jobs = write_jobs(folder, count)
    show(f"{count} jobs, one worker", "", run(jobs, "one", "--workers", "1"))
    show("two workers", "two", run(jobs, "two", "--workers", "2"))
    show("again, nothing changed", "two", run(jobs, "two", "--workers", "2"))
    show("Dask, two workers", "dask", on_dask(jobs))
    run(jobs, "killed", "--workers", "2", kill_after=count // 2)
    whole = contents(folder / "one")
    found = contents(folder / "killed").items()
    visible = [(path, digest) for path, digest in found if "/." not in f"/{path}"]
    print(f"half-written files after kill -9: {sum(whole[p] != digest for p, digest in visible)}")
    show("rerun after kill -9 half way", "killed", run(jobs, "killed", "--workers", "2"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 200)
