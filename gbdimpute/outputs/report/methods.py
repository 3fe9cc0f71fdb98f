"""The methods section of a paper, written from what the run did."""

from collections.abc import Iterator

import numpy as np

from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.report.blocks import Block, Text
from gbdimpute.outputs.report.provenance import SHARE_PRIOR
from gbdimpute.outputs.report.terms import covariate_text, recipe_of, term_text
from gbdimpute.outputs.wording import (
    UNNAMED,
    grouping_text,
    list_text,
    number_text,
    percent_text,
    places_text,
    title_text,
    unit_text,
    years_text,
)

_TERMS = {
    "nearby": "short-range spatial correlation",
    "distant": "long-range spatial correlation",
    "covariates_linear": "a linear kernel on the covariates",
    "covariates_nonlinear": "a squared-exponential kernel on the covariates",
}
_INTERVALS = {
    "predictive": "include the variation between {places}",
    "bootstrap": "come from a bootstrap of the group's median, and leave out the variation "
    "between {places}",
    "subregion_mean": "describe the group's mean, and leave out the variation between {places}",
    "given_selection": "include the variation between {places}, but take the selection of "
    "covariates as given",
}


def methods(fit: Fit | None, check: Validation | None) -> list[Block]:
    paragraphs = [_data(fit), _model(fit), _results(fit)] if fit else []
    paragraphs += [_validation(check, fit)] if check else []
    run = fit.run if fit else check.run if check else {}
    versions = run["versions"]
    software = (
        f"We used gbdimpute {versions['gbdimpute']} in Python {versions['python']}, with seed "
        f"{run['seed']}. It builds on McDonald et al. (2015), “Data-driven methods for "
        "imputing national-level incidence in global burden of disease studies”."
    )
    texts = [*(" ".join(sentences) for sentences in paragraphs), software]
    return [
        Text("This text follows the run's settings. Copy it, and add what the checklist asks for."),
        *(Text(text, "methods") for text in texts),
    ]


def _data(fit: Fit) -> Iterator[str]:
    run, rows = fit.run, fit.evidence
    places, status = places_text(run), fit.countries.drop_duplicates("iso3")["status"]
    everyone = "WHO Member States" if run["who_members"] else "units"
    subject = "[name the indicator]" if title_text(run) == UNNAMED else f"“{title_text(run)}”"
    span = years_text({"years": [rows["year"].min(), rows["year"].max()]})
    yield (
        f"We estimated {subject}, {unit_text(run)}, for {len(status):,} "
        f"{everyone} in {years_text(run)}, from {len(rows):,} data points for {span} in "
        f"{(status == 'observed').sum():,} {places}."
    )
    if imputed := (status == "imputed").sum():
        yield f"We imputed the rate of {imputed:,} {places_text(run, imputed)} without data."
    if free := (status == "disease_free").sum():
        yield f"Those listed as disease-free ({free:,}) were set to zero and left out of the fit."
    if run["method"] == "median":
        return
    uses_errors = recipe_of(run)["use_errors"]
    is_count = rows["cases"].notna() & uses_errors
    has_error = (rows["upper"] > rows["lower"]) | (rows[["se", "log_se"]] > 0).any(axis=1)
    is_low = ~is_count & ((rows["value"] == 0) | rows["below"].notna())
    if is_count.any():
        family = "binomial" if run["link"] == "logit" else "Poisson"
        yield f"Case counts ({is_count.sum():,}) had a {family} likelihood."
    if not uses_errors:
        if has_error.any() or rows["cases"].notna().any():
            yield "Stated errors and counts were ignored in the fit."
    elif count := (has_error & ~is_count & ~is_low).sum():
        yield f"Values with a stated error ({count:,}) entered with that error as a known variance."
    if is_low.any():
        limit = run["settings"].get("limit")
        yield (
            f"Zeros and values below a limit ({is_low.sum():,}) were left-censored at their own "
            f"limit, or else at {f'{limit:g}' if limit else 'the smallest positive value'}."
        )
    for name, level in run["settings"]["adjust"].items():
        yield f"We adjusted for {name}, and predicted at the level “{level}”."


def _model(fit: Fit) -> Iterator[str]:
    run, priors = fit.run, fit.run["priors"]
    if run["method"] == "median":
        level, place = run["clusters"][-1], places_text(run, 1)
        within = f"in its {grouping_text(level)}, or failing that " * (level != "world")
        yield (
            f"Each {place} with data was represented by the median of its values from the nearest "
            f"year. A {place} without data received the median of those {within}overall."
        )
        return
    terms = [name[3:] for name in priors if name.startswith("sd_")]
    names = _TERMS | {"country": places_text(run, 1)}
    kind = "Gaussian-process" if run["method"] in ("gp", "stack") else "hierarchical"
    yield (
        f"We fitted a Bayesian {kind} model ({run['model']}) on the {run['link']} scale, with an "
        f"intercept{', a linear time trend' * ('per_decade' in priors)} and random terms for "
        f"{list_text(names.get(term) or term_text(run, term) for term in terms)}."
    )
    if run["method"] == "stack":
        yield "Each prediction was then moved halfway to that of 50 extremely randomised trees."
    yield from _covariates(fit)
    by_prior: dict[str, list[str]] = {}
    for name, prior in priors.items():
        by_prior.setdefault(prior, []).append(name)
    if by_prior.get("flat") == [name for name in priors if not name.startswith("sd_")]:
        by_prior["flat"] = ["the intercept", "the coefficients"][: len(by_prior["flat"])]
    listed = "; ".join(f"{prior} for {list_text(each)}" for prior, each in by_prior.items())
    has_shares = any(prior.startswith("share") for prior in by_prior)
    yield f"The priors were {listed}." + f" Here {SHARE_PRIOR}." * has_shares
    checks = run["diagnostics"]
    if checks["engine"] == "pymc":
        yield (
            f"We sampled the posterior with NUTS in PyMC {run['versions']['pymc']} "
            f"({checks['chains']} chains of {checks['draws_per_chain']:,} draws; largest R-hat "
            f"{checks['r_hat']:.3f}; {checks['divergences']} divergences)."
        )
    else:
        how = {"grid": "on a grid"}.get(checks["integration"], f"by {checks['integration']}")
        yield f"The effects were integrated out analytically, and the standard deviations {how}."
        has_counts = recipe_of(run)["use_errors"] and fit.evidence["cases"].notna().any()
        if has_counts or not (fit.evidence["value"] > 0).all():
            yield "Counts and censored values entered through Gaussian approximations."


def _covariates(fit: Fit) -> Iterator[str]:
    run, decisions = fit.run, fit.decisions
    used, chosen = run["covariates"], decisions[decisions["step"] == "selection"]
    if len(chosen):
        names = "; ".join(covariate_text(run, name) for name in used) or "none"
        is_widening = chosen["decision"].str.startswith("widened")
        yield (
            f"From {(~is_widening).sum()} candidate covariates, a cross-validated LASSO followed "
            f"by backward elimination (penalty {recipe_of(run)['penalty']:g}) kept: {names}."
        )
        if forced := list(chosen["subject"][chosen["reason"] == "forced in"]):
            yield f"We forced in {list_text(covariate_text(run, name) for name in forced)}."
        for widening in chosen["decision"][is_widening]:
            yield f"To allow for the selection, imputed intervals were {widening}."
    elif used:
        yield f"All {len(used)} usable covariates entered, without selection."
    else:
        yield "No covariates were used."
        return
    if count := run["settings"].get("components"):
        yield f"The covariates were replaced by up to {count} principal components."
    if (decisions["step"] == "fill").any():
        yield "Gaps in covariates were filled by predictive mean matching, without the outcome."


def _results(fit: Fit) -> Iterator[str]:
    run, rows = fit.run, fit.countries[fit.countries["status"] == "observed"]
    places = places_text(run)
    yield "We report medians and central 95% intervals."
    if (fit.countries["status"] == "imputed").any():
        yield f"Imputed intervals {_INTERVALS[recipe_of(run)['interval']].format(places=places)}."
    is_kept = rows["reported"] == rows["median"]
    exact = (is_kept & rows["fixed"]).sum()
    if is_kept.any():
        yield (
            f"Single reported figures for an estimated year ({is_kept.sum():,}) were kept as they "
            "were." + f" Those with no interval ({exact:,}) were treated as exact." * bool(exact)
        )
    if not is_kept.all() and run["method"] != "median":
        lead = f"Otherwise, {places}" if is_kept.any() else places.capitalize()
        yield f"{lead} with data received the model's estimate."
    if fit.has_denominators:
        size = run["denominator"].removeprefix("of ")
        yield f"Totals were weighted by {size} and summed over {len(fit.samples):,} joint draws."
        if lacking := fit.countries["country"][fit.countries["denominator"].isna()].tolist():
            yield f"They leave out {list_text(dict.fromkeys(lacking))}, for lack of a denominator."
    yield (
        "The intervals do not allow for bias shared by the sources, for error in covariates or "
        f"denominators, or for {places} lacking data because of their rate."
    )


def _validation(check: Validation, fit: Fit | None) -> Iterator[str]:
    run, scores = check.run, check.scores.set_index("model")
    yield (
        f"We compared {len(scores)} methods ({list_text(scores.index)}) by leaving out each of "
        f"{scores['n'].iloc[0]:,} {places_text(run)} in turn, with all of its data."
    )
    mixed = {name: each for name, each in run["recipes"].items() if each["method"] == "mixed"}
    once = [name for name, each in mixed.items() if each["selection"] == "once"]
    if once:
        yield f"In {list_text(once)}, selection saw all data, which flatters the error."
    elif mixed:
        yield "Covariates were selected again within each fold."
    yield "We compared absolute errors by Wilcoxon signed-rank tests with Bonferroni's correction."
    best = check.verdict.model
    for model in dict.fromkeys([fit.run["model"] if fit else best, best]):
        if model in scores.index:
            row, role = scores.loc[model], ", the recommended method" * (model == best)
            yield (
                f"For {model}{role}, the mean absolute "
                f"error on the {run['link']} scale was {number_text(row['mae_log'])} (a factor of "
                f"{number_text(np.exp(row['mae_log']))}), and 95% intervals covered "
                f"{percent_text(row['coverage'])} of held-out values."
            )
    if not check.verdict.beats_median:
        yield "No method was clearly more accurate than the median of all values."
