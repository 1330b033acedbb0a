"""Base groups, contrasts, segments, covariates and the winsorized mean."""

import json

import numpy as np
import pandas as pd
import pytest
import reference
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import mstats

import bootjack as bj

RUN = {"n_resamples": 99, "rng": 1}


@pytest.fixture(scope="module")
def users():
    rng = np.random.default_rng(0)
    n = 600
    before, views = rng.gamma(4, 2, n), rng.poisson(5, n) + 1
    return pd.DataFrame(
        {
            "arm": rng.choice(["blue", "control", "red"], n),
            "os": rng.choice(["ios", "web"], n),
            "new": rng.choice([False, True], n),
            "before": before,
            "spend": before + rng.gamma(2, 1, n),
            "views": views,
            "bought": rng.random(n) < 0.3,
            "w": rng.uniform(1, 3, n),
            "shop": rng.integers(40, size=n),
        }
    )


def test_terms_and_their_nulls(users):
    asked = {"spend": bj.stats.mean("spend")}
    two = users[users["arm"] != "red"]
    for contrast, label, null in [
        ("difference", "blue - control", 0),
        ("ratio", "blue / control", 1),
        ("lift", "blue / control - 1", 0),
    ]:
        options = {"compare": "arm", "base": "control", "contrast": contrast, "by": "os"}
        table = bj.bootstrap(two, asked, **options, **RUN).summary(p_values=True)
        own = [f"spend[{arm} | {os}]" for os in ("ios", "web") for arm in ("blue", "control")]
        assert list(table.index) == [*own, f"spend[{label} | ios]", f"spend[{label} | web]"]
        assert_array_equal(table["null"], [np.nan] * 4 + [null] * 2)
    assert bj.bootstrap(users, asked, by="os", **RUN).terms == ("spend[ios]", "spend[web]")
    assert bj.bootstrap(users, asked, by=["os", "new"], **RUN).terms[1] == "spend[ios, True]"


@pytest.mark.parametrize("options", [{}, {"cluster": "shop"}, {"strata": "new"}])
@pytest.mark.parametrize(
    ("statistic", "function"),
    [
        (bj.stats.mean("spend"), lambda d: d["spend"].mean()),
        (bj.stats.mean("bought"), lambda d: d["bought"].mean()),
        (bj.stats.sum("spend"), lambda d: d["spend"].sum()),
        (bj.stats.median("spend"), lambda d: d["spend"].median()),
        (lambda d: d["spend"].max(), lambda d: d["spend"].max()),
        (
            bj.stats.winsorized_mean("spend", trim=0.07),
            lambda d: mstats.winsorize(d["spend"].to_numpy(), (0.07, 0.07)).mean(),
        ),
    ],
)
def test_replicates_are_the_lifts_of_the_resample(users, statistic, function, options):
    asked = {"compare": "arm", "base": "control", "contrast": "lift", "by": "os"}
    boot = bj.bootstrap(users, {"s": statistic}, **asked, **options, n_resamples=8, rng=1)
    for data, found in [(users, boot.estimate), (boot.resample(7), boot.replicates.iloc[7])]:
        value = {key: function(rows) for key, rows in data.groupby(["arm", "os"])}
        for os in ("ios", "web"):
            assert found[f"s[red | {os}]"] == pytest.approx(value["red", os])
            lift = value["red", os] / value["control", os] - 1
            assert found[f"s[red / control - 1 | {os}]"] == pytest.approx(lift)


@pytest.mark.parametrize("statistic", [bj.stats.median("spend"), bj.stats.mean("bought")])
def test_segments_vary_in_size_and_arms_do_not(users, statistic):
    boot = bj.bootstrap(users, statistic, compare="arm", by="os", **RUN)
    resamples = [boot.resample(i) for i in range(6)]
    assert {(each["arm"] == "red").sum() for each in resamples} == {(users["arm"] == "red").sum()}
    assert len({(each["os"] == "web").sum() for each in resamples}) > 1


def test_segments_leave_the_resamples_as_they_were(users):
    whole = bj.bootstrap(users, bj.stats.mean("spend"), compare="arm", **RUN)
    parts = bj.bootstrap(users, bj.stats.mean("spend"), compare="arm", by="os", base="red", **RUN)
    assert_array_equal(whole.weights(3), parts.weights(3))


@reference.needed
def test_survey_domains_agree_with_r():
    answers = json.loads((reference.FOLDER / "applied.json").read_text())
    data = reference.data("data/nhanes.csv")
    data["unit"] = data["stratum"] * 10 + data["psu"]
    design = {"cluster": "unit", "strata": "stratum", "weights": "weight", "rng": 1}
    table = bj.bootstrap(data, bj.stats.mean("high_cholesterol"), by="race", **design).summary()
    means, errors = (pd.Series(answers["nhanes"][key]) for key in ("mean_by_race", "se_by_race"))
    assert_allclose(table["estimate"], means, rtol=1e-9)
    assert_allclose(table["std_error"], errors, rtol=0.06)  # R's are linearised


def test_domains_of_two_and_three_units_cover():
    domain = np.arange(200).repeat([2, 3] * 100)
    y = np.random.default_rng(4).normal(size=len(domain))
    table = bj.bootstrap(y, by=domain, n_resamples=499, rng=1).summary()
    assert ((table["conf_low"] < 0) & (table["conf_high"] > 0)).mean() > 0.92


@pytest.mark.parametrize("n", [6, 300])
def test_a_lift_is_the_ratio_less_one_and_stays_in_range(n):
    data = {"y": np.random.default_rng(2).lognormal(0, 1.5, n), "arm": np.arange(n) % 2}
    ratio, lift = (
        bj.bootstrap(data, compare="arm", contrast=contrast, n_resamples=999, rng=1)
        .summary(p_values=True)
        .iloc[-1]
        for contrast in ("ratio", "lift")
    )
    for column in ("estimate", "conf_low", "conf_high"):
        assert lift[column] == pytest.approx(ratio[column] - 1)
    assert lift["p_value"] == pytest.approx(ratio["p_value"])
    assert lift["conf_low"] >= -1


def lift_of_counts(control, treated, n=500):
    y = np.concatenate([np.arange(n) < control, np.arange(n) < treated])
    data = {"y": y, "arm": np.arange(2 * n) // n}
    boot = bj.bootstrap(data, compare="arm", contrast="lift", n_resamples=999, rng=1)
    return boot.summary(p_values=True).iloc[-1]


def test_a_lift_of_few_events_is_not_certain():
    up, down = lift_of_counts(0, 2), lift_of_counts(2, 0)
    assert up["conf_low"] < 0
    assert up["conf_high"] == np.inf
    assert down["conf_low"] == -1
    assert down["conf_high"] > 0
    assert lift_of_counts(0, 30)["p_value"] < 0.01
    assert np.isnan(lift_of_counts(0, 0)["p_value"])


def test_lifts_of_heavy_tailed_revenue_reject_at_about_their_level():
    rng = np.random.default_rng(5)
    revenue = (rng.random((800, 400)) < 0.2) * rng.lognormal(0, 1.5, (800, 400))
    asked = {"compare": np.arange(800) % 2, "contrast": "lift", "n_resamples": 499, "rng": 1}
    lifts = bj.bootstrap(revenue, "mean", **asked).summary().query("contrast == 'lift'")
    assert 0.025 < ((lifts["conf_low"] > 0) | (lifts["conf_high"] < 0)).mean() < 0.075


def test_a_base_that_may_be_zero_gives_no_limits():
    noise = np.random.default_rng(1).normal(size=100)
    y = np.concatenate([noise - noise.mean() + 0.05, noise + 3])
    boot = bj.bootstrap(y, compare=np.arange(200) // 100, contrast="ratio", rng=1)
    assert boot.summary().iloc[-1]["conf_high"] == np.inf


def test_studentized_lifts_agree_with_a_given_error(users):
    asked = {"compare": users["arm"], "base": "red", "contrast": "lift", **RUN}
    own, given = (
        bj.bootstrap(users["spend"], "mean", std_error=error, **asked)
        for error in (None, lambda y: y.std(ddof=1) / np.sqrt(len(y)))
    )
    limits = [b.summary(method="studentized")[["conf_low", "conf_high"]] for b in (own, given)]
    assert_allclose(*limits, rtol=1e-8)


@pytest.mark.parametrize("weights", [None, "w"])
def test_adjusted_means_are_an_analysis_of_covariance(users, weights):
    data = users.assign(before=users["before"].where(users.index % 5 > 0))
    asked = {"s": bj.stats.mean("spend", adjust=["before", "views"])}
    boot = bj.bootstrap(data, asked, compare="arm", by="os", weights=weights, **RUN)
    for rows, found in [(data, boot.estimate), (boot.resample(4), boot.replicates.iloc[4])]:
        web = rows[rows["os"] == "web"]
        web = web.assign(x=web["before"].fillna(0), lacks=web["before"].isna())
        w = web["w"] if weights else np.ones(len(web))
        fit = smf.wls("spend ~ arm + x + lacks + views", web, weights=w).fit()
        assert found["s[red - blue | web]"] == pytest.approx(fit.params["arm[T.red]"])
        level = np.average(fit.predict(web.assign(arm="red")), weights=w)
        assert found["s[red | web]"] == pytest.approx(level)


@pytest.mark.parametrize("cluster", [None, "shop"])
def test_adjusted_deletions_are_those_of_the_data(users, cluster):
    asked = {"s": bj.stats.ratio("spend", "views", adjust=["before", "views"])}
    options = {"compare": "arm", "by": "os", "cluster": cluster, "weights": "w", **RUN}
    term = "s[red - blue | web]"
    top = bj.bootstrap(users, asked, **options).influence(term, top=1)
    labels = users.index if cluster is None else users[cluster]
    without = bj.bootstrap(users[labels != top.index[0]], asked, **options).estimate[term]
    assert top["without"].item() == pytest.approx(without)


def test_adjustment_keeps_an_effect_that_comes_through_the_number_of_rows():
    """Treatment doubles the visits of big spenders, which raises the mean of a visit."""
    rng = np.random.default_rng(3)
    big, arm = np.arange(4000) // 2 % 2, np.arange(4000) % 2
    user = np.arange(4000).repeat(1 + big * arm)
    y = 10 * big[user] + rng.normal(size=len(user))
    data = {"y": y, "before": big[user], "arm": arm[user], "user": user}
    boot = bj.bootstrap(data, bj.stats.mean(adjust="before"), compare="arm", cluster="user", **RUN)
    assert boot.estimate.iloc[-1] == pytest.approx(20 / 3 - 5, abs=0.1)
    assert boot.summary()["std_error"].iloc[-1] < 0.06  # 0.15 unadjusted


def test_a_useless_covariate_changes_nothing(users):
    asked = [bj.stats.mean("spend"), bj.stats.mean("spend", adjust="one")]
    found = bj.bootstrap(users.assign(one=0.1), asked, compare="os", **RUN).replicates
    assert found.columns[-1] == "mean(spend, adjust=one)[web - ios]"
    assert_allclose(found.iloc[:, :3], found.iloc[:, 3:], atol=1e-12)


def test_adjustment_does_not_make_no_events_certain(users):
    data = users.assign(y=users["bought"] & (users["os"] == "web"))
    boot = bj.bootstrap(data, bj.stats.proportion("y", adjust="before"), compare="os", **RUN)
    assert boot.summary()["conf_high"].iloc[0] > 3 / len(users)


@pytest.mark.parametrize("scheme", ["bayesian", "parametric", "jackknife"])
def test_winsorized_mean_under_other_schemes(users, scheme):
    errors = [
        bj.bootstrap(users["spend"], "winsorized_mean", scheme=each, rng=1).summary()["std_error"]
        for each in ("case", scheme)
    ]
    assert_allclose(*errors, rtol=0.2)


def test_a_saved_experiment_loads_and_extends(users, tmp_path):
    asked = {"s": bj.stats.mean("spend", adjust=["before", "views"]), "r": bj.stats.sd("spend")}
    options = {"compare": "arm", "base": "control", "contrast": "lift", "by": ["os", "new"]}
    boot = bj.bootstrap(users, asked, **options, **RUN)
    boot.save(tmp_path / "run.bj")
    pd.testing.assert_frame_equal(bj.load(tmp_path / "run.bj").summary(), boot.summary())
    longer = bj.load(tmp_path / "run.bj", data=users).extend(10)
    assert_array_equal(longer.replicates, boot.extend(10).replicates)


def test_a_segment_without_the_base_has_no_contrast(users):
    data = users[(users["os"] == "web") | (users["arm"] != "blue")]
    boot = bj.bootstrap(data, bj.stats.mean("spend"), compare="arm", by="os", **RUN)
    assert [term for term in boot.terms if " - " in term and "ios" in term] == []
    assert any("no rows in 'ios'" in note for note in boot.notes())


@pytest.mark.parametrize(
    ("statistic", "options", "message"),
    [
        (bj.stats.mean("spend"), {"base": "control"}, "base= has no use"),
        (bj.stats.mean("spend"), {"contrast": "lift", "by": "os"}, "contrast= has no use"),
        (bj.stats.mean("spend", adjust="before"), {}, "adjust= has no use"),
        (bj.stats.mean("spend"), {"compare": "arm", "base": "contrl"}, "control"),
        (bj.stats.mean("spend"), {"compare": "arm", "contrast": "odds"}, "lift"),
        (bj.stats.mean("spend"), {"compare": "arm", "by": "arm"}, "nothing to compare"),
        (bj.stats.mean("spend", adjust="os"), {"compare": "arm"}, "not a number"),
        (bj.stats.mean("spend", adjust="before"), {"compare": "arm", "scheme": "wild"}, "case"),
    ],
)
def test_refusals(users, statistic, options, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.bootstrap(users, statistic, **options, **RUN)


@pytest.mark.parametrize("event", [True, False])
def test_an_adjusted_proportions_limits_stay_within_0_and_1(event):
    before = np.random.default_rng(0).normal(size=80)
    data = {"arm": np.arange(80) % 2, "before": before, "y": before > -1.3}
    share = bj.stats.proportion("y", event=event, adjust="before")
    boot = bj.bootstrap(data, share, compare="arm", n_resamples=999, rng=1)
    assert not boot.replicates.iloc[:, :2].stack().between(0, 1).all()
    limits = boot.summary(level=0.999)[["conf_low", "conf_high"]].iloc[:2]
    assert limits.stack().between(0, 1).all()


@pytest.mark.parametrize("covariate", ["new", "new * before"])
def test_the_groups_cannot_be_adjusted_for(users, covariate):
    with pytest.raises(bj.BootjackError, match="adjust= reads 'new', which compare= compares"):
        bj.bootstrap(users, bj.stats.mean("spend", adjust=covariate), compare="new")
