"""Spotting a covariate that is the outcome in disguise.

Every test sets its worst countries aside, so that one wild rate can neither hide a copy nor
make one. With few countries the limits tighten, so that chance does not either.
"""

from __future__ import annotations

import numpy as np

# Other editions of a series scatter by under a quarter of the outcome's own spread, and put
# under 3% of pairs of countries in another order. The best real predictors reach 0.33 and 7%.
SCATTER = 0.25
DISCORD = 0.03
FEWEST_FOR_RANKS = 20
CHANCE = 1e-5


def likeness(x: np.ndarray, rates: np.ndarray) -> str | None:
    """In what way `x` copies the positive `rates`, if it does. Either may hold NaN."""
    shared = ~np.isnan(x) & (rates > 0) & np.isfinite(rates)
    x, rates = x[shared], rates[shared]
    log_x, log_rates = np.log(x[x > 0]), np.log(rates[x > 0])
    if _is_narrow(log_x - log_rates, log_rates, fitted=1, limit=SCATTER):
        return "the two are nearly proportional"
    if len(x) >= FEWEST_FOR_RANKS:
        return "the two rank the countries almost identically" if _same_order(x, rates) else None
    if _on_a_line(x, rates) or _on_a_line(x, np.log(rates)) or _on_a_line(log_x, log_rates):
        return "one is a rescaling or a log of the other"
    return None


def _is_narrow(residuals: np.ndarray, values: np.ndarray, fitted: int, limit: float) -> bool:
    kept = len(values) - max(1, len(values) // 5)
    if kept < fitted + 2:
        return False
    # The residuals of a good predictor fall within a share t of their spread about t ** df
    # of the time.
    limit *= min(1.0, 1.8 * CHANCE ** (1 / (kept - fitted)))
    spread = _spread(values, kept)
    return _spread(residuals, kept) < limit * spread and spread > 1e-9 * abs(_median(values))


def _spread(values: np.ndarray, kept: int) -> float:
    return float(np.linalg.norm(np.sort(np.abs(values - _median(values)))[:kept]))


def _median(values: np.ndarray) -> float:
    """On a few hundred values np.median takes ten times as long."""
    ordered = np.sort(values)
    return (ordered[len(values) // 2] + ordered[~(len(values) // 2)]) / 2


def _on_a_line(x: np.ndarray, y: np.ndarray) -> bool:
    rise, run = x[:, None] - x, y[:, None] - y
    if not (run > 0).any():
        return False
    slope = np.median(rise[run > 0] / run[run > 0])  # Theil and Sen's
    return _is_narrow(x - slope * y, x, fitted=2, limit=SCATTER / 2)


def _same_order(x: np.ndarray, rates: np.ndarray) -> bool:
    """Goodman and Kruskal's gamma, which forgives the ties that rounding makes."""
    n = len(x)
    if len(np.unique(x)) < 8:  # a few broad classes agree with many things
        return False
    agreement = _order(x) * _order(rates)
    against = agreement == (-1 if agreement.sum(dtype=np.int32) >= 0 else 1)
    kept = np.argsort(against.sum(axis=1, dtype=np.int32), stable=True)[: n - n // 10]
    limit = DISCORD * min(1.0, (n - FEWEST_FOR_RANKS) / 40)
    untied = np.count_nonzero(agreement[kept].T[kept])
    return bool(
        untied > len(kept) ** 2 / 2 and np.count_nonzero(against[kept].T[kept]) <= limit * untied
    )


def _order(values: np.ndarray) -> np.ndarray:
    above = (values[:, None] > values).view(np.int8)
    return above - above.T
