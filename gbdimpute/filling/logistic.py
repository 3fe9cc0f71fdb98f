"""Logistic and multinomial regression by Newton's method, and the imputation step built on it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotrf, dtrtrs

from gbdimpute.filling.chains import Visit

# A normal prior with SD 2.5 keeps separated data finite (after Gelman et al. 2008).
WEAK_RIDGE = 0.16


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Class probabilities from the log odds of each later class against the first (last axis)."""
    if log_odds.shape[-1] == 1:
        event = 1 / (1 + np.exp(-log_odds.clip(-700, 700)))
        return np.concatenate([1 - event, event], axis=-1)
    full = np.concatenate([np.zeros_like(log_odds[..., :1]), log_odds], axis=-1)
    odds = np.exp(full - full.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def fit_logistic(
    design: np.ndarray,
    targets: np.ndarray,
    ridge: np.ndarray | float = 0.0,
    weights: np.ndarray | None = None,
    start: np.ndarray | None = None,
    tolerance: float = 1e-10,
) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mode (width x later classes) and the precision of its columns, stacked.

    `targets` has one indicator column for each class but the first. Iteration stops when a step
    is worth less than `tolerance` in log likelihood.
    """
    width, k = design.shape[1], targets.shape[1]
    weight = np.ones(len(design)) if weights is None else weights
    penalty = np.broadcast_to(ridge, width)[:, None]

    def assess(trial: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ trial
        top = log_odds.max(axis=1, initial=0)
        normaliser = top + np.log(np.exp(-top) + np.exp(log_odds - top[:, None]).sum(axis=1))
        loss = weight @ (normaliser - (targets * log_odds).sum(axis=1))
        return loss + (penalty * trial**2).sum() / 2, np.exp(log_odds - normaliser[:, None])

    coefficients = np.zeros((width, k)) if start is None else start
    loss, fitted = assess(coefficients)
    for _ in range(60):
        precision = np.empty((k, width, k, width))
        for a in range(k):
            rooted = design * np.sqrt(weight * fitted[:, a] * abs(1 - fitted[:, a]))[:, None]
            precision[a, :, a] = rooted.T @ rooted + np.diag(penalty[:, 0] + 1e-10)
            for b in range(a):
                cross = (design.T * (weight * fitted[:, a] * fitted[:, b])) @ design
                precision[a, :, b] = precision[b, :, a] = -cross
        flat = precision.reshape(k * width, k * width)
        gradient = design.T @ (weight[:, None] * (targets - fitted)) - penalty * coefficients
        step = cho_solve(cho_factor(flat), gradient.T.ravel()).reshape(k, width).T
        if (step * gradient).sum() / 2 < tolerance:
            return coefficients + step, flat
        for _ in range(30):
            new_loss, fitted = assess(coefficients + step)
            if new_loss <= loss + 1e-9:
                break
            step /= 2
        coefficients, loss = coefficients + step, new_loss
    return coefficients, flat


def scatter(precision: np.ndarray, shape: tuple, rng: np.random.Generator) -> np.ndarray:
    """Normal noise for coefficients of `shape`, whose columns are stacked in `precision`."""
    noise = dtrtrs(dpotrf(precision)[0], rng.standard_normal(len(precision)))[0]
    return noise.reshape(shape[::-1]).T


def weak_prior(width: int) -> np.ndarray:
    """The ridge of a design whose first column is the constant."""
    return np.r_[0.01, np.full(width - 1, WEAK_RIDGE)]


def pick(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one class from each set of probabilities on the last axis."""
    spot = rng.random((*chances.shape[:-1], 1))
    return (chances[..., :-1].cumsum(axis=-1) <= spot).sum(axis=-1).astype(float)


@dataclass(frozen=True)
class Multinomial:
    """One posterior draw of the coefficients for each chain: chains x width x later classes."""

    coefficients: np.ndarray

    def draw(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return pick(probabilities(rows @ self.coefficients), rng)

    def shifted(self, log_odds: np.ndarray) -> Multinomial:
        """The same model with each class's log odds moved, for delta adjustment."""
        moved = self.coefficients.copy()
        moved[:, 0] += log_odds[1:] - log_odds[0]
        return Multinomial(moved)


def classify(visit: Visit, rng: np.random.Generator, tolerance: float = 0.05) -> Multinomial:
    """Fit a category on all other columns and draw coefficients from the normal approximation."""
    designs, used, layout = visit.chains.design, visit.predictors, visit.layout
    stop, later = layout.blocks[visit.column].stop, layout.levels[visit.column] - 1
    ridge, drawn = weak_prior(used.sum()), np.zeros((len(designs), len(used), later))
    for chain, design in enumerate(designs):
        rows, start = design[visit.known], layout.warm_starts.get(visit.column)
        targets = rows[:, stop - later : stop]
        mode, precision = fit_logistic(rows[:, used], targets, ridge, None, start, tolerance)
        layout.warm_starts[visit.column] = mode
        drawn[chain, used] = mode + scatter(precision, mode.shape, rng)
    return Multinomial(drawn)
