import districts
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from synthetic import MEMBERS, covariates, evidence

import gbdimpute as gi
from gbdimpute.models.recipes import as_recipe, shipped_recipes
from gbdimpute.validation.summaries import summarise
from gbdimpute.validation.verdict import judge
from gbdimpute.workflows import validating


@pytest.fixture(scope="module")
def check():
    return gi.validate(evidence(countries=80), covariates=covariates(), per=1000)


def test_the_default_models_are_the_papers_five_with_gp_and_a_baseline(check):
    models = [*validating.PAPER_VARIANTS, "gp", "global_median"]
    assert list(check.scores["model"]) == list(check.fits) == models
    assert check.loo.groupby("model").size().eq(80).all()
    assert set(check.stress["held_out"]) == {"region", "poorer"}
    assert set(check.coverage["level"]) == {"who_region", "income_group"}
    assert len(check.totals()) == 7 * (1 + 14)
    assert check.selection.query("covariate == 'x0'")["share_of_folds"].min() > 0.9


def test_scores_and_comparisons_follow_from_the_held_out_table(check):
    loo = check.loo.assign(error=np.abs(np.log(check.loo["median"] / check.loo["observed"])))
    errors = loo.pivot(index="iso3", columns="model", values="error")
    scores = check.scores.set_index("model")
    np.testing.assert_allclose(scores["mae_log"], errors.mean()[scores.index])
    inside = loo["observed"].between(loo["lower"], loo["upper"]).groupby(loo["model"]).mean()
    np.testing.assert_allclose(scores["coverage"], inside[scores.index])
    half = (scores["mae_log_upper"] - scores["mae_log_lower"]) / 2
    np.testing.assert_allclose(half, 1.96 * errors.sem()[scores.index], rtol=0.05)
    pair = check.comparisons.set_index(["model_a", "model_b", "scale"]).T["random", "gp", "log"]
    difference = errors["random"] - errors["gp"]
    expected = stats.wilcoxon(difference, method="approx", correction=True).pvalue
    assert [pair["mean_difference"], pair["p"]] == pytest.approx([difference.mean(), expected])
    assert pair["p_bonferroni"] == pytest.approx(min(1, 21 * expected))


def test_the_verdict_names_a_model_that_uses_the_covariates(check):
    assert check.verdict.model in ("gp", "mixed")
    assert check.verdict.beats_median
    assert "a real difference" in str(check.verdict)


def test_on_pure_noise_the_verdict_says_that_nothing_beats_a_median():
    rates = np.random.default_rng(0).lognormal(size=65)
    table = pd.DataFrame({"iso3": MEMBERS.index[::3], "value": rates})
    verdict = gi.validate(table, ["random", "mixed"], covariates=covariates(), quick=True).verdict
    assert not verdict.beats_median
    assert str(verdict).startswith("Nothing")


def test_all_of_a_countrys_rows_are_held_out_together():
    table = evidence("panel", countries=20)
    is_first = table["iso3"] == table["iso3"][0]
    changed = table.assign(value=table["value"].mask(is_first & (table.index > 0), 1000))
    before, after = (gi.validate(t, "random", quick=True) for t in (table, changed))
    assert before.scores["n"].eq(20).all()
    assert after.loo["median"][0] == pytest.approx(before.loo["median"][0], rel=0.1)


def test_error_falls_as_the_database_grows():
    given = {"covariates": covariates(), "quick": True, "learning_curve": 15}
    curve = gi.validate(evidence(countries=70), "mixed", **given).learning_curve
    assert list(curve["countries"]) == list(range(15, 70, 5))
    assert curve["mae_log"].iloc[0] > curve["mae_log"].iloc[-3:].mean()
    assert (curve["mae_log_lower"] < curve["mae_log_upper"]).all()


def test_the_papers_protocol_reports_what_it_costs():
    check = gi.validate(evidence(countries=60), "paper-2015", covariates=covariates(30), quick=True)
    scores = check.scores.set_index("model")
    assert len(scores) == 5 + 3 + 1
    assert scores.loc["paper-2015 median:gems_cluster", "coverage"] < 0.8
    assert scores.loc["paper-2015 median:gems_cluster (corrected)", "coverage"] > 0.88
    assert "selection saw the held-out country" in str(check.verdict)
    assert "corrected" in check.verdict.model or "random" in check.verdict.model


def test_the_subregion_mean_interval_is_shown_beside_the_default():
    check = gi.validate(evidence(countries=80).assign(log_se=0.1), "ferg-2025", quick=True)
    coverage = check.scores.set_index("model")["coverage"]
    assert coverage["ferg-2025"] < 0.8 < 0.88 < coverage["ferg-2025 (corrected)"]


@pytest.mark.parametrize("name", shipped_recipes())
def test_each_shipped_recipe_fits(name):
    table = evidence("bounds")
    found = gi.impute(table, name, covariates=covariates()).countries.set_index("iso3")
    is_kept = np.allclose(found.loc[table["iso3"], "median"], table["value"])
    assert is_kept == as_recipe(name).keep_reported
    assert (found["lower"] < found["upper"]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method = ", "not valid TOML"),
        ("cluster = 'who_region'", "Add a method"),
        (
            "method = 'random'\npenalty = 'six'\nclustre = 1",
            "penalty must be a number(.|\n)*clustre",
        ),
        ("method = 'median'\ninterval = 'given_selection'", "predictive, bootstrap"),
        ("method = 'random'\n[priors]\nsd_country = 'uniform(2, 1)'", "out of range"),
    ],
)
def test_a_faulty_recipe_names_its_file_and_cause(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(gi.InputError, match=f"mine.toml(.|\n)*{message}"):
        as_recipe(path)


def test_an_interval_applies_to_the_models_that_have_it():
    check = gi.validate(evidence(), ["median", "random"], interval="subregion_mean", quick=True)
    assert list(check.scores["model"]) == [
        "median",
        "random",
        "random (corrected)",
        "global_median",
    ]


@pytest.mark.parametrize(
    "given", [{"model": "random", "cluster": "zone"}, {"model": "random:zone"}]
)
def test_only_the_countries_with_data_need_an_own_cluster(given):
    zones = pd.DataFrame({"iso3": MEMBERS.index, "zone": np.arange(194) % 3})
    found = gi.validate(zones.merge(evidence()), **given)
    expected = gi.validate(evidence(), groups=zones, **given)
    pd.testing.assert_frame_equal(found.loo, expected.loo)
    pd.testing.assert_frame_equal(found.stress, expected.stress)
    assert expected.fits and not found.fits
    assert "--groups FILE" in " ".join(found.run["notes"])


def test_own_units_with_data_still_need_their_cluster():
    table = districts.rates().assign(zone=["a", "b"] * 4)
    table.loc[8] = ["D11", 2010, np.nan, ""]
    given = {"units": districts.UNITS, "cluster": "zone", "quick": True}
    assert "each of 8 units" in str(gi.validate(table, "random", **given).verdict)
    table.loc[0, "zone"] = ""
    with pytest.raises(gi.InputError, match=r"\(D00\): .zone. is empty"):
        gi.validate(table, "random", **given)


def test_order_unit_and_spelling_do_not_change_a_validation():
    table = evidence(countries=25)
    other = table.assign(value=table["value"] * 1000, country=table["iso3"].map(MEMBERS["country"]))
    other = other.drop(columns="iso3").sample(frac=1, random_state=0)
    a, b = (gi.validate(each, ["median", "random"], quick=True) for each in (table, other))
    ends = ["lower", "median", "upper"]
    np.testing.assert_allclose(b.loo[ends], 1000 * a.loo[ends], rtol=1e-6)
    assert (np.diff(a.loo[ends]) >= 0).all() and np.isfinite(a.loo[ends]).all(axis=None)
    assert a.verdict == b.verdict


def test_a_model_that_is_nearly_always_worse_is_not_called_really_better():
    loo = gi.validate(evidence(), "median", quick=True).loo
    is_median = loo["model"] == "median"
    loo["log_error"] = np.where(is_median, 1.1, 1.0)
    loo.loc[loo.index[-1], "log_error"] = 20
    scores, pairs = summarise(loo, 0)
    assert pairs["mean_difference"][0] < 0 and pairs["p_bonferroni"][0] < 0.001
    recipes = [as_recipe("median"), as_recipe("global_median")]
    assert not judge(recipes, scores, pairs, "countries").beats_median


def test_a_model_that_really_beats_the_default_wins_over_a_luckier_one():
    rng = np.random.default_rng(0)
    default, noisy = rng.uniform(0.5, 1, 40), rng.uniform(0, 1.5, 40)
    errors = {"gp": default, "random": default - 0.08, "global_median": default + 0.5}
    errors["mixed"] = noisy * (default.mean() - 0.085) / noisy.mean()
    loo = gi.validate(evidence(), "median", quick=True).loo.query("model == 'median'")
    loo = pd.concat([loo.assign(model=m, log_error=e, covered=0.95) for m, e in errors.items()])
    recipes = [as_recipe(model) for model in errors]
    assert judge(recipes, *summarise(loo, 0), "countries").model == "random"
