import pandas as pd
import pytest

from gbdimpute.errors import InputError
from gbdimpute.inputs import Reading, read_evidence, read_units

SHEET = pd.DataFrame(
    {
        "SOURCE_AUTHOR": ["A", "B", "C"],
        "REF_LOCATION_ISO3": ["PER", "KEN", "NOR"],
        "REF_YEAR_START": 2010,
        "REF_YEAR_END": 2010,
        "VALUE_X": [30_000, 50_000, None],
        "VALUE_MEAN": [None, None, 12.0],
        "VALUE_DENOM": [None, None, 100_000],
    }
)


def test_a_review_of_mostly_bare_totals_asks_before_losing_them():
    with pytest.raises(InputError, match="2 of 3 figures have no denominator"):
        read_evidence(SHEET, read_units(), per=100_000)
    for choice, rows in (("population", 3), ("", 1)):
        reading = Reading(columns={"denominator": choice})
        assert len(read_evidence(SHEET, read_units(), reading=reading, per=100_000).rows) == rows
