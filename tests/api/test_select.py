import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bootjack as bj

RNG = np.random.default_rng(3)
D = pd.DataFrame(RNG.normal(size=(3000, 3)), columns=["x", "z", "e"])
D = D.assign(g=np.arange(3000) % 4 - 2, y=D.x + 0.03 * D.z + D.e)
FORMULA, LEADS = "y ~ x + z + C(g)", ["C(g)[T.-1]", "C(g)[T.0]", "C(g)[T.1]"]


@pytest.fixture(scope="module")
def boot():
    return bj.linear(FORMULA, D).bootstrap(n_resamples=3999, rng=1)


def test_selected_terms_keep_their_rows_and_priors(boot):
    some = boot.select("z", "C(g)*", "C(g)[T.0]")
    assert some.terms == ("z", *LEADS)
    for method in ("auto", "bca", "studentized"):
        assert_frame_equal(
            some.summary(method=method), boot.summary(method=method).loc[[*some.terms]]
        )
    assert_frame_equal(bj.implied_prior(some, "z").summary(), bj.implied_prior(boot, "z").summary())
    assert_frame_equal(some.influence("z"), boot.influence("z"))
    assert "model's error" in repr(some)


def test_a_band_is_narrower_for_fewer_terms(boot):
    few, every = (b.summary(simultaneous=True).loc[LEADS] for b in (boot.select(LEADS), boot))
    assert (few.conf_high < every.conf_high).all()


def test_only_a_star_is_special(boot):
    assert boot.select("*[T.*1]").terms == (LEADS[0], LEADS[2])
    for wrong in ("[xz]", "?", "w*", [], 3):
        with pytest.raises(bj.BootjackError, match="term"):
            boot.select(wrong)


def test_notes_are_of_the_selected_terms():
    boot = bj.linear("y ~ x + z + I(2 * z)", D).bootstrap(n_resamples=999, rng=1)
    assert boot.notes()
    assert not boot.select("x").notes()


def test_a_selection_is_saved_and_extended(boot, tmp_path):
    some = boot.select("C(g)*")
    some.save(tmp_path / "run.bj")
    assert bj.load(tmp_path / "run.bj").test().p_value == pytest.approx(some.test().p_value)
    longer = bj.load(tmp_path / "run.bj", data=D).extend(5)
    assert_frame_equal(longer.replicates, boot.extend(5).replicates[LEADS])


def test_the_joint_test_is_near_the_robust_f_test(boot):
    theirs = smf.ols(FORMULA, D).fit(cov_type="HC1").f_test("x = 1, z = 0")
    ours = boot.test(["x", "z"], null={"x": 1})
    assert (ours.method, ours.df) == ("wald", 2)
    assert_allclose(ours.statistic, theirs.fvalue, rtol=0.08)  # the covariance's Monte Carlo error
    assert ours.p_value == pytest.approx(theirs.pvalue, abs=0.03)
    assert boot.test("z").p_value == boot.p_value()["z"]
    assert boot.test(["x", "z"]).p_value == 1 / 4000


def test_a_term_that_the_others_determine_adds_nothing(boot):
    a, b = LEADS[:2]
    three = boot.derive(a=lambda c: c[a], b=lambda c: c[b], gap=lambda c: c[a] - c[b]).test()
    assert three.df == 2
    assert three.p_value == pytest.approx(boot.test([a, b]).p_value, abs=0.01)


def test_a_joint_test_is_not_certain_by_accident():
    none = bj.bootstrap({"a": np.zeros(20), "b": np.zeros(20)}, [*map(bj.stats.mean, "ab")])
    assert none.test(null=0.05).p_value > 0.3
    wide = bj.linear(FORMULA, D.assign(c=np.arange(3000) // 750), cluster="c").bootstrap(rng=1)
    assert wide.test().method == "bonferroni"
    lone = bj.linear("y ~ x + one", D.assign(one=D.index == 0)).bootstrap(n_resamples=99, rng=1)
    assert np.isnan(lone.test(["x", "one"]).p_value)


def test_levels_need_a_null():
    with pytest.raises(bj.BootjackError, match="no natural null"):
        bj.bootstrap(D, bj.stats.mean("y"), compare="g", n_resamples=99).test()
