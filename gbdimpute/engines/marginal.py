"""The `marginal` engine: effects integrated out in closed form, and only the SDs numerically."""

from dataclasses import replace

import numpy as np

from gbdimpute.arrays import Floats, Ints, Mask
from gbdimpute.engines import grid
from gbdimpute.engines.conditional import Conditional
from gbdimpute.engines.direct import direct_rows, moments, sharpened
from gbdimpute.engines.integration import AIM, Pool, find_mode, integrate
from gbdimpute.engines.layout import Layout
from gbdimpute.engines.posterior import DRAWS, Posterior
from gbdimpute.engines.quantiles import Quantiles
from gbdimpute.engines.sites import Sites
from gbdimpute.errors import FitError
from gbdimpute.models.description import Model
from gbdimpute.models.priors import JointPrior
from gbdimpute.progress import track

_SD_DRAWS = 100
_NEAR_ENOUGH = 0.15


class _Search:
    """A model's posterior mode, and its normal approximation at any SDs."""

    def __init__(self, model: Model, columns: Mask | None = None) -> None:
        self.prior = JointPrior([term.prior for term in model.all_terms])
        self.sites = Sites.start(model.observations)
        self.layout = Layout(model, columns)
        rows_only = Layout(replace(model, targets=model.targets[:0]))

        def follow(sds: Floats) -> None:
            self.sites = self.sites.settled(rows_only, sds, tolerance=0.03)

        self.start = find_mode(
            self.prior, lambda sds: self.sites.condition(rows_only, sds).log_likelihood, follow
        )
        self.sites = self.sites.settled(rows_only, self.prior.at(self.start.centre[None])[0][0])

    def at(self, sds: Floats) -> tuple[Conditional, Floats]:
        """The posterior at these SDs, and each row's correction to its log likelihood."""
        sites = self.sites
        if not len(sites.free):
            return sites.condition(self.layout, sds), np.zeros(len(sites.value))
        # The corrected likelihood is second order in the sites' error, so near enough will do.
        for _ in range(6):
            fit = sites.condition(self.layout, sds)
            sites, correction, changes = sites.refined(fit, 0.85)
            if changes @ changes < _NEAR_ENOUGH:
                break
        return fit, correction


def fit(model: Model, seed: int) -> Posterior:
    """The posterior of the targets, with joint draws."""
    rng = np.random.default_rng(seed)
    if grid.applies(model):
        sds, weight, mean, variance = grid.solve(model)
        quantiles = Quantiles.of_mixture(weight, mean, variance)
        diagnostics = {"integration": "grid", "points": len(sds)}
        layout, sites = Layout(model), Sites.start(model.observations)
        fits = (sites.condition(layout, point) for point in _resampled(sds, weight, rng))
    else:
        search = _Search(model)
        pool, quantiles = _integrated(search, rng)
        diagnostics = {
            "integration": "importance sampling",
            "points": len(pool.sds),
            "effective_points": round(float(min(pool.effective[0], len(pool.sds)))),
            "monte_carlo_error": round(float(pool.error[0]), 4),
        }
        fits = (search.at(point)[0] for point in _resampled(pool.sds, pool.weight[0], rng))

    count = DRAWS // _SD_DRAWS
    batches = [(*each.sample(rng, count), np.tile(each.sds, (count, 1))) for each in fits]
    order = rng.permutation(DRAWS)
    draws, coefficients, sds = (np.concatenate(part)[order] for part in zip(*batches, strict=True))
    parameters = {f"sd_{term.name}": sds[None, :, k] for k, term in enumerate(model.all_terms)}
    for j, name in enumerate(model.active_coefficients):
        parameters[name] = coefficients[None, :, j]
    return Posterior(quantiles, draws, parameters, {"engine": "marginal", **diagnostics})


def predict(model: Model, known_variance: Floats, seed: int, rough: bool) -> Quantiles:
    """New rows at the targets, each with the study terms and its own known variance."""
    if grid.applies(model):
        _, weight, mean, variance = grid.solve(model)
        return Quantiles.of_mixture(weight, mean, variance + known_variance[:, None])
    search = _Search(model)

    def integrand(sds: Floats) -> tuple[Floats, Floats, Floats]:
        each, correction = search.at(sds)
        mean, variance = each.at(search.layout.target_slot)
        total = np.array([each.log_likelihood + correction.sum()])
        return total, mean, variance + model.row_variance(sds, known_variance)

    owner = np.zeros(len(model.targets), int)
    rng, aim = np.random.default_rng(seed), 4 * AIM if rough else AIM
    pool = _checked(integrate(search.prior, search.start, integrand, owner, rng, aim=aim))
    return Quantiles.of_mixture(pool.weight, pool.mean, pool.variance)


def leave_one_out(model: Model, active: Mask, seed: int) -> tuple[Quantiles, Ints]:
    """Every row predicted without its unit, from one pool of SDs reweighted for each fold.

    `active` holds each fold's own columns of the design, for the units with data in order.
    Also returns the units whose folds the pool serves too poorly, which need a real refit.
    """
    model = replace(model, targets=model.targets[:0])
    search = _Search(model, active.any(axis=0) | model.active)
    layout, known = search.layout, model.observations.variance
    features = layout.padded(active)

    def integrand(sds: Floats) -> tuple[Floats, Floats, Floats]:
        each, correction = search.at(sds)
        fits, mean, variance = each.held_out(features)
        fits += correction.sum() - np.bincount(layout.row_block, correction)
        return fits, mean, variance + model.row_variance(sds, known)

    rng = np.random.default_rng(seed)
    pool = integrate(search.prior, search.start, integrand, layout.row_block, rng)
    mean, variance, is_weak = pool.mean, pool.variance, pool.is_weak
    if len(search.sites.free):
        shift, stretch = _untraced(search, pool, features)
        mean, variance = mean + shift[:, None], variance * stretch[:, None]
    quantiles = Quantiles.of_mixture(pool.weight[layout.row_block], mean, variance)
    if len(search.sites.free):
        # An outlier pulls its neighbours' pseudo-observations too far for a correction to undo.
        sizes = np.bincount(layout.row_block)
        surprise = (search.sites.value - quantiles.median) / np.hypot(
            quantiles.sd, np.sqrt(search.sites.variance)
        )
        for pull, most in ((surprise, 3.5), (shift / quantiles.sd, 0.2)):
            is_weak |= np.abs(np.bincount(layout.row_block, pull) / sizes) > most
    return quantiles, layout.units[: layout.observed][is_weak]


def _untraced(search: _Search, pool: Pool, features: Ints) -> tuple[Floats, Floats]:
    """What changes in each fold when the pseudo-observations are refitted without its unit.

    Those fitted to all rows carry a trace of the held-out ones. It is measured at the fold's own
    SDs, as a shift of the mean and a ratio of variances, and taken out.
    """
    layout, model = search.layout, search.layout.model
    shift, stretch = np.empty((2, len(layout.row_block)))
    for block, sds in enumerate(track(pool.weight @ pool.sds, "Refitting zeros and counts")):
        rows, own = layout.row_block == block, features[block][features[block] >= 0]
        extra = model.row_variance(sds, model.observations.variance[rows])
        traced = search.at(sds)[0]
        sites = replace(search.sites, value=traced.value, variance=traced.variance).without(rows)
        before, after = (
            each.condition(layout, sds, own).at(layout.row_slot[rows])
            for each in (sites, sites.settled(layout, sds, own, tolerance=0.02))
        )
        shift[rows], stretch[rows] = after[0] - before[0], (after[1] + extra) / (before[1] + extra)
    return shift, stretch


def _integrated(search: _Search, rng: np.random.Generator) -> tuple[Pool, Quantiles]:
    model = search.layout.model
    direct, count = direct_rows(model, search.sites.free), len(model.targets)

    def integrand(sds: Floats) -> tuple[Floats, Floats, Floats]:
        each, correction = search.at(sds)
        return np.array([each.log_likelihood + correction.sum()]), *moments(each, direct)

    owner = np.zeros(count + len(direct), int)
    pool = _checked(integrate(search.prior, search.start, integrand, owner, rng, effective=100))
    rough = Quantiles.of_mixture(pool.weight, pool.mean[:count], pool.variance[:count])
    return pool, sharpened(model, direct, rough, pool.weight, pool.mean, pool.variance)


def _resampled(points: Floats, weight: Floats, rng: np.random.Generator) -> Floats:
    positions = (rng.random() + np.arange(_SD_DRAWS)) / _SD_DRAWS
    return points[np.minimum(np.searchsorted(weight.cumsum(), positions), len(points) - 1)]


def _checked(pool: Pool) -> Pool:
    if pool.is_weak.any():
        raise FitError(
            f"Integration over the variances reached only {pool.effective.min():.0f} effective "
            f"points, with an error of {pool.error.max():.2f} predictive SDs."
        )
    return pool
