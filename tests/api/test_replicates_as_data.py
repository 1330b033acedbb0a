"""Replicates given back as data, and taken in as tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import bootjack as bj


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    columns = {"x": rng.normal(size=40), "y": rng.lognormal(size=40), "g": np.arange(40) // 4}
    return pd.DataFrame(columns).assign(f=rng.integers(1, 4, 40))


@pytest.mark.parametrize("cluster", [None, "g"])
@pytest.mark.parametrize("scheme", ["case", "wild"])
def test_the_same_call_refits_a_resample_with_frequencies(data, scheme, cluster):
    options = {"frequency": "f", "cluster": cluster}
    boot = bj.linear("y ~ x", data, **options).bootstrap(scheme, 9, rng=1)
    assert_allclose(bj.linear("y ~ x", boot.resample(2), **options).coef, boot.replicates.iloc[2])


def test_replicates_in_an_arrow_table_keep_their_names(data):
    boot = bj.Bootstrap.from_replicates(pa.table(data[["x", "y"]]), {"y": 1, "x": 0})
    assert boot.estimate.to_dict() == {"x": 0, "y": 1}
    assert_allclose(boot.replicates, data[["x", "y"]])
