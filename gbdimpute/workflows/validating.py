"""`validate`: how well each model predicts countries that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from gbdimpute.engines.methods import Method, method_for
from gbdimpute.errors import InputError
from gbdimpute.inputs import Source
from gbdimpute.models.recipes import DEFAULT, INTERVALS, Recipe, as_recipe
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.wording import places_text
from gbdimpute.progress import track
from gbdimpute.validation import folds
from gbdimpute.validation.summaries import coverage_by_group, summarise
from gbdimpute.validation.verdict import judge, with_outliers
from gbdimpute.workflows.imputing import described, fitted
from gbdimpute.workflows.loading import Loaded, load
from gbdimpute.workflows.options import Options, listed
from gbdimpute.workflows.record import record

Models = str | Path | Recipe | Sequence[str | Path | Recipe]
PAPER_VARIANTS = ("median", "random", "random:gems_cluster", "mixed", "mixed:gems_cluster")
CURVE_SAMPLES = 100


def validate(
    data: Source,
    model: Models | None = None,
    *,
    quick: bool = False,
    learning_curve: bool | int = False,
    **options: Any,
) -> Validation:
    """Compare models by leaving out one country at a time, as McDonald et al. (2015) do.

    Everything learned from the outcome, covariate selection included, is learned again in each
    fold. With no `model`: the paper's five variants and `gp`. The global median is always added.
    `quick` skips the region and income hold-outs and each model's totals. `learning_curve` adds
    the paper's database-size experiment, with its 100 samples of each size or the number given.
    The other options are those of `gbdimpute.Options`.

    >>> import gbdimpute as gi
    >>> check = gi.validate(gi.example("tuberculosis"), ["median", "random"], quick=True)
    >>> list(check.scores["model"])
    ['median', 'random', 'global_median']
    """
    settings = Options.of(options)
    recipes = with_baselines(_recipes(model, settings))
    loaded = load(data, settings, recipes, held_out_only=True)
    methods = [method_for(each, loaded.data, settings.seed, settings.engine) for each in recipes]
    run = record("validate", data, settings, recipes, loaded)
    return validated(methods, loaded, run, quick=quick, learning_curve=learning_curve)


def validated(
    methods: Sequence[Method],
    loaded: Loaded,
    run: dict[str, Any],
    *,
    quick: bool,
    learning_curve: bool | int = False,
) -> Validation:
    seed, units = run["seed"], loaded.units.table
    thorough = [] if quick else methods
    final = thorough if loaded.can_impute else []
    with threadpool_limits(1):
        tables = [folds.leave_one_out(method, seed) for method in track(methods, "Validating")]
        stress = folds.stress_tests(thorough, seed)
        curve = pd.DataFrame()
        if learning_curve:
            mixed = [method for method in methods if method.recipe.method == "mixed"]
            honest = [method for method in mixed if method.recipe.selection == "in_fold"]
            samples = CURVE_SAMPLES if learning_curve is True else learning_curve
            curve = folds.learning_curve((honest or methods)[0], samples, seed)
    loo = pd.concat(tables, ignore_index=True)
    scores, comparisons = summarise(loo, seed)
    groupings = [name for name in (*run["hierarchy"][:1], "income_group") if name in units]
    decisions = [each.decisions().assign(model=each.recipe.label) for each in methods]
    recipes = [method.recipe for method in methods]
    verdict = judge(recipes, scores, comparisons, places_text(run), run["link"])
    return Validation(
        loo=loo,
        scores=scores,
        comparisons=comparisons,
        coverage=coverage_by_group(loo, units, groupings),
        selection=folds.selection_frequency(methods),
        stress=stress,
        learning_curve=curve,
        fits={each.recipe.label: fitted(each, loaded, run) for each in track(final, "Fitting")},
        verdict=with_outliers(verdict, loo, units["country"]),
        units=units,
        ledger=loaded.ledger,
        decisions=pd.concat([loaded.decisions, *decisions], ignore_index=True).fillna(""),
        run=run | {"compared": [described(method) for method in methods]},
    )


def with_baselines(recipes: Sequence[Recipe]) -> list[Recipe]:
    """Add the corrected twin of each published shortcut, and the global median."""
    twins = [twin for recipe in recipes if (twin := recipe.corrected())]
    everything = [*recipes, *twins, as_recipe("global_median")]
    unique: dict[str, Recipe] = {}
    for recipe in everything:
        if unique.setdefault(recipe.label, recipe) != recipe and recipe.label != "global_median":
            raise InputError(f"Two different models are called {recipe.label!r}. Name them apart.")
    return list(unique.values())


def _recipes(model: Models | None, options: Options) -> list[Recipe]:
    if model is None or not listed(model):
        has_both = options.cluster is None and options.units is None
        model = [name for name in PAPER_VARIANTS if has_both or ":" not in name] + [DEFAULT]
    given, recipes = [as_recipe(each) for each in listed(model)], []
    takers = [recipe for recipe in given if options.interval in INTERVALS[recipe.method]]
    for recipe in given:
        own = options if recipe in takers or not takers else replace(options, interval=None)
        recipes += [own.applied_to(replace(recipe, variants=())), *recipe.variants]
    return recipes
