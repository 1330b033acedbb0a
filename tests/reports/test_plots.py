import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bootjack as bj

NOISE = np.random.default_rng(0).normal(size=2000)


def run(**terms):
    """Each term is given as (estimate, replicates)."""
    draws = pd.DataFrame({name: each[1] for name, each in terms.items()})
    return bj.Bootstrap.from_replicates(draws, estimate=[each[0] for each in terms.values()])


def drawn(boot, *term, **options):
    ax = Figure().subplots()
    assert boot.plot(*term, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def segments(ax):
    return np.array(ax.collections[0].get_segments())[:, :, 0]


def test_intervals_on_one_scale_are_drawn_where_the_summary_puts_them():
    boot = run(a=(0, NOISE), b=(3, 3 + 2 * NOISE))
    ax = drawn(boot, level=0.8, method="percentile")
    assert np.array_equal(segments(ax), boot.summary(0.8, "percentile")[["conf_low", "conf_high"]])
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["a", "b"]
    assert ax.get_xlabel() == "80% interval"


def test_terms_on_different_scales_all_show_and_keep_their_side_of_zero():
    ax = drawn(run(big=(5e6, 5e6 + 1e6 * NOISE), small=(1e-7, 1e-7 + 1e-6 * NOISE)))
    (big_low, big_high), (low, high) = segments(ax)
    assert 0 < big_low < big_high - 0.3
    assert low < -0.3 < 0.3 < high
    assert "scales differ" in ax.get_xlabel()
    assert len(ax.texts) == 2


def test_a_histogram_holds_every_replicate_and_marks_the_limits():
    boot = run(a=(0.1, NOISE))
    ax = drawn(boot)
    assert ax.patches[0].get_data().values.sum() == pytest.approx(1)
    row = boot.summary().loc["a"]
    assert [line.get_xdata()[0] for line in ax.lines] == [0.1, row.conf_low, row.conf_high]


def test_bins_on_a_lattice_hold_equally_many_points():
    ax = drawn(run(a=(5, np.tile(np.arange(101) / 10, 20))))
    assert len(set(ax.patches[0].get_data().values[:-1].round(9))) == 1


def test_few_values_are_drawn_as_stems():
    stems = drawn(run(a=(1, np.repeat([0.0, 1, 5], [10, 70, 20])))).collections[0].get_segments()
    assert [stem[1].tolist() for stem in stems] == [[0, 0.1], [1, 0.7], [5, 0.2]]


def test_what_cannot_be_drawn_is_counted():
    draws = np.concatenate([NOISE, [np.inf] * 3, [-np.inf], [np.nan] * 2, [1e12]])
    ax = drawn(run(a=(0, draws)))
    assert ax.get_title("left") == "Not drawn: 1 at −∞, 3 at +∞, 2 undefined, 1 far out"
    assert ax.get_xlim()[1] < 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("estimate", "draws"),
    [
        (np.nan, NOISE * np.nan),
        (np.inf, NOISE + np.inf),
        (np.inf, np.where(NOISE > 0, np.inf, NOISE)),
        (0, np.where(NOISE > 1, np.inf, NOISE)),
        (7, NOISE * 0 + 7),
        (0, NOISE * 1e-200),
        (1e9, 1e9 + NOISE * 1e-3),
    ],
)
def test_odd_terms_are_drawn_on_finite_axes(estimate, draws):
    boot = run(a=(estimate, draws), b=(estimate, draws))
    for ax in (drawn(boot), drawn(boot, "a")):
        assert np.isfinite([*ax.get_xlim(), *ax.get_ylim()]).all()


def test_hundreds_of_terms_are_all_drawn_but_few_are_named():
    ax = drawn(run(**{f"x{j}": (0, NOISE[:99]) for j in range(300)}))
    assert len(segments(ax)) == 300
    assert 10 < len(ax.get_yticklabels()) < 30


def test_labels_are_never_read_as_mathematics():
    name = r"$\nosuchcommand$ _a"
    boot = run(**{name: (0, NOISE), "b": (0, NOISE)})
    assert drawn(boot).get_yticklabels()[0].get_text() == name
    assert drawn(boot, name).get_xlabel() == name
    with matplotlib.rc_context({"text.usetex": True}):
        assert not boot.plot(name, ax=Figure().subplots()).xaxis.label.get_usetex()


def test_a_mistake_leaves_no_empty_figure_open():
    from matplotlib import pyplot

    boot, before = run(age=(0, NOISE)), pyplot.get_fignums()
    with pytest.raises(bj.BootjackError, match="Did you mean 'age'"):
        boot.plot("agee")
    assert pyplot.get_fignums() == before
    figure = boot.plot().figure
    assert figure.number in pyplot.get_fignums()
    pyplot.close(figure)


def test_groups_own_values_share_a_scale_and_have_no_null():
    arms = {
        "y": [*(500 + 10 * NOISE[:100]), *(503 + 10 * NOISE[:100])],
        "g": np.repeat([0, 1], 100),
    }
    ax = drawn(bj.bootstrap(arms, bj.stats.mean("y"), compare="g", rng=1))
    _, (a_low, a_high), (b_low, b_high) = segments(ax)
    assert a_low < -0.5 < b_low < a_high < 0.5 < b_high
    assert np.nanmax(ax.lines[0].get_ydata()) == 0.5  # the null's line crosses the difference alone
