"""A recipe and a data set, written out as one model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gbdimpute.arrays import Floats, Ints
from gbdimpute.errors import InputError
from gbdimpute.models import kernels
from gbdimpute.models.dataset import Dataset
from gbdimpute.models.description import Model, Term
from gbdimpute.models.likelihood import Kind, Observations, observe
from gbdimpute.models.likeness import STANDARD_CLUSTERS, likeness_terms, unit_covariates
from gbdimpute.models.priors import FLAT, Prior
from gbdimpute.models.recipes import Recipe

_BETWEEN = Prior("half_cauchy", (1.0,))
_WITHIN = Prior("uniform", (0.0, 10.0))
_YEARLY = Prior("share", (0.25,))
_SLIGHT = Prior("half_normal", (0.5,))
# Studies are taken at their stated precision until they disagree; the tail then follows at once.
_DISAGREEMENT = Prior("half_cauchy", (0.1,))
# Proper, so that a test type seen in one country only cannot leave its rate unbounded.
_ADJUSTMENT = Prior("normal", (0.0, 2.0))
_CHANGE_COMPONENTS = 8


def clusters_of(recipe: Recipe, data: Dataset) -> tuple[str, ...]:
    """The recipe's groupings, else the method's usual ones among those that the units have."""
    if recipe.shrinks:
        found = [name for name in STANDARD_CLUSTERS if name in data.units]
        return tuple(dict.fromkeys([*(found or data.hierarchy), *recipe.cluster]))
    usual = "gems_cluster" if recipe.method == "median" else "who_subregion"
    return recipe.cluster or (
        (usual,) if usual in data.units else data.hierarchy[-1:] or ("world",)
    )


def build(recipe: Recipe, data: Dataset) -> Model:
    """The model whose targets are each unit in each year to estimate, units first.

    Any covariates are its last columns, and none of them is active yet.
    """
    levels = _adjustments(data)
    units, years = len(data.units), np.searchsorted(data.span, data.years)
    grid = np.zeros((units * len(years), 2 + levels.shape[1]), int)
    grid[:, 0], grid[:, 1] = np.repeat(np.arange(units), len(years)), np.tile(years, units)
    rows = np.column_stack([data.row_unit, data.row_year, levels.to_numpy(int)])
    cells, index = np.unique(np.concatenate([grid, rows]), axis=0, return_inverse=True)
    unit, year = cells[:, 0], cells[:, 1]

    columns: dict[str, tuple[Prior, Floats]] = {"intercept": (FLAT, np.ones(len(cells)))}
    if recipe.trend == "linear" and len(data.span) > 1:
        # Flat only if the rows can tell a slope; estimating another year alone cannot.
        prior = FLAT if data.rows["year"].nunique() > 2 else Prior("normal", (0.0, 1.0))
        columns["per_decade"] = (prior, kernels.decades(np.array(data.span))[year])
    columns |= {name: (_ADJUSTMENT, cells[:, j]) for j, name in enumerate(levels, 2)}
    always = len(columns)
    if recipe.uses_covariates:
        values = (
            unit_covariates(data)[unit] if recipe.shrinks else data.covariate_values[unit, year]
        )
        prior = recipe.prior("coefficients", FLAT)
        for name, column in zip(data.covariate_names, values.T, strict=True):
            taken = name in columns or name.startswith("sd_")
            columns[f"covariate {name}" if taken else name] = (prior, column)

    terms = [term.take(unit) for term in _unit_terms(recipe, data)]
    if len(data.span) > 1:
        terms += _time_terms(recipe, data, unit, year)
    studies = _study_terms(data, recipe.always_studies)
    known = [*columns, "coefficients", *(f"sd_{term.name}" for term in terms + studies)]
    _check_priors(recipe, known)

    def with_priors(terms: list[Term]) -> tuple[Term, ...]:
        return tuple(replace(t, prior=recipe.prior(f"sd_{t.name}", t.prior)) for t in terms)

    return Model(
        unit=unit,
        design=np.column_stack([values for _, values in columns.values()]),
        coefficients={name: recipe.prior(name, prior) for name, (prior, _) in columns.items()},
        active=np.arange(len(columns)) < always,
        terms=with_priors(terms),
        study_terms=with_priors(studies),
        cell=index.ravel()[len(grid) :],
        observations=data.observations if recipe.use_errors else _as_exact(data),
        targets=index.ravel()[: len(grid)],
        own_variance=recipe.interval != "subregion_mean",
    )


def _unit_terms(recipe: Recipe, data: Dataset) -> list[Term]:
    clusters = clusters_of(recipe, data)
    if recipe.shrinks:
        return [
            replace(term, prior=recipe.prior("sd_cluster", term.prior))
            if term.name in clusters
            else term
            for term in likeness_terms(data, clusters)
        ]
    _check_spread(recipe, data, clusters[-1])
    between = recipe.prior("sd_cluster", _BETWEEN)
    terms = [
        Term.indicator(name, between, data.codes(name)) for name in clusters if name != "world"
    ]
    return [*terms, Term.indicator("country", _WITHIN, np.arange(len(data.units)))]


def _time_terms(recipe: Recipe, data: Dataset, unit: Ints, year: Ints) -> list[Term]:
    terms = []
    span, world = np.array(data.span, float), np.zeros_like(unit)
    is_repeated = data.rows["iso3"].duplicated().any()
    if recipe.trend == "smooth":
        smooth, slope = kernels.smooth_in_time(span), kernels.decades(span)
        shared = kernels.factor(smooth + np.outer(slope, slope), 0.999)
        terms.append(Term("trend", _SLIGHT, world, year, shared))
        if data.hierarchy:
            region = data.codes(data.hierarchy[0])[unit]
            terms.append(Term("region_trend", _SLIGHT, region, year, kernels.factor(smooth, 0.98)))
        terms.append(Term("country_trend", _SLIGHT, unit, year, kernels.factor(smooth)))
    cell = unit * len(span) + year
    if recipe.shrinks:
        # Apart from the covariates' levels, so that trends cannot dictate how countries differ.
        values = data.covariate_values
        change = (values - values.mean(axis=1, keepdims=True)).reshape(len(values) * len(span), -1)
        if np.abs(change).max(initial=0) > 1e-9:
            axes = np.linalg.eigh(change.T @ change)[1][:, -_CHANGE_COMPONENTS:]
            basis = change @ axes / np.sqrt(values.shape[2])
            terms.append(Term("covariates_change", _SLIGHT, world, cell, basis))
    # Even where no country has two years to measure it by: last year's rate is not this year's.
    if not recipe.always_studies and (is_repeated or recipe.trend != "none"):
        terms.append(Term.indicator("country_year", _YEARLY, cell))
    return terms


def _study_terms(data: Dataset, always: bool) -> list[Term]:
    if not (always or data.has_studies):
        return []
    rows = np.arange(len(data.rows))
    label = data.rows["study"].to_numpy(object)
    # A row without a label is a study of its own.
    keys = [data.row_unit, pd.factorize(label)[0], np.where(label == "", rows, -1)]
    study = np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
    terms = [Term.indicator("study", _DISAGREEMENT, study)]
    if always or study.max() + 1 < len(rows):
        terms.append(Term.indicator("row", _DISAGREEMENT, rows))
    return terms


def _as_exact(data: Dataset) -> Observations:
    errors = dict.fromkeys(["lower", "upper", "se", "log_se", "cases"], np.nan)
    return observe(data.rows.assign(**errors), data.link, data.limit)


def _adjustments(data: Dataset) -> pd.DataFrame:
    """One 0/1 column for each study-level category other than the reference."""
    columns = {
        f"{name}={level}": data.rows[name] == level
        for name, reference in data.adjust.items()
        for level in sorted(set(data.rows[name]) - {reference})
    }
    return pd.DataFrame(columns, index=data.rows.index)


def _check_spread(recipe: Recipe, data: Dataset, cluster: str) -> None:
    """Exact ties alone would put the SD within clusters at zero, and every interval with it."""
    rows = data.observations
    values = pd.Series(rows.value).groupby(data.codes(cluster)[data.row_unit])
    is_tied = values.nunique().max() == 1 < values.size().max()
    is_exact = not rows.variance.any() and (rows.kind == Kind.MEASURED).all()
    if is_tied and is_exact and "sd_country" not in recipe.priors:
        raise InputError(
            f"Within each {cluster} all values are equal, so {recipe.label} cannot tell how "
            "countries differ. Give unrounded national values or their errors, use a coarser "
            "--cluster, or state the spread, as in --prior 'sd_country=log_normal(0.5, 0.5)'."
        )


def _check_priors(recipe: Recipe, known: list[str]) -> None:
    """Refuse misspelt names. A recipe may still name terms that these data do not call for."""
    optional = ("cluster", "trend", "region_trend", "country_trend", "country_year", "study", "row")
    valid = {*known, "per_decade", "sd_covariates_change", *(f"sd_{name}" for name in optional)}
    if unknown := [name for name in recipe.priors if name not in valid]:
        raise InputError(
            f"{recipe.label} has no parameter {', '.join(unknown)} to put a prior on. "
            f"Its parameters are {', '.join(known)}."
        )
