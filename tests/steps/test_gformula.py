"""Interventions and mediation equal the same sums done by hand on each resample."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats

import bootjack as bj

BOTH = {"never": {"t": 0}, "always": {"t": 1}}


def study(n=300, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "g": np.arange(n) // 3})
    d["t"] = rng.binomial(1, special.expit(d.x))
    d["m"] = d.t + 0.5 * d.x + rng.normal(size=n)
    d["b"] = rng.binomial(1, special.expit(d.t + d.x))
    d["k"] = rng.poisson(np.exp(0.5 + 0.5 * d.t))
    d["c"] = np.array(["a", "b", "c"])[(d.t + rng.integers(2, size=n) + (d.x > 1)) % 3]
    d.loc[rng.random(n) < 0.3, "c"] = "c"
    d.loc[rng.random(n) < 0.3, "c"] = "a"
    d["y"] = d.t + d.m + d.b + d.x + rng.normal(size=n)
    d["e"] = rng.binomial(1, special.expit(d.m + 0.3 * d.k - 1))
    return d.assign(s=np.exp(d.m / 2), f=rng.integers(1, 4, n), w=rng.uniform(1, 3, n))


def run(seed=1, count=70, **fits):
    return bj.together(**fits).bootstrap(n_resamples=count, rng=seed)


def agrees(found, by_hand, data, tolerance=1e-4):
    """On the data and on a resample, in standard errors."""
    errors = found.replicates.std().to_numpy()
    for values, rows in ((found.estimate, data), (found.replicates.iloc[66], found.resample(66))):
        assert (np.abs(values.to_numpy() - by_hand(rows)) < tolerance * errors).all()


def parts(mean):
    return [mean(1, 0) - mean(0, 0), mean(1, 1) - mean(1, 0), mean(1, 1) - mean(0, 0)]


def mediated(boot, outcome, mediator):
    return boot.mediation(outcome, treatment="t", mediator=mediator)


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"frequency": "f", "cluster": "g"}])
def test_a_binary_mediator_is_summed_over_rows_with_gaps(options):
    d = study()
    d.loc[:20, "y"] = d.loc[15:30, "b"] = np.nan
    boot = run(b=bj.logit("b ~ t + x", d, **options), y=bj.linear("y ~ t * b + x", d, **options))

    def by_hand(d):
        b, y = smf.logit("b ~ t + x", d).fit(disp=0), smf.ols("y ~ t * b + x", d).fit()
        d = d[d.b.notna()]
        return parts(lambda t, u: y.predict(d.assign(t=t, b=b.predict(d.assign(t=u)))).mean())

    agrees(
        mediated(boot, "y", "b"),
        by_hand,
        d.loc[d.index.repeat(d.f)] if "frequency" in options else d,
    )


def over_normal(model, d, value, back=np.positive):
    """The mean of a function of a linear model's response, by a fine rule."""
    z = np.linspace(-8, 8, 65)
    mean, sd = model.predict(d), np.sqrt(model.scale)
    return np.average(
        [value(back(mean + sd * each)).mean() for each in z], weights=stats.norm.pdf(z)
    )


@pytest.mark.parametrize(
    ("mediator", "outcome", "kind"),
    [
        ("m ~ t + x", "y ~ t * m + x", "linear"),
        ("m ~ t + x", "y ~ t + m + I(m**2)", "linear"),
        ("m ~ t + x", "e ~ t + m + x", "logit"),
        ("np.log(s) ~ t + x", "y ~ t + s", "linear"),
    ],
)
def test_a_continuous_mediator_is_integrated(mediator, outcome, kind):
    d, name = study(), "m" if mediator[0] == "m" else "s"
    boot = run(m=bj.linear(mediator, d), y=getattr(bj, kind)(outcome, d))

    def by_hand(d):
        m, back = smf.ols(mediator, d).fit(), np.exp if name == "s" else np.positive
        y = smf.ols(outcome, d).fit() if kind == "linear" else smf.logit(outcome, d).fit(disp=0)
        return parts(
            lambda t, u: over_normal(
                m, d.assign(t=u), lambda v: y.predict(d.assign(t=t, **{name: v})), back
            )
        )

    agrees(mediated(boot, outcome[0], name), by_hand, d)


def test_counts_and_categories_are_summed():
    d = study()
    boot = run(
        k=bj.poisson("k ~ t", d), c=bj.multinomial("c ~ x", d), e=bj.logit("e ~ t + k + c", d)
    )

    def by_hand(d):
        k, e = smf.poisson("k ~ t", d).fit(disp=0), smf.logit("e ~ t + k + c", d).fit(disp=0)
        c = (
            smf.mnlogit("c ~ x", d.assign(c=pd.Categorical(d.c).codes))
            .fit(disp=0)
            .predict()
            .mean(0)
        )
        cells = pd.DataFrame({"k": np.arange(40).repeat(3), "c": list("abc") * 40})
        rate = k.predict(pd.DataFrame({"t": [0, 1]}))
        return parts(
            lambda t, u: (
                e.predict(cells.assign(t=t))
                @ (stats.poisson.pmf(cells.k, rate[u]) * np.tile(c, 40))
            )
        )

    agrees(mediated(boot, "e", "k"), by_hand, d)


def test_a_rule_with_a_threshold_is_integrated_far_within_the_sampling_error():
    d = study()
    boot = run(m=bj.linear("m ~ t + x", d), y=bj.linear("y ~ t + m + b", d))
    found = boot.intervene("y", {"rule": {"t": 1, "b": lambda m: m > 1}})

    def by_hand(d):
        m, y = smf.ols("m ~ t + x", d).fit(), smf.ols("y ~ t + m + b", d).fit()
        mean = m.predict(d.assign(t=1))
        return y.predict(d.assign(t=1, m=mean, b=stats.norm.sf(1, mean, m.scale**0.5))).mean()

    agrees(found, by_hand, d, tolerance=0.02)


def test_two_mediators_that_multiply_are_not_replaced_by_their_means():
    d = study().assign(z=lambda d: d.y)
    d["v"] = d.m * d.z + d.k
    boot = run(m=bj.linear("m ~ t", d), z=bj.linear("z ~ m", d), v=bj.linear("v ~ m:z", d))
    m, z, v = (smf.ols(f, d).fit() for f in ("m ~ t", "z ~ m", "v ~ m:z"))
    mean = m.params.sum()
    expected = v.params @ [1, z.params @ [mean, mean**2 + m.scale]]
    assert boot.intervene("v", {"on": {"t": 1}}).estimate["on"] == pytest.approx(expected)


def test_a_transformed_outcome_has_a_mean_on_either_scale():
    d = study()
    boot, by_hand = run(s=bj.linear("log(s) ~ t", d)), smf.ols("np.log(s) ~ t", d).fit()
    on = {"on": {"t": 1}}
    assert boot.intervene("log(s)", on).estimate["on"] == pytest.approx(by_hand.params.sum())
    expected = np.exp(by_hand.params.sum() + by_hand.scale / 2)
    assert boot.intervene("s", on).estimate["on"] == pytest.approx(expected)


@pytest.mark.parametrize("scheme", ["case", "bayesian", "block", "subsample"])
@pytest.mark.parametrize("model", ["logit", "multinomial"])
def test_one_fit_gives_its_average_effect(model, scheme):
    d = study(150)
    d["r"] = np.where(d.index < 3, "rare", "common")  # often lost, and often separated
    formula = f"{'e' if model == 'logit' else 'c'} ~ t + x + r"
    boot = getattr(bj, model)(formula, d, weights="w").bootstrap(scheme, 99, rng=1)
    found, effect = boot.intervene(formula[0], BOTH), boot.effect("t")
    np.testing.assert_allclose(found.replicates.iloc[:, 2::3], effect.replicates, atol=1e-6)
    np.testing.assert_allclose(
        found.summary().iloc[2::3, :4].astype(float),
        effect.summary().iloc[:, :4].astype(float),
        atol=1e-5,
    )


def test_a_rule_may_shift_a_modelled_variable():
    d = study()
    boot = run(m=bj.linear("m ~ x", d), y=bj.linear("y ~ m + x", d))
    found = boot.intervene("y", {"as is": {}, "more": {"m": lambda m: m + 2}})
    np.testing.assert_allclose(found.replicates["more - as is"], 2 * boot.replicates["y:m"], 1e-6)
    assert found.estimate["as is"] == pytest.approx(d.y.mean())


def test_no_events_is_not_certainty():
    d = study(100).assign(e=lambda d: d.e * (1 - d.t))
    table = run(count=199, e=bj.logit("e ~ t", d)).intervene("e", BOTH).summary()
    assert table.estimate["always"] == 0
    assert 0.03 < table.conf_high["always"] < 0.15


def test_it_extends_saves_and_loads(tmp_path):
    d = study()
    fits = {
        "b": bj.logit("b ~ t + c", d),
        "y": bj.linear("y ~ t + b + c", d),
        "q": bj.stats.mean("y"),
    }
    for then in (
        lambda boot: boot,
        lambda boot: mediated(boot, "y", ["b"]),
        lambda boot: boot.intervene("y", {"a": {"c": "a"}, "c": {"c": "c", "t": 1}}, scale="ratio"),
    ):
        then(run(**fits)).save(tmp_path / "run.bj")
        longer = bj.load(tmp_path / "run.bj", data=d).extend(70)
        pd.testing.assert_frame_equal(longer.replicates, then(run(count=140, **fits)).replicates)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.intervene("x", BOTH), "modelled variable"),
        (lambda b: b.intervene("y", {"t": 1}), "label and its settings"),
        (lambda b: b.intervene("y", {"a": {"k": 1}}), "No model leads from 'k'"),
        (lambda b: b.intervene("y", {"a": {"t": lambda x: x > np.median(x)}}), "a median"),
        (lambda b: b.intervene("y", {"a": {"t": bj.dist.normal()}}), "one value"),
        (lambda b: b.intervene("y", {"a": {"t": lambda m: m > 0}}), "cycle"),
        (lambda b: b.mediation("y", treatment="t", mediator="b"), "The treatment changes 'm'"),
        (lambda b: b.mediation("y", treatment="k", mediator="m"), "no path"),
        (lambda b: b.mediation("y", treatment="x", mediator="m"), "more than two values"),
    ],
)
def test_what_cannot_be_estimated_is_refused(call, message):
    d = study(60)
    boot = run(
        m=bj.linear("m ~ t + x", d), b=bj.logit("b ~ t + m", d), y=bj.linear("y ~ t + m + b", d)
    )
    with pytest.raises(bj.BootjackError, match=message):
        call(boot)


@pytest.mark.filterwarnings("ignore:Separation")
@pytest.mark.parametrize(("model", "outcome"), [("linear", "y"), ("logit", "e"), ("gamma", "s")])
def test_a_level_that_is_lost_or_separated_gives_the_resamples_own_answer(model, outcome):
    d = study(120).assign(r=np.where(np.arange(120) < 2, "rare", ["u", "v"] * 60))
    d.loc[:1, "e"], d["s"] = [0, 1], d.s * d.w

    def found(d):
        y = getattr(bj, model)(f"{outcome} ~ t + m + r", d)
        return mediated(run(count=12, m=bj.linear("m ~ t + r", d), y=y), outcome, "m")

    whole = found(d)
    drawn = np.array([whole.weights(i)[:2] > 0 for i in range(12)]).sum(axis=1)
    for i in (drawn == 0).argmax(), (drawn == 1).argmax():
        assert drawn[i] < 2
        again = found(d.loc[d.index.repeat(whole.weights(i).astype(int))].reset_index(drop=True))
        np.testing.assert_allclose(whole.replicates.iloc[i], again.estimate, atol=1e-5)
