"""Country indicators made ready for a model. Selection, which needs numba, is in `selection`."""

from gbdimpute.covariates.pipeline import Covariates, prepare

__all__ = ["Covariates", "prepare"]
