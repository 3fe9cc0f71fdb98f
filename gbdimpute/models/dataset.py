"""Everything that a country model may learn from."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from gbdimpute.arrays import Floats, Ints
from gbdimpute.covariates import Covariates
from gbdimpute.models.likelihood import Observations, observe
from gbdimpute.models.links import Link

# Below these, a spread between units cannot be told at all.
FEWEST_UNITS = 4
FEWEST_POSITIVE = 3
DECISION_COLUMNS = ["step", "subject", "decision", "reason"]


@dataclass(frozen=True)
class Dataset:
    """Checked evidence with its units and covariates.

    Attributes:
        units: The units to model, by code, with their groupings and coordinates.
        hierarchy: Nested groupings, coarse to fine.
        rows: The evidence, in an order that does not depend on the file's or on any value.
        years: The years to estimate.
        span: Those years and the rows' years, in order; `covariates` covers them all.
        limit: The user's censoring limit for bare zeros.
        adjust: Study-level columns of `rows`, each with the level to predict at.
        is_sample: Whether each figure estimates its unit's rate from a sample of records.
    """

    units: pd.DataFrame
    hierarchy: tuple[str, ...]
    rows: pd.DataFrame
    years: tuple[int, ...]
    span: tuple[int, ...]
    covariates: Covariates | None = None
    link: Link = field(default_factory=Link)
    limit: float | None = None
    adjust: dict[str, str] = field(default_factory=dict)
    is_sample: bool = False

    @cached_property
    def observations(self) -> Observations:
        return observe(self.rows, self.link, self.limit)

    @cached_property
    def rounding(self) -> float | None:
        """Half the values' last digit, if that bounds a bare zero or 100% far more tightly than
        the nearest other value does, as for a coverage of 0% where the next lowest is 33%.
        """
        rows, values = self.observations, self.rows["value"].dropna().to_numpy(float)
        steps = (
            step
            for step in (1, 0.1, 0.01)
            if np.allclose(values / step, (values / step).round(), 0, 1e-6)
        )
        if (step := next(steps, None)) is None or not rows.bare.any():
            return None
        gaps = np.abs(self.link.inverse(rows.value) - self.rows["value"].to_numpy(float))[rows.bare]
        is_coarse = np.median(values[values > 0]) <= 1000 * step
        return step / 2 if is_coarse and gaps.max() > 10 * step else None

    @cached_property
    def row_unit(self) -> Ints:
        return self.units.index.get_indexer(self.rows["iso3"])

    @cached_property
    def row_year(self) -> Ints:
        """Positions in `span`."""
        return np.searchsorted(self.span, self.rows["year"].to_numpy())

    @cached_property
    def has_studies(self) -> bool:
        """Whether rows are studies of a rate, rather than the national figures themselves."""
        labelled = (self.rows["study"] != "").any()
        return bool(self.adjust or labelled or self.rows.duplicated(["iso3", "year"]).any())

    @cached_property
    def covariate_values(self) -> Floats:
        """Units x span x covariates."""
        if self.covariates is None:
            return np.empty((len(self.units), len(self.span), 0))
        return self.covariates.values

    @property
    def covariate_names(self) -> tuple[str, ...]:
        return self.covariates.names if self.covariates else ()

    def codes(self, grouping: str) -> Ints:
        """Each unit's group as a number. The grouping `world` holds them all."""
        if grouping == "world":
            return np.zeros(len(self.units), int)
        return pd.factorize(self.units[grouping], sort=True)[0]
