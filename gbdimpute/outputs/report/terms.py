"""Models, their terms and the covariates, in plain words."""

from functools import cache
from typing import Any

from gbdimpute import reference
from gbdimpute.outputs.wording import SHORTCUTS, grouping_text, list_text, places_text

_METHODS = {
    "gp": "a model that borrows from {places} alike in place and circumstances",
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
    """The baselines beside a fit have no recipe in its run, so their names are read."""
    places, name = places_text(run), model.removesuffix(" (corrected)")
    recipe = run["recipes"].get(name, {"method": name, "cluster": []})
    clusters = run["clusters"] if run.get("model") == model else recipe["cluster"]
    if name == "global_median" or (recipe["method"], clusters) == ("median", ["world"]):
        return f"the median of all {places} with data"
    if not clusters and run["who_members"]:
        clusters = ["gems_cluster" if recipe["method"] == "median" else "who_subregion"]
    cluster = list_text(map(grouping_text, clusters)) or "group"
    text = _METHODS.get(recipe["method"], "the method " + recipe["method"])
    text = text.format(places=places, cluster=cluster)
    if name == model and recipe.get("interval") in SHORTCUTS:
        text += f", with {SHORTCUTS[recipe['interval']]}"
    return text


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
