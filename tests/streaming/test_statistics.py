"""Streamed statistics against the same rows in memory."""

import numpy as np
import pandas as pd
import pytest
from streaming.events import agree, events, in_memory, written

import bootjack as bj
from bootjack import stats
from bootjack.streaming.abridged import thinned

pytestmark = pytest.mark.usefixtures("streamed")


@pytest.fixture(scope="module")
def data():
    return events()


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    return written(data, tmp_path_factory.mktemp("streamed") / "events")


SUMS = [stats.mean("x"), stats.sd("x"), stats.ratio("y", "x"), stats.correlation("y", "gappy")]
CASES = {
    "sums": (SUMS, {}),
    "bayesian": (SUMS, {"scheme": "bayesian", "compare": "arm"}),
    "lifts": (
        [stats.mean("y"), stats.mean("gappy")],
        {"compare": "arm", "by": "os", "contrast": "lift"},
    ),
    "totals": ([stats.sum("gappy"), stats.var("y")], {"compare": "arm", "weights": "w"}),
    "shared gaps": ([stats.mean("gappy"), stats.var("gappy"), stats.ratio("y", "gappy")], {}),
    "heavy total": (stats.sum("gappy ** 3"), {}),
    "strata": (stats.mean("gappy"), {"strata": "region", "by": "os"}),
    "listwise": (SUMS, {"missing": "listwise", "by": "y > 1"}),
    "few events": ([stats.mean("spend"), stats.proportion("bought")], {"compare": "arm"}),
    "weighted events": (
        [
            stats.proportion("bought"),
            stats.precision("bought", "guess"),
            stats.mae("spend", "0 * y"),
        ],
        {"by": "os", "weights": "w"},
    ),
    "no gaps": (
        [stats.mean("y"), stats.var("x")],
        {"compare": "arm", "by": "os", "strata": "region"},
    ),
    "small group": (stats.mean("y"), {"by": "tiny"}),
    "adjusted": (
        [stats.mean("y", adjust="before"), stats.ratio("y", "x", adjust="gappy")],
        {"compare": "arm"},
    ),
    "metrics": ([stats.r2("gappy", "y"), stats.f1("truth", "guess"), stats.mean("log(y)")], {}),
    "ties": ([stats.proportion("bought"), stats.accuracy("truth", "guess")], {"compare": "arm"}),
}


@pytest.mark.parametrize("cluster", [None, "user"])
@pytest.mark.parametrize("case", CASES)
def test_functions_of_sums_have_the_replicates_of_the_rows_in_memory(data, folder, case, cluster):
    statistic, options = CASES[case]
    options = {**options, "cluster": cluster, "n_resamples": 199, "rng": 1}
    agree(bj.bootstrap(folder, statistic, **options), in_memory(data, statistic, **options))


@pytest.mark.parametrize(
    ("statistic", "options"),
    [
        (stats.quantile("y", q=[0, 0.5, 0.99, 1]), {}),
        (stats.median("gappy"), {"compare": "arm"}),
        ([stats.median("gappy"), stats.quantile("spend", q=0.9), stats.mean("y")], {"by": "os"}),
        (stats.quantile("y", q=0.99), {"scheme": "bayesian", "compare": "tiny"}),
        (stats.kappa("truth", "guess"), {}),
    ],
)
def test_quantiles_are_exact(data, folder, statistic, options):
    options = {**options, "n_resamples": 199, "rng": 1}
    agree(bj.bootstrap(folder, statistic, **options), in_memory(data, statistic, **options), 0.2)


def test_a_score_of_few_clustered_events_does_not_take_the_rows_as_independent(data, folder):
    options = {"cluster": "user", "n_resamples": 199, "rng": 1}
    score = stats.f1("bought", "guess")
    one, other = bj.bootstrap(folder, score, **options), in_memory(data, score, **options)
    assert one.summary().method.equals(other.summary().method)
    agree(one, other, 0.2)


def test_text_dates_are_read_by_the_pieces_that_tell_the_day_from_the_month(data, tmp_path):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(data.index // 1500, "D")
    dated = data[["y"]].assign(day=days.strftime("%d/%m/%Y"))
    options = {"by": "day.dt.month", "n_resamples": 99, "rng": 1}
    boot = bj.bootstrap(written(dated, tmp_path / "dated"), stats.mean("y"), **options)
    assert boot.estimate.tolist() == pytest.approx(dated.y.groupby(days.month).mean().tolist())


def test_an_abridged_table_keeps_its_sums_beside_a_flag_whose_events_are_all_kept():
    rng = np.random.default_rng(0)
    for _ in range(10):
        features = np.array([rng.random(20_000) < 0.002, rng.lognormal(size=20_000)])
        rows, counts = thinned(features, None, None, 1, 2000)
        assert features[:, rows] @ counts == pytest.approx(features.sum(axis=1), rel=1e-10)


def test_a_doubtful_label_is_not_warned_of_for_every_piece(data, tmp_path):
    doubtful = data[["y"]].assign(arm=data.arm.where(data.index < 60_000, "NA"))
    folder = written(doubtful, tmp_path / "doubtful")
    with pytest.warns(bj.BootjackWarning, match="'NA' counts as a label") as caught:
        bj.bootstrap(folder, stats.mean("y"), compare="arm", n_resamples=9, rng=1)
    assert len(caught) <= 3
