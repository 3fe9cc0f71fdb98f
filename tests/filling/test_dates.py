import numpy as np
import pandas as pd
import pytest

from gbdimpute import filling


@pytest.mark.parametrize("method", ["pmm", "mean"])
def test_filled_dates_keep_the_order_that_every_known_pair_has(method):
    rng = np.random.default_rng(0)
    days = np.column_stack([rng.integers(0, 300, 80), rng.integers(0, 9, (80, 2))]).cumsum(axis=1)
    table = pd.DataFrame(days, columns=["onset", "admission", "outcome"])
    table = table.apply(pd.to_datetime, unit="D").mask(rng.random(days.shape) < 0.3)
    for filled in filling.make_imputer(method, m=2).fit(table).draws():
        assert (filled["onset"] <= filled["admission"]).all()
        assert (filled["admission"] <= filled["outcome"]).all()
