"""What bootjack 0.1.0 saved opens whole."""

import importlib.util
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from saving import samples
from saving.samples import WRONG_RULES, D

import bootjack as bj

pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")
KEPT, SHARED = samples.HERE / "version-1", reference.FOLDER.with_name("saved-v1")
SHARED_RUNS = sorted(path.stem for path in SHARED.glob("*.bj")) or [
    pytest.param(None, marks=pytest.mark.skip(reason="the saved runs are absent"))
]


def faults(boot):
    return " ".join(note for note in boot.notes() if "bootjack 0.1.0" in note)


def assert_whole(boot, path):
    with zipfile.ZipFile(path) as archive:
        terms = json.loads(archive.read("manifest.json"))["terms"]
    assert boot.terms == tuple(term["name"] for term in terms)
    assert_array_equal(boot.estimate, [float(term["estimate"]) for term in terms])
    assert_array_equal(boot.replicates, np.load(path)["replicates"])
    assert boot.terms[0] in repr(boot)


@pytest.mark.parametrize("name", SHARED_RUNS)
def test_a_shared_run_gives_its_summary(name):
    path = SHARED / f"{name}.bj"
    boot, old = bj.load(path), pd.read_csv(path.with_suffix(".csv"), index_col="term")
    assert_whole(boot, path)
    new, same = boot.summary(), ["estimate", "std_error", "bias", "n_infinite", "n_undefined"]
    assert_allclose(new[same], old[same], rtol=1e-9, atol=1e-15)
    assert ((new["conf_low"] <= new["estimate"]) & (new["estimate"] <= new["conf_high"])).all()
    widths = [(each["conf_high"] - each["conf_low"]) for each in (new, old)]
    assert (widths[0] / widths[1])[np.isfinite(widths[1])].between(0.8, 5).all()
    if np.isfinite(draws := np.load(path)["replicates"]).all():
        limits = boot.summary(method="percentile")[["conf_low", "conf_high"]]
        assert_allclose(limits.T, np.quantile(draws, [0.025, 0.975], axis=0))
    assert bool(faults(boot)) == (name == "strata")


@pytest.fixture(scope="module")
def maker():
    """The script that made the shared runs, which reads its data from the project's root."""
    spec = importlib.util.spec_from_file_location("make", SHARED / "make.py")
    module = importlib.util.module_from_spec(spec)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(samples.HERE.parents[1])
        spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", SHARED_RUNS)
def test_a_shared_run_extends(name, maker, tmp_path):
    income, m = maker.engel["income"], maker
    data = {
        **dict.fromkeys(["compared", "strata", "clusters", "multinomial", "effect"], m.anes),
        **{"tied": m.health, "function": income, "smoothed": income, "no-events": np.zeros(30)},
        **{"choice": m.trips, "separated": m.few, "nearly-separated": m.near},
    }.get(name, m.engel)
    again = {"statistic": lambda y: y.std() / y.mean()} if name == "function" else {}
    path = SHARED / f"{name}.bj"
    bj.load(path).save(tmp_path / "private.bj")
    for each in (path, tmp_path / "private.bj"):
        live = bj.load(each, data=data, **again)
        if name == "strata":
            assert "each stratum" in faults(live)
        else:
            assert_whole(live, path)
            assert live.extend(5).n_resamples == 204


@pytest.mark.parametrize("name", WRONG_RULES)
def test_a_run_drawn_by_a_wrong_rule_opens_and_says_so(name, tmp_path):
    path, (_, words, again) = KEPT / f"{name}.bj", WRONG_RULES[name]
    live = bj.load(path, **{"data": D} | again)
    for boot in (bj.load(path), live):
        assert_whole(boot, path)
        assert words in faults(boot)
        boot.save(tmp_path / "again.bj")
        assert faults(bj.load(tmp_path / "again.bj")) == faults(boot)
        assert_array_equal(
            np.sort(bj.load(tmp_path / "again.bj", **{"data": D} | again).replicates, axis=0),
            np.sort(boot.replicates, axis=0),
        )
    if name in (
        "gaps",
        "function",
        "tuple",
        "model-strata",
        "strata",
    ):  # the old rule can be repeated
        assert live.extend(5).n_resamples == 104
    else:
        with pytest.raises(bj.BootjackError, match=r"wrong rule.*Run the bootstrap again"):
            live.extend(5)


def test_a_stratified_model_keeps_its_weights_and_effects(tmp_path):
    live = bj.load(KEPT / "model-strata.bj", data=D)
    root = np.sqrt(live.weights(7))
    assert_allclose(np.polyfit(D["x"], D["y"], 1, w=root)[::-1], live.replicates.iloc[7], rtol=1e-5)
    live.effect("x").save(tmp_path / "effect.bj")
    effect = bj.load(tmp_path / "effect.bj", data=D)
    assert_allclose(effect.replicates["x"], live.replicates["x"], rtol=1e-5)
    assert "each stratum" in faults(effect)


def test_a_fault_that_only_the_data_show_is_named_then():
    data = D[["y", "arm"]]
    assert "was a total" in faults(bj.load(KEPT / "total.bj", data=data, statistic=samples.total))
    with pytest.raises(bj.BootjackError):
        bj.load(KEPT / "total.bj", data=data, statistic=samples.mean_y)


def test_an_old_likelihood_knows_what_it_ignores():
    assert bj.load(KEPT / "clusters.bj")._stored.likelihoods["x"].ignores == ("clusters",)
    assert bj.load(KEPT / "linear.bj")._stored.likelihoods["x"].ignores == ()


def test_an_old_checkpoint_resumes_by_its_old_rule(tmp_path):
    path = shutil.copy(KEPT / "gaps.checkpoint", tmp_path / "run.checkpoint")
    with pytest.raises(bj.BootjackError, match="another run"):
        samples.VERSION_1["gaps"](checkpoint=path)
    assert path.read_bytes() == (KEPT / "gaps.checkpoint").read_bytes()
    for _ in range(2):
        boot = samples.VERSION_1["gaps"](checkpoint=path, missing="listwise")
        assert_array_equal(boot.replicates, np.load(KEPT / "gaps.bj")["replicates"])


def test_a_fault_does_not_excuse_other_data():
    for name in ("strata", "gaps", "mean"):
        with pytest.raises(bj.BootjackError, match="not the data of the saved run"):
            bj.load(KEPT / f"{name}.bj", data=D.assign(y=D["y"] + 1, x=D["x"] + 1))


def test_a_quotient_loses_its_null_until_the_data_give_the_right_one():
    boot = bj.load(KEPT / "quotient.bj")
    assert "against 1" in faults(boot)
    assert boot.p_value().isna().all()
    live = bj.load(KEPT / "quotient.bj", data=D, then=samples.quotient)
    assert live.p_value().equals(live.p_value(0))
    assert live.extend(5).n_resamples == 104


def test_an_old_run_is_not_falsely_certain():
    def summary(name):
        return bj.load(KEPT / f"{name}.bj").summary()

    assert np.isfinite(summary("far-quantile")["conf_high"]).tolist() == [True] * 3 + [False] * 3
    for name in ("maximum", "zeros", "held-effect"):
        assert not np.isfinite(summary(name)["conf_high"]).any()
    old, new = bj.load(KEPT / "far-quantile.bj"), samples.VERSION_1["far-quantile"]()
    assert_array_equal(old._stored.nulls, new._stored.nulls)
    assert [t.no_effect for t in old._stored.terms] == [t.no_effect for t in new._stored.terms]


def test_an_old_checkpoint_resumes_and_becomes_private(tmp_path):
    path = shutil.copy(KEPT / "mean.checkpoint", tmp_path / "run.checkpoint")
    before = path.read_bytes()
    with pytest.raises(bj.BootjackError, match="other data"):
        bj.bootstrap(D[1:], bj.stats.mean("y"), checkpoint=path)
    assert path.read_bytes() == before
    stored = np.load(KEPT / "mean.bj")["replicates"]
    assert stored.tobytes() in before
    samples.VERSION_1["mean"](n_resamples=10, rng=None, checkpoint=path)
    after = path.read_bytes()
    assert len(after) > stored.nbytes
    assert not any(value.tobytes() in after for value in stored)
    assert json.loads(before.splitlines()[1])["recipe"]["fingerprint"].encode() not in after
    resumed = samples.VERSION_1["mean"](n_resamples=150, checkpoint=path)
    assert_array_equal(resumed.replicates[:99], stored)
    assert path.read_bytes().startswith(after)


def test_limits_that_the_data_would_mend_say_so():
    def says(name, **data):
        return any("may be too narrow" in each for each in bj.load(KEPT / name, **data).notes())

    assert says("clusters.bj")
    assert not says("clusters.bj", data=D)
    assert not says("mean.bj")


def test_a_wrong_rule_leaves_what_needs_no_resamples():
    live = bj.load(KEPT / "weighted-groups.bj", data=D)
    assert live.influence(live.terms[0]).equals(
        samples.VERSION_1["weighted-groups"]()
        .influence(live.terms[0])
        .assign(in_std_errors=lambda t: t["change"] / live.summary()["std_error"].iloc[0])
    )
    assert np.isfinite(
        live.derive(z=lambda c: c.iloc[:, 0] ** 2).summary(method="bca")["conf_low"]
    ).all()
    with pytest.raises(bj.BootjackError, match="wrong rule"):
        live.weights(0)
