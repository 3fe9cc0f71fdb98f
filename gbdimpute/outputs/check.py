"""The result of `validate`."""

from __future__ import annotations

import html
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gbdimpute.outputs.fit import Fit
from gbdimpute.validation.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """How well each model predicts countries that it has not seen.

    Attributes:
        loo: Each row of evidence under each model, predicted without its country.
        scores: One row for each model.
        comparisons: Every pair of models, on the log and rate scales.
        coverage: Coverage and error by region and income group.
        selection: How often each covariate was selected.
        stress: Scores with whole regions, and with the poorer countries, held out.
        learning_curve: Error against the number of countries with data, if asked for.
        fits: Each model fitted to all rows. With `quick`, this and `stress` are empty.
        verdict: Which model to use, and why.
    """

    loo: pd.DataFrame
    scores: pd.DataFrame
    comparisons: pd.DataFrame
    coverage: pd.DataFrame
    selection: pd.DataFrame
    stress: pd.DataFrame
    learning_curve: pd.DataFrame
    fits: dict[str, Fit]
    verdict: Verdict
    units: pd.DataFrame
    ledger: pd.DataFrame
    decisions: pd.DataFrame
    run: dict[str, Any]

    def to_frame(self) -> pd.DataFrame:
        return self.scores.copy()

    def totals(self) -> pd.DataFrame:
        """World and subregion totals under each model."""
        levels = ["world", *self.run["hierarchy"][-1:]]
        tables = {
            name: fit.totals(*levels) for name, fit in self.fits.items() if fit.has_denominators
        }
        if not tables:
            return pd.DataFrame()
        return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)

    def report(self, path: str | Path) -> None:
        """One self-contained HTML page, with the estimates of the recommended model."""
        from gbdimpute.outputs.report.page import write_report

        write_report(path, None, self)

    def plot_predictions(self, model: str | None = None) -> Figure:
        """Observed against held-out predicted rates, by default of the recommended model."""
        from gbdimpute.outputs.figures.accuracy import predictions

        return predictions(self, model)

    def plot_comparison(self) -> Figure:
        """Each model's error and coverage."""
        from gbdimpute.outputs.figures.accuracy import comparison

        return comparison(self)

    def plot_calibration(self) -> Figure:
        """Nominal against achieved coverage, at every level."""
        from gbdimpute.outputs.figures.accuracy import calibration

        return calibration(self)

    def plot_learning_curve(self) -> Figure:
        """Error against the number of countries with data."""
        from gbdimpute.outputs.figures.accuracy import learning_curve

        return learning_curve(self)

    def _headline(self) -> pd.DataFrame:
        return self.scores[["model", "n", "mae_log", "mae_rate", "coverage", "interval_score"]]

    def summary(self) -> str:
        table = self._headline().to_string(index=False, float_format="{:.3g}".format)
        return f"{table}\n\n{self.verdict}"

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        table = self._headline().to_html(index=False, float_format="{:.3g}".format)
        return f"<p>{html.escape(str(self.verdict))}</p>{table}"
