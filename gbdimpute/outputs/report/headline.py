"""The first screen: the verdict, the main numbers and what to say when quoting them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.reasons import TIERS
from gbdimpute.outputs.report.accuracy import HOLD_OUTS, covers_too_few
from gbdimpute.outputs.report.blocks import Text
from gbdimpute.outputs.report.burden import left_out
from gbdimpute.outputs.report.terms import model_text, recipe_of
from gbdimpute.outputs.wording import (
    SHORTCUTS,
    group_text,
    number_text,
    percent_text,
    places_text,
    range_text,
    unit_text,
    vagueness_text,
)


@dataclass(frozen=True)
class Headline:
    """Each tile is a label, a number and its small print."""

    verdict: list[Text]
    tiles: list[tuple[str, str, str]]
    cautions: list[str]


def headline(fit: Fit | None, check: Validation | None, totals: pd.DataFrame | None) -> Headline:
    verdict, tiles = _verdict(fit, check), []
    if fit is None:
        return Headline(verdict, _accuracy(check, check.verdict.model) if check else [], [])
    run, cautions = fit.run, []
    if (interval := recipe_of(run)["interval"]) != "predictive":
        narrow = f"These are {SHORTCUTS[interval]}. They tend to be too narrow for an imputed rate."
        verdict.append(Text(narrow, "warning"))
    rows = fit.in_year().countries
    status, places = rows["status"].value_counts(), places_text(run)
    about = f"{status.get('imputed', 0):,} imputed"
    if free := status.get("disease_free", 0):
        about += f", {free:,} disease-free"
    if totals is not None:
        world = totals.iloc[0]
        label = f"{group_text(run, 'world', '')}, {world['year']}"
        tiles.append((f"{label}: rate {unit_text(run)}", *_estimate(world, "rate_")))
        if run["per"]:
            tiles.append((f"{label}: number of cases", *_estimate(world, "cases_")))
        if "imputed" in status:
            about += f", with {percent_text(world['imputed_share'])} of the total"
        cautions += _about_total(world, fit)
    with_data = f"{status.get('observed', 0):,} of {len(rows):,}"
    tiles.append((f"{places.capitalize()} with data", with_data, about))
    if count := int((rows["tier"] == TIERS[1]).sum()):
        cautions.append(
            f"Of the {places} with data, {count:,} {'has' if count == 1 else 'have'} none for "
            f"{run['years'][-1]}. Rates estimated from other years do not count as imputed."
        )
    if count := int(rows["extrapolated"].sum()):
        cautions.append(
            f"For {count:,} {places_text(run, count)} the estimate is an extrapolation: a "
            f"covariate lies well outside its range in the data. The table of {places} flags each."
        )
    if check is not None:
        tiles += _accuracy(check, run["model"])
        cautions += _about_stress(check, run["model"])
    return Headline(verdict, tiles, cautions)


def _verdict(fit: Fit | None, check: Validation | None) -> list[Text]:
    source = [_source(fit)] if fit else []
    if check is None:
        untested = "This page has no test of the model against held-out data."
        return [Text(f"{untested} Run gbdimpute validate before quoting it.", "warning"), *source]
    best = check.verdict.model
    verdict = Text(str(check.verdict), "lead" if check.verdict.beats_median else "lead warning")
    if fit is None:
        return [verdict, Text("This validation made no estimates. Run gbdimpute impute for them.")]
    model, warnings = fit.run["model"], []
    if _data(fit.run) != _data(check.run):
        warnings.append("The validation was run on other data than the estimates on this page.")
    if model != best:
        text = f"The estimates on this page come from “{model}”, not from the recommended “{best}”."
        if model not in set(check.scores["model"]):
            text += f" The validation did not test “{model}”."
        warnings.append(f"{text} For those, run gbdimpute impute with that --model.")
    return [*(Text(text, "warning") for text in warnings), verdict, *source]


def _data(run: dict[str, Any]) -> list[str]:
    return [each["sha256"] for each in run["inputs"] if each["role"] == "data"]


def _source(fit: Fit) -> Text:
    model = fit.run["model"]
    return Text(
        f"The estimates below are from “{model}”: {model_text(fit.run, model)}. An imputed rate is "
        f"the model's prediction for a {places_text(fit.run, 1)} with no data. Quote it with its "
        "interval."
    )


def _estimate(row: pd.Series, prefix: str) -> tuple[str, str]:
    median, lower, upper = (row[prefix + end] for end in ("median", "lower", "upper"))
    interval = f"95% interval {range_text(lower, upper)}"
    return number_text(median), interval if lower < upper else "No interval: every figure is fixed"


def _accuracy(check: Validation, model: str) -> list[tuple[str, str, str]]:
    what = "odds " * (check.run["link"] == "logit")
    return [
        (
            f"Typical error of “{model}”",
            f"× {number_text(np.exp(row.mae_log))}",
            f"{what}too high or too low; its 95% intervals held {percent_text(row.coverage)}",
        )
        for row in check.scores[check.scores["model"] == model].itertuples()
    ]


def _about_stress(check: Validation, model: str) -> list[str]:
    rows = check.stress[check.stress["model"] == model]
    return [
        f"With {HOLD_OUTS.get(row.held_out, row.held_out)} left out, the intervals of “{model}” "
        f"held only {percent_text(row.coverage)} of the values."
        for row in (rows[covers_too_few(rows)] if len(rows) else rows).itertuples()
    ]


def _about_total(world: pd.Series, fit: Fit) -> list[str]:
    cautions = vagueness_text(world["rate_lower"], world["rate_upper"])
    if world["fixed_share"] > 0:
        cautions.append(
            f"Reported figures with no interval of their own make up "
            f"{percent_text(world['fixed_share'])} of the total. Its interval takes them as exact."
        )
    if world["left_out"]:
        cautions.append(f"Totals leave out {left_out(fit, world)}, for lack of a denominator.")
    if world["driven_by"]:
        name = fit.units.loc[world["driven_by"], "country"]
        cautions.append(f"Over half of the total, or of its upper end, comes from {name}.")
    if world["tail_driven"]:
        cautions.append("The total has a long upper tail. Quote its median, never a mean.")
    return cautions
