"""Nothing shares memory with the user's objects, even where pandas does not copy on write."""

import numpy as np
import pandas as pd
import pytest

import bootjack as bj


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    return pd.DataFrame(rng.normal(size=(40, 3)), columns=["y", "x", "z"])


def spoil(data):
    data.iloc[:] = 7.0
    return data


@pytest.mark.parametrize("given", [lambda d: d, dict], ids=["frame", "dict"])
def test_results_do_not_follow_later_edits(frame, given):
    def start(data):
        options = {"n_resamples": 64, "rng": 1}
        return [
            bj.linear("y ~ x * z", data).bootstrap(**options),
            bj.bootstrap(data, bj.stats.median("y"), **options),
            bj.bootstrap(data, lambda d: d["y"].mean(), **options),
        ]

    clean, edited = start(given(frame.copy())), start(given(frame))
    spoil(frame)
    for one, other in zip(clean, edited, strict=True):
        assert one.extend(64).summary().equals(other.extend(64).summary())
    assert clean[0].effect("x").summary().equals(edited[0].effect("x").summary())


def test_editing_what_is_returned_or_passed_on_changes_no_result(frame):
    fit = bj.linear("y ~ x * z", frame)
    boot = fit.bootstrap(n_resamples=64, rng=1)

    def state():
        parts = [fit.summary(), fit.covariance(), boot.summary(), boot.effect("x").summary()]
        return [part.to_csv() for part in (*parts, boot.resample(0), boot.weights(0), frame)]

    before = state()
    for returned in (fit.coef, fit.covariance(), fit.predict(), fit.simulate(rng=1)):
        spoil(returned)
    for returned in (boot.estimate, boot.replicates, boot.covariance(), boot.resample(0)):
        spoil(returned)
    spoil(boot.weights(0))
    boot.derive(seven=lambda c: spoil(c)["x"])
    assert state() == before
