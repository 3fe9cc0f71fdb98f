"""Scores by model, and paired comparisons. A country counts once, however many rows it has."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gbdimpute.arrays import Floats

BOOTSTRAP_SAMPLES = 10_000
SIGNIFICANT = 0.05
_MEANS = {
    "covered": "coverage",
    "rate_error": "mae_rate",
    "log_error": "mae_log",
    "rate_width": "width_rate",
    "log_width": "width_log",
    "interval_score": "interval_score",
    "crps": "crps",
    "log_score": "log_score",
}
_PAIR_COLUMNS = [
    *("model_a", "model_b", "scale", "n", "mean_difference", "p", "p_bonferroni"),
    *("difference_lower", "difference_upper", "better"),
]


def by_country(held_out: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    means = held_out.groupby([*keys, "iso3"], sort=False)[list(_MEANS)].mean()
    return means.rename(columns=_MEANS)


def mean_scores(held_out: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    groups = by_country(held_out, keys).groupby(keys, sort=False)
    return pd.concat([groups.size().rename("n"), groups.mean()], axis=1).reset_index()


def summarise(loo: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores with bootstrap intervals for the errors, and every pair of models compared."""
    scores, countries = mean_scores(loo, ["model"]), by_country(loo, ["model"])
    models, size = list(scores["model"]), int(scores["n"].iloc[0])
    pairs = list(combinations(range(len(models)), 2))
    comparisons = []
    wide = countries[["mae_log", "mae_rate"]].unstack("model")
    resampled = _bootstrap_means(wide, seed)
    for scale in ("log", "rate"):
        errors, means = (table[f"mae_{scale}"][models].to_numpy() for table in (wide, resampled))
        bounds = np.quantile(means, [0.025, 0.975], axis=0)
        after = scores.columns.get_loc(f"mae_{scale}") + 1
        scores.insert(after, f"mae_{scale}_lower", bounds[0])
        scores.insert(after + 1, f"mae_{scale}_upper", bounds[1])
        for a, b in pairs:
            difference = errors[:, a] - errors[:, b]
            p = signed_rank_p(difference)
            lower, upper = np.quantile(means[:, a] - means[:, b], [0.025, 0.975])
            adjusted = min(1.0, p * len(pairs))
            better = _better(models[a], models[b], difference) if adjusted < SIGNIFICANT else ""
            test = (difference.mean(), p, adjusted, lower, upper, better)
            comparisons.append((models[a], models[b], scale, size, *test))
    return scores, pd.DataFrame(comparisons, columns=_PAIR_COLUMNS)


def _bootstrap_means(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    rng, values, size, step = np.random.default_rng(seed), table.to_numpy(), len(table), 250
    blocks = []
    for _ in range(BOOTSTRAP_SAMPLES // step):
        picks = rng.integers(size, size=(step, size)) + size * np.arange(step)[:, None]
        counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
        blocks.append(counts / size @ values)
    return pd.DataFrame(np.concatenate(blocks), columns=table.columns)


def _better(a: str, b: str, differences: Floats) -> str:
    """Neither, if a few large errors pull the mean against the ranks that the test judged."""
    kept = pd.Series(differences[differences != 0])
    leanings = {np.sign(kept.mean()), np.sign(np.sign(kept) @ kept.abs().rank())}
    return a if leanings == {-1} else b if leanings == {1} else ""


def signed_rank_p(differences: Floats) -> float:
    """Wilcoxon's two-sided test by the rules of R's `wilcox.test`.

    Exact below 50 pairs unless there are ties or zeros; otherwise normal, with corrections for
    ties and continuity. Written out because importing `scipy.stats` costs more than a validation.
    """
    kept = differences[differences != 0]
    size = len(kept)
    if not size:
        return 1.0
    _, index, ties = np.unique(np.abs(kept), return_inverse=True, return_counts=True)
    statistic = (ties.cumsum() - (ties - 1) / 2)[index][kept > 0].sum()
    total = size * (size + 1) // 2
    if size < 50 and len(ties) == len(differences):
        chances = np.zeros(total + 1)
        chances[0] = 1
        for rank in range(1, size + 1):
            chances = (chances + np.roll(chances, rank)) / 2
        return float(min(1, 2 * chances[: int(min(statistic, total - statistic)) + 1].sum()))
    sd = np.sqrt(total * (2 * size + 1) / 12 - (ties**3 - ties).sum() / 48)
    return float(2 * ndtr(-max(abs(statistic - total / 2) - 0.5, 0) / sd))


def coverage_by_group(loo: pd.DataFrame, units: pd.DataFrame, groupings: list[str]) -> pd.DataFrame:
    """Whether the intervals hold everywhere, not only on average."""
    labelled = [loo.assign(level=name, group=loo["iso3"].map(units[name])) for name in groupings]
    table = pd.concat(labelled or [loo.assign(level="world", group="world")])
    keys = ["model", "level", "group"]
    table = mean_scores(table.sort_values(keys[1:], kind="stable"), keys)
    return table[[*keys, "n", "coverage", "mae_log"]]
