"""A table of events, cut into files, and the comparison of a streamed run with one in memory."""

import numpy as np
import pandas as pd

import bootjack as bj
from bootjack.streaming.estimator import Streamed

N = 70_000  # rows: over two slabs of weights


def events():
    rng = np.random.default_rng(0)
    user = rng.integers(0, 3000, N)
    d = pd.DataFrame({"user": user, "x": rng.normal(1e6, 1, N), "y": rng.lognormal(0, 1, N)})
    d["arm"] = np.array(["blue", "control", "green"])[user % 3]
    d["os"] = np.array(["ios", "web"])[rng.integers(0, 2, N)]
    d["region"] = user % 5
    d["gappy"] = d.y.where(rng.random(N) > 0.1) + rng.normal(size=N)
    d["before"] = rng.normal(size=3000)[user]
    d["spend"] = (rng.random(N) < 2e-4) * rng.gamma(2, 10, N)
    d["bought"], d["guess"] = (d.spend > 0) * 1, (rng.random(N) < 0.3) * 1
    d["truth"] = d.guess ^ (rng.random(N) < 0.1)
    d["w"] = rng.integers(0, 40, N) / 7
    d["tiny"] = np.where(np.arange(N) % 9000 == 8999, "few", "many")
    return d


def written(frame, folder, cuts=(0, 5, 21_000, 50_001)):
    folder.mkdir()
    for k, (low, high) in enumerate(zip(cuts, [*cuts[1:], len(frame)], strict=True)):
        frame.iloc[low:high].to_parquet(folder / f"{k}.parquet", index=False, row_group_size=7000)
    return folder


def in_memory(frame, *args, **options):
    return bj.bootstrap({name: frame[name] for name in frame}, *args, **options)


def agree(one, other, limits=0.05):
    assert isinstance(one._stored.estimator, Streamed)
    assert not isinstance(other._stored.estimator, Streamed)
    ours, theirs = one.summary(), other.summary()
    error = theirs.std_error.to_numpy()
    slack = 1e-6 * error + 1e-14 * abs(theirs.estimate.to_numpy())
    assert one.terms == other.terms
    assert (abs(one.estimate - other.estimate) <= slack).all()
    assert np.allclose(one.replicates, other.replicates, 0, slack, equal_nan=True)
    ends = ["conf_low", "conf_high"]
    assert np.allclose(ours[ends], theirs[ends], 0, limits * error[:, None], equal_nan=True)
    assert one.facts == other.facts
    assert one._stored.provenance.notes == other._stored.provenance.notes
