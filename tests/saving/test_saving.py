import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import bootjack as bj
from bootjack.inference.intervals import METHODS
from bootjack.run.provenance import Call, Public
from bootjack.saving import likelihoods as saving_likelihoods
from bootjack.saving.concealment import in_order
from bootjack.saving.runs import save
from bootjack.saving.values import as_python, encode

pytestmark = pytest.mark.filterwarnings("ignore::bootjack.BootjackWarning")


@pytest.fixture
def data():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame({"x": rng.normal(size=120), "w": rng.uniform(1, 2, 120)})
    frame["y"] = frame["x"] + rng.exponential(size=120)
    frame["b"] = (frame["y"] + rng.normal(size=120) > 1).astype(int)
    frame["rare"] = frame["b"] * (np.arange(120) < 15)  # separates b
    frame["site"] = [f"site {i % 20}" for i in range(120)]
    frame["arm"] = ["a", "b"] * 60
    frame["r1"], frame["r2"], frame["r3"] = rng.uniform(0, 2, (3, 120))
    frame.loc[3, "x"] = np.nan
    return frame


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bj"


def linear(data, *scheme, **options):
    return bj.linear("y ~ x", data, **options).bootstrap(*scheme, n_resamples=300, rng=1)


RUNS = {
    "linear": linear,
    "clusters": lambda d: linear(d, bj.schemes.Wild("webb"), cluster="site", weights="w"),
    "subsample": lambda d: linear(d, bj.schemes.Subsample(m=40)),
    "block": lambda d: linear(d, "block"),
    "bayesian": lambda d: linear(d, "bayesian"),
    "survey": lambda d: bj.linear("y ~ x", d, weights="w").bootstrap(
        bj.schemes.Survey(["r1", "r2", "r3"], "bootstrap")
    ),
    "strata": lambda d: bj.logit("b ~ bs(x, df=4) + np.log(w)", d, event=np.int64(0)).bootstrap(
        n_resamples=300, strata="arm"
    ),
    "separated": lambda d: bj.logit("b ~ x + rare", d).bootstrap(n_resamples=100, rng=2**70),
    "mean": lambda d: bj.bootstrap(d, bj.stats.mean("log(w)"), n_resamples=300),
    "compared": lambda d: bj.bootstrap(
        d,
        {"p": bj.stats.proportion("b", event=0), "q": bj.stats.quantile("y", q=[0.5, 0.9])},
        compare="arm",
        n_resamples=300,
    ),
    "few treated": lambda d: bj.linear("y ~ I(w > 1.97)", d).bootstrap(n_resamples=300),
    "far quantile": lambda d: bj.bootstrap(d, bj.stats.quantile("y", q=0.99), n_resamples=300),
    "weak denominator": lambda d: bj.bootstrap(d, bj.stats.ratio("w", "r1 - 1"), n_resamples=300),
    "no events": lambda d: bj.bootstrap(d, bj.stats.ratio("0 * b", "w"), n_resamples=300),
    "gaps": lambda d: bj.bootstrap(d, [bj.stats.sum("x"), bj.stats.mean("y")], n_resamples=300),
    "ratio": lambda d: bj.bootstrap(d, bj.stats.ratio("y", "w"), cluster="site", n_resamples=300),
}
DERIVED = {
    "odds": lambda d: RUNS["separated"](d).ratios(),
    "effect": lambda d: RUNS["separated"](d).effect(scale="ratio"),
    "function": lambda d: bj.bootstrap(d["y"], lambda y: y.mean() ** 2, n_resamples=100),
    "external": lambda d: bj.Bootstrap.from_replicates(d["y"], estimate=1.0, n=20),
    "maximum": lambda d: bj.bootstrap(d["y"], np.max, n_resamples=100),
    "predictions": lambda d: linear(d).predict(d[:2]),
    "quotient": lambda d: linear(d).derive(q=lambda c: 1 / (c["x"] - 1)),
}


def outcome(boot, method):
    try:
        return boot.summary(0.9, method).to_csv(), boot.p_value(method=method).to_csv()
    except bj.BootjackError as error:
        return str(error)


@pytest.mark.parametrize("name", RUNS | DERIVED)
def test_a_loaded_run_gives_the_same_answers(name, data, path):
    boot = (RUNS | DERIVED)[name](data)
    text = repr(boot)
    boot.save(path)
    loaded = bj.load(path)
    assert repr(loaded) == repr(boot) == text
    assert_array_equal(*(in_order(each._stored.draws) for each in (loaded, boot)))
    for method in set(METHODS) - {"studentized"}:
        assert outcome(loaded, method) == outcome(boot, method)
    loaded.save(again := path.with_name("again.bj"))
    assert json.loads(manifest_of(again)) == json.loads(manifest_of(path))


@pytest.mark.parametrize("name", RUNS)
def test_the_data_restore_the_rest(name, data, path):
    boot = RUNS[name](data)
    boot.save(path)
    live = bj.load(path, data=data.assign(unused=1), workers=1)
    assert repr(live) == repr(boot)
    if name != "survey":
        assert_frame_equal(live.extend(40).replicates, boot.extend(40).replicates, check_exact=True)


def test_a_restored_run_has_weights_effects_and_bca_of_derived_quantities(data, path):
    boot = bj.logit("b ~ x", data).bootstrap(n_resamples=300, rng=1)
    boot.save(path)
    live, alone = bj.load(path, data=data.to_dict("series")), bj.load(path)
    odds = {"odds": lambda c: np.exp(c["x"])}
    assert live.weights(7).equals(boot.weights(7))
    assert outcome(live.effect("x"), "auto") == outcome(boot.effect("x"), "auto")
    assert outcome(live.derive(odds), "bca") == outcome(boot.derive(odds), "bca")
    assert outcome(live, "studentized") == outcome(boot, "studentized")
    assert outcome(alone.derive(odds), "bc") == outcome(boot.derive(odds), "bc")
    assert "needs jackknife values" in outcome(alone.derive(odds), "bca")
    with pytest.raises(bj.BootjackError, match=r"bj.load\(path, data=frame\)"):
        alone.extend(10)


@pytest.mark.parametrize(
    ("make", "term"),
    [
        (lambda d: bj.logit("b ~ x", d).bootstrap(rng=1), "x"),
        (lambda d: bj.linear("y ~ x", d).bootstrap(rng=1), "x"),
        (lambda d: bj.bootstrap(d["y"], "mean", rng=1), None),
    ],
)
def test_a_loaded_run_gives_the_same_implied_prior(make, term, data, path):
    make(data).save(path)
    prior, expected = bj.implied_prior(bj.load(path), term), bj.implied_prior(make(data), term)
    assert repr(prior) == repr(expected)
    assert_frame_equal(prior.curve, expected.curve, check_exact=True)


def test_a_large_model_saves_some_likelihoods_and_says_which_it_left(data, path, monkeypatch):
    monkeypatch.setattr(saving_likelihoods, "_BUDGET", 0)
    monkeypatch.setattr(saving_likelihoods, "_FEWEST", 1)
    boot = bj.logit("b ~ x + w", data).bootstrap(n_resamples=2000, rng=1)
    bj.implied_prior(boot, "w")
    with pytest.warns(bj.BootjackWarning, match="likelihoods of 'x' are left out"):
        boot.save(path)
    assert list(bj.load(path)._stored.likelihoods) == ["Intercept", "w"]
    with pytest.raises(bj.BootjackError, match=r"'x' was not saved.*data=frame"):
        bj.implied_prior(bj.load(path), "x")


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("manifest.json").decode()


def test_the_file_holds_no_label_or_value_of_a_unit(data, path):
    data["site"] = data["site"].replace("site 1", "N/A")
    data["lone"] = (data["site"] == "site 7") * 1.0
    boot = bj.linear("y ~ x + lone", data, cluster="site", weights=list(data["w"])).bootstrap(
        n_resamples=50
    )
    assert "'N/A'" in repr(boot)
    assert "'site 7'" in repr(boot)
    boot.save(path)
    text = manifest_of(path)
    assert "N/A" not in text
    assert "site 7" not in text
    assert not any(f"{value}"[:10] in text for value in (*data["w"], *data["y"]))
    assert "rests on one unit" in repr(bj.load(path))
    assert repr(bj.load(path, data=data, weights=data["w"])) == repr(boot)


def test_an_error_of_the_users_function_is_saved_without_its_message(data, path):
    def fussy(sites):
        if (sites == "site 7").sum() > 8:
            raise KeyError("site 7")
        return (sites == "site 0").mean()

    boot = bj.bootstrap(data["site"], fussy, n_resamples=100, rng=1)
    assert "site 7" in " ".join(boot.notes())
    boot.save(path)
    assert "site 7" not in manifest_of(path)
    assert "KeyError (its message is not saved)" in " ".join(bj.load(path).notes())
    assert "failed in replicate" not in manifest_of(path)


def test_the_file_does_not_grow_with_the_data(data, path):
    sizes = []
    for copies in (1, 30):
        linear(pd.concat([data] * copies)).save(path)
        sizes.append(path.stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 100


def test_the_jackknife_scheme_is_not_saved(data, path):
    boot = bj.linear("y ~ x", data).bootstrap("jackknife")
    for each in (boot, boot.derive(twice=lambda c: 2 * c["x"])):
        with pytest.raises(bj.BootjackError, match=r"give the data away.*method='jackknife'"):
            each.save(path)
    assert not path.exists()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("linear", lambda d: d.assign(y=d["y"] + 1e-12 * (d.index == 9))),
        ("linear", lambda d: d[::-1]),
        ("linear", lambda d: d[1:]),
        ("clusters", lambda d: d.assign(site=np.roll(d["site"], 1))),
        ("strata", lambda d: d.assign(arm=sorted(d["arm"]))),
        ("survey", lambda d: d.assign(r2=d["r1"])),
        ("compared", lambda d: d.assign(arm=sorted(d["arm"]))),
    ],
)
def test_other_data_are_refused(name, change, data, path):
    RUNS[name](data).save(path)
    with pytest.raises(bj.BootjackError, match="not the data of the saved run"):
        bj.load(path, data=change(data))


def test_data_without_a_column_are_refused(data, path):
    linear(data).save(path)
    with pytest.raises(bj.BootjackError, match="Unknown column 'x'"):
        bj.load(path, data=data.drop(columns="x"))


def test_what_a_file_cannot_hold_is_asked_for_and_checked(data, path):
    scheme = bj.schemes.Weights(lambda rng, n: rng.exponential(size=n))
    boot = linear(data, scheme, cluster=data["site"].to_numpy())
    boot.save(path)
    with pytest.raises(bj.BootjackError, match=r"data=data, cluster=\.\.\., scheme=\.\.\.\)"):
        bj.load(path, data=data)
    assert repr(bj.load(path, data=data, cluster="site", scheme=scheme)) == repr(boot)
    other = bj.schemes.Weights(lambda rng, n: rng.poisson(size=n))
    with pytest.raises(bj.BootjackError, match="again gives other values"):
        bj.load(path, data=data, cluster="site", scheme=other)
    with pytest.raises(bj.BootjackError, match="Did you mean 'cluster'"):
        bj.load(path, data=data, clusters="site")
    with pytest.raises(bj.BootjackError, match="no use without data="):
        bj.load(path, cluster="site")


def test_strata_are_not_taken_for_the_column_whose_name_they_share(data, path):
    boot = bj.linear("y ~ x", data).bootstrap(n_resamples=50, strata=data["w"] > 1.5)
    boot.save(path)
    with pytest.raises(bj.BootjackError, match="strata= held a function or values"):
        bj.load(path, data=data)
    assert repr(bj.load(path, data=data, strata="w > 1.5")) == repr(boot)


def test_a_function_of_independent_samples_is_passed_again(data, path):
    def gap(a, b):
        return np.mean(a) - np.mean(b)

    samples = data["y"].to_numpy(), data["w"].to_numpy()[:50]
    boot = bj.bootstrap(samples, gap, n_resamples=50)
    boot.save(path)
    with pytest.raises(bj.BootjackError, match="statistic= held a function"):
        bj.load(path, data=samples)
    live = bj.load(path, data=samples, statistic=gap)
    assert live.extend(5).replicates.equals(boot.extend(5).replicates)


def test_derived_quantities_are_restored_by_their_step(data, path):
    def then(boot):
        return boot.derive(x=lambda c: np.exp(c["x"]))

    expected = then(linear(data)).extend(10).replicates
    linear(data).save(path)
    for derived in (then(bj.load(path)), then(linear(data))):
        derived.save(path)
        with pytest.raises(bj.BootjackError, match="then=lambda boot"):
            bj.load(path, data=data)
        assert bj.load(path, data=data, then=then).extend(10).replicates.equals(expected)
    with pytest.raises(bj.BootjackError, match="other terms"):
        bj.load(path, data=data, then=lambda boot: boot)


def test_a_restored_derivation_keeps_what_all_its_replicates_showed(data, path):
    def then(boot):
        return boot.derive(root=lambda c: np.sqrt(c["mean"]))

    values = data["y"] - data["y"].mean() + 0.1
    boot = then(bj.bootstrap(values, "mean", n_resamples=500, rng=1))
    boot.save(path)
    for loaded in (bj.load(path), bj.load(path, data=values, then=then)):
        assert_frame_equal(loaded.summary(), boot.summary())
        assert loaded.summary()["conf_low"].item() == 0


def test_an_effect_that_knows_its_call_is_restored_by_the_data_alone(data, path):
    effect = linear(data).effect("x")
    effect.save(path)
    assert bj.load(path, data=data).extend(9).replicates.equals(effect.extend(9).replicates)


def edit(path, change):
    with zipfile.ZipFile(path) as archive:
        manifest, draws = json.loads(archive.read("manifest.json")), archive.read("replicates.npy")
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("replicates.npy", draws)


def test_every_replicate_is_checked_if_numpy_changed_its_streams(data, path):
    other = {"numpy": "2.5.0" if np.lib.NumpyVersion(np.__version__) < "2.5.0" else "2.4.6"}
    boot = linear(data)
    boot.save(path)
    edit(path, lambda manifest: manifest["written_by"].update(other))
    assert bj.load(path, data=data).replicates.equals(boot.replicates)

    draws = boot._stored.draws.copy()
    draws[150] += 1
    save(replace(boot._stored, draws=draws), path)
    edit(path, lambda manifest: manifest["written_by"].update(other))
    with pytest.raises(bj.BootjackError, match=f"saved with NumPy {other['numpy']}"):
        bj.load(path, data=data)


def test_other_random_streams_are_noticed(data, path):
    linear(data).save(path)
    edit(path, lambda manifest: manifest.update(seed=2))
    with pytest.raises(bj.BootjackError, match="draws differently"):
        bj.load(path, data=data)


@pytest.mark.parametrize(
    ("call", "name", "value"),
    [
        (0, "formula", "y ~ I(x + (np.save('made', 1) == 0))"),
        (0, "formula", "{y.to_csv('made')} ~ x"),
        (0, "formula", "y ~ x.apply(np.log)"),
        (0, "formula", "y ~ I([each for each in x])"),
        (0, "weights", "w.to_csv('made')"),
        (1, "strata", "arm.__class__"),
        (1, "checkpoint", "made"),
        (
            1,
            "scheme",
            {"object": "schemes.Survey", "arguments": {"columns": {"list": ["w.to_csv('made')"]}}},
        ),
    ],
)
def test_code_in_a_file_is_not_run(call, name, value, data, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    linear(data).save(path)
    edit(path, lambda m: m["recipe"]["calls"][call]["arguments"].update({name: value}))
    with pytest.raises(bj.BootjackError, match=r"never run|Unknown column"):
        bj.load(path, data=data)
    assert list(path.parent.iterdir()) == [path]


def test_a_formula_with_code_can_be_passed_again(data, path):
    formula = "y ~ w.rank()"
    boot = bj.linear(formula, data).bootstrap(n_resamples=50)
    boot.save(path)
    with pytest.raises(bj.BootjackError, match=r"formula= is more than plain.*w\.rank"):
        bj.load(path, data=data)
    assert repr(bj.load(path, data=data, formula=formula)) == repr(boot)


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.update(n_resamples=10**12),
        lambda m: m.update(n_resamples="300"),
        lambda m: m.update(format="other"),
        lambda m: m.update(terms=m["terms"][:1]),
        lambda m: m.pop("title"),
        lambda m: m.update(lock=None),
        lambda m: m["lock"].update(salt="z"),
        lambda m: m.update(version=1),
        lambda m: m["terms"][0]["calibration"].update(boundary={"form": "rate", "events": 1}),
        lambda m: m["terms"][0]["calibration"].update(scheme="other"),
        lambda m: m["terms"][0]["likelihood"].update(form="other"),
        lambda m: m["terms"][0]["likelihood"].update(parameters=[[1.0]]),
        lambda m: m["recipe"]["calls"][0].update(name="read_table"),
        lambda m: m["recipe"]["calls"].append({"name": "save", "arguments": {"path": "made"}}),
        lambda m: m["recipe"]["calls"][1]["arguments"].update(
            scheme={"object": "read_table", "arguments": {}}
        ),
    ],
)
def test_a_wrong_manifest_is_a_clear_error(change, data, path):
    linear(data).save(path)
    edit(path, change)
    with pytest.raises(bj.BootjackError, match="damaged, or is not a saved run"):
        bj.load(path)


def test_a_later_version_is_named(data, path):
    linear(data).save(path)
    edit(path, lambda manifest: manifest.update(version=3, more=1))
    with pytest.raises(bj.BootjackError, match=r"later bootjack, in version 3.*Upgrade"):
        bj.load(path)


def test_damage_is_an_error_unless_it_changes_nothing(data, path):
    boot = bj.Bootstrap.from_replicates([1.0, 2, 4], estimate=2)
    boot.save(path)
    whole, refused = path.read_bytes(), 0
    places = [*range(50), *range(50, len(whole), 3)]
    flipped = (whole[:i] + bytes([whole[i] ^ 0x41]) + whole[i + 1 :] for i in places)
    for content in (*flipped, *(whole[:i] for i in range(0, len(whole), 7))):
        path.write_bytes(content)
        try:
            loaded = bj.load(path)
        except bj.BootjackError:
            refused += 1
        else:
            assert loaded._stored.draws.tolist() == [[1], [2], [4]]
            assert loaded._stored.provenance.title == boot._stored.provenance.title
    assert refused > len(places)
    with pytest.raises(bj.BootjackError, match="Cannot read"):
        bj.load(path.with_name("absent"))


def test_a_term_derived_without_the_data_keeps_its_limits(data, path):
    boot, limits = linear(data, cluster="site"), ["conf_low", "conf_high"]
    boot.save(path)
    both = {"same": lambda c: c["x"], "minus": lambda c: -2 * c["x"]}
    alone, live = (each.derive(both).summary()[limits] for each in (bj.load(path), boot))
    assert_frame_equal(alone, live, rtol=1e-6)


def test_a_fit_among_the_arguments_is_saved_and_checked(data, path):
    fit = encode(Call("logit", {"formula": "b ~ x", "weights": [1, 2], "by": Public(["arm"])}))
    assert as_python(fit) == "bj.logit('b ~ x', data, weights=..., by=['arm'])"
    linear(data).save(path)
    fit = encode(Call("logit", {"formula": "b ~ x.apply(np.log)"}))
    edit(path, lambda m: m["recipe"]["calls"][0]["arguments"].update(weights=fit))
    with pytest.raises(bj.BootjackError, match="never run"):
        bj.load(path, data=data)
