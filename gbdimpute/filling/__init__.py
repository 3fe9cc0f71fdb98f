"""Imputers for holes in any table. Names load on first use, so `filling.pmm` stays light."""

from importlib import import_module
from typing import Any

_HOMES = {
    "BayesianPCAImputer": "bpca",
    "ChainedImputer": "chained",
    "IMPUTERS": "methods",
    "Imputer": "base",
    "MissForestImputer": "missforest",
    "NeighbourImputer": "neighbours",
    "Schema": "schema",
    "SimpleImputer": "simple",
    "convergence": "settling",
    "make_imputer": "methods",
    "mean_of_pmm": "pmm",
    "plot_convergence": "settling",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
