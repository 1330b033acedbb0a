"""Steps together: comparisons, their schedule, and the answers of R and of known worlds."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bootjack as bj
from bootjack import dist, mechanisms
from bootjack.cli.main import run
from tests import reference
from tests.steps.test_gformula import BOTH, study

RUN = {"n_resamples": 199, "rng": 1}


def test_on_the_same_rows_a_step_has_the_replicates_that_it_has_alone():
    d = study()
    fit = bj.linear("y ~ t", d, cluster="g")
    boot = bj.together(a=fit, b=bj.logit("e ~ t", d, cluster="g"), m=bj.stats.mean("y"))
    boot, alone = boot.bootstrap(**RUN), fit.bootstrap(**RUN)
    assert boot.terms == ("a:Intercept", "a:t", "b:Intercept", "b:t", "m")
    np.testing.assert_allclose(boot.summary().iloc[:2, :4], alone.summary().iloc[:, :4])


def test_two_way_clusters_keep_their_variance_where_a_step_lacks_rows():
    d = study().assign(h=np.arange(300) % 11)
    d.loc[:30, "y"] = np.nan
    fit, other = (bj.linear(f, d, cluster=["g", "h"]) for f in ("y ~ 1", "m ~ 1"))
    boot = bj.together(a=fit, b=other, s=bj.stats.mean("y")).bootstrap(n_resamples=1999, rng=1)
    alone = fit.bootstrap(n_resamples=1999, rng=1).summary().std_error.item()
    assert boot.summary().std_error[["a:Intercept", "s"]].to_numpy() == pytest.approx(alone, 0.1)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda d: bj.linear("m ~ t", d.iloc[1:]), "different data"),
        (lambda d: bj.linear("m ~ t", d.assign(t=1 - d.t)), "values of 't' differ"),
        (lambda d: bj.linear("m ~ t", d, cluster="g"), "differ in cluster="),
        (lambda d: bj.linear("m ~ t", d, frequency="f"), "differ in frequency="),
    ],
)
def test_steps_that_cannot_share_resamples_are_refused(other, message):
    d = study(60)
    with pytest.raises(bj.BootjackError, match=message):
        bj.together(a=bj.linear("y ~ t", d), b=other(d))


@pytest.mark.parametrize(("formula", "message"), [("t ~ y", "cycle"), ("y ~ x", "both model 'y'")])
def test_fits_that_are_no_schedule_are_refused(formula, message):
    d = study(60)
    with pytest.raises(bj.BootjackError, match=message):
        bj.together(a=bj.linear("y ~ t", d), b=bj.linear(formula, d)).schedule()


def test_simulating_the_schedule_gives_what_the_g_formula_sums():
    d = study()
    d.loc[:30, "m"] = np.nan
    m, e = bj.linear("m ~ t + c", d), bj.logit("e ~ m + x", d)
    fits = bj.together(e=e, m=m)
    summed = fits.bootstrap(n_resamples=2, rng=1).intervene("e", BOTH).estimate[list(BOTH)]
    simulated = fits.schedule().potential_outcomes("e", BOTH, n=100_000, rng=1).mean()
    np.testing.assert_allclose(simulated, summed, atol=0.006)  # four Monte Carlo errors
    by_hand = bj.Schedule(t=1, c="a", m=m).sample(20_000, rng=1).m
    assert by_hand.mean() == pytest.approx(m.coef["Intercept"] + m.coef["t"], abs=0.04)


def test_the_g_formula_is_right_where_no_single_regression_is():
    data = bj.Schedule(
        u=dist.bernoulli(0.5),
        a=dist.bernoulli(0.5),
        ill=mechanisms.logit({"a": -2, "u": 2}),
        b=mechanisms.logit({"ill": 2}, intercept=-1),
        y=mechanisms.linear({"a": 1, "b": 1, "ill": -2, "u": -2}),
    ).sample(20_000, rng=1)
    fits = bj.together(ill=bj.logit("ill ~ a", data), y=bj.linear("y ~ a * ill + b", data))
    plans = {"never": {"a": 0, "b": 0}, "always": {"a": 1, "b": 1}}
    found = fits.bootstrap(**RUN).intervene("y", plans).summary().loc["always - never"]
    truth = 2 + special.expit(2) - special.expit(-2)
    assert abs(found.estimate - truth) < 3 * found.std_error
    for formula in ("y ~ a + b", "y ~ a + b + ill"):
        assert abs(bj.linear(formula, data).coef[["a", "b"]].sum() - truth) > 10 * found.std_error


def test_a_model_declared_by_a_density_gives_its_average_effect():
    d = study(150).assign(o=lambda d: pd.Categorical(d.c, ordered=True))
    boot = bj.ordered("o ~ t + x", d).bootstrap(n_resamples=64, rng=1)
    found = boot.intervene("o", BOTH).replicates.iloc[:, 2::3]
    np.testing.assert_allclose(found, boot.effect("t").replicates, atol=1e-6)


@reference.needed
def test_the_command_gives_the_mediation_that_r_does(capsys):
    others = "econ_hard + sex + age"
    formulas = f"depress2 ~ treat * job_dich + {others}", f"job_dich ~ treat + {others}"
    options = "--treatment treat --mediator-model logit -B 99 --seed 1 --format json"
    assert (
        run(["mediation", str(reference.FOLDER / "data/jobs.csv"), *formulas, *options.split()])
        == 0
    )
    found = {row["term"]: row["estimate"] for row in json.loads(capsys.readouterr().out)["results"]}
    for term, value in json.loads((reference.FOLDER / "applied.json").read_text())["jobs"].items():
        assert found[term] == pytest.approx(value, abs=1e-9)
