"""How a table happens to be laid out, scaled or spelled changes no result."""

import subprocess
import sys

import numpy as np
import pytest

from gbdimpute import filling, records
from gbdimpute.cli import main

COMPLETE = records.synthetic_line_list(rows=400)[["country", "delay", "hc", "died"]]
COMPLETE = COMPLETE.assign(
    age=np.random.default_rng(1).normal(40 + 9 * COMPLETE.died, 12), number=np.arange(400) + 1
)
CASES = records.Scenario(["delay", "hc", "age"], 0.2).hide(
    records.Scenario(["died"], 0.3, "mar", {"hc=No": 1.5}).hide(COMPLETE), seed=1
)
CHANGES = {
    "row order": lambda table: table.sample(frac=1, random_state=0),
    "column order": lambda table: table.iloc[:, ::-1],
    "unit": lambda table: table.assign(age=table.age * 365.25 + 7),
    "nullable types": lambda table: table.convert_dtypes(),
}
every_change = pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)


@every_change
def test_estimates(change):
    def figures(table):
        options = {"m": 3, "by": "country", "methods": ["doubly-robust", "mi", "ipw"]}
        return records.estimate(table, "died", **options).table[["estimate", "lower", "upper"]]

    found = figures(change(CASES))
    np.testing.assert_allclose(found, figures(CASES), rtol=1e-6)
    assert (np.diff(found[["lower", "estimate", "upper"]]) > 0).all()


@every_change
def test_predictions(change):
    def chances(table):
        return records.train(table, "died").predict(table).table.p_1.sort_index()

    np.testing.assert_allclose(chances(change(CASES)), chances(CASES), atol=1e-6)


@every_change
@pytest.mark.parametrize("name", ["mean", "knn", "bpca"])
def test_best_guesses(change, name):
    def delays(table):
        return filling.make_imputer(name).fit_transform(table).delay.sort_index().astype(float)

    np.testing.assert_allclose(delays(change(CASES)), delays(CASES), rtol=1e-6)


@pytest.mark.parametrize(
    ("line", "name"),
    [("estimate --outcome died --m 2", "estimates"), ("fill --method pmm --m 1", "filled_1")],
)
def test_the_spelling_of_a_hole(tmp_path, line, name):
    found, (verb, *options) = set(), line.split()
    for mark, declared in [("", []), ("NA", []), ("-99", ["--missing=-99"])]:
        CASES.to_csv(path := tmp_path / "cases.csv", index=False, na_rep=mark)
        assert main(["records", verb, str(path), *options, *declared, "--out", str(tmp_path)]) == 0
        found.add((tmp_path / f"{name}.csv").read_text())
    assert len(found) == 1


def test_any_seed_serves_and_the_default_estimate_needs_no_scikit_learn(tmp_path):
    assert records.train(CASES, "died", "single:tree", seed=2**40).classes == ("0", "1")
    CASES.to_csv(tmp_path / "cases.csv", index=False)
    code = "import sys, gbdimpute.cli as c; sys.exit(c.main() or 'sklearn' in sys.modules)"
    line = ["records", "estimate", "cases.csv", "--outcome", "died", "--m", "2", "--out", "out"]
    assert subprocess.run([sys.executable, "-c", code, *line], cwd=tmp_path).returncode == 0
