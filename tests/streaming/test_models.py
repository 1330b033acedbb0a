"""Models of stored data give what the same rows give in memory."""

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.data.stream import Stream
from bootjack.streaming.models import clusters, survey

N = 24_000


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    x, firm = rng.normal(size=N), rng.integers(60, size=N)
    eta = 0.5 * x + 0.3 * rng.normal(size=60)[firm]
    g = rng.choice(["b", "c"], N).astype(object)
    g[N // 3 : N // 3 + 900] = "a"  # a base level that the first pieces of the files lack
    frame = pd.DataFrame({"x": x + 2000, "u": rng.uniform(1, 3, N), "g": g, "firm": firm})
    frame["k"], frame["user"] = rng.integers(3, size=N), rng.integers(3000, size=N).astype(str)
    frame["region"], frame["pair"] = firm % 4, np.arange(N) % (N // 2)
    frame["w"] = rng.gamma(2, size=N) * (rng.random(N) > 0.01)
    frame["y"], frame["n"] = eta + rng.normal(size=N), rng.poisson(np.exp(eta) * frame.u)
    frame["b"] = (eta + rng.logistic(size=N) > 0).astype(int)
    frame["c"] = np.array(["p", "q", "r"])[np.digitize(frame.y, [-0.5, 0.7])]
    frame["rare"] = np.isin(np.arange(N), [5, 11_000, 23_000]).astype(int)
    frame.loc[frame.rare == 1, "b"] = [0, 1, 1]
    frame.loc[rng.choice(np.arange(N // 2, N - 2000), 300), "x"] = np.nan
    return frame


@pytest.fixture(scope="module")
def folder(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("rows")
    for k, (low, high) in enumerate([(0, 13_001), (13_001, 13_050), (13_050, N)]):
        rows[low:high].to_parquet(path / f"{k}.parquet", index=False)
    return path


@pytest.fixture(autouse=True)
def loads(streamed, monkeypatch):
    """The reasons for which all the rows were loaded. The abridged table is far shorter."""
    reasons, load = [], Stream.load
    monkeypatch.setattr(survey, "_ROWS", 4000)
    monkeypatch.setattr(Stream, "load", lambda it, why: (reasons.append(why), load(it, why))[1])
    return reasons


def same_replicates(ours, theirs, limits=0.05):
    """The limits may differ by that share of a standard error, for the abridged table."""
    a, b = ours.summary(0.8), theirs.summary(0.8)
    scale = b.std_error.to_numpy()
    assert ours.terms == theirs.terms
    np.testing.assert_allclose(a.estimate / scale, b.estimate / scale, atol=1e-6, rtol=0)
    found, expected = (np.asarray(each.replicates) / scale for each in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=3e-5, rtol=0)
    for end in ("conf_low", "conf_high"):
        np.testing.assert_allclose(a[end] / scale, b[end] / scale, atol=limits, rtol=0)


CASES = [
    ("linear", "y ~ x + log(u) + g + C(k)", {"weights": "w", "offset": "u"}, "bayesian"),
    ("linear_probability", "b ~ x * u", {"cluster": "firm", "weights": "w"}, "case"),
    ("logit", "b ~ x + u", {}, "case"),
    ("poisson", "n ~ x", {"exposure": "u", "cluster": "firm"}, "case"),
    ("multinomial", "c ~ x", {"base": "p", "cluster": "pair"}, "case"),
    ("negative_binomial", "n ~ x", {"weights": "w"}, "case"),
    ("ordered", "k ~ x", {"cluster": "pair"}, "case"),
    ("logit", "n ~ x", {"trials": "n + k + 1"}, "case"),
]


@pytest.mark.parametrize(("model", "formula", "options", "scheme"), CASES)
def test_as_in_memory(rows, folder, loads, model, formula, options, scheme):
    fits = [getattr(bj, model)(formula, data, **options) for data in (folder, rows)]
    ours, theirs = fits
    for name in ("terms", "facts", "n_obs", "n_dropped", "categories", "vcov"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.notes() == theirs.notes()
    assert ours.loglik == pytest.approx(theirs.loglik, abs=1e-6)
    for vcov in (None, "hc3"):
        pd.testing.assert_frame_equal(
            ours.summary(vcov), theirs.summary(vcov), rtol=1e-4, atol=1e-6
        )
    boots = [fit.bootstrap(scheme, 70, rng=3) for fit in fits]
    same_replicates(*boots)
    same_replicates(*(boot.effect() for boot in boots))
    assert not loads


def test_clusters_too_many_to_keep_their_products(rows, folder, loads, monkeypatch):
    monkeypatch.setattr(clusters, "_ALL_HESSIANS", 100)
    fits = [bj.linear("y ~ x * u", data, cluster="user") for data in (folder, rows)]
    pd.testing.assert_frame_equal(*(fit.summary() for fit in fits), rtol=1e-6)
    boots = [fit.bootstrap(n_resamples=70, rng=3) for fit in fits]
    same_replicates(*boots)
    same_replicates(*(boot.effect() for boot in boots))
    assert not loads


@pytest.mark.parametrize(
    ("model", "formula", "cluster"),
    [
        ("linear", "y ~ u + rare", None),
        ("logit", "b ~ u + rare", None),
        ("linear", "y ~ rare", "firm"),
    ],
)
def test_resamples_that_lose_a_level_or_are_separated(rows, folder, loads, model, formula, cluster):
    fits = [getattr(bj, model)(formula, data, cluster=cluster) for data in (folder, rows)]
    ours, theirs = (fit.bootstrap(n_resamples=128, rng=1) for fit in fits)
    assert not np.isfinite(theirs.replicates).all(axis=None)
    np.testing.assert_allclose(ours.replicates, theirs.replicates, atol=1e-5)
    np.testing.assert_allclose(ours.effect().replicates, theirs.effect().replicates, atol=1e-5)
    ends = ["conf_low", "conf_high"]
    np.testing.assert_allclose(ours.summary()[ends], theirs.summary()[ends], rtol=0.02, atol=1e-3)
    assert not loads


@pytest.mark.parametrize(
    ("scheme", "cluster", "strata"),
    [("case", None, "k"), ("case", "firm", "region")],
)
def test_strata(rows, folder, loads, scheme, cluster, strata):
    fits = [bj.linear("y ~ u", data, cluster=cluster) for data in (folder, rows)]
    boots = [fit.bootstrap(scheme, 70, rng=3, strata=strata) for fit in fits]
    same_replicates(*boots)
    same_replicates(*(boot.effect() for boot in boots))
    assert not loads


def test_a_file_with_no_complete_row(rows, tmp_path, loads):
    gappy = rows[["y", "u", "firm"]].assign(u=rows.u.where(rows.index >= N // 2))
    gappy[: N // 2].to_parquet(tmp_path / "0.parquet", index=False)
    gappy[N // 2 :].to_parquet(tmp_path / "1.parquet", index=False)
    fits = [bj.linear("y ~ u", data, cluster="firm") for data in (tmp_path, gappy)]
    assert fits[0].notes() == fits[1].notes()
    same_replicates(*(fit.bootstrap(n_resamples=70, rng=1) for fit in fits))
    assert not loads


def test_a_level_with_no_events_in_small_clusters(rows, tmp_path, loads):
    """An abridged row stands for rows of other clusters, so it is no clump of events."""
    data = rows[["pair"]].assign(few=rows.index % 500 == 1)
    data["spent"] = rows.u * (rows.k == 0) * ~data.few
    data.to_parquet(tmp_path / "0.parquet", index=False)
    ours, theirs = (bj.linear("spent ~ few", it, cluster="pair") for it in (tmp_path, data))
    widths = [fit.summary().eval("conf_high - conf_low") for fit in (ours, theirs)]
    assert widths[1].iloc[1] > 8 * theirs.summary().std_error.iloc[1]
    np.testing.assert_allclose(*widths, rtol=0.1)
    assert not loads


@pytest.fixture(scope="module")
def panel(rows, tmp_path_factory):
    """Users within firms, some of them with one row or no name."""
    frame = rows.assign(user=rows.firm.astype(str) + "/" + (rows.pair % 90).astype(str))
    frame.loc[frame.index % 997 == 3, "user"] = None
    frame["person"], frame["age"] = rows.pair % 7001 + 7001 * rows.k, 0.1 * rows.firm + 1e6
    frame["won"] = (rows.index % 2000 == 7) * 1
    path = tmp_path_factory.mktemp("panel")
    for k, (low, high) in enumerate([(0, 13_001), (13_001, 13_003), (13_003, N)]):
        frame[low:high].to_parquet(path / f"{k}.parquet", index=False)
    return path, frame


@pytest.mark.filterwarnings("ignore:The absorbed effects explain all")
@pytest.mark.parametrize(
    ("model", "formula", "options", "hessians"),
    [
        ("linear", "y ~ x + C(k) | user", {"cluster": "user"}, 2**21),
        ("linear", "y ~ x + g | person", {"cluster": "person", "weights": "w"}, 100),
        ("linear", "y ~ 0 + g + age + rare | user", {"cluster": "firm", "offset": "u"}, 2**21),
        ("linear_probability", "won ~ x + g | firm", {"cluster": "firm", "weights": "w"}, 2**21),
    ],
)
def test_absorbed_within_clusters(panel, loads, monkeypatch, model, formula, options, hessians):
    monkeypatch.setattr(clusters, "_ALL_HESSIANS", hessians)
    ours, theirs = fits = [getattr(bj, model)(formula, data, **options) for data in panel]
    for name in ("terms", "facts", "n_obs", "n_dropped", "vcov"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert ours.notes() == theirs.notes()
    assert (ours.loglik, ours.sigma) == pytest.approx((theirs.loglik, theirs.sigma), rel=1e-9)
    pd.testing.assert_frame_equal(ours.absorbed, theirs.absorbed)
    for vcov in ("cluster", "model"):
        pd.testing.assert_frame_equal(ours.summary(vcov), theirs.summary(vcov), rtol=1e-7)
    limits = 0.1 if "won" in formula else 1e-4  # those for few events read the abridged table
    same_replicates(*(fit.bootstrap(n_resamples=70, rng=3) for fit in fits), limits=limits)
    assert not loads
    pd.testing.assert_frame_equal(ours.summary("hc1"), theirs.summary("hc1"), rtol=1e-7)


def test_absorbed_runs_are_saved_and_loaded_either_way(panel, loads, tmp_path):
    fits = [bj.linear("y ~ x | user", data, cluster="firm") for data in panel]
    whole = fits[1].bootstrap(n_resamples=140, rng=2)
    for k, (fit, data) in enumerate([(fits[0], panel[0]), *zip(fits, panel[::-1], strict=True)]):
        assert not loads
        fit.bootstrap(n_resamples=70, rng=2).save(tmp_path / f"{k}.bj")
        same_replicates(bj.load(tmp_path / f"{k}.bj", data=data).extend(70), whole)


@pytest.mark.parametrize("formula", ["y ~ u + g | id", "y ~ log(u) | id"])
def test_a_label_or_a_fault_that_only_a_singleton_has(rows, tmp_path, loads, formula):
    data = rows.loc[:2999, ["y", "u", "g"]].assign(id=np.arange(3000) % 100)
    data.loc[7, ["id", "u", "g"]] = [100, 0.0, "a"]
    data.to_parquet(tmp_path / "0.parquet", index=False)
    fits = [bj.linear(formula, each, cluster="id") for each in (tmp_path, data)]
    pd.testing.assert_frame_equal(*(fit.summary() for fit in fits))
    assert len(loads) == 1


def by_firm(data, formula="y ~ u | firm", model=bj.linear):
    return model(formula, data, cluster="firm")


def test_errors_name_the_cause(folder):
    with pytest.raises(bj.BootjackError, match=r"Unknown column 'usr'.*'user'"):
        bj.linear("y ~ u", folder, cluster="usr")
    with pytest.raises(bj.BootjackError, match="'y' is negative"):
        bj.poisson("y ~ u", folder)


def test_likelihoods_and_predictions(rows, folder, loads):
    fits = [bj.logit("b ~ u", data) for data in (folder, rows)]
    away = fits[1].coef + 0.5
    for method in ("log_likelihood", "gradient", "hessian"):
        np.testing.assert_allclose(*(getattr(fit, method)(away) for fit in fits), atol=1e-7)
    boots = [fit.bootstrap(n_resamples=300, rng=1) for fit in fits]
    same_replicates(*(boot.predict(rows[:3]) for boot in boots))
    same_replicates(*(boot.curve("u", at=[1, 2, 3]) for boot in boots))
    ours, theirs = (bj.implied_prior(boot, "u").curve for boot in boots)
    pd.testing.assert_frame_equal(ours, theirs, rtol=0.01, atol=0.01)
    assert not loads


def test_saved_and_resumed(rows, folder, loads, tmp_path):
    fit, file = bj.linear("y ~ x", folder), tmp_path / "run.bj"
    fit.bootstrap(n_resamples=70, rng=2, checkpoint=tmp_path / "part")
    whole = fit.bootstrap(n_resamples=140, checkpoint=tmp_path / "part")
    same_replicates(whole, bj.linear("y ~ x", rows).bootstrap(n_resamples=140, rng=2))
    fit.bootstrap(n_resamples=70, rng=2).save(file)
    for data in (folder, rows):
        same_replicates(bj.load(file, data=data).extend(70), whole)
    assert not loads


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        (lambda data: bj.linear("y ~ center(u)", data).coef, "center"),
        (lambda data: bj.linear("y ~ u | firm", data).coef, "Absorbed"),
        (lambda data: by_firm(data, "y ~ u | firm + k").coef, "Absorbed"),
        (lambda data: by_firm(data, "n ~ u | firm", bj.poisson).coef, "Absorbed"),
        (lambda data: by_firm(data, "y ~ u | k").coef, "cross the clusters"),
        (lambda data: by_firm(data, "y ~ 1 | firm | u ~ w").coef, "Instruments"),
        (lambda data: by_firm(data).predict({"u": [1, 2], "firm": [3, 4]}), "prediction"),
        (lambda data: by_firm(data).bootstrap("case", 9, rng=1).effect().replicates, "effect()"),
        (lambda data: bj.linear("y ~ u", data).predict(), "predict"),
        (lambda data: bj.linear("y ~ u", data).bootstrap("wild", 9, rng=1).replicates, "wild"),
        (lambda data: bj.linear("y ~ u", data).bootstrap("case", 9, rng=1).weights(2), "weights"),
        (lambda data: bj.linear("y ~ u", data).bootstrap("case", 9, rng=1).influence("u"), "infl"),
    ],
)
def test_the_rest_is_loaded(rows, folder, loads, asked, reason):
    np.testing.assert_allclose(asked(folder), asked(rows), rtol=1e-5)
    assert len(loads) == 1
    assert reason in loads[0]
