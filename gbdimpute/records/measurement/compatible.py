"""Multiple imputation that is compatible with the analysis model, with measurement error."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from gbdimpute.errors import InputError
from gbdimpute.filling.base import Imputer, Table
from gbdimpute.filling.chained import ChainedImputer
from gbdimpute.filling.chains import Chains, Layout, Model, Visit
from gbdimpute.filling.linear import Regression, regress
from gbdimpute.filling.logistic import classify
from gbdimpute.filling.schema import Kinds
from gbdimpute.progress import track
from gbdimpute.records.measurement.analysis import ROUGHLY, OutcomeModel, Terms
from gbdimpute.records.measurement.coded import fit_coded, outcome_column
from gbdimpute.records.measurement.design import (
    LEAST_RELIABILITY,
    MeasurementError,
    Readings,
    first_guess,
    read_records,
    require_signal,
)

PROPOSALS = 3  # Metropolis steps for each hole in each sweep


class _EveryRow(Visit):
    """A visit that fits imputed cells as well as observed ones, as a Gibbs sampler must."""

    @property
    def y(self) -> np.ndarray:
        return self.chains.design[0, :, 0]  # only its length is read

    @property
    def known(self) -> np.ndarray:
        return np.arange(len(self.y))

    def gram(self) -> np.ndarray:
        return self.chains.gram.copy()


@dataclass(frozen=True)
class _Latent:
    """The true value given the other columns and its readings."""

    prior: Regression
    noise: np.ndarray
    readings: Readings

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        prior = self.prior
        mean = prior.centre + prior.scale * (rows @ prior.drawn[:, :, None])[:, :, 0]
        spread = (prior.scale * prior.sd[:, None]) ** 2
        mean, variance = self.readings.update(mean, spread, self.noise[:, None])
        return mean + np.sqrt(variance) * rng.standard_normal(mean.shape)


class CompatibleImputer(Imputer):
    """Impute a true value, and all other holes, from models that agree with the regression of
    `y` on `terms` (Bartlett et al. 2015; Keogh and Bartlett 2021).

    Each hole is proposed from the other columns and accepted by the likelihood of `y`, which is
    a class or, with `linear`, a number. `terms` default to all
    columns but the readings and proxies. New rows are filled without their outcome.

    >>> table = pd.DataFrame({"dose": np.random.default_rng(0).normal(size=200)})
    >>> imputer = CompatibleImputer(MeasurementError("dose", variance=0.2), m=2).fit(table)
    >>> list(next(imputer.draws()))
    ['dose', 'dose (as read)']
    """

    def __init__(
        self,
        error: MeasurementError,
        terms: Sequence[str] | None = None,
        linear: bool = False,
        m: int = 20,
        iterations: int = 15,
        seed: int = 0,
        kinds: Kinds | None = None,
    ) -> None:
        self.error, self.terms, self.linear = error, terms, linear
        self.m, self.iterations, self.seed, self.kinds = m, iterations, seed, kinds

    def fit(self, X: Table, y: Any = None) -> Self:
        if min(self.m, self.iterations) < 1:
            raise InputError("The numbers of imputations and iterations must be 1 or more.")
        self.training_, self.schema_, self.values_ = read_records(X, self.error, self.kinds)
        self.n_features_in_ = self.training_.shape[1]
        self.modelled_ = len(self.schema_.used) - len(self.error.readings)
        self.layout_ = Layout(first_guess(self.values_, self.modelled_), self.schema_.levels)
        self._training_draws = self._learn(y, self._rng(0))
        return self

    def _read(self, X: Table | None) -> tuple[pd.DataFrame, np.ndarray]:
        return super()._read(None if X is None else self.error.prepare(pd.DataFrame(X)))

    def _learn(self, y: Any, rng: np.random.Generator) -> np.ndarray:
        values, readings = self._split(self.values_)
        levels = self.schema_.levels[: self.modelled_]
        guess = first_guess(self.values_, self.modelled_)[:, : self.modelled_]
        self.inner_ = layout = Layout(guess, levels)
        names = self.schema_.names[: len(levels)]
        named: Any = self.terms or [name for name in names if name not in self.error.proxies]
        self.terms_ = Terms.of(named, self.schema_, layout)
        outcome, classes = self._outcome(y)
        starts = self._approximate(guess, outcome, classes)
        self.batches_: list[tuple[slice, dict[int, Model]]] = []
        parts, first = [], 0
        for size in track(list(layout.batches(len(values), self.m)), "Imputing"):
            start = np.array([next(starts) for _ in range(size)])
            chains = Chains(values, layout, size, None)
            for column in chains.incomplete:
                chains.put(column, start[:, chains.holes[column], column])
            if self.error.readings:
                self._start_latent(chains, readings, outcome, classes, rng)
            model = None if outcome is None else OutcomeModel(outcome, classes)
            for _ in range(self.iterations):
                models = self._sweep(chains, readings, model, rng)
            self.batches_.append((slice(first, first := first + size), models))
            parts.append(self._all_holes(chains, self.values_, models, rng))
        return np.vstack(parts)

    def _draw(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        (own, readings), parts = self._split(values), []
        for batch, models in self.batches_:
            chains = Chains(own, self.inner_, batch.stop - batch.start, rng)
            # A column that was whole in training gets its model when it is first needed.
            if lacking := [column for column in chains.incomplete if column not in models]:
                training = Chains(
                    self._split(self.values_)[0], self.inner_, len(chains.design), None
                )
                training.restore(self._hole_values(None)[batch])
                for column in lacking:
                    models[column] = _step(training, column, self._rng(2, batch.start, column))
            if isinstance(latent := models.get(0), _Latent):
                models = models | {0: replace(latent, readings=readings)}
            chains.apply(models, self.iterations, rng)
            parts.append(self._all_holes(chains, values, models, rng))
        return np.vstack(parts)

    def _split(self, values: np.ndarray) -> tuple[np.ndarray, Readings]:
        own = values[:, : self.modelled_].copy()
        if self.error.readings:
            own[:, 0] = np.nan
        return own, Readings.of(values[:, self.modelled_ :])

    def _outcome(self, y: Any) -> tuple[np.ndarray | None, int]:
        if y is None:
            return None, 0
        if self.linear:
            y = np.asarray(y, dtype=float)
            return (y - np.nanmean(y)) / np.nanstd(y), 0
        codes, classes = pd.factorize(pd.Series(np.asarray(y)))
        return (np.where(codes < 0, np.nan, codes), len(classes)) if len(classes) > 1 else (None, 0)

    def _approximate(
        self, values: np.ndarray, outcome: np.ndarray | None, classes: int
    ) -> Iterator[np.ndarray]:
        """Ordinary chained imputations with the outcome as a predictor. They are nearly draws
        from the posterior already, so few sweeps are needed even if few rows were validated."""
        columns = self.schema_.used[: self.modelled_]
        if outcome is not None:
            values, columns = np.c_[values, outcome], [*columns, outcome_column(classes)]
        imputer = ChainedImputer("linear", self.m, 5, seed=self.seed)
        return fit_coded(imputer, columns, values).complete()

    def _start_latent(
        self,
        chains: Chains,
        readings: Readings,
        outcome: np.ndarray | None,
        classes: int,
        rng: np.random.Generator,
    ) -> None:
        """Calibrate on a Bayesian bootstrap, with the outcome among the predictors."""
        extra = np.empty((len(readings.count), 0))
        if outcome is not None:
            model = OutcomeModel(outcome, classes)
            extra = np.c_[model.targets, model.known]
        draws, variance = [], self.error.variance
        for design in chains.design:
            others = np.delete(design, 1, axis=1)
            weights = rng.exponential(size=len(design))
            mean, spread, noise = readings.calibrate(np.c_[others, extra], weights, variance)
            mean, doubt = readings.update(mean, max(spread, LEAST_RELIABILITY * noise), noise)
            draws.append(rng.normal(mean, np.sqrt(doubt)))
        require_signal(self.error, *readings.calibrate(others, np.ones(len(others)), variance)[1:])
        chains.put(0, np.array(draws))

    def _sweep(
        self,
        chains: Chains,
        readings: Readings,
        outcome: OutcomeModel | None,
        rng: np.random.Generator,
    ) -> dict[int, Model]:
        models: dict[int, Model] = {}
        if outcome is not None:
            matrices = self.terms_.matrix(chains.design)
            slopes, sds = outcome.draw(matrices, rng)
            linear = matrices @ slopes
        for column in chains.incomplete:
            model: Any = _step(chains, column, rng)
            if column == 0 and self.error.readings:
                model = _Latent(model, self._noise(chains.draws[0], readings, rng), readings)
            models[column], holes = model, chains.holes[column]
            rows, moving = (
                Visit(chains, column).hole_rows,
                self.terms_.touching(chains.layout.blocks[column]),
            )
            propose = partial(model.draw, rows, rng)
            if outcome is None or not len(moving):
                chains.put(column, propose(), rows)
                continue
            part = partial(self._part, rows.copy(), column, moving, slopes[:, moving])
            rest = linear[:, holes] - part(chains.draws[column])
            draws = _metropolis(
                chains.draws[column],
                propose,
                lambda x: outcome.log_likelihood(rest + part(x), holes, sds),  # noqa: B023
                rng,
            )
            linear[:, holes] = rest + part(draws)
            chains.put(column, draws, rows)
        return models

    def _part(
        self, rows: np.ndarray, column: int, moving: np.ndarray, slopes: np.ndarray, x: np.ndarray
    ) -> np.ndarray:
        """What the terms that hold `column` add to the linear predictor when it is `x`."""
        rows[:, :, self.inner_.blocks[column]] = self.inner_.encode(column, x)
        return self.terms_.matrix(rows, moving) @ slopes

    def _noise(self, truth: np.ndarray, readings: Readings, rng: np.random.Generator) -> np.ndarray:
        if self.error.variance is not None:
            return np.full(len(truth), self.error.variance)
        squares = readings.squares.sum() + (truth - readings.mean) ** 2 @ readings.count
        return squares / rng.chisquare(readings.count.sum(), len(truth))

    def _all_holes(
        self, chains: Chains, values: np.ndarray, models: dict, rng: np.random.Generator
    ) -> np.ndarray:
        """The chains' holes, then the readings that were never taken."""
        parts = [chains.hole_values()]
        for cells in values.T[self.modelled_ :]:
            sd = np.sqrt(models[0].noise)[:, None]
            parts.append(rng.normal(chains.draws[0][:, np.isnan(cells)], sd))
        return np.hstack(parts)


def _step(chains: Chains, column: int, rng: np.random.Generator) -> Model:
    """A posterior draw of one column's model given the others, as all now stand."""
    visit = _EveryRow(chains, column)
    return classify(visit, rng, ROUGHLY) if chains.layout.levels[column] else regress(visit, rng)


def _metropolis(
    current: np.ndarray, propose: Callable, log_likelihood: Callable, rng: np.random.Generator
) -> np.ndarray:
    """Unlike rejection sampling, this costs the same however unlikely a row's outcome is."""
    height = log_likelihood(current)
    for _ in range(PROPOSALS):
        proposed = propose()
        new_height = log_likelihood(proposed)
        moves = rng.standard_exponential(current.shape) > height - new_height
        current, height = np.where(moves, proposed, current), np.where(moves, new_height, height)
    return current
