"""Disease rates for every WHO Member State, with intervals that hold.

>>> import gbdimpute as gi
>>> fit = gi.impute(gi.example("tuberculosis"), per=100_000)
>>> fit.totals("who_region").shape[0]
6
"""

from gbdimpute.lazy import loader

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
__getattr__ = loader(__name__, _HOMES, ("filling", "records", "reference"))


def __dir__() -> list[str]:
    return __all__
