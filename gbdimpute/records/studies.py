"""Simulation studies, and the recipes that describe them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute.errors import InputError, listing
from gbdimpute.files import read_toml
from gbdimpute.filling.checks import require_choice
from gbdimpute.records.events import as_list
from gbdimpute.records.hiding import Scenario
from gbdimpute.records.simulation import Simulation, simulate
from gbdimpute.records.synthetic import (
    synthetic_clinic,
    synthetic_line_list,
    synthetic_myopia,
    synthetic_survey,
)
from gbdimpute.records.tasks import TASKS

SYNTHETIC: dict[str, Callable[..., pd.DataFrame]] = {
    "survey": synthetic_survey,
    "line-list": synthetic_line_list,
    "clinic": synthetic_clinic,
    "myopia": partial(synthetic_myopia, rows=150_000),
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

    def __post_init__(self) -> None:
        require_choice("task", self.task, TASKS)
        if not (isinstance(self.repeats, Integral) and isinstance(self.options, Mapping)):
            raise InputError("`repeats` must be a whole number, and `options` a table.")

    @classmethod
    def read(cls, recipe: str | Path) -> Study:
        """From a shipped recipe's name, or a TOML file. In a `[[scenario]]`, a list of rates or
        sizes stands for every combination, and `others = "same"` for the scenario's own rate."""
        path = shipped_recipes().get(str(recipe), Path(recipe))
        if not path.is_file():
            raise InputError(
                f"No recipe '{recipe}'. Give a file or one of: {listing(shipped_recipes(), 40)}."
            )
        text = read_toml(path)
        try:
            scenarios = [
                each for table in text.pop("scenario", []) for each in scenario_grid(**table)
            ]
            return cls(scenarios=scenarios, **text)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{path.name}: {str(error).rstrip('.')}. See the recipes in docs/records.md."
            ) from None

    def run(self, frame: pd.DataFrame | None = None, seed: int = 0, jobs: int = 1) -> Simulation:
        """Run on `frame`, or else on the study's synthetic data."""
        notes = []
        if frame is None:
            if self.synthetic is None:
                raise InputError("This study names no synthetic data, so it needs a table.")
            require_choice("synthetic table", self.synthetic, SYNTHETIC)
            frame, notes = SYNTHETIC[self.synthetic](), ["The data are synthetic."]
        try:
            contest = TASKS[self.task](frame, list(map(str, as_list(self.methods))), **self.options)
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
