"""Simulation studies: the methods of this package as contestants, and recipes that name them."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gbdimpute.errors import InputError
from gbdimpute.filling.checks import listed, require_choice
from gbdimpute.filling.methods import make_imputer
from gbdimpute.records.associations import associate
from gbdimpute.records.cases import read_cases
from gbdimpute.records.estimators import complete_case
from gbdimpute.records.events import as_list
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.nuisance import Settings
from gbdimpute.records.prediction.tasks import MORE_SYNTHETIC, predicting
from gbdimpute.records.rates import choose_method
from gbdimpute.records.scores import auc, cell_errors, f1
from gbdimpute.records.simulation import Method, Simulation, Source, Trial, simulate
from gbdimpute.records.synthetic import synthetic_line_list, synthetic_survey


@dataclass(frozen=True)
class Contest:
    """What a task hands to `simulate`."""

    source: Source
    methods: Mapping[str, Method]
    resample: bool
    notes: Sequence[str] = ()


def _population(frame: pd.DataFrame, outcome: str, roles: dict) -> tuple[pd.DataFrame, list[str]]:
    """The rows with a known outcome, which is recoded so that every resample reads the same."""
    y = read_cases(frame, outcome, **roles).y
    for key in ("event", "non_event", "unknown"):
        roles.pop(key, None)
    lost = np.isnan(y).sum()
    notes = [f"The {lost:,} rows whose outcome is really unknown take no part."] if lost else []
    return frame.assign(**{outcome: y})[~np.isnan(y)], notes


def _estimating(frame: pd.DataFrame, methods: Sequence[str], outcome: str, **roles: Any) -> Contest:
    given = {item.name: roles.pop(item.name) for item in fields(Settings) if item.name in roles}
    frame, notes = _population(frame, outcome, roles)
    truth = complete_case(read_cases(frame, outcome, **roles), Settings()).rows[0]["estimate"]

    def run(name: str, trial: Trial) -> dict:
        cases = read_cases(trial.holed, outcome, **roles)
        figures = choose_method(name, replace(Settings(**given), seed=trial.seed))(cases)
        row = figures.rows[0]
        scores = {key: row[key] for key in ("estimate", "lower", "upper", "bounded") if key in row}
        # Resampling makes twins, and a row whose twin is known would be too easy to classify.
        origin = trial.origin[cases.modelled]
        tested = ~np.isin(origin, origin[cases.known])
        if figures.risk is not None and tested.any():
            y = trial.complete[outcome].to_numpy()[cases.modelled][tested]
            called = figures.risk > 0.5 if figures.called is None else figures.called
            scores |= {"auc": auc(y, figures.risk[tested]), "f1": f1(y, called[tested])}
        return scores | {"truth": truth}

    for name in methods:
        choose_method(name, Settings(**given))
    return Contest(frame, {name: partial(run, name) for name in methods}, True, notes)


def _associating(
    frame: pd.DataFrame, methods: Sequence[str], outcome: str, terms: Sequence[str], **options: Any
) -> Contest:
    given = {key: options.pop(key) for key in ("learner", "tune", "m") if key in options}
    frame, notes = _population(frame, outcome, options)
    fit: Callable = partial(associate, outcome=outcome, terms=terms, **given, **options)
    truth = fit(frame, methods=["complete-case"]).table.set_index("term").estimate

    def run(name: str, trial: Trial) -> list[dict]:
        table = fit(trial.holed, methods=[name], seed=trial.seed).table
        table = table.assign(target=table.term, truth=table.term.map(truth))
        return table[["target", "estimate", "lower", "upper", "truth"]].to_dict("records")

    return Contest(frame, {name: partial(run, name) for name in methods}, True, notes)


def _filling(frame: pd.DataFrame, methods: Sequence[str], **options: Any) -> Contest:
    def run(name: str, trial: Trial) -> dict:
        imputer = make_imputer(name, seed=trial.seed, **options).fit(trial.holed)
        tables, schema = list(imputer.draws()), imputer.schema_
        scores = cell_errors(trial.complete, trial.holed, tables)
        truth = schema.indicators(schema.encode(trial.complete))
        hidden = (np.isnan(schema.indicators(imputer.values_)) & ~np.isnan(truth)).any(axis=0)
        if not hidden.any():
            return scores
        errors = [
            np.nanmean(schema.indicators(t) - truth, axis=0)[hidden] for t in imputer.complete()
        ]
        error, m = abs(np.mean(errors, axis=0)), len(errors)
        scores["mean_error"] = (error / np.nanstd(truth[:, hidden], axis=0)).mean()
        if m > 1:
            # The table is the population, so only imputation varies (Vink and van Buuren 2014).
            margin = stdtrit(m - 1, 0.975) * np.sqrt(1 + 1 / m) * np.std(errors, axis=0, ddof=1)
            scores["coverage"] = (error <= margin).mean()
        return scores

    for name in methods:
        make_imputer(name, **options)
    return Contest(frame, {name: partial(run, name) for name in methods}, False)


# A task takes the table, the methods' names and a recipe's options.
TASKS: dict[str, Callable[..., Contest]] = {
    "estimate": _estimating,
    "associate": _associating,
    "fill": _filling,
    "predict": predicting,
}
SYNTHETIC: dict[str, Callable[..., pd.DataFrame]] = {
    "survey": synthetic_survey,
    "line-list": synthetic_line_list,
    **MORE_SYNTHETIC,
}


@dataclass(frozen=True)
class Study:
    """Methods to compare at a task, under scenarios of missingness.

    >>> study = Study("fill", ["mean"], [Scenario(["delay"], 0.2)], repeats=2)
    >>> study.run(synthetic_line_list(rows=200)).table.method.tolist()
    ['mean']
    """

    task: str
    methods: Sequence[str]
    scenarios: Sequence[Scenario]
    options: Mapping[str, Any] = field(default_factory=dict)
    repeats: int = 100
    synthetic: str | None = None

    @classmethod
    def read(cls, recipe: str | Path) -> Study:
        """From a shipped recipe's name, or a TOML file. In a `[[scenario]]`, a list of rates or
        sizes stands for every combination, and `others = "same"` for the scenario's own rate."""
        path = shipped_recipes().get(str(recipe), Path(recipe))
        if not path.is_file():
            raise InputError(
                f"No recipe '{recipe}'. Give a file or one of: {listed(shipped_recipes())}."
            )
        try:
            text = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            scenarios = [
                each for table in text.pop("scenario", []) for each in scenario_grid(**table)
            ]
            return cls(scenarios=scenarios, **text)
        except (TypeError, ValueError) as error:
            raise InputError(f"{path.name}: {error}. See the recipes in docs/records.md.") from None

    def run(self, frame: pd.DataFrame | None = None, seed: int = 0, jobs: int = 1) -> Simulation:
        """Run on `frame`, or else on the study's synthetic data."""
        require_choice("task", self.task, TASKS)
        notes = []
        if frame is None:
            if self.synthetic is None:
                raise InputError("This study names no synthetic data, so it needs a table.")
            require_choice("synthetic table", self.synthetic, SYNTHETIC)
            frame, notes = SYNTHETIC[self.synthetic](), ["The data are synthetic."]
        try:
            contest = TASKS[self.task](frame, as_list(self.methods), **self.options)
        except TypeError as error:
            if "argument" not in str(error):
                raise
            raise InputError(f"The options do not suit the task '{self.task}': {error}.") from None
        done = simulate(
            contest.source,
            self.scenarios,
            contest.methods,
            self.repeats,
            contest.resample,
            seed,
            jobs,
        )
        return Simulation(done.table, (*notes, *contest.notes, *done.notes), done.runs)


def scenario_grid(
    rate: Any = 0.0, size: Any = 1.0, others: Any = 0.0, **rest: Any
) -> list[Scenario]:
    """A scenario for each combination of the given rates and sizes."""
    return [
        Scenario(rate=r, size=s, others=r if others == "same" else others, **rest)
        for r, s in product(as_list(rate), as_list(size))
    ]


def shipped_recipes() -> dict[str, Path]:
    """By name. A wheel carries them inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[1]
    places = (package / "recipes" / "records", package.parent / "models" / "records")
    return {path.stem: path for path in sorted(next(filter(Path.is_dir, places)).glob("*.toml"))}
