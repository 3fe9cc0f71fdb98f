"""`stack`: the `gp` prediction, moved halfway to that of extra trees which have seen it."""

from dataclasses import dataclass, replace

import numpy as np

from gbdimpute.arrays import Floats, Mask
from gbdimpute.engines.bayesian import Bayesian
from gbdimpute.engines.posterior import Posterior
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.errors import InputError
from gbdimpute.models.kernels import on_sphere
from gbdimpute.models.likeness import unit_covariates
from gbdimpute.progress import track

TREES = 50
_COPIES = 10  # of the kriging prediction among the features, so that most splits consider it


@dataclass(frozen=True)
class Stack(Bayesian):
    """Spread and joint ranks stay those of `gp`."""

    def __post_init__(self) -> None:
        data = self.data
        if len(data.span) > 1 or data.has_studies or not data.observations.is_positive.all():
            raise InputError(
                "stack needs one positive value for each country, all from one year. "
                "Use gp, which takes zeros, studies and years."
            )

    def fit(self) -> Posterior:
        posterior = super().fit()
        imputed = ~self.model.target_has_data
        moved = _halfway(posterior.quantiles[imputed], self._trees(self.no_rows)[imputed])
        return replace(posterior, quantiles=posterior.quantiles.replacing(imputed, moved))

    def predict(self, rows: Mask, *, rough: bool = False) -> Quantiles:
        return _halfway(self._refit(rows, rough), self._trees(rows)[self.data.row_unit[rows]])

    def leave_one_out(self) -> Quantiles:
        units = self.data.row_unit
        trees = [self._trees(units == unit)[unit] for unit in track(units, "Growing trees")]
        return _halfway(super().leave_one_out(), np.array(trees))

    def _trees(self, held_out: Mask) -> Floats:
        """Every unit's prediction."""
        from sklearn.ensemble import ExtraTreesRegressor

        units, _, outcome = self.chooser.unit_means(~held_out)
        kriging, table = self.chooser.kriging, self.data.units
        guess = kriging.extend(units, outcome[:, None])[:, 0]
        # Training units get their own leave-one-out prediction, as a new unit would.
        precision = kriging.solve(units, np.eye(len(units)))
        guess[units] -= precision @ outcome / precision.diagonal()
        known = table.reindex(columns=["latitude", "longitude", "population"]).fillna(0)
        features = [unit_covariates(self.data), known, on_sphere(*known.to_numpy(float).T[:2])]
        x = np.column_stack([*features, *[guess - outcome.mean()] * _COPIES])
        forest = ExtraTreesRegressor(
            TREES, max_features=0.33, min_samples_leaf=2, random_state=self.seed
        )
        return forest.fit(x[units], outcome).predict(x)


def _halfway(quantiles: Quantiles, trees: Floats) -> Quantiles:
    return Quantiles(quantiles.values + (trees - quantiles.median)[:, None] / 2)
