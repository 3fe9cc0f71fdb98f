import numpy as np
import pandas as pd
import pytest

from gbdimpute.cli import main
from gbdimpute.records import Scenario, synthetic_clinic, synthetic_myopia

CLINIC = synthetic_clinic(rows=200)[["gender", "age", "score_1", "score_2", "diagnosis"]]
HOLED = Scenario(["score_1", "score_2"], 0.4).hide(CLINIC)
CLASSES = ["p_dementia", "p_healthy", "p_impaired"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line, **tables):
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    return main(["records", *line.split(), "--out", "out"])


def predict(data, new, more="--workflow single"):
    assert (
        run(f"predict data.csv --outcome diagnosis --new new.csv {more}", data=data, new=new) == 0
    )
    return pd.read_csv("out/predictions.csv")


def test_predict_writes_a_row_for_each_new_row_with_its_identifier():
    table = HOLED.assign(
        id=[f"={n}x" for n in range(200)], same=1, empty=np.nan, twice=HOLED.age * 2
    )
    found = predict(table[:170], table[170:].drop(columns="diagnosis"), "")
    assert list(found) == ["row", "id", "predicted", *CLASSES, "holes"]
    assert found.id.tolist() == [f"'={n}x" for n in range(170, 200)]
    assert found.row.tolist() == list(range(2, 32))
    np.testing.assert_allclose(found[CLASSES].sum(axis=1), 1)


def test_a_row_with_nothing_known_keeps_its_place():
    new = HOLED[:4].drop(columns="diagnosis").reindex([9, 0, 8, 1])
    found = predict(HOLED, new)
    assert found.row.tolist() == [2, 3, 4, 5] and found.holes[[0, 2]].tolist() == [4, 4]


def test_spelling_and_column_order_change_nothing():
    plain = predict(HOLED, HOLED[:9])
    untidy = HOLED.assign(
        diagnosis=HOLED.diagnosis.where(HOLED.index > 40, HOLED.diagnosis.str.upper())
    )
    new = HOLED[:9].assign(gender=HOLED.gender.str.title()).iloc[:, ::-1]
    pd.testing.assert_frame_equal(predict(untidy, new), plain)


def test_a_column_that_new_rows_never_have_is_not_read_as_a_sign(capsys):
    data = HOLED.assign(days_in_care=(HOLED.age * 3).where(HOLED.diagnosis == "impaired"))
    found = predict(data, data.assign(days_in_care=np.nan), "--workflow none/fill/logistic")
    assert found.p_impaired.mean() == pytest.approx(0.52, abs=0.02)
    assert "empty in every new row: days_in_care" in capsys.readouterr().out


def test_strange_values_are_named(capsys):
    predict(HOLED, HOLED[:2].assign(gender=["other", "male"], age=[70, 999]))
    said = capsys.readouterr().out
    assert "row 2: training never saw other" in said and "'age', row 3: far outside" in said


@pytest.mark.parametrize(
    ("new", "more", "fault"),
    [
        (HOLED.drop(columns="age"), "", "new.csv: The new rows have no column age"),
        (HOLED[:2].assign(age=["70", "old"]), "", "new.csv: Column 'age', row 3"),
        (HOLED, "--exclude weight", "data.csv: There is no column 'weight'"),
        (HOLED, "--variance 1", "--true"),
    ],
)
def test_a_fault_names_its_file_and_leaves_no_output(new, more, fault, capsys, tmp_path):
    line = f"predict data.csv --outcome diagnosis --new new.csv --workflow H {more}"
    assert run(line, data=HOLED, new=new) == 2
    assert fault in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "hiding",
    ["--rate 0.4 --driver age", "--holes-like like.csv", "--holes-like other.csv --driver age"],
)
def test_compare_hides_values_and_scores_them(hiding):
    line = f"compare data.csv --outcome diagnosis --workflow single,H --folds 2 {hiding}"
    other = HOLED[["age", "score_1"]].rename(columns={"score_1": "memory"})
    assert run(f"{line} --resamples 9", data=CLINIC, like=HOLED, other=other) == 0
    table = pd.read_csv("out/comparison.csv")
    assert table.auc.between(0.65, 0.95).all() and np.isfinite(table.filling_r2[0])
    assert len(pd.read_csv("out/held_out.csv")) == 400


def test_correct_gives_a_regression_or_a_prevalence(capsys):
    full = synthetic_myopia()
    data, error = Scenario(["se"], 0.7).hide(full), "--true se --proxies se_large --m 8"
    assert run(f"correct data.csv --outcome myopia --method mi-me,naive {error}", data=data) == 0
    slopes = pd.read_csv("out/corrected.csv").query("term == 'se'")
    assert slopes.upper.iloc[0] < slopes.lower.iloc[1] < 0
    assert run(f"correct data.csv --at-most 0 {error}") == 0
    row = pd.read_csv("out/corrected.csv").iloc[0]
    assert abs(row.estimate - (full.se <= 0).mean()) < 3 * row.se
    assert run(f"correct data.csv {error}") == 2 and "Give one of" in capsys.readouterr().err
