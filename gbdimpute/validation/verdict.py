"""The comparison of models in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gbdimpute.errors import listing
from gbdimpute.models.recipes import DEFAULT, Recipe
from gbdimpute.validation.summaries import SIGNIFICANT


@dataclass(frozen=True)
class Verdict:
    """The model to use, whether any model beats the global median, and the reasons."""

    model: str
    beats_median: bool
    sentences: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join(self.sentences)


def judge(
    recipes: Sequence[Recipe],
    scores: pd.DataFrame,
    pairs: pd.DataFrame,
    places: str,
    link: str = "log",
) -> Verdict:
    """Keep the default unless a sound model really beats it: the lowest error is often luck."""
    scale = recipes[0].compare_on
    table, pairs = scores.set_index("model"), pairs[pairs["scale"] == scale]
    error, coverage, size = table[f"mae_{scale}"], table["coverage"], int(table["n"].iloc[0])
    tests = {frozenset((row.model_a, row.model_b)): row for row in pairs.itertuples()}
    names = {recipe.label: _spoken(recipe) for recipe in recipes}

    def beats(a: str, b: str) -> bool:
        return a != b and tests[frozenset((a, b))].better == a

    def versus(a: str, b: str) -> str:
        change = error[a] / error[b] - 1 if error[b] else 0.0
        amount = f"{abs(change):.0%} {'lower' if change <= 0 else 'higher'} than that of {names[b]}"
        test = tests[frozenset((a, b))]
        adjusted = test.p_bonferroni
        figure = "p < 0.001" if adjusted < 0.001 else f"p = {adjusted:.2g}"
        reading = "a real difference" if test.better else "a difference that could be chance"
        if not test.better and adjusted < SIGNIFICANT:
            reading = "although case by case the ranking is the reverse"
        return f"{amount}, {reading} (adjusted {figure})"

    honest = [recipe for recipe in recipes if recipe.corrected() is None]
    least = 0.93 - 2 * np.sqrt(0.95 * 0.05 / size)
    sound = [recipe for recipe in honest if coverage[recipe.label] >= least] or honest
    ranked = sorted((recipe.label for recipe in sound), key=error.get)
    default = next((recipe.label for recipe in sound if recipe.method == DEFAULT), ranked[0])
    choice = next((model for model in ranked if beats(model, default)), default)
    baseline = next(r.label for r in honest if (r.method, r.cluster) == ("median", ("world",)))
    models = [recipe.label for recipe in honest if recipe.label != baseline]
    beats_median = any(beats(model, baseline) for model in models)

    typical = f"a factor of {np.exp(table.loc[choice, 'mae_log']):.3g}"
    typical += " in the odds" * (link == "logit")
    sentences = [
        f"Use {names[choice]}."
        if any(recipe.method == DEFAULT for recipe in recipes)
        else f'Use {names[choice]}, of those tried; the default, "{DEFAULT}", was not among them.',
        f"Predicting each of {size} {places} from the others, it was typically off by {typical}, "
        f"and its 95% intervals held {coverage[choice]:.0%} of the values.",
    ]
    if not beats_median:
        clearly = "" if error[baseline] <= error[models].min() else " clearly"
        sentences.insert(
            0,
            f"Nothing{clearly} beats a simple median of all {places} here, so differences between "
            f"imputed {places} should not be quoted as findings.",
        )
    if rivals := [model for model in models if model != choice]:
        sentences.append(f"Its error is {versus(choice, error[rivals].idxmin())}.")
    if choice != baseline:
        sentences.append(f"Its error is {versus(choice, baseline)}.")
    medians = [
        r.label for r in honest if r.method == "median" and r.label not in (baseline, choice)
    ]
    if beats_median and medians and not any(beats(model, medians[0]) for model in models):
        sentences.append(f"No model clearly beats {names[medians[0]]}.")
    sentences += [
        f"The intervals of {names[recipe.label]} held only {coverage[recipe.label]:.0%}: "
        "do not quote them."
        for recipe in honest
        if coverage[recipe.label] < least
    ]
    for recipe in recipes:
        if (twin := recipe.corrected()) is not None:
            cost = f"its intervals held {coverage[recipe.label]:.0%}"
            cost += f", against {coverage[twin.label]:.0%} when corrected"
            if recipe.method == "mixed" and recipe.selection == "once":
                cost += (
                    f"; its error reads {error[recipe.label]:.3g} because selection saw the "
                    f"held-out country, and is {error[twin.label]:.3g} when it does not"
                )
            sentences.append(f'The model "{recipe.label}" follows a published protocol: {cost}.')
    return Verdict(choice, beats_median, tuple(sentences))


def with_outliers(verdict: Verdict, loo: pd.DataFrame, names: pd.Series) -> Verdict:
    """Name the figures so far from their prediction that a slip of the unit is likelier."""
    rows = loo[(loo["model"] == verdict.model) & (loo["observed"] > 0) & (loo["lower"] > 0)]
    miss = np.log(rows["observed"] / rows["median"]).abs()
    is_far = miss > np.maximum(np.log(rows["upper"] / rows["lower"]), np.log(30))
    if not is_far.any():
        return verdict
    worst = rows.loc[miss[is_far].sort_values(ascending=False).index, "iso3"].unique()
    sentence = (
        f"Check the figures for {listing(names[worst], 5)}: they lie far outside what the others "
        "predict, and pull their neighbours' estimates with them."
    )
    return replace(verdict, sentences=(*verdict.sentences, sentence))


def _spoken(recipe: Recipe) -> str:
    plain = {"median": "the simple cluster median", "global_median": "the global median"}
    return plain.get(recipe.label, f'the model "{recipe.label}"')
