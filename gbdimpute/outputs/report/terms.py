"""Models, their terms and the covariates, in plain words."""

from functools import cache
from typing import Any

from gbdimpute import reference
from gbdimpute.outputs.wording import SHORTCUTS, grouping_text, list_text, places_text

_METHODS = {
    "gp": "a model that borrows from {places} alike in place and circumstances",
    "stack": "an average of gp and randomised trees",
    "random": "a model that borrows from {places} in the same {cluster}",
    "mixed": "a model that borrows from the same {cluster} and from selected covariates",
    "median": "the median of the {places} with data in the same {cluster}",
}
_TERMS = {
    "nearby": "nearby {places}",
    "distant": "the wider part of the world",
    "covariates_linear": "the covariates' overall pattern",
    "covariates_nonlinear": "{places} with similar covariates",
    "covariates_change": "change in the covariates over time",
    "country": "each {place}'s own level",
    "country_poorer": "extra variation among poorer {places}",
    "country_smaller": "extra variation among smaller {places}",
    "trend": "the shared time trend",
    "per_decade": "the linear time trend",
    "region_trend": "the region's time trend",
    "country_trend": "each {place}'s own time trend",
    "country_year": "year-to-year variation",
    "study": "differences between studies",
    "row": "differences within a study",
    "remainder": "allowance for the model's uncertainty",
}


def recipe_of(run: dict[str, Any]) -> dict[str, Any]:
    return run["recipes"][run["model"]]


def model_text(run: dict[str, Any], model: str) -> str:
    """A fit's run describes its own model, and a validation's those that it compared."""
    about = next(each for each in run.get("compared", [run]) if each["model"] == model)
    method, places = about["method"], places_text(run)
    if (method, about["clusters"]) == ("median", ["world"]):
        return f"the median of all {places} with data"
    cluster = list_text(map(grouping_text, about["clusters"]))
    shortcut = SHORTCUTS.get(run["recipes"].get(model, {}).get("interval"))
    text = _METHODS[method].format(places=places, cluster=cluster)
    return f"{text}, with {shortcut}" if shortcut else text


def term_text(run: dict[str, Any], term: str) -> str:
    if term in run["groupings"]:
        return grouping_text(term)
    if term in _TERMS and term not in run["covariates"]:
        return _TERMS[term].format(places=places_text(run), place=places_text(run, 1))
    return covariate_text(run, term)


def covariate_text(run: dict[str, Any], name: str) -> str:
    """A user's covariate keeps its name, even one that a starter covariate also has."""
    given = run["settings"].get("covariates", "starter" if run["who_members"] else "none")
    sources = given if isinstance(given, list) else [given]
    return _labels().get(name, name) if sources[:1] == ["starter"] else name


_labels = cache(reference.covariate_labels)
