"""Whole-process CPU time and peak memory of a command. Needs a Unix."""

import os
import subprocess
import sys

GBDIMPUTE = [sys.executable, "-m", "gbdimpute"]


def measure(command, repeats=1):
    """The least CPU seconds of the repeats, and the peak megabytes."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    found = []
    for _ in range(repeats):
        process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, env=environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{command} failed")
        found.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(found)
