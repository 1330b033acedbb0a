import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.cli.main import run

D = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 3)).round(3), columns=["y", "a", "b"])
D = D.assign(firm=np.arange(240) // 12, year=np.arange(240) % 12)
FIT = "linear d.csv 'y ~ a + b' --cluster 'firm + year' --seed 1 -B 199"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    D.to_csv("d.csv", index=False)

    def given(line, status=0):
        assert run(shlex.split(line)) == status
        return capsys.readouterr()

    return given


def test_the_command_gives_what_the_library_gives(command):
    asked = "--select b --test a --test b --null a=0.1 --wild-test 'a + b' --implied-prior"
    found = json.loads(command(f"{FIT} {asked} --save run.bj --format json").out)
    fit = bj.linear("y ~ a + b", D, cluster=["firm", "year"])
    boot, nulls = fit.bootstrap(n_resamples=199, rng=1), {"a": 0.1}
    assert [row["term"] for row in found["results"]] == ["b"]
    assert found["test"][0]["results"][0]["p_value"] == boot.test(["a", "b"], nulls).p_value
    wild = fit.wild_test(["a", "b"], nulls, n_resamples=199, rng=1)
    assert found["wild_test"][0]["results"][0]["p_value"] == wild.p_value
    command("show run.bj --select a --table t.tex --beside run.bj --table-show interval")
    assert Path("t.tex").read_text() == bj.table([boot, boot], "a", show="interval").to_latex()
    assert command("show run.bj --test '*' --format csv").out.startswith("term,statistic,df")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--select c", "Unknown term for --select"),
        ("--test 'c*'", "Unknown term for --test"),
        ("--table t.doc", "Unknown ending"),
        ("--table d.csv", "overwrite the input"),
        ("--beside run.bj", "no use without --table"),
    ],
)
def test_a_mistake_is_refused(command, options, words):
    assert words in command(f"{FIT} {options}", 2).err
