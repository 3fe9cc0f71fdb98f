"""Synthetic districts: a world of twelve units, which keeps tests of whole runs quick."""

import numpy as np
import pandas as pd

import gbdimpute as gi

UNITS = pd.DataFrame(
    {
        "code": [f"D{i:02}" for i in range(12)],
        "province": ["north", "south", "east"] * 4,
        "population": 1000 * np.arange(10, 22),
    }
)


def rates(seed=0):
    values = np.exp(np.random.default_rng(seed).normal(3, 1, 8)).round(2)
    return pd.DataFrame({"code": UNITS["code"][:8], "year": 2010, "value": values})


def fit(table=None, model="median", **options):
    table = rates() if table is None else table
    return gi.impute(table, model, **{"units": UNITS, "per": 1000} | options)


def snapshot(folder):
    """Every file's bytes, and every subfolder, by relative path."""
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
