"""Imputers for holes in any table. Names load on first use, so `filling.pmm` stays light."""

from gbdimpute.lazy import loader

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
__getattr__ = loader(__name__, _HOMES)
