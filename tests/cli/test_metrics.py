"""Metrics, wide data and ranks on the command."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.cli.main import run as command


@pytest.fixture
def run(tmp_path, capsys):
    rng = np.random.default_rng(0)
    p = rng.dirichlet([1, 1, 1], 90)
    data = pd.DataFrame(p, columns=["p0", "p1", "p2"]).assign(y=rng.integers(3, size=90))
    data = data.assign(**{"old model": p.argmax(axis=1), "new": np.where(p[:, 0] < 0.6, data.y, 0)})
    data.to_csv(tmp_path / "d.csv", index=False)

    def run(*words):
        given = ["stat", str(tmp_path / "d.csv"), *words, "--seed", "1", "-B", "199"]
        assert not command([*given, "--format", "csv"])
        return pd.read_csv(io.StringIO(capsys.readouterr().out), index_col="term")

    run.data = data
    return run


def test_models_classes_and_options_reach_the_library(run):
    table = run(
        "f1", "y", "old model,new", "+", "log-loss", "y", "0=p0,1=p1,2=p2", "--average", "macro"
    )
    asked = [
        bj.stats.f1("y", ["old model", "new"], average="macro"),
        bj.stats.log_loss("y", {0: "p0", 1: "p1", 2: "p2"}),
    ]
    expected = bj.bootstrap(run.data, asked, n_resamples=199, rng=1).summary()
    assert table.index.tolist() == expected.index.tolist()
    assert np.allclose(table.conf_low, expected.conf_low)


def test_wide_data_and_ranks(run):
    assert np.allclose(run("mean").estimate, run.data.mean())
    assert len(run("spearman", "p0,p1,p2")) == 3
    assert run("accuracy", "y", "old model,new", "--ranks").conf_high.tolist() == [2, 1]
    assert run("mae", "y", "old model,new", "--ranks", "--ascending").estimate.tolist() == [2, 1]


def test_the_help_has_every_statistic_and_option():
    words = [sys.executable, "-m", "bootjack", "stat", "--help"]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    assert set(bj.STATISTICS) == set(bj.stats.REGISTRY)
    for name, maker in bj.stats.REGISTRY.items():
        assert f"  {name.replace('_', '-')} " in text
        assert all(f"--{option} " in text for option in maker.options)
        assert all(own.text for own in bj.STATISTICS[name].options.values())
        assert "Args:" in maker.make.__doc__
        assert "Returns:" in maker.make.__doc__
