"""Attempts to get the data back from a file, by someone who knows the seed."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saving.samples import HERE, VERSION_1, D, K

import bootjack as bj
from bootjack.saving import concealment, keys

S = bj.stats


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.bj"


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


def weights_from_the_seed(make):
    """A run on made-up data of the same size has the same weights."""
    twin = make(pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"]))
    return np.array([twin.weights(i) for i in range(twin.n_resamples)])


def solve_mean(draws):
    weights = weights_from_the_seed(lambda d: bj.bootstrap(d, S.mean("y"), **K))
    return np.linalg.lstsq(weights / 40, draws[:, 0])[0]


def solve_linear(draws):
    """Each replicate's residuals sum to 0: Σ w y − b Σ w x = a Σ w, which is linear in the rows."""
    weights = weights_from_the_seed(lambda d: bj.linear("y ~ x", d).bootstrap(**K))
    system = np.hstack([weights, -draws[:, 1:] * weights])
    return np.linalg.lstsq(system, 40 * draws[:, 0])[0]


ATTEMPTS = {"mean": (solve_mean, D["y"]), "linear": (solve_linear, pd.concat([D["y"], D["x"]]))}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_the_recovery_works_on_version_1_alone(name, path):
    (solve, truth), old = ATTEMPTS[name], HERE / "version-1" / f"{name}.bj"
    assert_allclose(solve(np.load(old)["replicates"]), truth, atol=0.005)
    for boot in (VERSION_1[name](), bj.load(old), bj.load(old, data=D)):
        boot.save(path)
        found = solve(np.load(path)["replicates"])
        assert np.mean(np.abs(found - truth) < 0.005) < 0.1
        assert abs(np.corrcoef(found[:40], truth[:40])[0, 1]) < 0.5  # 3 standard errors
        assert manifest_of(old)["recipe"]["fingerprint"].encode() not in path.read_bytes()
        assert_array_equal(bj.load(path, data=D).replicates, boot.replicates)


def test_nothing_in_a_file_or_in_an_old_one_is_the_key(path):
    boot = VERSION_1["mean"]()
    boot.save(path)
    lock, stored = manifest_of(path)["lock"], np.load(path)["replicates"]
    salt, check = bytes.fromhex(lock["salt"]), bytes.fromhex(lock["check"])
    shown = bytes.fromhex(manifest_of(HERE / "version-1/mean.bj")["recipe"]["fingerprint"])

    def opens(secret):
        tried = secret, keys.new_lock(secret, "data", salt)[1]
        return any((concealment.unshuffled(stored, k) == boot._stored.draws).all() for k in tried)

    assert opens(keys.secret_of(boot._stored.estimator))
    assert not any(map(opens, (salt, check, shown, b"")))


def test_saves_of_two_lengths_have_unrelated_orders(path):
    places = []
    for count in (999, 1000):
        boot = VERSION_1["mean"](n_resamples=count)
        boot.save(path)
        stored = pd.Index(np.load(path)["replicates"][:, 0])
        places.append(stored.get_indexer(boot._stored.draws[:999, 0]))
    assert np.abs(np.corrcoef([*places, range(999)]) - np.eye(3)).max() < 0.13  # 4 standard errors


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_file_cannot_confirm_a_guess_at_who_had_a_rare_event(statistic, path):
    files = set()
    for who in (17, 903):
        bj.bootstrap(1.0 * (np.arange(2000) == who), statistic, **K).save(path)
        files.add((str(manifest_of(path)["lock"]), np.load(path)["replicates"].tobytes()))
    assert len(files) == 1


def test_a_checkpoint_shows_no_replicate_and_takes_no_forged_one(path):
    boot = VERSION_1["mean"](checkpoint=path)
    content = path.read_bytes()
    assert not any(value.tobytes() in content for value in boot._stored.draws)
    assert keys.secret_of(boot._stored.estimator).hex().encode() not in content
    path.write_bytes(content[:-400] + bytes([content[-400] ^ 1]) + content[-399:])
    assert VERSION_1["mean"](checkpoint=path).replicates.equals(boot.replicates)


def test_a_survey_jackknife_keeps_only_its_mean_and_covariance(path):
    columns = [f"r{i}" for i in range(40)]
    data = D.join(pd.DataFrame((1 - np.eye(40)) * 40 / 39, columns=columns))
    scheme = bj.schemes.Survey(columns, "jackknife")
    boot = bj.bootstrap(data, [S.mean("y"), S.mean("x")], scheme=scheme)

    def values(draws):
        undone = (draws[:, 0] - D["y"].mean()) / boot._stored.provenance.spread
        return np.sort(D["y"].mean() - 39 * undone)

    assert_allclose(values(boot._stored.draws), np.sort(D["y"]))
    boot.save(path)
    loaded = bj.load(path)
    assert not np.isclose(values(loaded._stored.draws)[:, None], D["y"], rtol=1e-5).any()
    pd.testing.assert_frame_equal(loaded.summary(), boot.summary(), rtol=1e-10)
    assert_allclose(loaded.covariance(), boot.covariance(), rtol=1e-10)
    assert "stand-ins" in " ".join(loaded.notes())
    loaded.save(path)
    assert bj.load(path, data=data).replicates.equals(boot.replicates)


@pytest.mark.parametrize("shape", [(30, 3), (4, 9), (2, 2)])
def test_stand_ins_keep_the_moments_and_the_gaps(shape):
    draws = np.random.default_rng(1).normal(size=shape) * np.logspace(-8, 8, shape[1])
    draws[0, 0] = np.nan
    made = concealment.stand_ins(draws)
    assert np.isnan(made).sum() == 1
    assert_allclose(np.cov(made[:, 1:].T), np.cov(draws[:, 1:].T), rtol=1e-9)
    assert_allclose(np.nanmean(made, axis=0), np.nanmean(draws, axis=0))


@pytest.mark.parametrize("m", [1, 39])
def test_subsamples_that_single_out_a_unit_are_not_saved(m, path):
    with pytest.raises(bj.BootjackError, match="give the data away"):
        VERSION_1["mean"](scheme=bj.schemes.Subsample(m=m)).save(path)
    assert not path.exists()


def test_replicates_made_elsewhere_lose_their_order_too(path):
    bj.Bootstrap.from_replicates([3.0, 1, 2], estimate=2).save(path)
    assert np.load(path)["replicates"].ravel().tolist() == [1, 2, 3]


def test_as_many_terms_as_rows_do_not_give_the_cells(path):
    data = pd.DataFrame(np.random.default_rng(0).integers(1, 8, (20, 20))).add_prefix("q")
    boot = bj.bootstrap(data, [S.mean(name) for name in data], n_resamples=499, rng=1)
    weights = np.array([boot.weights(i) for i in range(499)]) / 20

    def by_leverage(rows):
        return rows[np.argsort((np.linalg.qr(rows)[0] ** 2).sum(axis=1))]

    def error(draws):
        return np.abs(np.linalg.lstsq(by_leverage(weights), by_leverage(draws))[0] - data.values)

    boot.save(path)
    loaded = bj.load(path)
    assert error(boot.replicates.values).max() < 1e-6
    assert error(loaded.replicates.values).mean() > 1.5  # as for a guess of each column's mean
    pd.testing.assert_frame_equal(loaded.summary(), boot.summary(), rtol=1e-9)
    assert_allclose(loaded.replicates.corr(), boot.replicates.corr(), atol=0.02)
    assert bj.load(path, data=data).replicates.equals(boot.replicates)


def test_a_mean_of_few_units_keeps_only_its_moments(path):
    wages = np.array([5.1, 4.95, 6.67, 4.0, 7.5, 13.07])
    boot, columns = bj.bootstrap(wages, "mean", **K), ["std_error", "conf_low", "conf_high"]
    boot.save(path)
    loaded = bj.load(path)
    assert not np.isclose(loaded.replicates.values, boot.replicates.values.T, rtol=1e-9).any()
    assert_allclose(loaded.summary()[columns], boot.summary()[columns])
    assert bj.load(path, data=wages).replicates.equals(boot.replicates)
