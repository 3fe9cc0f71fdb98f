from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gbdimpute.errors import InputError
from gbdimpute.filling import Imputer
from gbdimpute.records import (
    WORKFLOWS,
    Scenario,
    Study,
    compare,
    learn_holes,
    synthetic_clinic,
    synthetic_myopia,
    train,
)
from gbdimpute.records.prediction import predictor
from gbdimpute.records.scores import auc, filling_r2

SCORES = ["score_1", "score_2"]
CLINIC = synthetic_clinic(rows=900)[["gender", *SCORES, "diagnosis"]]
HOLED = Scenario(SCORES, 0.4).hide(CLINIC)
NAMES = [name for name in WORKFLOWS if name not in ("mi-me", "mi-mnar")]
NAMES += ["single:stepwise", "single:lasso", "single:tree", "knn/reduced/logistic"]


def chances(model, rows):
    return model.predict(rows).table.filter(like="p_").to_numpy()


@pytest.mark.parametrize("name", NAMES)
def test_every_workflow_learns_and_never_reads_a_new_rows_class(name):
    model, new = train(HOLED[:300], "diagnosis", name), HOLED[300:]
    found = chances(model, new)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_array_equal(found, chances(model, new.assign(diagnosis="healthy")))
    assert auc(pd.factorize(new.diagnosis, sort=True)[0], found) > 0.68


@pytest.mark.parametrize("name", NAMES)
def test_shuffled_labels_score_chance(name):
    rng = np.random.default_rng(1)
    table = HOLED[:500].assign(diagnosis=rng.permutation(np.arange(500) % 2))
    area = compare(table, "diagnosis", [name], folds=0.5, resamples=0).table.auc[0]
    assert abs(area - 0.5) < 3 * np.sqrt(251 / (12 * 125 * 125))  # Mann and Whitney's SD


def test_selection_among_many_noise_columns_stays_inside_the_fold():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(80, 200))).assign(y=[0, 1] * 40)
    area = compare(table, "y", ["none/fill/logistic"], folds=3, select=8, resamples=0).table.auc[0]
    leaky = table[[*train(table, "y", "H", select=8).columns, "y"]]
    assert area < 0.5 + 2.5 * np.sqrt(81 / (12 * 40 * 40))
    assert compare(leaky, "y", ["single"], folds=3, resamples=0).table.auc[0] > 0.75


def test_selection_finds_the_columns_that_matter():
    table = HOLED.assign(
        noise=np.random.default_rng(0).normal(size=900), site=list("abcdefghi") * 100
    )
    assert train(table, "diagnosis", "H", select=2).columns == SCORES


def test_leaving_one_out_does_not_give_its_class_away():
    # With nothing to learn from, plain leave-one-out scores 0: the row's own class is the rarer.
    table = pd.DataFrame({"x": [1.0, 2, 3, 4] + [np.nan] * 26, "y": [0, 1] * 15})
    found = compare(table, "y", ["none/reduced/logistic"], folds="loo", resamples=0).predictions
    assert len(found) == 30 and np.ptp(found.p_1[4:]) < 1e-9


def test_a_patients_visits_stay_together():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=100), "y": [0, 1] * 50, "patient": range(100)})
    visits = people.loc[people.index.repeat(8)]
    options = {"workflows": ["mean/fill/forest"], "folds": 3, "resamples": 100}
    apart = compare(visits, "y", exclude=["patient"], **options).table.iloc[0]
    together = compare(visits, "y", cluster="patient", **options).table.iloc[0]
    assert (
        apart.auc > 0.9 and together.auc < 0.68 and together.auc_upper - together.auc_lower > 0.15
    )


@pytest.mark.parametrize("name", ["default", "C", "H", "L", "P"])
def test_one_row_is_classified_as_in_a_batch_and_refits_nothing(name, monkeypatch):
    model, new = train(HOLED[:200], "diagnosis", name), HOLED[200:210]
    batch = chances(model, new)
    monkeypatch.setattr(Imputer, "fit", None)
    monkeypatch.setattr(predictor, "fit_learner", None)
    alone = np.vstack([chances(model, new.iloc[[row]]) for row in range(len(new))])
    np.testing.assert_allclose(alone, batch, atol=1e-9)


def test_a_reduced_model_is_one_trained_on_those_columns(monkeypatch):
    monkeypatch.setattr(predictor, "CACHED_PATTERNS", 1)
    model = train(CLINIC, "diagnosis", "mean/reduced/logistic")
    plain = train(CLINIC, "diagnosis", "single", exclude=["score_2"])
    new = CLINIC[:5].assign(score_2=np.nan)
    nothing = chances(model, new.assign(score_1=np.nan, gender=None))
    np.testing.assert_allclose(
        nothing[0], CLINIC.diagnosis.value_counts(True).sort_index(), atol=1e-3
    )
    np.testing.assert_allclose(chances(model, new), chances(plain, new))


def test_balancing_leaves_probabilities_true_to_the_class_shares():
    found = chances(train(CLINIC, "diagnosis", "single", balance=True, tune=2), CLINIC).mean(axis=0)
    np.testing.assert_allclose(found, CLINIC.diagnosis.value_counts(True).sort_index(), atol=0.05)


def test_the_default_copes_with_a_hole_that_training_never_had():
    new = CLINIC[600:].assign(score_1=np.nan)
    found = chances(train(CLINIC[:600], "diagnosis"), new)
    assert auc(pd.factorize(new.diagnosis, sort=True)[0], found) > 0.75


def test_a_comparison_reports_scores_times_and_the_filling():
    hide = Scenario(SCORES, 0.4)
    found = compare(CLINIC, "diagnosis", ["single", "O", "H"], hide=hide, folds=2, resamples=40)
    table = found.table.set_index("workflow")
    for name in ("auc", "auroc", "auprc", "brier", "calibration_slope"):
        assert table[name].between(table[f"{name}_lower"], table[f"{name}_upper"]).all()
    assert table.gain.tolist() == (table.auc - table.auc.single).tolist()
    assert abs(table.filling_r2.single) < 0.05 < 0.3 < table.filling_r2.O
    assert np.isnan(table.filling_r2.H) and (table.filter(like="seconds") >= 0).all(axis=None)
    assert (found.calibration.groupby(["workflow", "class"]).rows.sum() == 900).all()
    assert (found.calibration.observed_lower < found.calibration.observed_upper).all()
    assert "auc_lower" in repr(found) and "<table" in found._repr_html_()


def test_r_squared_ignores_cells_that_were_never_hidden():
    truth = np.array([[0.0], [1], [2], [50], [90]])
    assert filling_r2(truth, np.array([[1.0], [1], [1], [50], [90]]), truth < 3) == 0


def test_learned_holes_keep_their_patterns_and_their_driver():
    full = synthetic_clinic(rows=6000)
    source = Scenario(["score_1"], 0.48, "mar-linear", {"age": 0.1}).hide(full)
    source["score_2"] = source.score_2.mask(source.score_1.isna())
    holes = learn_holes(source, driver="age")
    assert (holes.rate, holes.slope) == pytest.approx((0.48, 0.1), abs=0.02)
    copied = holes.hide(synthetic_clinic(1, 6000))
    assert copied.score_1.isna().equals(copied.score_2.isna()) and copied.score_3.notna().all()
    onto = learn_holes(source, driver="age", onto=["al", "se", "km"], onto_driver="bmi")
    again = learn_holes(onto.hide(synthetic_myopia(rows=6000)), driver="bmi")
    assert (again.rate, again.slope) == pytest.approx((holes.rate, holes.slope), abs=0.02)


@pytest.mark.parametrize(
    "name", ["dementia-2021", "dementia-2021-imputers", *(f"myopia-{n}" for n in range(1, 10))]
)
def test_recipes_run(name):
    study = Study.read(name)
    methods = [m for m in study.methods if m.endswith("logistic") or m in ("single", "H", "O")]
    small = {"rows": 400, "m": 2, "folds": 0.4}
    study = replace(study, methods=methods, repeats=1, options={**study.options, **small})
    table = synthetic_myopia(rows=400) if "myopia" in name else synthetic_clinic(rows=200)
    result = study.run(table)
    assert set(result.table.method) == set(methods) and result.table.auc.between(0.55, 0.99).all()


@pytest.mark.parametrize(
    ("table", "options", "fault"),
    [
        (CLINIC.assign(diagnosis="ill"), {}, "from 2 to 20 classes"),
        (CLINIC.assign(diagnosis=CLINIC.score_1), {}, "from 2 to 20 classes"),
        (CLINIC[["diagnosis"]].assign(same=1, id=range(900)), {}, "No column can predict"),
        (CLINIC.assign(diagnosis=["rare"] + ["a", "b", "c"] * 299 + ["a", "b"]), {}, "of rare"),
        (CLINIC, {"workflows": ["Z"]}, "no workflow 'Z'"),
        (CLINIC, {"workflows": ["A:guess"]}, "no classifier 'guess'"),
        (CLINIC, {"workflows": ["mi-me"]}, "which column"),
        (CLINIC, {"workflows": ["mi-mnar"]}, "go together"),
        (CLINIC, {"folds": 2.5}, "whole number"),
    ],
)
def test_bad_input_is_refused(table, options, fault):
    with pytest.raises(InputError, match=fault):
        compare(table, "diagnosis", **options)
