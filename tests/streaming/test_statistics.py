"""Streamed statistics against the same rows in memory."""

import pytest
from streaming.events import agree, events, in_memory, written

import bootjack as bj
from bootjack import stats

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
    "strata": (stats.mean("gappy"), {"strata": "region", "by": "os"}),
    "listwise": (SUMS, {"missing": "listwise", "by": "y > 1"}),
    "few events": ([stats.mean("spend"), stats.proportion("bought")], {"compare": "arm"}),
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
