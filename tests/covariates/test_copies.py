import numpy as np
import pytest

from gbdimpute.covariates.copies import likeness

COPIES = {
    "same": lambda rates, rng: rates,
    "rescaled": lambda rates, rng: rates * 1e13,
    "rounded": lambda rates, rng: rates.round(),
    "logged": lambda rates, rng: np.log10(rates).round(3),
    "complement": lambda rates, rng: 100 - rates / 1000,
    "inverse": lambda rates, rng: 1 / rates,
    "revised": lambda rates, rng: (
        rates * rng.lognormal(0, 0.02 if len(rates) < 30 else 0.15, len(rates))
    ),
}


def verdicts(x, rates):
    """The verdict as it is, and with each of several rates 1,000 times too high."""
    slips = np.r_[np.ones((1, len(x))), 1 + 999 * np.eye(len(x))[:10]]
    return {likeness(x, rates * slip) is not None for slip in slips}


@pytest.mark.parametrize("n", [8, 19, 33, 150])
@pytest.mark.parametrize("kind", COPIES)
def test_copies_are_caught_despite_one_wild_rate(kind, n):
    rng = np.random.default_rng(n)
    rates = rng.lognormal(4, 1.2, n)
    assert verdicts(COPIES[kind](rates, rng), rates) == {True}


@pytest.mark.parametrize("n", [8, 33, 150])
def test_a_strong_predictor_stays(n):
    rng = np.random.default_rng(0)
    for _ in range(10):
        signal = rng.normal(size=n)
        rates = np.exp(signal + 0.45 * rng.normal(size=n))  # r = 0.91
        assert verdicts(signal, rates) == verdicts(np.exp(signal), rates) == {False}


@pytest.mark.parametrize("n", [5, 8])
def test_chance_makes_no_copies(n):
    rng = np.random.default_rng(0)
    rates = rng.lognormal(size=n)
    assert not any(likeness(x, rates) for x in rng.lognormal(size=(1000, n)))


def test_broad_classes_and_flat_outcomes_are_no_copies():
    rates = np.random.default_rng(0).lognormal(size=100)
    assert not likeness(np.digitize(rates, [0.5, 1, 2]) * 1.0, rates)
    assert not likeness(rates, np.full(100, 0.1))
    assert not likeness(rates, np.full(100, np.nan))


def test_holes_and_zeros_do_not_hide_a_copy():
    rates = np.random.default_rng(0).lognormal(size=60)
    rates[:20] = 0
    x = rates * 10
    x[50:] = np.nan
    assert likeness(x, rates)
