"""A fit as one netCDF file: labelled draws for any reader, and all that `load` needs besides."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5netcdf
import h5py
import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.files import atomic
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.wording import unit_text

FORMAT = "gbdimpute fit"
VERSION = 1
_TABLES = ("countries", "units", "evidence", "ledger", "decisions", "contributions", "balance")


def save(fit: Fit, path: str | Path) -> None:
    """Write format version 1, which `docs/exports.md` describes."""
    run = json.dumps(fit.run)
    tables = {name: _packed(getattr(fit, name)) for name in _TABLES}
    # Built in memory, as HDF5 does not recover from a failed write.
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        file.attrs.update(format=FORMAT, format_version=np.int32(VERSION), run=run)
        file.attrs["sha256"] = _checksum(run, fit.samples, fit.posterior, tables)
        _write_draws(file, fit)
        if fit.posterior:
            group, values = file.create_group("posterior"), np.stack(list(fit.posterior.values()))
            group.dimensions = dict(zip(("parameter", "chain", "step"), values.shape, strict=True))
            _put(group, "parameter", ("parameter",), np.array(list(fit.posterior), object))
            _put(group, "value", ("parameter", "chain", "step"), values)
        group = file.create_group("tables")
        for name, content in tables.items():
            group.dimensions[f"{name}_byte"] = len(content)
            _put(group, name, (f"{name}_byte",), np.frombuffer(content, np.uint8))
    with atomic(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())


def load(path: str | Path) -> Fit:
    """A fit that `Fit.save` or `--export netcdf` wrote. Nothing in the file is run or unpickled.

    >>> import tempfile, gbdimpute as gi
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gi.impute(gi.example("tuberculosis"), "median").save(f"{folder}/fit.nc")
    ...     gi.load(f"{folder}/fit.nc").draws.dims
    ('draw', 'country')
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give a saved fit, such as fit.nc.")
    with path.open("rb") as stream:
        try:
            with h5py.File(stream) as file:
                return _read(file, path)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # HDF5 and Arrow have many errors for a damaged file
            raise _unreadable(path) from error


def _write_draws(file: h5netcdf.File, fit: Fit) -> None:
    years = np.array(fit.run["years"], np.int32)
    axes = {"draw": np.arange(len(fit.samples), dtype=np.int32), "country": fit.units.index}
    if len(years) > 1:
        axes["year"] = years
    file.dimensions = {name: len(labels) for name, labels in axes.items()}
    for name, labels in axes.items():
        _put(file, name, (name,), np.asarray(labels))
    dimensions, shape = tuple(axes), [len(labels) for labels in axes.values()]
    rate = _put(file, "rate", dimensions, fit.samples.reshape(shape))
    rate.attrs.update(long_name=_text(fit.run["label"]), units=unit_text(fit.run))
    if fit.run["per"]:
        rate.attrs["per"] = fit.run["per"]
    if len(years) == 1:
        _put(file, "year", (), years[0])
        rate.attrs["coordinates"] = "year"
    _put(file, "country_name", ("country",), fit.units["country"].to_numpy())
    for name in ("status", "denominator"):
        _put(file, name, dimensions[1:], fit.countries[name].to_numpy().reshape(shape[1:]))


def _put(group: h5netcdf.Group, name: str, dimensions: tuple[str, ...], values: Any) -> Any:
    if values.dtype == object:
        texts = np.vectorize(_text, otypes=[object])(values)
        return group.create_variable(name, dimensions, h5py.string_dtype(), data=texts)
    # The draws of fixed and disease-free countries shrink to nothing.
    packing = {"compression": "gzip", "compression_opts": 1} if values.ndim > 1 else {}
    return group.create_variable(name, dimensions, data=values, **packing)


def _text(value: object) -> str:
    return str(value).replace("\0", "")


def _packed(table: pd.DataFrame) -> bytes:
    """As Parquet, which keeps a table's types and index where netCDF cannot."""
    # A Parquet column has one type, but the ledger's `row` holds both numbers and text.
    mixed = [name for name in table if table[name].dtype == object]
    encode = json.JSONEncoder(default=lambda number: number.item()).encode
    table = table.assign(**{name: [encode(cell) for cell in table[name]] for name in mixed})
    table.attrs = {"json_columns": mixed}
    return table.to_parquet(compression="zstd")


def _unpacked(content: bytes) -> pd.DataFrame:
    table = pd.read_parquet(io.BytesIO(content))
    for name in table.attrs.pop("json_columns"):
        table[name] = pd.Series(json.loads(f"[{','.join(table[name])}]"), table.index, object)
    return table


def _read(file: h5py.File, path: Path) -> Fit:
    if file.attrs.get("format") != FORMAT:
        raise _unreadable(path)
    if (found := int(np.ravel(file.attrs["format_version"])[0])) > VERSION:
        raise InputError(
            f"{path} is in format version {found}, and this release reads up to {VERSION}. "
            "Upgrade gbdimpute."
        )
    run, samples = file.attrs["run"], file["rate"][()].reshape(len(file["rate"]), -1)
    tables = {name: file["tables"][name][()].tobytes() for name in _TABLES}
    posterior = {}
    if "posterior" in file:
        names, values = file["posterior/parameter"].asstr()[()], file["posterior/value"][()]
        posterior = dict(zip(names, values, strict=True))
    if _checksum(run, samples, posterior, tables) != file.attrs["sha256"]:
        raise _unreadable(path)
    frames = {name: _unpacked(content) for name, content in tables.items()}
    return Fit(samples=samples, posterior=posterior, run=json.loads(run), **frames)


def _checksum(
    run: str, samples: np.ndarray, posterior: Mapping[str, np.ndarray], tables: Mapping[str, bytes]
) -> str:
    digest = hashlib.sha256("".join([run, *map(_text, posterior)]).encode())
    for values in (samples, *posterior.values()):
        digest.update(np.asarray(values, "<f8").tobytes())
    for content in tables.values():
        digest.update(content)
    return digest.hexdigest()


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is not a fit saved by gbdimpute, or it was damaged or edited since. "
        "Save it again with Fit.save or --export netcdf."
    )
