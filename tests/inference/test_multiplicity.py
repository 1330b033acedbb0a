"""P-values adjusted for a family, and the columns by which a summary is filtered."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import bootjack as bj
from bootjack.cli.main import run


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    arm, os = rng.choice(["a", "b", "c"], 900), rng.choice(["ios", "web"], 900)
    y = rng.normal(5, size=900) + 0.3 * (arm == "b")
    return pd.DataFrame({"arm": arm, "os": os, "y": y, "x": y + rng.normal(size=900)})


@pytest.fixture(scope="module")
def boot(data):
    asked = {name: bj.stats.mean(name) for name in "xy"}
    return bj.bootstrap(data, asked, compare="arm", contrast="lift", by="os", rng=1)


@pytest.mark.parametrize(("ours", "theirs"), [("holm", "holm"), ("fdr", "fdr_bh")])
def test_the_family_is_the_contrasts(boot, ours, theirs):
    own, adjusted = boot.p_value().dropna(), boot.p_value(0, adjust=ours).dropna()
    assert list(adjusted.index) == list(own.index)
    assert_allclose(adjusted, multipletests(own, method=theirs)[1])
    assert boot.p_value({"y[a | web]": 5}, adjust=ours).count() == len(own) + 1


def test_the_step_down_lies_between_no_adjustment_and_holm(boot):
    table, holm = boot.summary(adjust="stepdown").dropna(), boot.p_value(adjust="holm").dropna()
    assert (table["p_value"] <= table["p_adjusted"]).all()
    assert (table["p_adjusted"] <= holm).all()
    assert table["p_adjusted"].sum() < holm.sum()


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_the_step_down_is_sidaks_for_independent_terms_and_none_for_copies(alternative):
    noise = np.random.default_rng(1).normal(size=(100_000, 4))
    estimate = np.array([2.5, 2.0, 1.5, 1.0])
    apart, copies = (
        bj.Bootstrap.from_replicates(estimate + each, estimate) for each in (noise, noise[:, :1])
    )
    own = stats.norm.sf(estimate) * (1 + (alternative == "two-sided"))
    found = apart.p_value(alternative=alternative, adjust="stepdown")
    assert_allclose(found, multipletests(own, method="holm-sidak")[1], rtol=0.08)
    assert_allclose(
        *(copies.p_value(alternative=alternative, adjust=a) for a in (None, "stepdown"))
    )


def test_a_large_effect_is_found_in_a_family_larger_than_the_replicates_resolve():
    estimate = np.append(10.0, np.zeros(59))
    draws = estimate + np.random.default_rng(2).normal(size=(999, 60))
    boot = bj.Bootstrap.from_replicates(draws, estimate)
    assert boot.p_value(adjust="stepdown").iloc[0] == pytest.approx(0.002)
    assert any("Raise n_resamples" in note for note in boot.table(adjust="holm").notes())


def test_an_unknown_adjustment_is_refused(boot):
    with pytest.raises(bj.BootjackError, match="stepdown"):
        boot.p_value(adjust="step-down")


def test_a_summary_is_filtered_by_its_columns_and_prints_percentages(boot):
    asked = "statistic == 'y' and group == 'b' and segment == 'web' and contrast == 'lift'"
    (name,) = boot.summary().query(asked).index
    assert name == "y[b / a - 1 | web]"
    row = next(row for row in boot.view().rows if row[0] == name)
    assert row[1] == f"{100 * boot.estimate[name]:.2f}%"
    assert f"{100 * boot.estimate[name]:.1f}\\%" in bj.table({"one": boot}, digits=1).to_latex()


def test_a_plain_comparison_has_facets_too(data):
    boot = bj.bootstrap(data, {"y": bj.stats.mean("y")}, compare="arm", n_resamples=9, rng=1)
    assert boot.facets.loc["y[c - a]"].tolist() == ["y", "c", "difference"]


def test_the_command_gives_the_same_table(data, tmp_path, capfd):
    data.to_csv(path := tmp_path / "users.csv", index=False)
    words = "mean y --compare arm --base c --contrast lift --by os --adjust x --p-adjust stepdown"
    run(["stat", str(path), *words.split(), "-B", "999", "--seed", "1", "--format", "csv"])
    found = pd.read_csv(io.StringIO(capfd.readouterr().out), index_col="term")
    options = {"compare": "arm", "base": "c", "contrast": "lift", "by": "os", "rng": 1}
    boot = bj.bootstrap(data, bj.stats.mean("y", adjust="x"), n_resamples=999, **options)
    own = boot.summary(adjust="stepdown")
    assert list(found["segment"]) == list(own["segment"])
    assert_allclose(found[["conf_low", "p_adjusted"]], own[["conf_low", "p_adjusted"]])
