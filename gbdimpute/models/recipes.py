"""A model's settings, by name or from a TOML file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gbdimpute.errors import InputError
from gbdimpute.files import read_toml
from gbdimpute.models.priors import Prior, parse_prior

DEFAULT = "gp"
METHODS = ("median", "random", "mixed", "gp", "stack")
INTERVALS = {
    "median": ("predictive", "bootstrap"),
    "random": ("predictive", "subregion_mean"),
    "mixed": ("predictive", "given_selection", "subregion_mean"),
    "gp": ("predictive", "subregion_mean"),
    "stack": ("predictive",),
}
_CHOICES = {
    "selection": ("in_fold", "once"),
    "trend": ("smooth", "linear", "none"),
    "compare_on": ("log", "rate"),
}


@dataclass(frozen=True)
class Recipe:
    """A method and its settings. The defaults are the safe ones; `docs/models.md` has each.

    >>> Recipe("mixed", cluster=("gems_cluster",), penalty=2).label
    'mixed:gems_cluster'
    """

    method: str = DEFAULT
    cluster: tuple[str, ...] = ()
    interval: str = "predictive"
    selection: str = "in_fold"
    penalty: float = 6.0
    trend: str = "smooth"
    keep_reported: bool = True
    use_errors: bool = True
    always_studies: bool = False
    compare_on: str = "log"
    priors: Mapping[str, str] = field(default_factory=dict)
    variants: tuple[Recipe, ...] = ()
    name: str = ""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"Unknown method {self.method!r}. Choose from {', '.join(METHODS)}.")
        faults = [
            f"{key} = {getattr(self, key)!r} is not valid for {self.method}. "
            f"Choose from {', '.join(valid)}."
            for key, valid in ({"interval": INTERVALS[self.method]} | _CHOICES).items()
            if getattr(self, key) not in valid
        ]
        if not 0 <= self.penalty <= 1000:
            faults.append(f"penalty = {self.penalty} must lie between 0 and 1000.")
        if faults:
            raise InputError(*faults)
        for name in self.priors:
            self.prior(name, Prior("flat"))

    @property
    def label(self) -> str:
        return self.name or ":".join(filter(None, [self.method, ",".join(self.cluster)]))

    @property
    def uses_covariates(self) -> bool:
        return self.method not in ("median", "random")

    @property
    def shrinks(self) -> bool:
        """Whether the terms are those of `gp`, rather than the paper's."""
        return self.method in ("gp", "stack")

    def prior(self, name: str, default: Prior) -> Prior:
        """The user's prior for `sd_TERM` or for a coefficient, else the default."""
        if name not in self.priors:
            return default
        return parse_prior(self.priors[name], coefficient=not name.startswith("sd_"))

    def corrected(self) -> Recipe | None:
        """The same model with honest selection and intervals, unless it has them already."""
        if self.interval == "predictive" and self.selection == "in_fold":
            return None
        name = f"{self.label} (corrected)"
        return replace(self, interval="predictive", selection="in_fold", variants=(), name=name)


def shipped_recipes() -> dict[str, Path]:
    """By name. A wheel carries them inside the package; a checkout has them beside it."""
    package = Path(__file__).parents[1]
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / "models"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def as_recipe(model: str | Path | Recipe) -> Recipe:
    """From `METHOD`, `METHOD:GROUPING`, a shipped recipe's name or a recipe file."""
    if isinstance(model, Recipe):
        return model
    text = str(model)
    method, _, cluster = text.partition(":")
    if method in METHODS:
        return Recipe(method, split_levels(cluster), name=text)
    if text == "global_median":
        return Recipe("median", ("world",), name=text)
    shipped = shipped_recipes()
    path = shipped.get(text, Path(text))
    if not path.is_file():
        known = ", ".join([*METHODS, "global_median", *shipped])
        raise InputError(f"Unknown model {text!r}. Choose from {known}, or give a recipe file.")
    table = read_toml(path)
    try:
        return _from_table(table, text, path.stem)
    except InputError as error:
        raise InputError(*(f"{path}: {fault}" for fault in error.faults)) from None


def split_levels(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(part.strip() for part in text.split(",") if part.strip()))


_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys(["method", "interval", "name", *_CHOICES], ("text", (str,))),
    "cluster": ("text or a list of text", (str, list)),
    "penalty": ("a number", (int, float)),
    **dict.fromkeys(["keep_reported", "use_errors", "always_studies"], ("true or false", (bool,))),
    "priors": ("a table of text", (dict,)),
    "variant": ("[[variant]] tables", (list,)),
}


def _from_table(table: dict[str, Any], name: str, stem: str) -> Recipe:
    faults = []
    for key, value in table.items():
        if key not in _TYPES:
            faults.append(f"Unknown key {key!r}. The keys are {', '.join(_TYPES)}.")
            continue
        parts = value.values() if type(value) is dict else value if type(value) is list else []
        inner = dict if key == "variant" else str
        if type(value) not in _TYPES[key][1] or any(type(part) is not inner for part in parts):
            faults.append(f"{key} must be {_TYPES[key][0]}.")
    if "method" not in table:
        faults.append(f"Add a method: one of {', '.join(METHODS)}.")
    if faults:
        raise InputError(*faults)
    settings = {key: value for key, value in table.items() if key != "variant"}
    cluster = table.get("cluster", "")
    settings["cluster"] = split_levels(cluster if type(cluster) is str else ",".join(cluster))
    variants = [_from_table(variant, "", stem) for variant in table.get("variant", [])]
    named = tuple(replace(variant, name=f"{stem} {variant.label}") for variant in variants)
    settings |= {"name": name or table.get("name", ""), "variants": named}
    return Recipe(**settings)
