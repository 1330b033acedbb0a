import json

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bootjack as bj

WAYS, RUN = ["firm", "year"], {"n_resamples": 1999, "rng": 1}


def panel(seed=0, firms=40, years=30):
    """`y` shares shocks within firms and years, and `e` is independent."""
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * years), years)
    x, e = rng.normal(size=(2, len(firm)))
    y = x + e + rng.normal(size=firms)[firm] + rng.normal(size=years)[year]
    return pd.DataFrame({"firm": firm, "year": year, "x": x, "y": y, "e": e})


D = panel()


def variances(column):
    """A mean's variance by firm, by year and by cell."""
    return [D.groupby(by)[column].mean().sem() ** 2 for by in ("firm", "year", WAYS)]


@reference.needed
@pytest.mark.parametrize("cluster", [WAYS, "firm + year", "`year`+firm"])
def test_petersen(cluster):
    theirs = json.loads((reference.FOLDER / "applied.json").read_text())["petersen"]["se_two_way"]
    fit = bj.linear("y ~ x", reference.data("data/petersen.csv"), cluster=cluster)
    assert_allclose(fit.summary()["std_error"], list(theirs.values()), rtol=1e-9)
    assert_allclose(fit.bootstrap(**RUN).summary()["std_error"], list(theirs.values()), rtol=0.08)


@pytest.mark.parametrize("scheme", ["case", "bayesian"])
def test_each_term_gets_its_own_two_way_variance(scheme):
    boot = bj.bootstrap(D, [*map(bj.stats.mean, "ye")], cluster=WAYS, scheme=scheme, **RUN)
    wanted = [max(a + b - c, a, b) ** 0.5 for a, b, c in map(variances, "ye")]
    assert_allclose(boot.summary()["std_error"], wanted, rtol=0.08)
    assert boot.facts[1] == "40 and 30 clusters"


def test_derived_quantities_effects_and_functions_agree():
    boot = bj.linear("y ~ x", D, cluster=WAYS).bootstrap(**RUN)
    for same in (boot.effect("x"), boot.derive(x=lambda c: c["x"]), boot.select("x")):
        assert_allclose(
            same.extend(10).replicates.iloc[:, 0], boot.extend(10).replicates["x"], 1e-5
        )
    own, built_in = (
        bj.bootstrap(D[:300], statistic, cluster=WAYS, n_resamples=20, rng=1).replicates
        for statistic in (lambda d: d["e"].to_numpy()[::-1].sum() / len(d), bj.stats.mean("e"))
    )
    assert_allclose(own, built_in, atol=1e-9)


def test_weights_are_products_whatever_the_threads():
    one, two = (
        bj.logit("I(y > 0) ~ x", D, cluster=WAYS).bootstrap(workers=k, **RUN) for k in (1, 2)
    )
    assert_frame_equal(one.replicates, two.replicates)
    weights = one.weights(70).to_numpy().reshape(40, 30)
    assert (np.linalg.matrix_rank(weights), weights.sum()) == (1, 1200)


def test_a_run_is_saved_resumed_and_read_as_bayes(tmp_path):
    fit = bj.linear("y ~ x", D, cluster=WAYS)
    for boot in (fit.bootstrap(**RUN), bj.bootstrap(D, bj.stats.mean("e"), cluster=WAYS, **RUN)):
        boot.save(tmp_path / "run.bj")
        assert_frame_equal(bj.load(tmp_path / "run.bj").summary(), boot.summary())
        longer = bj.load(tmp_path / "run.bj", data=D).extend(5)
        assert_frame_equal(longer.replicates, boot.extend(5).replicates)
        assert len(bj.implied_prior(boot, boot.terms[-1]).summary())
    kept = fit.bootstrap(checkpoint=tmp_path / "kept", **RUN)
    assert_frame_equal(kept.replicates, fit.bootstrap(**RUN).replicates)


def test_nested_ways_are_the_wider_one_and_a_list_of_values_stays_one():
    data = D.assign(state=D.firm // 4)
    wanted = bj.linear("y ~ x", data, cluster="state").covariance()
    for same in (["firm", "state"], ["state"], [f"s{each}" for each in data.state]):
        assert_allclose(bj.linear("y ~ x", data, cluster=same).covariance(), wanted)


def test_one_treated_firm_gives_no_limits():
    data = D.assign(treated=(D.firm == 3) * 1)
    fit = bj.linear("y ~ treated", data, cluster=WAYS)
    boot = fit.bootstrap(n_resamples=99)
    groups = bj.bootstrap(data, bj.stats.mean("y"), compare="treated", cluster=WAYS, n_resamples=99)
    for result in (fit, boot, boot.effect("treated"), groups):
        assert np.isnan(result.summary()["conf_low"].iloc[-1])


def test_instruments_get_no_less_than_either_way_gives():
    data = panel(firms=6, years=6).assign(y=lambda d: d.x * (-1.0) ** (d.firm + d.year) + d.e / 3)
    fits = [
        bj.linear("y ~ 1 | e ~ x", data.assign(e=data.x + data.e / 9), cluster=c)
        for c in (*WAYS, WAYS)
    ]
    *alone, both = (np.ptp(fit.summary().loc["e", ["conf_low", "conf_high"]]) for fit in fits)
    assert both > 0.7 * max(alone)  # one way's errors are CR2's, which are somewhat larger


def test_influence_names_cells():
    boot = bj.linear("y ~ x", D[:90], cluster=WAYS).bootstrap(n_resamples=9)
    assert boot.influence_table("x", top=1).view().rows[0][0].startswith("(")


def test_a_negative_two_way_variance_is_not_certainty():
    data = panel(firms=6, years=6).assign(y=lambda d: (-1.0) ** (d.firm + d.year) + d.e / 9)
    errors = [bj.linear("y ~ 1", data, cluster=c).covariance().iloc[0, 0] for c in (*WAYS, WAYS)]
    assert errors[2] == max(errors[:2])


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda fit: fit.bootstrap("wild"), "two-way"),
        (lambda fit: fit.bootstrap("jackknife"), "two-way"),
        (lambda fit: fit.bootstrap(strata="firm // 9"), "within strata"),
        (lambda fit: fit.bootstrap(n_resamples=9).summary(method="bca"), "two-way"),
        (lambda _: bj.linear("y ~ x", D, cluster="firm + year + e"), "one column or two"),
        (lambda _: bj.linear("y ~ x", D, cluster=["firm", "yaer"]), "Did you mean 'year'"),
        (lambda _: bj.bootstrap((D, D), bj.stats.mean("y"), cluster="firm + year"), "one frame"),
    ],
)
def test_what_cannot_be_honoured_is_refused(ask, words):
    with pytest.raises(bj.BootjackError, match=words):
        ask(bj.linear("y ~ x", D, cluster=WAYS))
