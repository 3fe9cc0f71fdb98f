"""A quick simulation-based calibration; `benchmarks/calibration.py` runs the long one."""

import runpy
from pathlib import Path

import pytest

SBC = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))


@pytest.mark.parametrize("likelihood", SBC["LIKELIHOODS"])
def test_true_values_have_uniform_posterior_ranks(likelihood):
    runs = 40
    for p, coverage in SBC["uniformity"](likelihood, runs).values():
        assert p > 0.05 / 23  # Bonferroni over every quantity and likelihood
        assert coverage >= 0.95 - 4 * (0.95 * 0.05 / runs) ** 0.5
