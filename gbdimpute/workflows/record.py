"""What `run.json` holds: enough to tell whether two runs were the same, and to repeat one."""

import hashlib
import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute import __version__
from gbdimpute.inputs import Source
from gbdimpute.models.recipes import Recipe
from gbdimpute.workflows.loading import Loaded
from gbdimpute.workflows.options import SEVERAL, Options, listed

FILE_OPTIONS = ("covariates", "denominator", "disease_free", "units", "groups")
_LIBRARIES = ("numpy", "scipy", "pandas", "pymc", "arviz")
_version = cache(metadata.version)


def record(
    command: str, source: Source, options: Options, recipes: Sequence[Recipe], loaded: Loaded
) -> dict[str, Any]:
    data = loaded.data
    return {
        "command": command,
        "label": options.label or loaded.evidence.label,
        "years": list(data.years),
        "per": options.per and float(options.per),
        "denominator": loaded.denominator,
        "link": data.link.name,
        "whole": data.link.whole,
        "who_members": loaded.units.is_who,
        "groupings": list(loaded.units.groupings),
        "hierarchy": list(data.hierarchy),
        "covariates": list(data.covariate_names),
        "notes": list(loaded.notes),
        "seed": int(options.seed),
        "settings": _plain(vars(options)),
        "recipes": {
            recipe.label: _plain(asdict(recipe) | {"variants": None}) for recipe in recipes
        },
        "inputs": input_hashes(source, options),
        "versions": {"gbdimpute": __version__, "python": platform.python_version()}
        | {name: _version(name) for name in _LIBRARIES},
    }


def input_hashes(source: Source, options: Options) -> list[dict[str, str]]:
    """The role, name and SHA-256 of every file or table that the user gave."""
    hashes = []
    for role, item in _given(source, options):
        if isinstance(item, pd.DataFrame):
            digest = hashlib.sha256(item.to_csv().encode())
        else:
            with Path(item).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        hashes.append({"role": role, "name": _plain(item), "sha256": digest.hexdigest()})
    return hashes


def input_files(source: Source, options: Options) -> tuple[Path, ...]:
    given = [item for _, item in _given(source, options) if not isinstance(item, pd.DataFrame)]
    return tuple(Path(item).absolute() for item in given)


def _given(source: Source, options: Options) -> list[tuple[str, Source]]:
    given = [("data", source)]
    given += [(role, item) for role in FILE_OPTIONS for item in listed(getattr(options, role))]
    # os.path, unlike pathlib, takes a list of countries too long for a file name.
    return [
        (role, item)
        for role, item in given
        if isinstance(item, pd.DataFrame) or os.path.isfile(item or "")  # noqa: PTH113
    ]


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return "(a table)"
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, SEVERAL):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return str(value)
    return value.item() if isinstance(value, np.generic) else value
