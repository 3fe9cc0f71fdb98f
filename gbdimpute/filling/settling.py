"""Whether the chains of a fitted `ChainedImputer` have settled."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gbdimpute.filling.chained import ChainedImputer

MOST_PANELS = 12


def convergence(imputer: ChainedImputer) -> pd.DataFrame:
    """For each filled column, how the mean of its draws behaves in the second half of the run.

    `rhat` compares chains (Gelman and Rubin 1992). `drift` is the common trend, in SDs between
    chains; `is_unsettled` marks either if it is large and beyond chance, and calls for more
    iterations. Under 2 chains or 4 iterations there is nothing to judge and the table is empty.
    """
    means = imputer.trace_[:, :, :, 0]
    m, iterations = means.shape[:2]
    filled = ~np.isnan(means[0, 0]) & (m > 1 and iterations > 3)
    names = [name for name, use in zip(imputer.schema_.names, filled, strict=True) if use]
    if not names:
        return pd.DataFrame(columns=["column", "rhat", "drift", "is_unsettled"])
    late = means[:, iterations // 2 :, filled]
    n, within = late.shape[1], late.var(axis=1, ddof=1).mean(axis=0) + 1e-300
    rhat = np.sqrt((n - 1) / n + late.mean(axis=1).var(axis=0, ddof=1) / within)
    change = late[:, -1] - late[:, 0]
    drift = change.mean(axis=0) / np.sqrt(late.var(axis=0, ddof=1).mean(axis=0) + 1e-300)
    is_real = abs(change.mean(axis=0)) > (3.5 + 20 / m) * change.std(axis=0, ddof=1) / np.sqrt(m)
    table = {
        "column": names,
        "rhat": rhat,
        "drift": drift,
        "is_unsettled": (is_real & (abs(drift) > 0.5)) | (rhat > 1.5 + 3 / m),
    }
    return pd.DataFrame(table)


def plot_convergence(imputer: ChainedImputer) -> Figure:
    """Each chain's mean and SD of the draws, by iteration, for the columns with most holes.
    Settled chains mingle and show no trend. A category is plotted by its level number."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, NullLocator

    holes = np.isnan(imputer.values_).sum(axis=0)
    shown = np.argsort(-holes, kind="stable")[: min(MOST_PANELS, (holes > 0).sum())]
    if not len(shown):
        raise InputError("Nothing was imputed, so there are no chains to plot.")
    # Fixed margins and few ticks: a layout engine would draw everything twice.
    height = 0.8 + 1.2 * len(shown)
    figure = Figure(figsize=(8, height))
    margins = {"left": 0.13, "right": 0.98, "top": 1 - 0.35 / height, "bottom": 0.5 / height}
    axes = figure.subplots(len(shown), 2, squeeze=False, gridspec_kw=margins | {"wspace": 0.25})
    iterations = 1 + np.arange(imputer.trace_.shape[1])
    for row, column in enumerate(shown):
        for side, panel in enumerate(axes[row]):
            panel.plot(iterations, imputer.trace_[:, :, column, side].T, ".-", lw=0.8, ms=2)
            panel.yaxis.set_major_locator(MaxNLocator(3))
            is_last = row == len(shown) - 1
            panel.xaxis.set_major_locator(MaxNLocator(integer=True) if is_last else NullLocator())
        axes[row, 0].set_ylabel(str(imputer.schema_.names[column])[:20], parse_math=False)
    for top, bottom, title in zip(axes[0], axes[-1], ["Mean of draws", "SD of draws"], strict=True):
        top.set_title(title)
        bottom.set_xlabel("Iteration")
    return figure
