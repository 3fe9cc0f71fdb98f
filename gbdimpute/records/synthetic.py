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


def synthetic_clinic(seed: int | np.random.Generator = 0, rows: int = 1185) -> pd.DataFrame:
    """A complete synthetic memory clinic with the shape of the table in McCombe et al. (2021):
    eight scores, age, gender, a screening test that is higher in health, and three classes.

    >>> synthetic_clinic().diagnosis.value_counts().tolist()
    [614, 478, 93]
    """
    rng = np.random.default_rng(seed)
    age, decline, informant = rng.normal(size=(3, rows))
    decline = 0.3 * age + 0.95 * decline
    rank = (decline + 0.45 * rng.normal(size=rows)).argsort().argsort()
    stage = np.searchsorted(np.array([478, 1092]) / 1185 * rows, rank + 0.5)
    table = pd.DataFrame(
        {"age": (73 + 7 * age).round(), "gender": rng.choice(["female", "male"], rows)}
    )
    for number, loading in enumerate(np.linspace(0.88, 0.66, 8), 1):
        rest = 0.5 * informant * (number <= 5) + 0.87 * rng.normal(size=rows)
        table[f"score_{number}"] = np.exp(
            0.35 * (loading * decline + (1 - loading**2) ** 0.5 * rest)
        ).round(2)
    table["screening"] = (27 - 2 * decline + 1.5 * rng.normal(size=rows)).round().clip(0, 30)
    return table.assign(diagnosis=np.array(["healthy", "impaired", "dementia"])[stage])


def synthetic_myopia(seed: int | np.random.Generator = 0, rows: int = 1500) -> pd.DataFrame:
    """A complete synthetic cohort of schoolchildren with the 19 predictors of the myopia study.

    The refraction `se` also comes with a small random error (`se_small`), a large systematic
    one (`se_large`), and as the study's noisy copy of the truth (`se_aux`, error variance 0.04).
    The structure follows the study's text, and the coefficients are made up.

    >>> synthetic_myopia(rows=10).shape
    (10, 23)
    """
    rng = np.random.default_rng(seed)

    def noise(sd: float) -> np.ndarray:
        return rng.normal(0, sd, rows)

    def levels(score: np.ndarray, cuts: list[float], names: list[str]) -> np.ndarray:
        return np.array(names)[np.searchsorted(cuts, score)]

    female, premature = rng.random(rows) < 0.5, rng.random(rows) < 0.05
    parents, age = rng.choice(3, rows, p=[0.1, 0.5, 0.4]), rng.integers(6, 9, rows)
    older, habit, often = age - 7, noise(0.7), ["never", "occasionally", "usually"]
    hours = {
        name: (mean * np.exp(trend * older + noise(0.4))).round(1)
        for name, mean, trend in [
            ("outdoors_weekday", 1.2, -0.1), ("outdoors_weekend", 2.5, -0.1),
            ("homework_weekday", 1.5, 0.2), ("homework_weekend", 2.0, 0.2),
            ("tutoring", 1.5, 0.2), ("sports", 1.5, 0.0), ("arts", 1.0, 0.0),
        ]
    }  # fmt: skip
    strain = hours["homework_weekday"] - hours["outdoors_weekday"]
    bmi, km = 16 + 0.4 * older + noise(2), 43.2 + 0.5 * female + noise(1.3)
    se = 0.9 - 0.12 * parents - 0.1 * older - 0.1 * premature - 0.04 * strain + noise(0.5)
    al = 23 - 0.35 * se - 0.3 * (km - 43.4) + 0.15 * older - 0.2 * female + noise(0.45)
    later = 0.75 * se - 0.25 * (al - 22.7) - 0.1 * (km - 43.4) - 0.15 * parents - 0.15 * premature
    later += -0.05 * strain - 0.03 * habit - 0.05 * female - 0.005 * (bmi - 16) + noise(0.5) - 0.2
    return pd.DataFrame(
        {
            "age": age,
            "gender": np.where(female, "female", "male"),
            "birth_weight": levels(
                noise(1) - premature - 0.1 * female, [-1.9, 1.8], ["low", "normal", "high"]
            ),
            "premature": np.where(premature, "yes", "no"),
            "bmi": bmi,
            "al": al,
            "km": km,
            "myopic_parents": np.array(["none", "one", "both"])[parents],
            **hours,
            **{
                name: levels(habit + noise(0.7), [-0.6, 0.7], often)
                for name in ("near_work", "bending", "posture")
            },
            "se": se,
            "se_small": se + noise(0.2),
            "se_large": 0.7 * se
            - 0.1 * (al - 22.7)
            - 0.03 * (km - 43.4)
            - 0.05 * parents
            - 0.1
            + noise(0.6),
            "se_aux": se + noise(0.2),
            "myopia": (later <= -0.5).astype(int),
        }
    )
