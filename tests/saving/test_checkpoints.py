import subprocess
import sys
import textwrap
import time
import warnings

import numpy as np
import pandas as pd
import pytest

import bootjack as bj
from bootjack.models.coefficients import Coefficients
from bootjack.saving.checkpoint import SIGNATURE


@pytest.fixture
def data():
    rng = np.random.default_rng(2)
    return pd.DataFrame(rng.normal(size=(40, 2)), columns=["x", "y"]).assign(g=[0, 1, 2, 3] * 10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


def run(data, n_resamples=70, formula="y ~ x", **options):
    return bj.linear(formula, data).bootstrap(n_resamples=n_resamples, **options)


KILLED = """
    import sys, time
    import numpy as np
    import bootjack as bj

    def square(y):
        time.sleep(float(sys.argv[2]))
        return y.mean() ** 2

    boot = bj.bootstrap(np.arange(30.0), square, n_resamples=2000, checkpoint=sys.argv[1])
    whole = bj.bootstrap(np.arange(30.0), square, n_resamples=2000, rng=boot.seed)
    print(boot.seed, boot.replicates.equals(whole.replicates))
"""


def test_a_killed_run_resumes_with_its_own_seed(path):
    command = [sys.executable, "-c", textwrap.dedent(KILLED), str(path)]
    with subprocess.Popen([*command, "0.003"]) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 1500):
            time.sleep(0.01)
        process.kill()
    assert process.returncode != 0
    begun = path.read_bytes()
    assert 1500 < len(begun) < 8 * 2000
    seed, same = subprocess.check_output([*command, "0"], text=True).split()
    assert same == "True"
    assert f'"seed": {seed},'.encode() in begun
    assert path.read_bytes().startswith(begun[:1000])


@pytest.mark.parametrize("scheme", ["case", bj.schemes.Subsample(m=20)])
def test_a_file_cut_or_spoilt_anywhere_resumes_exactly(scheme, data, path):
    fit = bj.linear("y ~ x", data)
    whole = fit.bootstrap(scheme, 70, rng=1).replicates
    for count in (3, 40, 70):  # three records
        fit.bootstrap(scheme, count, rng=1, checkpoint=path)
    content = path.read_bytes()
    start = content.index(b"\n", len(SIGNATURE)) + 1
    cuts = [0, 1, len(SIGNATURE), start // 2, *range(start - 1, start + 80, 6), start, start + 68]
    cuts.append(len(content) - 1)
    spoilt = [content[:i] + b"\xff\x7f" + content[i + 2 :] for i in range(start, start + 90, 9)]
    for each in (*(content[:cut] for cut in cuts), *spoilt, content + bytes(99)):
        path.write_bytes(each)
        assert fit.bootstrap(scheme, 70, rng=1, checkpoint=path).replicates.equals(whole)
        assert fit.bootstrap(scheme, 70, checkpoint=path).replicates.equals(whole)


def test_stored_replicates_are_not_drawn_again(data, path, monkeypatch):
    whole, spans, draw = run(data, 900, rng=4), [], Coefficients.replicates
    run(data, 500, rng=4, checkpoint=path, workers=1)

    def counted(self, start, stop, keep):
        spans.append((start, stop))
        return draw(self, start, stop, keep)

    monkeypatch.setattr(Coefficients, "replicates", counted)
    assert repr(run(data, 900, checkpoint=path, workers=2)) == repr(whole)
    assert sorted(spans) == [(0, 8), (492, 500), (500, 900)]
    assert run(data, 100, checkpoint=path).replicates.equals(whole.replicates[:100])
    assert run(data, 900, checkpoint=path).replicates.equals(whole.replicates)


def test_replicates_added_for_precision_are_kept_too(data, path):
    whole = run(data, 200, rng=1, precision=0.05)
    assert whole.n_resamples > 200
    for _ in range(2):
        kept = run(data, 200, rng=1, precision=0.05, checkpoint=path)
        assert kept.replicates.equals(whole.replicates)
        assert path.stat().st_size > 16 * whole.n_resamples
        path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (lambda d, p: run(d.assign(y=d["y"] + 1e-9), checkpoint=p), "other data"),
        (lambda d, p: run(d, rng=2, checkpoint=p), "seed is 1, not 2"),
        (lambda d, p: run(d, scheme="wild", checkpoint=p), "another scheme"),
        (lambda d, p: run(d, strata="g", checkpoint=p), "another strata"),
        (lambda d, p: run(d, formula="y ~ I(2 * x)", checkpoint=p), "another formula"),
        (lambda d, p: bj.linear("y ~ x", d, cluster="g").bootstrap(checkpoint=p), "cluster"),
        (lambda d, p: bj.bootstrap(d["y"], "mean", checkpoint=p), "model or statistic"),
    ],
)
def test_another_run_is_refused_and_the_file_kept(other, reason, data, path):
    run(data, rng=1, checkpoint=path)
    content = path.read_bytes()
    with pytest.raises(bj.BootjackError, match=f"another run: .*{reason}.*Delete it"):
        other(data, path)
    assert path.read_bytes() == content


def scaled(factor):
    return lambda y: factor * y.mean()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("mean", "median"),
        (bj.stats.quantile(q=0.5), bj.stats.quantile(q=0.6)),
        (np.std, lambda y: y.std() + 1),
        (scaled(1), scaled(2)),
    ],
)
@pytest.mark.filterwarnings("ignore:A function of yours was edited")
def test_another_statistic_is_refused(first, second, data, path):
    begun = bj.bootstrap(data["y"], first, n_resamples=50, checkpoint=path)
    with pytest.raises(bj.BootjackError, match="belongs to another run"):
        bj.bootstrap(data["y"], second, n_resamples=50, checkpoint=path)
    ended = bj.bootstrap(data["y"], first, n_resamples=99, checkpoint=path)
    assert ended.replicates.equals(begun.extend(49).replicates)


def test_an_edited_function_resumes_only_if_every_replicate_stays(data, path):
    def of(function, count):
        return bj.bootstrap(data["y"].to_numpy(), function, n_resamples=count, checkpoint=path)

    begun = bj.bootstrap(
        data["y"].to_numpy(), lambda y: y.mean(), n_resamples=200, rng=1, checkpoint=path
    )
    top = begun.replicates.iloc[8:-8, 0].max()
    edited = pytest.warns(bj.BootjackWarning, match="was edited")
    with edited, pytest.raises(bj.BootjackError, match="not the same"):
        of(lambda y: 0.0 if y.mean() == top else y.mean(), 300)

    def statistic(y):  # the name that a lambda's term has
        return y.sum() / len(y)

    with pytest.warns(bj.BootjackWarning, match="was edited"):
        of(statistic, 250)
    with warnings.catch_warnings(action="error"):
        assert of(statistic, 300).replicates.equals(begun.extend(100).replicates)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x,y\n1,2\n", "not a checkpoint"),
        (b"b", "not a checkpoint"),
        (SIGNATURE + b"{]\n", "damaged"),
        (SIGNATURE + b'{"version": 3}\n', "Another version"),
    ],
)
def test_another_kind_of_file_is_never_overwritten(content, cause, data, path):
    path.write_bytes(content)
    for rng in (None, 1):
        with pytest.raises(bj.BootjackError, match=cause):
            run(data, rng=rng, checkpoint=path)
    assert path.read_bytes() == content


def test_the_jackknife_scheme_is_not_kept(data, path):
    with pytest.raises(bj.BootjackError, match="Cannot checkpoint the jackknife"):
        run(data, None, scheme="jackknife", checkpoint=path)
    assert not path.exists()


@pytest.mark.parametrize("lost", [np.inf, -np.inf])
def test_a_term_that_is_often_infinite_may_differ_by_rounding(path, lost):
    shift = [0.0]

    def often_infinite(y):
        return lost if y[0] < 15 else y.mean() + shift[0]

    def resumed(count):
        y = np.arange(40.0)[::-1]
        return bj.bootstrap(y, often_infinite, n_resamples=count, rng=1, checkpoint=path)

    begun = resumed(70).replicates
    assert 0.2 < np.isinf(begun.to_numpy()).mean() < 0.6
    shift[0] = 1e-6
    pd.testing.assert_frame_equal(resumed(90).replicates[:70], begun, check_exact=True)
    shift[0] = 0.1
    with pytest.raises(bj.BootjackError, match="replicates are not the same"):
        resumed(100)
