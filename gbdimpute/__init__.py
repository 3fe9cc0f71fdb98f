"""Disease rates for every WHO Member State, with intervals that hold.

>>> import gbdimpute as gi
>>> fit = gi.impute(gi.example("tuberculosis"), per=100_000)
>>> fit.totals("who_region").shape[0]
6
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `gbdimpute --help` imports nothing heavy.
_HOMES = {
    "impute": "workflows.imputing",
    "pymc_model": "workflows.imputing",
    "validate": "workflows.validating",
    "check": "workflows.checking",
    "demo": "workflows.runs",
    "batch": "workflows.batch",
    "load": "outputs.storage",
    "diff": "outputs.diff",
    "Options": "workflows.options",
    "Recipe": "models.recipes",
    "Fit": "outputs.fit",
    "Validation": "outputs.check",
    "example": "reference",
    "InputError": "errors",
    "FitError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("filling", "records", "reference"):
        return import_module(f"gbdimpute.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'gbdimpute' has no attribute {name!r}")
    return getattr(import_module(f"gbdimpute.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
