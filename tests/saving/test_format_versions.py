"""A file of each version of the format, which every later bootjack must read.

version-1.bj holds, for examples/data/anes96.csv:

    bj.logit("vote ~ selfLR + age", data).bootstrap(n_resamples=1999, rng=1)
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import bootjack as bj

VERSION_1 = Path(__file__).with_name("version-1.bj")
DATA = Path(__file__).parents[2] / "examples" / "data" / "anes96.csv"


def test_version_1_is_as_documented():
    with zipfile.ZipFile(VERSION_1) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    draws, boot = np.load(VERSION_1)["replicates"], bj.load(VERSION_1)
    assert boot.terms == tuple(term["name"] for term in manifest["terms"])
    assert (manifest["version"], draws.shape) == (1, (1999, 3))
    limits = boot.summary(method="percentile")[["conf_low", "conf_high"]]
    assert_allclose(limits.T, np.quantile(draws, [0.025, 0.975], axis=0))


def test_version_1_agrees_with_a_new_run():
    new = bj.logit("vote ~ selfLR + age", pd.read_csv(DATA)).bootstrap(rng=2)
    old, limits = bj.load(VERSION_1), ["conf_low", "conf_high"]
    gaps = (old.summary()[limits] - new.summary()[limits]).abs().max(axis=1)
    assert (gaps < 4 * old.summary()["mc_error"]).all()
    theta = np.linspace(-0.01, 0.01, 5)
    assert_allclose(*(bj.implied_prior(b, "age").likelihood(theta) for b in (old, new)), atol=1e-3)


def test_the_random_streams_are_still_those_of_version_1():
    """If this fails, users can no longer extend their saved runs or resume their checkpoints."""
    live = bj.load(VERSION_1, data=pd.read_csv(DATA))
    assert live.extend(1).n_resamples == 2000
