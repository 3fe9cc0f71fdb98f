"""Whole runs that end in a folder of files."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gbdimpute import reference
from gbdimpute.engines.methods import Method, method_for
from gbdimpute.inputs import Source
from gbdimpute.models.dataset import FEWEST_UNITS
from gbdimpute.models.recipes import DEFAULT, Recipe, as_recipe
from gbdimpute.outputs.check import Validation
from gbdimpute.outputs.fit import Fit
from gbdimpute.outputs.folder import write_folder
from gbdimpute.workflows.imputing import fitted, impute, set_up
from gbdimpute.workflows.loading import Loaded
from gbdimpute.workflows.options import DEFAULT_SEED, Options
from gbdimpute.workflows.validating import PAPER_VARIANTS, validate, validated, with_baselines

_DEMO_SAMPLES = 20  # of each database size: the paper's 100 would double the demo's time


def run_impute(
    data: Source,
    out: str | Path,
    model: str | Path | Recipe | None,
    options: Mapping[str, Any],
    *,
    report: bool = True,
    exports: Collection[str] = (),
    check: Validation | None = None,
    labels: Mapping[str, Any] | None = None,
) -> tuple[Fit, Validation | None]:
    """Fit and write. A report needs evidence, so without `check` it brings a leave-one-out one.

    `labels` are added to the run's record.
    """
    method, loaded, run = set_up(data, model or DEFAULT, Options.of(options))
    run |= labels or {}
    fit = fitted(method, loaded, run)
    if check is not None:
        check = replace(check, run=check.run | dict(labels or {}))
    elif report:
        check = _spot_check(method, loaded, run)
    write_folder(out, fit, check, report=report, exports=exports)
    return fit, check


def demo(
    out: str | Path, *, seed: int = DEFAULT_SEED, report: bool = True, exports: Collection[str] = ()
) -> tuple[Fit, Validation]:
    """The paper's three methods on tuberculosis notifications, with the final fits in PyMC."""
    source, example = reference.example("tuberculosis"), reference.EXAMPLES["tuberculosis"]
    options: dict[str, Any] = {"per": example.per, "year": example.year, "seed": seed}
    check = validate(source, [*PAPER_VARIANTS, DEFAULT], learning_curve=_DEMO_SAMPLES, **options)
    final = {name: impute(source, name, engine="pymc", **options) for name in ("random", "mixed")}
    labels = {"command": "demo", "label": example.label}
    fit = replace(final["mixed"], run=final["mixed"].run | labels)
    check = replace(check, fits=check.fits | final, run=check.run | labels)
    write_folder(out, fit, check, report=report, exports=exports)
    return fit, check


def _spot_check(method: Method, loaded: Loaded, run: dict[str, Any]) -> Validation | None:
    """The fitted model beside the simple ones that it must beat, without a sampler per fold."""
    if loaded.data.rows["iso3"].nunique() <= FEWEST_UNITS:
        return None
    simple = [as_recipe("median")] if method.recipe.label != "median" else []
    recipes = with_baselines([method.recipe, *simple])
    methods = [method_for(recipe, loaded.data, run["seed"]) for recipe in recipes]
    if getattr(method, "engine", None) is None:
        methods[0] = method  # it has already chosen its covariates and found its mode
    return validated(methods, loaded, run, quick=True)
