"""Draws in the container that the installed ArviZ reads."""

from typing import Any

import arviz as az
import numpy as np
import xarray as xr

from gbdimpute.arrays import Floats


def to_arviz(parameters: dict[str, Floats], rates: xr.DataArray) -> Any:
    # A slash in a covariate's name would be read as a path between groups.
    variables = {name.replace("/", "_"): (("chain", "draw"), x) for name, x in parameters.items()}
    predictions = rates.expand_dims(chain=[0]).to_dataset()
    posterior = xr.Dataset(variables) if variables else predictions
    posterior = posterior.assign_coords(
        {d: np.arange(posterior.sizes[d]) for d in ("chain", "draw")}
    )
    groups: dict[str, Any] = {"posterior": posterior, "predictions": predictions}
    if az.__version__.startswith("0."):
        return az.InferenceData(**groups)
    return xr.DataTree.from_dict(groups)
