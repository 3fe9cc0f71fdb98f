import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gbdimpute.errors import InputError
from gbdimpute.records import (
    CompatibleImputer,
    MeasurementError,
    compare,
    correct_association,
    correct_prevalence,
    train,
)

VALIDATION = MeasurementError("x", proxies=["biased"])
REPLICATES = MeasurementError("x", readings=["first", "second"])
KNOWN = MeasurementError("x", readings=["first"], variance=0.5)


def cohort(rows=4000, error=VALIDATION):
    rng = np.random.default_rng(3)
    z, rest, *noise = rng.normal(size=(5, rows))
    x = 0.5 * z + 0.75**0.5 * rest
    y = (rng.random(rows) < expit(-1 + x - 0.5 * z)).astype(int)
    table = pd.DataFrame(
        {
            "y": y,
            "z": np.where(rng.random(rows) < 0.1 + 0.2 * y, np.nan, z),
            "x": np.where(rng.random(rows) < 0.15 + 0.3 * y, x, np.nan),  # cases are checked more
            "biased": 0.5 + 0.9 * x + 0.2 * z + 0.75 * noise[0],
            "first": x + 0.5**0.5 * noise[1],
            "second": np.where(rng.random(rows) < 0.3, x + 0.5**0.5 * noise[2], np.nan),
        }
    )
    return table[["y", "z", *["x"] * (error is VALIDATION), *error.recorded]]


def slopes(result):
    return result.table[result.table.term == "x"].set_index("method")


@pytest.mark.parametrize("error", [VALIDATION, REPLICATES, KNOWN])
def test_each_design_recovers_what_the_naive_fit_attenuates(error):
    methods = ["mi-me", "naive", "single", "mi-mar"]
    fits = slopes(
        correct_association(cohort(error=error), "y", error, ["z"], methods=methods, m=10)
    )
    assert abs(fits.estimate["mi-me"] - 1) < 3 * fits.se["mi-me"] < 0.3
    assert (fits.upper.drop("mi-me") < 0.75).all()


def test_calibration_of_a_line_divides_by_the_reliability():
    rng = np.random.default_rng(0)
    x, noise, rest = rng.normal(size=(3, 400))
    table = pd.DataFrame({"x": x + 0.7 * noise, "y": x + rest})
    error = MeasurementError("x", variance=0.49)
    fits = slopes(correct_association(table, "y", error, methods=["calibration", "naive"]))
    assert fits.estimate.calibration == pytest.approx(
        fits.estimate.naive / (1 - 0.49 / table.x.var())
    )
    assert fits.se.calibration > fits.se.naive


def test_results_follow_the_unit():
    table = cohort(500, KNOWN)
    error = MeasurementError("x", readings="first", variance=0.5e12)
    fits = [
        slopes(correct_association(own, "y", described, ["z"], methods="mi-me", m=5))
        for own, described in [
            (table, KNOWN),
            (table.assign(first=1e6 * table["first"] + 1e9), error),
        ]
    ]
    assert fits[1].estimate.item() * 1e6 == pytest.approx(fits[0].estimate.item(), rel=1e-4)


def test_a_delta_moves_only_mi_mnar():
    options = {"terms": ["z"], "methods": ["mi-mar", "mi-mnar"], "m": 4}
    same, moved = (
        correct_association(cohort(600), "y", VALIDATION, delta={"z": size}, **options).table
        for size in (0, 2)
    )
    np.testing.assert_allclose(same.estimate[:3], same.estimate[3:])
    assert moved.estimate[2] == same.estimate[2] and moved.estimate[5] > same.estimate[5] + 0.1


@pytest.mark.parametrize("error", [VALIDATION, REPLICATES])
def test_prevalence_is_that_of_the_true_value(error):
    # Validation depends on y, so y is among the predictors.
    table = correct_prevalence(cohort(error=error), error, 1.2816, ["z", "y"], m=10).table
    assert abs(table.estimate[0] - 0.1) < 3 * table.se[0] and table.lower[1] > 0.13


def test_a_prevalence_of_none_still_has_an_interval():
    table = correct_prevalence(cohort(300), VALIDATION, -50, below=True, m=2).table
    assert table.estimate[0] == 0 and table.upper[0] == pytest.approx(1 - 0.025 ** (1 / 300))


def test_the_imputer_keeps_known_cells_and_draws_new_rows_from_their_readings():
    table = cohort(1500, REPLICATES)
    imputer = CompatibleImputer(REPLICATES, m=40, iterations=5).fit(
        table.drop(columns="y"), table.y
    )
    filled = next(imputer.draws())
    assert filled.notna().all(axis=None) and filled.z[table.z.notna()].equals(table.z.dropna())
    new = pd.DataFrame({"z": 0.0, "first": [2.0, 2, np.nan], "second": [2.0, np.nan, np.nan]})
    draws = np.array([own.x for own in imputer.draws(new.loc[new.index.repeat(20)])])
    draws = draws.reshape(40, 3, 20)
    # Given z the true value has variance 0.75, and each reading's error 0.5.
    np.testing.assert_allclose(draws.mean(axis=(0, 2)), [1.5, 1.2, 0], atol=0.15)
    np.testing.assert_allclose(draws.var(axis=(0, 2)), [0.1875, 0.3, 0.75], rtol=0.25)


def test_the_four_methods_are_compared_in_one_call():
    table = cohort(900)
    found = compare(table, "y", error=VALIDATION, delta={"z": 1}, folds=0.3, resamples=20, m=3)
    assert found.table.workflow.tolist() == ["mi-me", "single", "mi-mar", "mi-mnar"]
    assert found.table.auc.between(0.55, 0.75).all() and found.table.auc.nunique() == 4


def test_new_rows_need_no_true_value_and_may_lack_a_column_that_training_had():
    table = cohort(900).dropna(subset="z")
    new = pd.DataFrame({"z": [0, 0, np.nan, 0], "biased": [-2, 3, 3, np.nan]})
    chance = train(table, "y", error=VALIDATION, m=4).predict(new).table.p_1
    assert chance[0] < chance[3] < min(chance[1], chance[2])


def test_broken_assumptions_are_named():
    table = cohort(1500, REPLICATES)
    drifting = table.assign(second=table.second + 1)
    assert "drift" in correct_association(drifting, "y", REPLICATES, methods="naive").notes[-1]
    table = cohort(1500)
    recalled = table.assign(biased=table.biased + table.y)
    for own, is_named in [(recalled, True), (table, False)]:
        notes = correct_association(own, "y", VALIDATION, ["z"], methods="naive").notes
        assert ("depends on the outcome" in notes[-1]) == is_named


def test_an_error_that_depends_on_the_outcome_does_not_bias_the_recommended_method():
    table = cohort()
    recalled = table.assign(biased=table.biased + table.y)
    found = correct_association(recalled, "y", VALIDATION, ["z"], methods="mi-me", m=10)
    row = slopes(found).iloc[0]
    assert abs(row.estimate - 1) < 3 * row.se


@pytest.mark.parametrize(
    ("change", "error", "terms", "fault"),
    [
        ({}, MeasurementError("biased", variance=9), [], "leaves nothing"),
        ({"x": np.nan}, VALIDATION, [], "Only 0 rows have a true"),
        ({}, MeasurementError("x", readings=["biased", "z"]), [], "as proxies"),
        ({"x": [0, 1] * 100}, VALIDATION, [], "not a measurement"),
        ({"biased": 1}, VALIDATION, [], "is constant"),
        ({"y": 1}, VALIDATION, [], "one class"),
        ({"a": np.arange(200) % 7, "b": np.arange(200) % 7 * 2}, VALIDATION, ["a", "b"], "follows"),
        ({"id": np.arange(200)}, VALIDATION, ["id"], "identifier"),
        ({}, VALIDATION, ["biased"], "one role"),
        ({}, VALIDATION, ["z*age"], "no column 'age'"),
    ],
)
def test_bad_input_is_refused(change, error, terms, fault):
    with pytest.raises(InputError, match=fault):
        correct_association(cohort(200).assign(**change), "y", error, terms, m=2)


@pytest.mark.parametrize("given", [{}, {"readings": ["a"]}, {"variance": -1}, {"proxies": ["x"]}])
def test_an_error_of_unknown_size_is_refused(given):
    with pytest.raises(InputError):
        MeasurementError("x", **given)
