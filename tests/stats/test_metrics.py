"""Each metric against scikit-learn or SciPy, and its limits where replicates cannot give them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

import bootjack as bj

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

CLASSES = {"ant": "p0", "bee": "p1", "cat": "p2"}


def predictions(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x, kind = rng.normal(size=n), rng.choice(3, n, p=[0.6, 0.3, 0.1])
    chances = special.softmax(1.5 * np.eye(3)[kind] + rng.normal(size=(n, 3)), axis=1)
    p = special.expit(2 * x - 1).round(1)
    names = np.array(list(CLASSES))
    return pd.DataFrame(
        {
            "y": (rng.random(n) < 0.1 + 0.8 * p) * 1,
            "p": p,
            "guess": (p > 0.5) * 1,
            "kind": names[kind],
            "said": names[chances.argmax(axis=1)],
            **dict(zip(CLASSES.values(), chances.T, strict=True)),
            "value": 1e6 + (x + rng.normal(size=n)).round(1),
            "fit": 1e6 + x,
            "user": rng.integers(n // 3, size=n),
            "w": rng.uniform(0.5, 3, n),
            "times": rng.integers(1, 4, n),
            "arm": np.arange(n) % 2,
        }
    )


def _one_against_rest(kind, chances, sample_weight):
    own = partial(metrics.average_precision_score, sample_weight=sample_weight)
    return np.mean([own(kind == each, chances[column]) for each, column in CLASSES.items()])


THREE = {"precision": metrics.precision_score, "recall": metrics.recall_score}
THREE["f1"] = metrics.f1_score
CASES = [
    ("accuracy", "kind", "said", {}, metrics.accuracy_score),
    ("kappa", "kind", "said", {}, metrics.cohen_kappa_score),
    ("kappa", "y", "guess", {}, metrics.cohen_kappa_score),
    *((name, "y", "guess", {}, peer) for name, peer in THREE.items()),
    *(
        (name, "kind", "said", {"average": average}, partial(peer, average=average))
        for name, peer in THREE.items()
        for average in ("macro", "weighted", "micro")
    ),
    ("f1", "kind", "said", {"event": "cat"}, partial(THREE["f1"], labels=["cat"], average="macro")),
    ("average_precision", "y", "p", {}, metrics.average_precision_score),
    ("average_precision", "kind", CLASSES, {}, _one_against_rest),
    ("log_loss", "y", "p", {}, metrics.log_loss),
    ("log_loss", "kind", CLASSES, {}, partial(metrics.log_loss, labels=list(CLASSES))),
    ("brier", "y", "p", {}, metrics.brier_score_loss),
    ("brier", "kind", CLASSES, {}, partial(metrics.brier_score_loss, labels=list(CLASSES))),
    ("rmse", "value", "fit", {}, metrics.root_mean_squared_error),
    ("mae", "value", "fit", {}, metrics.mean_absolute_error),
    ("r2", "value", "fit", {}, metrics.r2_score),
]
ALL = {str(k): getattr(bj.stats, c[0])(c[1], c[2], **c[3]) for k, c in enumerate(CASES)}


def peers(rows, weights=None):
    return [
        peer(rows[y], rows[[*p.values()] if isinstance(p, dict) else p], sample_weight=weights)
        for _, y, p, _, peer in CASES
    ]


@pytest.mark.parametrize(
    "options",
    [{}, {"cluster": "user", "weights": "w"}, {"frequency": "times"}, {"scheme": "bayesian"}],
    ids=str,
)
def test_replicates_are_scikit_learns(options):
    data = predictions()
    boot = bj.bootstrap(data, ALL, n_resamples=99, rng=1, **options)
    given = options.get("weights") or options.get("frequency")
    assert np.allclose(boot.estimate, peers(data, given and data[given]), rtol=1e-9)
    for i in (0, 70):
        weights = boot.weights(i)
        expected = peers(data[weights > 0], weights[weights > 0])
        assert np.allclose(boot.replicates.iloc[i], expected, rtol=1e-9)
    table = boot.summary()
    assert ((table.conf_low < table.estimate) & (table.estimate < table.conf_high)).all()


def test_groups_and_lost_classes_follow_scikit_learn():
    data = predictions(24, seed=3)
    boot = bj.bootstrap(data, ALL, compare="arm", n_resamples=9, rng=2)
    for i in range(3):
        rows = boot.resample(i)
        found = boot.replicates.iloc[i][[f"{k}[1]" for k in ALL]]
        assert np.allclose(found, peers(rows[rows.arm == 1]), rtol=1e-9, equal_nan=True)


@pytest.mark.parametrize("options", [{}, {"cluster": "user"}, {"compare": "arm"}], ids=str)
def test_spearman_ranks_each_resample(options):
    boot = bj.bootstrap(predictions(), bj.stats.spearman("value", "p"), rng=1, **options)
    for i in (0, 17, 9998):
        rows = boot.resample(i)
        rows, term = (rows[rows.arm == 1], 1) if "compare" in options else (rows, 0)
        assert boot.replicates.iloc[i, term] == pytest.approx(
            stats.spearmanr(rows.value, rows.p)[0]
        )


PERFECT = ["accuracy", "precision", "recall", "f1", "kappa", "average_precision", "spearman"]


@pytest.mark.parametrize("options", [{}, {"cluster": "user"}, {"weights": "w"}], ids=str)
def test_a_perfect_score_is_not_certain(options):
    data = predictions()
    asked = [getattr(bj.stats, name)("y", "y") for name in PERFECT]
    asked += [bj.stats.f1("kind", "kind", average="macro"), bj.stats.spearman("fit", "fit")]
    table = bj.bootstrap(data, asked, n_resamples=199, rng=1, **options).summary()
    assert (table.estimate == 1).all()
    assert table.conf_low.between(-0.1, 0.96).all()
    assert np.allclose(table.conf_high, 1)
    asked = [getattr(bj.stats, name)("y", "y") for name in ("brier", "log_loss", "rmse", "r2")]
    table = bj.bootstrap(data, asked, n_resamples=199, rng=1, **options).summary()
    assert (table.conf_high.iloc[:2] > 0.04).all()
    assert table[["conf_low", "conf_high"]].iloc[2:].isna().all(axis=None)


def test_twelve_in_twelve_has_clopper_and_pearsons_limit():
    truth, guess = [1] * 20 + [0] * 80, [1] * 12 + [0] * 88
    table = bj.bootstrap((truth, guess), "precision", rng=1).summary()
    assert table.conf_low.item() == pytest.approx(0.025 ** (1 / 12))


def test_no_predicted_event_scores_zero_without_limits():
    table = bj.bootstrap(([0, 1] * 20, [0] * 40), ["precision", "f1", "kappa"], rng=1).summary()
    assert table.estimate.tolist() == [0, 0, 0]
    assert np.isnan(table.conf_high["precision"])
    assert (table.conf_high[["f1", "kappa"]] > 0.1).all()


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        (bj.stats.accuracy("y", "p"), "holds fractions"),
        (bj.stats.accuracy("kind", "guess"), "the same labels"),
        (bj.stats.f1("kind", "said"), "average='macro'"),
        (bj.stats.f1("kind", "said", event="dog"), "dog"),
        (bj.stats.brier("y", "fit"), "needs probabilities"),
        (bj.stats.log_loss("kind", "p"), "a column for each"),
        (bj.stats.log_loss("kind", {"ant": "p0", "bee": "p1"}), "no column for 'cat'"),
        (bj.stats.log_loss("kind", {**CLASSES, "cat": "p"}), "add to 1"),
    ],
)
def test_bad_columns_are_refused(statistic, message):
    with pytest.raises(bj.BootjackError, match=message):
        bj.bootstrap(predictions(), statistic)


@pytest.mark.parametrize(
    ("function", "truth", "guess"),
    [
        (metrics.accuracy_score, "kind", "said"),
        (metrics.cohen_kappa_score, "kind", "said"),
        (partial(metrics.f1_score, average="macro"), "kind", "said"),
        *((each, "y + 1", "guess + 1") for each in THREE.values()),
        (metrics.average_precision_score, "y + 1", "p"),
        (metrics.roc_auc_score, "y + 1", "p"),
        (metrics.brier_score_loss, "y + 1", "p"),
        (metrics.log_loss, "y", "p.astype('float32')"),
        (metrics.log_loss, "kind", list(CLASSES.values())),
        (metrics.root_mean_squared_error, "value", "fit"),
        (metrics.mean_absolute_error, "value", "fit"),
        (metrics.r2_score, "value", "fit"),
    ],
)
def test_scikit_learns_functions_take_the_tuned_path(function, truth, guess):
    data = predictions(200)
    column = partial(data.eval, engine="python")
    pair = column(truth), data[guess].to_numpy() if isinstance(guess, list) else column(guess)
    boot = bj.bootstrap(pair, function, n_resamples=9, rng=1)
    assert boot._stored.terms[0].statistic is not None
    assert boot.terms == (getattr(function, "func", function).__name__,)
    assert boot.estimate.item() == pytest.approx(function(*pair))
    assert boot.replicates.iloc[3].item() == pytest.approx(function(*boot.resample(3)))


def test_other_options_and_outputs_are_left_to_scikit_learn():
    data = predictions()
    for pair, function in [
        ((data.y, data.guess), partial(metrics.f1_score, pos_label=0)),
        ((data[["p0", "p1"]], data[["p1", "p2"]]), metrics.r2_score),
    ]:
        boot = bj.bootstrap(pair, function, n_resamples=3, rng=1)
        assert boot.estimate.item() == function(*pair)
