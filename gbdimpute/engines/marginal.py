"""The `marginal` engine: effects integrated out in closed form, and only the SDs numerically."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from gbdimpute.arrays import Floats, Ints
from gbdimpute.engines import grid
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.direct import direct_rows, moments, sharpened
from gbdimpute.engines.integration import ROUGH, Pool, Precision, integrate
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.posterior import DRAWS, Posterior
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.engines.search import Search
from gbdimpute.engines.sites import Sites
from gbdimpute.engines.sweep import Sweep
from gbdimpute.errors import FitError
from gbdimpute.models.description import Model

_SD_DRAWS = 100


def fit(model: Model, seed: int, searcher: Callable[[Model], Search] = Search) -> Posterior:
    """The posterior of the targets, with joint draws."""
    rng, layout = np.random.default_rng(seed), Layout(model)

    def sample(each: Conditional, *_: Floats) -> tuple[Floats, Floats]:
        return each.sample(rng, DRAWS // _SD_DRAWS)

    if grid.applies(model):
        points, weight, mean, variance = grid.solve(model)
        quantiles = Quantiles.of_mixture(weight, mean, variance)
        diagnostics = {"integration": "grid", "points": len(points)}
        sites, sds = Sites.start(model.observations), _resampled(points, weight, rng)
        batches = [sample(sites.condition(layout, sds[c])) for c in layout.chunks(len(sds))]
        parts = tuple(map(np.concatenate, zip(*batches, strict=True)))
    else:
        search, count = searcher(model), len(model.targets)
        direct = direct_rows(model, search.sites.free)
        precision = replace(Precision.of(len(model.cell)), effective=_SD_DRAWS)
        sweep = Sweep(search, layout)
        pool = _pool(sweep, direct, None, rng, precision)
        rough = Quantiles.of_mixture(pool.weight, pool.mean[:count], pool.variance[:count])
        quantiles = sharpened(model, direct, rough, pool.weight, pool.mean, pool.variance)
        diagnostics = {
            "integration": "importance sampling",
            "points": len(pool.sds),
            "effective_points": round(float(pool.effective[0])),
            "monte_carlo_error": round(float(pool.error[0]), 4),
        }
        points, weight = pool.sds, pool.weight[0]
        sds = _resampled(points, weight, rng)
        parts = sweep.read(sample, sds)

    order = rng.permutation(DRAWS)
    draws, coefficients = (part.reshape(DRAWS, -1)[order] for part in parts)
    sds = _spread_out(sds.repeat(DRAWS // _SD_DRAWS, axis=0)[order], points, weight)
    parameters = {f"sd_{term.name}": sds[None, :, k] for k, term in enumerate(model.all_terms)}
    for j, name in enumerate(model.active_coefficients):
        parameters[name] = coefficients[None, :, j]
    return Posterior(quantiles, draws, parameters, {"engine": "marginal", **diagnostics})


def predict(
    model: Model,
    known: Floats,
    seed: int,
    rough: bool,
    searcher: Callable[[Model], Search] = Search,
) -> Quantiles:
    """New rows at the targets, each with the study terms and its own known variance."""
    if grid.applies(model):
        _, weight, mean, variance = grid.solve(model)
        return Quantiles.of_mixture(weight, mean, variance + known[:, None])
    rng, precision = np.random.default_rng(seed), ROUGH if rough else Precision.of(len(model.cell))
    pool = _pool(Sweep(searcher(model), Layout(model)), model.cell[:0], known, rng, precision)
    return Quantiles.of_mixture(pool.weight, pool.mean, pool.variance)


def _pool(
    sweep: Sweep,
    direct: Ints,
    known: Floats | None,
    rng: np.random.Generator,
    precision: Precision,
) -> Pool:
    search, layout = sweep.search, sweep.layout

    def reading(each: Conditional, correction: Floats) -> tuple[Floats, Floats, Floats]:
        mean, variance = moments(each, direct)
        if known is not None:
            variance = variance + search.model.row_variance(each.sds, known)
        return (each.log_likelihood + correction.sum(axis=1))[:, None], mean, variance

    integrand = partial(sweep.read, reading)
    owner = np.zeros(len(layout.target_slot), int)
    pool = integrate(search.prior, search.mode, integrand, owner, rng, precision)
    if pool.is_weak.any():
        raise FitError(
            f"Integration over the variances reached only {pool.effective.min():.0f} effective "
            f"points, with an error of {pool.error.max():.2f} predictive SDs."
        )
    return pool


def _spread_out(sds: Floats, points: Floats, weight: Floats) -> Floats:
    """Draws that repeat a few points keep their ranks, and take their margins from all points."""
    result, levels = np.empty(sds.shape), (np.arange(len(sds)) + 0.5) / len(sds)
    for k, column in enumerate(points.T):
        values, index = np.unique(column, return_inverse=True)
        mass = np.bincount(index, weight)
        ranked = sds[:, k].argsort(kind="stable")
        result[ranked, k] = np.interp(levels, mass.cumsum() - mass / 2, values)
    return result


def _resampled(points: Floats, weight: Floats, rng: np.random.Generator) -> Floats:
    positions = (rng.random() + np.arange(_SD_DRAWS)) / _SD_DRAWS
    return points[np.minimum(np.searchsorted(weight.cumsum(), positions), len(points) - 1)]
