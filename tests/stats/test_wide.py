"""Many columns at once: models on shared rows, wide frames, derived tables and ranks."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bootjack as bj


def models(n=400, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    guesses = {
        m: np.where(rng.random(n) < p, y, 1 - y)
        for m, p in zip("abc", (0.7, 0.72, 0.9), strict=True)
    }
    return pd.DataFrame({"y": y, **guesses, "os": rng.choice(["ios", "web"], n)})


def test_a_list_of_models_gives_each_and_the_paired_differences():
    boot = bj.bootstrap(models(), {"f1": bj.stats.f1("y", ["a", "b", "c"])}, n_resamples=199, rng=1)
    assert boot.terms == ("f1[a]", "f1[b]", "f1[c]", "f1[b - a]", "f1[c - a]")
    a, b, c = (metrics.f1_score(boot.resample(5).y, boot.resample(5)[m]) for m in "abc")
    assert np.allclose(boot.replicates.iloc[5], [a, b, c, b - a, c - a])
    assert boot.p_value().isna().tolist() == [True] * 3 + [False] * 2
    assert boot.ranks().estimate.to_dict() == boot.estimate.iloc[:3].rank(ascending=False).to_dict()
    errors = boot.summary(method="studentized")
    assert np.isfinite(errors.conf_low).all()


def test_models_take_a_base_a_contrast_segments_and_groups():
    asked, data = bj.stats.accuracy("y", ["a", "c"]), models()
    boot = bj.bootstrap(data, asked, base="c", contrast="ratio", by="os", n_resamples=199, rng=1)
    web = data[data.os == "web"]
    expected = (web.a == web.y).mean() / (web.c == web.y).mean()
    assert boot.summary().estimate["accuracy(y)[a / c | web]"] == pytest.approx(expected)
    table = bj.bootstrap(data, asked, compare="os", n_resamples=199, rng=1).summary()
    assert table.estimate["accuracy(y)[c - a][web]"] == pytest.approx(
        (web.c == web.y).mean() - (web.a == web.y).mean()
    )
    with pytest.raises(bj.BootjackError, match="base model"):
        bj.bootstrap(data, asked, base="z")


@pytest.mark.parametrize("name", ["accuracy", "f1", "recall", "kappa"])
@pytest.mark.parametrize("mended", [0, 2])
def test_models_that_seldom_disagree_may_still_differ_either_way(name, mended):
    data = models()
    data["b"] = data.a
    data.loc[data.index[data.a < data.y][:mended], "b"] = 1
    boot = bj.bootstrap(data, getattr(bj.stats, name)("y", ["a", "b"]), n_resamples=999, rng=1)
    row = boot.summary().iloc[-1]
    assert -0.04 < row.conf_low < -0.001
    assert 0.005 < row.conf_high < 0.06


def test_a_name_applies_to_each_column_and_a_correlation_to_each_pair():
    matrix = np.random.default_rng(0).normal(size=(50, 40))
    boot = bj.bootstrap(matrix, ["mean", "median"], n_resamples=99, rng=1)
    rows = boot.resample(70)
    assert np.allclose(boot.replicates.iloc[70], [*rows.mean(0), *np.median(rows, axis=0)])
    frame = pd.DataFrame(matrix[:, :4], columns=[*"abcd"])
    for name, method in (("correlation", "pearson"), ("spearman", "spearman")):
        boot = bj.bootstrap(frame, name, n_resamples=9, rng=1)
        assert boot.terms == tuple(
            f"{name}({x}, {y})" for x, y in itertools.combinations("abcd", 2)
        )
        expected = boot.resample(2).corr(method).to_numpy()[np.triu_indices(4, 1)]
        assert np.allclose(boot.replicates.iloc[2], expected)


def test_derive_gives_several_columns():
    boot = bj.bootstrap(models(), {"m": bj.stats.mean(["a", "b"])}, n_resamples=499, rng=1)
    shares = boot.derive(share=lambda c: c.div(c.sum(axis=1), axis=0), gap=lambda c: c.iloc[:, 0])
    assert shares.terms == ("share[m[a]]", "share[m[b]]", "gap")
    alone = boot.derive(one=lambda c: c["m[a]"] / (c["m[a]"] + c["m[b]"]))
    limits = ["conf_low", "conf_high"]
    assert np.allclose(shares.summary()[limits].iloc[0], alone.summary()[limits])
    assert boot.derive(lambda c: {"x": c["m[a]"], "y": 2 * c["m[a]"]}).terms == ("x", "y")
    assert boot.derive(log=lambda c: np.log(c.to_numpy())).terms == ("log[0]", "log[1]")
    with pytest.raises(bj.BootjackError, match="name of its own"):
        boot.derive(lambda c: c["m[a]"])


def test_rank_limits_cover_near_ties():
    means, covered = np.array([0, 0.01, 0.02, 0.03, 0.04, 2]), []
    for seed in range(60):
        matrix = np.random.default_rng(seed).normal(means, size=(60, 6))
        table = bj.bootstrap(matrix, n_resamples=999, rng=seed).ranks().summary()
        covered.append(
            (table.conf_low <= np.arange(6, 0, -1)) & (np.arange(6, 0, -1) <= table.conf_high)
        )
        assert table.iloc[-1][["conf_low", "conf_high"]].tolist() == [1, 1]
    assert np.mean(covered, axis=0).min() > 0.9


def matches(n=600):
    rng, skill = np.random.default_rng(0), np.array([1.0, 0.0, 0.05, 2.5])
    pairs = np.array([rng.choice(4, 2, replace=False) for _ in range(n)])
    utility = skill[pairs] + rng.gumbel(size=(n, 2))
    won = utility == utility.max(axis=1, keepdims=True)
    columns = {"match": np.arange(n).repeat(2), "model": np.array([*"abcd"])[pairs].ravel()}
    return pd.DataFrame({**columns, "won": won.ravel() * 1, "length": rng.normal(size=2 * n)})


def test_a_leaderboard_has_the_base_level(tmp_path):
    data = matches()
    boot = bj.choice("won ~ model + length", data, choice_set="match").bootstrap(
        n_resamples=999, rng=1
    )
    table = boot.ranks().summary()
    assert table.index.tolist() == [f"model[{m}]" for m in "abcd"]
    assert table[["conf_low", "conf_high"]].to_numpy().tolist() == [[2, 2], [3, 4], [3, 4], [1, 1]]
    assert boot.select("model*").ranks().summary().equals(table)
    assert boot.ranks("model", ascending=True).estimate.tolist() == (5 - table.estimate).tolist()
    boot.ranks().save(tmp_path / "ranks.bj")
    assert bj.load(tmp_path / "ranks.bj").summary().conf_high.equals(table.conf_high)
    assert bj.load(tmp_path / "ranks.bj", data=data).extend(1).n_resamples == 1000
    boot.save(tmp_path / "fit.bj")
    with pytest.raises(bj.BootjackError, match="needs the data"):
        bj.load(tmp_path / "fit.bj").ranks()


def test_lists_and_dicts_of_columns_are_saved_and_extended(tmp_path):
    data = models().assign(p=0.3, q=0.7, r=lambda d: 0.2 + 0.5 * d.a, s=lambda d: 1 - d.r)
    asked = [
        bj.stats.f1("y", ["a", "b"], average="macro"),
        bj.stats.brier("y", {0: "s", 1: "r"}),
        bj.stats.spearman(["a", "b", "c"]),
    ]
    boot = bj.bootstrap(data, asked, n_resamples=99, rng=1)
    boot.save(tmp_path / "run.bj")
    longer = bj.load(tmp_path / "run.bj", data=data).extend(20)
    assert longer.replicates.equals(boot.extend(20).replicates)


@pytest.mark.parametrize(
    "options",
    [{}, {"compare": "g"}, {"cluster": "c", "by": "g", "weights": "w"}, {"scheme": "bayesian"}],
    ids=str,
)
def test_many_columns_together_equal_each_apart(options):
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(33)]
    frame = pd.DataFrame(rng.normal(100, size=(70_000, 33)), columns=names)
    frame = frame.assign(g=frame.index % 3, c=frame.index // 7, w=1 + frame.index % 2)
    found = [
        bj.bootstrap(frame, [bj.stats.sd(own), bj.stats.mean(own)], n_resamples=3, rng=1, **options)
        for own in (names, names[-2:])
    ]
    assert np.allclose(found[0].replicates[list(found[1].terms)], found[1].replicates, rtol=1e-10)


def test_models_may_be_given_as_arrays_or_a_frame():
    data = models()
    found = [
        bj.bootstrap(data, bj.stats.mae("y", given), n_resamples=9, rng=1).replicates
        for given in (["a", "b"], [data.a, data.b], data[["a", "b"]])
    ]
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])


def test_a_model_gains_nothing_by_skipping_its_worst_rows():
    truth, error = np.random.default_rng(0).normal(size=(2, 200))
    old, easy = truth + error, abs(error) < 1.5
    data = {"y": truth, "old": old, "new": np.where(easy, old, np.nan)}
    asked = {"rmse": bj.stats.rmse("y", ["old", "new"]), "alone": bj.stats.rmse("y", "old")}
    found = bj.bootstrap(data, asked, n_resamples=99, rng=1).summary()["estimate"]
    assert found["rmse[old]"] == pytest.approx(np.sqrt(np.mean(error[easy] ** 2)))
    assert found["rmse[new - old]"] == pytest.approx(0)
    assert found["alone"] == pytest.approx(np.sqrt(np.mean(error**2)))


def test_certain_ranks_are_not_called_tied():
    data = np.random.default_rng(0).normal([0, 10, 20], size=(50, 3))
    ranks = bj.bootstrap(data, "mean", n_resamples=199, rng=1).ranks()
    assert ranks.summary()["conf_low"].tolist() == [3, 2, 1]
    assert "tied" not in str(ranks)
