"""Made-up records for examples and simulations. They describe no real person or place."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

_AGES = ["00-05", "06-12", "13-18", "19-28", "29-49", "50+"]
_SYMPTOMS = "unbld confs dbrth jntp jnd cnjs fvr ftg anx vmt dia hed mus chp"


def synthetic_survey(seed: int | np.random.Generator = 0) -> pd.DataFrame:
    """A synthetic two-stage survey without attrition, of the size of Mwanga et al. (2025):
    56,172 people, of whom 873 screen positive and 528 (9.40 per 1,000) are confirmed.

    >>> int(synthetic_survey().confirmed.sum())
    528
    """
    rng, n = np.random.default_rng(seed), 56_172
    site, sex = rng.random(n) < 0.35, rng.random(n) < 0.47
    age = rng.choice(6, n, p=[0.14, 0.14, 0.10, 0.24, 0.31, 0.07])

    def top(log_odds: np.ndarray, count: int) -> np.ndarray:
        score = log_odds + rng.logistic(size=n)
        return score >= np.sort(score)[-count]

    screened = top(0.05 * site + 0.1 * sex + np.array([0, 0.5, 0.6, 0.5, 0.55, 0.3])[age], 873)
    items = screened * (1 + rng.binomial(13, rng.beta(2, 4, n)))
    confirmed = top(np.where(screened, 0.45 * items + 1.0 * site + 0.6 * (age > 0), -np.inf), 528)
    return pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(site.astype(int), ["A", "B"]),
            "sex": pd.Categorical.from_codes(sex.astype(int), ["male", "female"]),
            "age": pd.Categorical.from_codes(age, _AGES),
            "items": items,
            "screened": screened.astype(int),
            "confirmed": confirmed.astype(int),
        }
    )


def synthetic_line_list(seed: int | np.random.Generator = 0, rows: int = 12_049) -> pd.DataFrame:
    """A complete synthetic outbreak line list with the columns of Forna et al. (2021). About 76%
    die, and only half of the predictors matter.

    >>> synthetic_line_list(rows=100).shape
    (100, 21)
    """
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "country": rng.choice(["A", "B", "C"], rows),
            "delay": rng.lognormal(1.25, 1, rows).round(),
            "casedef": rng.choice(
                ["confirmed", "probable", "suspected"], rows, p=[0.6, 0.15, 0.25]
            ),
            "hc": rng.choice(["No", "Yes"], rows),
            "mnths": rng.choice([f"Q{quarter}" for quarter in range(1, 8)], rows),
            **{name: rng.choice(["No", "Yes"], rows) for name in _SYMPTOMS.split()},
            "agecat": rng.choice([f"{age:02}-{age + 4:02}" for age in range(0, 80, 5)], rows),
        }
    )
    log_odds = (
        0.45 * np.log1p(table.delay)
        + 0.9 * (table.hc == "No")
        - 0.5 * (table.casedef == "confirmed")
        + 0.4 * (table.country == "A")
        - 0.08 * table.mnths.str[1].astype(int)
        + ((table.agecat.str[:2].astype(int) - 25) / 50) ** 2
        + (table[["dbrth", "fvr", "ftg", "anx"]] == "Yes") @ np.array([0.5, -0.2, 0.2, 0.2])
    )
    return table.assign(died=(rng.random(rows) < expit(log_odds - 0.1)).astype(int))
