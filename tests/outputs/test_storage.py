import pickle
from dataclasses import fields
from pathlib import Path

import districts
import h5py
import numpy as np
import pandas as pd
import pytest
import synthetic
import xarray as xr

import gbdimpute as gi

VERSION_1 = Path(__file__).parent / "saved" / "version_1.nc"


def assert_same(a, b):
    for each in fields(gi.Fit):
        ours, theirs = getattr(a, each.name), getattr(b, each.name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=each.name)
        else:
            np.testing.assert_equal(ours, theirs)
    assert list(a.posterior) == list(b.posterior)


def with_awkward_covariates():
    names = {"x0": "Santé / 1,000 (%)", "x1": "=1+1"}
    covariates = synthetic.covariates(3).rename(columns=names).assign(remark="text")
    options = {"covariates": covariates, "disease_free": ["ISL"], "include": list(names.values())}
    return gi.impute(synthetic.evidence("bounds", 20), "mixed", **options)


FITS = {
    "no parameters": districts.fit,
    "no denominators": lambda: districts.fit(units=districts.UNITS.drop(columns="population")),
    "several years": lambda: districts.fit(year="2009-2011"),
    "awkward covariates": with_awkward_covariates,
}


@pytest.mark.parametrize("kind", FITS)
def test_a_saved_fit_reloads_equal_and_opens_in_plain_xarray(kind, tmp_path):
    fit, path = FITS[kind](), tmp_path / "résultat.nc"
    fit.save(path)
    assert_same(fit, gi.load(path))
    pd.testing.assert_frame_equal(fit.totals(), gi.load(path).totals(), check_exact=True)
    with xr.open_dataset(path) as dataset:
        xr.testing.assert_equal(dataset["rate"], fit.draws)
        assert dataset["rate"].attrs["units"] == fit.draws.attrs["units"]
        np.testing.assert_equal(
            dataset["denominator"].to_numpy().ravel(), fit.countries["denominator"].to_numpy()
        )
    assert list(tmp_path.iterdir()) == [path]


def test_version_1_still_opens():
    fit = gi.load(VERSION_1)
    assert fit.draws.shape == (50, 12)
    assert fit.countries["reported"].dropna().tolist() == districts.rates()["value"].tolist()
    assert fit.totals("world")["denominator"].item() == districts.UNITS["population"].sum()
    assert "intercept" in fit.posterior
    assert "8 observed, 4 imputed" in fit.summary()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    path = tmp_path / "fit.nc"
    path.write_bytes(VERSION_1.read_bytes())
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 2
    with pytest.raises(gi.InputError, match=r"version 2.*Upgrade"):
        gi.load(path)


def test_foreign_and_damaged_files_are_refused(tmp_path):
    content = VERSION_1.read_bytes()
    assert b'"per": 1000.0' in content
    files = {
        "empty": b"",
        "cut": content[: len(content) // 2],
        "pickle": pickle.dumps({"rate": 1}),
        "one digit": content.replace(b'"per": 1000.0', b'"per": 9000.0'),
    }
    for name, damaged in files.items():
        (tmp_path / name).write_bytes(damaged)
    xr.Dataset({"rate": ("draw", [1.0])}).to_netcdf(tmp_path / "foreign", engine="h5netcdf")
    for path in tmp_path.iterdir():
        with pytest.raises(gi.InputError, match="not a fit saved by gbdimpute"):
            gi.load(path)
    with pytest.raises(gi.InputError, match="no such file"):
        gi.load(tmp_path / "absent.nc")
