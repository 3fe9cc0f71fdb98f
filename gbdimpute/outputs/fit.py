"""The result of `impute`."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gbdimpute.arrays import Floats
from gbdimpute.errors import InputError
from gbdimpute.outputs import sensitivity
from gbdimpute.outputs.totals import COLUMNS, totals
from gbdimpute.outputs.wording import (
    number_text,
    percent_text,
    range_text,
    unit_text,
    vagueness_text,
    years_text,
)

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

    from gbdimpute.outputs.check import Validation


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """Every country's rate, with joint draws and the record of how they were made.

    Attributes:
        countries: One row for each country and year.
        samples: Draws x rows of `countries`. `draws` has them with labels.
        units: The countries' groupings and coordinates, by code.
        evidence: The rows that the model saw.
        ledger: Every input row: used, converted or set aside, and why.
        decisions: Every automatic decision.
        contributions: For imputed countries, the factors that multiply to the median.
        balance: Covariates of the countries with and without data.
        posterior: Chains x draws of each SD and coefficient.
        run: Settings, priors, diagnostics, versions and input hashes, as in `run.json`.
    """

    countries: pd.DataFrame
    samples: Floats
    units: pd.DataFrame
    evidence: pd.DataFrame
    ledger: pd.DataFrame
    decisions: pd.DataFrame
    contributions: pd.DataFrame
    balance: pd.DataFrame
    posterior: dict[str, Floats]
    run: dict[str, Any]

    def to_frame(self) -> pd.DataFrame:
        return self.countries.copy()

    @cached_property
    def draws(self) -> xr.DataArray:
        """Draw x country, and x year when several were estimated. A copy, safe to change."""
        import xarray as xr

        codes, years = np.array(self.units.index, str), self.run["years"]
        draws = xr.DataArray(
            self.samples.reshape(len(self.samples), len(codes), len(years)).copy(),
            dims=("draw", "country", "year"),
            coords={"draw": np.arange(len(self.samples)), "country": codes, "year": years},
            name="rate",
            attrs={"label": self.run["label"], "units": unit_text(self.run)},
        )
        return draws.squeeze("year") if len(years) == 1 else draws

    @property
    def parameters(self) -> pd.DataFrame:
        """Each SD and coefficient on the link scale, with its prior."""
        rows = [
            (name, *np.quantile(draws, [0.5, 0.025, 0.975]), self.run["priors"].get(name, ""))
            for name, draws in self.posterior.items()
        ]
        return pd.DataFrame(rows, columns=["parameter", "median", "lower", "upper", "prior"])

    @property
    def has_denominators(self) -> bool:
        return bool(self.countries["denominator"].notna().any())

    def in_year(self, year: int | None = None) -> Fit:
        """The estimates and draws of one year, by default the last."""
        years = self.run["years"]
        if year is not None and year not in years:
            known = years_text(self.run)
            raise InputError(f"The year {year!r} was not estimated. Choose from {known}.")
        if len(years) == 1:
            return self
        run = self.run | {"years": [int(year or years[-1])]}
        rows = (self.countries["year"] == run["years"][0]).to_numpy()
        countries = self.countries[rows].reset_index(drop=True)
        terms = self.contributions[self.contributions["year"] == run["years"][0]]
        samples = self.samples[:, rows]
        return replace(self, countries=countries, contributions=terms, samples=samples, run=run)

    def totals(self, *by: str | pd.Series) -> pd.DataFrame:
        """Rates and cases for `world`, a grouping, or your own Series of groups by code.

        With no argument: the world and every grouping. Without `per` there are no case counts.
        """
        if not by and not self.has_denominators:
            return pd.DataFrame(columns=COLUMNS)
        return self._totals(self.samples, by or ("world", *self.run["groupings"]))

    def sensitivity(
        self, *by: str | pd.Series, factors: Sequence[float] = (0.5, 1, 2)
    ) -> pd.DataFrame:
        """Totals (the world's by default) were the imputed rates `factors` times as high."""
        if not all(0 < factor < np.inf for factor in factors):
            raise InputError(f"The factors must be positive, not {factors}.")
        tables = [self._totals(sensitivity.shifted(self, f), by or ("world",)) for f in factors]
        return (
            pd.concat(tables, keys=factors, names=["factor"]).reset_index(0).reset_index(drop=True)
        )

    def tipping_points(self, threshold: float | None = None) -> pd.DataFrame:
        """The factors on the imputed rates that would overturn a conclusion; empty if none does.

        The conclusions are the overall interval, the highest region and, if given, which side of
        `threshold` the overall rate lies on.
        """
        self._need_denominators()
        return sensitivity.tipping_points(self.in_year(), threshold)

    def missingness(self) -> pd.DataFrame:
        """Who has data, by region and income. `balance` compares their covariates."""
        return sensitivity.missingness(self.in_year())

    def priorities(self) -> pd.DataFrame:
        """Where one new study would narrow the overall total most, and by what share."""
        self._need_denominators()
        return sensitivity.priorities(self.in_year())

    def _totals(self, samples: Floats, levels: Sequence[str | pd.Series]) -> pd.DataFrame:
        self._need_denominators()
        return totals(self.countries, samples, list(map(self.groups, levels)), self.run["per"])

    def _need_denominators(self) -> None:
        if not self.has_denominators:
            raise InputError("Totals need each unit's population. Give --denominator FILE.")

    def groups(self, level: str | pd.Series) -> pd.Series:
        """Each country's group, by code."""
        if isinstance(level, pd.Series):
            if len(unknown := level.index.difference(self.units.index)):
                raise InputError(f"Unknown codes in the grouping: {', '.join(map(str, unknown))}.")
            if level.index.has_duplicates:
                raise InputError("The grouping lists a code twice. Give each code one group.")
            return level.rename(level.name or "custom")
        if level == "world":
            return pd.Series("world", self.units.index, name="world")
        if level not in self.run["groupings"]:
            known = ", ".join(["world", *self.run["groupings"]])
            raise InputError(f"Unknown grouping {level!r}. Choose from {known}.")
        return self.units[level]

    def to_arviz(self) -> Any:
        """The parameters as `posterior`, and the countries' draws as `predictions`."""
        from gbdimpute.outputs.arviz import to_arviz

        return to_arviz(self.posterior, self.draws)

    def save(self, path: str | Path) -> None:
        """As netCDF, with labelled draws for any netCDF reader. `gbdimpute.load` reads it all."""
        from gbdimpute.outputs.storage import save

        save(self, path)

    def export(self, path: str | Path) -> None:
        """The tables as `.xlsx`, or the country table as `.csv` or `.parquet`."""
        from gbdimpute.outputs.exports import export

        export(self, path)

    def report(self, path: str | Path, check: Validation | None = None) -> None:
        """One self-contained HTML page, with the evidence of `check` if it is given."""
        from gbdimpute.outputs.report.page import write_report

        write_report(path, self, check)

    def plot_map(self, what: str = "estimate", year: int | None = None) -> Figure:
        """A world map of `estimate`, `uncertainty` or `tier`."""
        from gbdimpute.outputs.figures.maps import world_map

        return world_map(self, what, year)

    def plot_intervals(self, year: int | None = None) -> Figure:
        """The imputed countries' medians and intervals."""
        from gbdimpute.outputs.figures.rates import intervals

        return intervals(self, year)

    def plot_trend(self, *countries: str) -> Figure:
        """Rates over the estimated years: of these countries, else of the world and its regions."""
        from gbdimpute.outputs.figures.rates import trend

        return trend(self, countries)

    def summary(self) -> str:
        """The headline, in a few lines."""
        run, counts = self.run, self.countries.drop_duplicates("iso3")["status"].value_counts()
        status = ", ".join(f"{n} {name.replace('_', '-')}" for name, n in counts.items())
        lines = [f"{run['label']}, {years_text(run)}, by {run['model']}: {status}."]
        if self.has_denominators:
            world = self.totals("world").iloc[-1]
            lines.append(
                f"Overall in {world.year}: {number_text(world.rate_median)} (95% interval "
                f"{range_text(world.rate_lower, world.rate_upper)}) {unit_text(run)}, "
                f"{percent_text(world.imputed_share)} of it imputed."
            )
            lines += vagueness_text(world.rate_lower, world.rate_upper)
        return "\n".join([*lines, *run["notes"]])

    def __repr__(self) -> str:
        return f"<Fit: {self.summary()}>"

    def _repr_html_(self) -> str:
        table = self.countries.iloc[:, :9].to_html(
            max_rows=12, index=False, float_format="{:.3g}".format, na_rep=""
        )
        return f"<p>{html.escape(self.summary()).replace(chr(10), '<br>')}</p>{table}"
