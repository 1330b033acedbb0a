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
    data = pd.read_csv(DATA)
    new = bj.logit("vote ~ selfLR + age", data).bootstrap(n_resamples=1999, rng=1)
    old, columns = bj.load(VERSION_1), ["estimate", "std_error", "conf_low", "conf_high"]
    assert_allclose(old.summary()[columns], new.summary()[columns], atol=1e-4)
    ratios = [bj.implied_prior(each, "age").summary()["variance_ratio"] for each in (old, new)]
    assert_allclose(*ratios, rtol=1e-3)
    assert bj.load(VERSION_1, data=data).weights(5).equals(new.weights(5))
