"""One job of a batch: what it depends on, and how it fills its own folder."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from gbdimpute import __version__
from gbdimpute.files import clear_leftovers
from gbdimpute.inputs import Source
from gbdimpute.models.recipes import DEFAULT, METHODS, Recipe, as_recipe, shipped_recipes
from gbdimpute.outputs.folder import FILES, is_intact, read_records
from gbdimpute.workflows.options import Options, listed
from gbdimpute.workflows.record import FILE_OPTIONS, input_hashes
from gbdimpute.workflows.runs import run_impute
from gbdimpute.workflows.validating import validate


@dataclass(frozen=True, eq=False)
class Job:
    """Attributes:
    options: Those of `Options`, with every file as an absolute `Path`.
    model: The model to fit, or None for the default.
    rivals: The models to validate beside it, or None for no validation.
    base: The folder that the models' recipe files are relative to.
    part: For a job split from a long table, a digest of its own rows.
    """

    name: str
    data: Source
    options: Mapping[str, Any] = field(default_factory=dict)
    model: str | Recipe | None = None
    rivals: tuple[str | Recipe, ...] | None = None
    quick: bool = False
    learning_curve: bool = False
    report: bool = True
    exports: tuple[str, ...] = ()
    base: Path = Path()
    part: str = ""

    def files(self) -> list[Path]:
        given = [item for role in FILE_OPTIONS for item in listed(self.options.get(role))]
        return [item for item in (self.data, *given) if isinstance(item, Path)]

    def fingerprint(self) -> str:
        """Of all that decides the results. Files count by name and content, wherever they lie."""
        options = Options.of(self.options)
        # The other rows of a split table are no input of this job.
        hashes = input_hashes(pd.DataFrame() if self.part else self.data, options)
        about = vars(self) | {"options": vars(options), "base": None, "version": __version__}
        about["inputs"] = [(each["role"], each["sha256"]) for each in hashes]
        about["recipes"] = self._recipes()
        return hashlib.sha256(json.dumps(about, sort_keys=True, default=_key).encode()).hexdigest()

    def is_current(self, folder: Path) -> bool:
        """Whether the folder holds this very job's results, undamaged."""
        with suppress(ValueError, OSError):  # running the job will name the fault
            for record in read_records(folder)[:1]:
                return record.get("job") == self.fingerprint() and is_intact(folder, record)
        return False

    def run(self, folder: Path) -> None:
        clear(folder)
        # One label cannot tell the parts of a split table apart.
        label = self.name if self.part else self.options.get("label", self.name)
        labels = {"label": label, "job": self.fingerprint()}
        recipes, check = self._recipes(), None
        if self.rivals is not None:
            check = validate(
                self.data,
                recipes if self.model or self.rivals else None,
                quick=self.quick,
                learning_curve=self.learning_curve,
                **self.options,
            )
        run_impute(
            self.data,
            folder,
            recipes[0],
            self.options,
            report=self.report,
            exports=self.exports,
            check=check,
            labels=labels,
        )

    def _recipes(self) -> list[Recipe]:
        return [self._recipe(model) for model in (self.model or DEFAULT, *(self.rivals or ()))]

    def _recipe(self, model: str | Recipe) -> Recipe:
        known = (*METHODS, "global_median", *shipped_recipes())
        if isinstance(model, Recipe) or model.partition(":")[0] in known:
            return as_recipe(model)
        return replace(as_recipe(self.base / model), name=model)


def clear(folder: Path) -> None:
    """Remove a job's results and what a killed run left, but nothing that the user put there."""
    if folder.is_dir():
        clear_leftovers(folder)
        for name in FILES:
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()


def _key(value: Any) -> Any:
    if isinstance(value, Recipe):
        return asdict(value)
    if isinstance(value, Path):
        return value.name
    return "(a table)" if isinstance(value, pd.DataFrame) else str(value)
