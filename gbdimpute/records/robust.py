"""The recommended estimator, whose interval widens for what the data cannot settle."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np

from gbdimpute.errors import listing
from gbdimpute.records.cases import Cases
from gbdimpute.records.estimators import Figures, combined, pseudo_outcomes, weighted_mean
from gbdimpute.records.nuisance import CrossFit, Nuisance, Settings
from gbdimpute.records.overlap import Gap
from gbdimpute.records.survey import Z

# A doubt of fewer standard errors than this would not change what the interval covers.
NEGLIGIBLE = 0.25


@dataclass(frozen=True)
class _Answer:
    """For one domain. `se` is the sampling error, also where the limits are bounds."""

    estimate: float
    se: float
    lower: float
    upper: float
    has_gap: bool


def doubly_robust(
    cases: Cases, settings: Settings, holes: Literal["both", "imputed", "recorded"] = "both"
) -> Figures:
    """Loss may follow a predictor's true value or its record, and the data cannot tell which.
    With `both`, the estimate assumes the first, and the interval allows for either."""
    models = Nuisance(cases, settings)
    fits = models.recorded() if holes == "recorded" else models.imputed()
    answers = rivals = _answers(cases, fits)
    notes = []
    if models.imputes and holes != "recorded":
        names = listing(compress(cases.schema.names, cases.imputed))
        notes.append(f"Holes were imputed in: {names}.")
        if holes == "both":
            rivals = _answers(cases, models.recorded())
            notes.append(_holes_note(answers, rivals))
    if any(answer.has_gap for answer in answers):
        notes += _gap_notes(cases, models.gaps)
    rows = [_row(*pair) for pair in zip(answers, rivals, strict=True)]
    return Figures(rows, np.mean([fit.risk for fit in fits], axis=0), notes=tuple(notes))


def _answers(cases: Cases, fits: list[CrossFit]) -> list[_Answer]:
    values_in = [pseudo_outcomes(cases, fit.risk, fit.propensity) for fit in fits]
    unseen = np.array([cases.spread(fit.unseen & ~cases.known, 0) > 0 for fit in fits])

    def answer(rows: np.ndarray) -> _Answer:
        y, blind = cases.y[rows], unseen[:, rows]
        if np.isnan(y).all():
            return _Answer(np.nan, np.nan, 0.0, 1.0, has_gap=True)
        if not np.isnan(y).any():
            values = y[None]
        elif np.nanmin(y) == np.nanmax(y):
            values = np.full((1, len(y)), np.nanmax(y))  # other groups' events are no evidence here
        else:
            values = np.array([within(rows) for within in values_in])

        def summary(values: np.ndarray) -> dict:
            return combined(cases, rows, [weighted_mean(cases.design, v, rows) for v in values])

        row = summary(values)
        lower, upper = row["lower"], row["upper"]
        share = np.average(blind.mean(axis=0), weights=cases.design.weights[rows])
        if has_gap := bool(share > NEGLIGIBLE * row["se"]):
            # Manski's (1989) bounds: none of the unseen cases is an event, or all are.
            lower = min(lower, summary(np.where(blind, 0, values))["lower"])
            upper = max(upper, summary(np.where(blind, 1, values))["upper"])
        return _Answer(row["estimate"], row["se"], lower, upper, has_gap)

    return [answer(rows) for rows in cases.domains.values()]


def _differ(answer: _Answer, rival: _Answer) -> bool:
    return abs(answer.estimate - rival.estimate) > NEGLIGIBLE * answer.se


def _row(answer: _Answer, rival: _Answer) -> dict:
    lower, upper = answer.lower, answer.upper
    if differ := _differ(answer, rival):
        lower, upper = min(lower, rival.lower), max(upper, rival.upper)
    bounded = differ or answer.has_gap
    se = (upper - lower) / (2 * Z) if bounded and np.isfinite(answer.se) else answer.se
    return {
        "estimate": answer.estimate,
        "se": se,
        "lower": lower,
        "upper": upper,
        "bounded": bounded,
    }


def _holes_note(imputed: list[_Answer], recorded: list[_Answer]) -> str:
    note = (
        f"The overall estimate is {imputed[0].estimate:.4g} if loss follows the true values behind "
        f"the holes (doubly-robust-imputed), and {recorded[0].estimate:.4g} if it follows the "
        "record, blanks and all (doubly-robust-recorded). "
    )
    if not any(map(_differ, imputed, recorded)):
        return note + "The difference is negligible."
    return note + (
        "The data cannot tell which, so where the two differ the interval spans both and "
        "`bounded` is true. If you know how follow-up was decided, use that method."
    )


def _gap_notes(cases: Cases, gaps: list[Gap]) -> list[str]:
    return [
        *(
            f"The outcome is known for {cases.known[gap.rows].sum()} of the {gap.rows.sum():,} "
            f"rows where {gap.reason}."
            for gap in gaps
        ),
        "No model can be checked there, so where those cases matter `bounded` is true, the "
        "interval runs from none of them being events to all of them, and the estimate is an "
        "extrapolation. Following up a random sample of them would narrow it. If they screened "
        "negative, say so with --screen; if the column only records follow-up, use --exclude.",
    ]
