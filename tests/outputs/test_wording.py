import math

import numpy as np
import pytest

import gbdimpute as gi
from gbdimpute.outputs import wording


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (1, "1.00"),
        (99.96, "100"),
        (1_234_567, "1,230,000"),
        (0.00012345, "0.000123"),
        (-0.5, "-0.500"),
        (1e-9, "1e-09"),
        (math.nan, ""),
        (math.inf, ""),
    ],
)
def test_numbers_have_three_significant_digits(value, text):
    assert wording.number_text(value) == text


def test_a_rounded_number_is_within_half_a_percent():
    for value in 10 ** np.random.default_rng(0).uniform(-10, 18, 500):
        assert float(wording.number_text(value).replace(",", "")) == pytest.approx(value, rel=0.005)


def test_a_share_is_all_or_nothing_only_when_it_is():
    shares = [0, 1e-6, 0.005001, 0.5, 0.9999, 1 - 1e-15, math.nan]
    assert list(map(wording.percent_text, shares)) == ["0%", "<1%", "1%", "50%", ">99%", "100%", ""]


def test_lists_read_as_sentences():
    assert [wording.list_text("abc"[:n]) for n in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_file_names_lose_their_folders_on_any_system():
    assert wording.file_text(r"C:\Users\me\a.csv") == wording.file_text("/home/me/a.csv") == "a.csv"


def test_only_the_shipped_file_gets_an_example_s_title():
    def title(source):
        return wording.title_text({"label": "hiv_deaths", "inputs": [{"name": str(source)}]})

    assert title(gi.example("hiv_deaths")) == "Estimated deaths from HIV/AIDS"
    assert title("mine/hiv_deaths.csv") == "hiv_deaths"


def test_a_unit_is_never_guessed():
    run = {"per": None, "link": "log", "denominator": "births"}
    assert wording.unit_text(run) == "in the input's unit"
    assert wording.unit_text(run | {"per": 1e5}) == "per 100,000 births"
