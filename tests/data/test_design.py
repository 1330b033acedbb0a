"""Responses, offsets, choice sets and limits."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bootjack.data import limits
from bootjack.data.design import build_design
from bootjack.errors import BootjackError


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (1, 2)])
def test_binary_responses(labels):
    y = [1, 0, 0, 0, 1, 1, 1, 0]
    data = {"y": np.array(labels)[y], "x": [0] * 4 + [1] * 4}
    design, _ = build_design("y ~ x", data, response="binary")
    assert (design.y.tolist(), design.categories) == (y, labels)
    flipped, _ = build_design("y ~ x", data, response="binary", event=labels[0])
    assert_array_equal(flipped.y, 1 - design.y)


def test_the_base_category_is_last():
    data = {"y": list("cabcab")}
    design, _ = build_design("y ~ 1", data, response="category")
    assert (design.categories, design.y[:3].tolist()) == (("a", "b", "c"), [2, 0, 1])
    design, _ = build_design("y ~ 1", data, response="category", base="a")
    assert (design.categories, design.y[:3].tolist()) == (("b", "c", "a"), [1, 2, 0])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, -1, 2], {"response": "count"}, "-1.0 in row 1"),
        ([0, 1, 2], {"response": "binary"}, "two values, but has 3.*multinomial"),
        ([1, 1, 1], {"response": "binary"}, "'1' in every row"),
        (list("aaa"), {"response": "category"}, "'a' in every row"),
        (["no", "yes"], {"response": "binary", "event": "Yes"}, "Did you mean 'yes'"),
        (list("abc"), {"response": "category", "base": "d"}, "Unknown base category"),
        ([1, 2], {"response": "number", "event": 1}, "event= applies only"),
        ([0, 1], {"response": "binary", "base": 1}, "base= applies only"),
        ([0, 1], {"response": "choice"}, "needs choice_set="),
        ([0, 1], {"response": "count", "exposure": [1, 0]}, "not positive.*row 1"),
    ],
)
def test_bad_responses(y, options, message):
    with pytest.raises(BootjackError, match=message):
        build_design("y ~ 1", {"y": y}, **options)


def test_offset_and_exposure_follow_new_data():
    data = pd.DataFrame({"y": [1, 2, 3, 4], "t": [10, 20, np.nan, 40], "o": [1.0, 2, 3, 4]})
    design, _ = build_design("y ~ 1", data, response="count", exposure="t", offset="o / 2")
    expected = np.log(data.t) + data.o / 2
    assert_allclose(design.offset, expected.dropna())
    matrix, offset = design.encode(data)
    assert_allclose(offset, expected)
    assert_array_equal(matrix[:, 0], [1, 1, np.nan, 1])


def test_an_exposure_array_serves_only_the_fitted_rows():
    data = pd.DataFrame({"y": [1, 2, 3], "x": [0, np.nan, 1]})
    design, _ = build_design("y ~ x", data, response="count", exposure=[1, 2, 4])
    assert_allclose(design.encode(design.rows.frame.assign(x=1))[1], np.log([1, 4]))
    assert_allclose(design.encode(data)[1], np.log([1, 2, 4]))
    assert_allclose(design.encode({"x": [0]}, exposure=[5])[1], np.log([5]))
    with pytest.raises(BootjackError, match="naming a column"):
        design.encode(pd.DataFrame({"x": [0, 1, 1]}))


@pytest.fixture
def trips():
    return pd.DataFrame(
        {
            "trip": [3, 3, 1, 1, 2, 2, 2, 4, 4],
            "person": list("aaaabbbbb"),
            "mode": ["bus", "car"] * 3 + ["bus", "bus", "car"],
            "chosen": [1, 0, 0, 1, 0, 0, 1, 1, 0],
            "price": [1, 2, 3, 5, 1, np.nan, 2, 4, 3],
        }
    )


@pytest.mark.parametrize("right", ["price + mode", "0 + price + mode"])
def test_choice_sets(trips, right):
    design, _ = build_design(f"chosen ~ {right}", trips, response="choice", choice_set="trip")
    assert design.terms == ("price", "mode[T.car]")
    assert design.choice_set.tolist() == design.rows.units.cluster.tolist() == [1, 1, 0, 0, 2, 2]
    assert design.choice_set_labels.tolist() == [1, 3, 4]
    assert (design.rows.n_dropped, design.clustered) == (3, False)


def test_choice_sets_inside_clusters(trips):
    options = {"response": "choice", "choice_set": "trip", "cluster": "person"}
    design, _ = build_design("chosen ~ price", trips, **options)
    assert (design.rows.units.labels.tolist(), design.clustered) == (["a", "b"], True)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"chosen": [1, 1, 0, 1, 0, 0, 1, 1, 0]}, {}, "exactly one chosen row.*'3'"),
        ({"trip": [3, 3, 1, 1, 2, 2, 2, 4, 5]}, {}, "at least two rows"),
        ({"trip": [3, 3, 1, 1, 2, 2, None, 4, 4]}, {}, "'trip' is missing"),
        ({}, {"weights": [0] + [1] * 8}, "same throughout a choice set"),
        ({}, {"cluster": "mode"}, "same throughout a choice set"),
    ],
)
def test_bad_choice_sets(trips, change, options, message):
    data = trips.assign(**change)
    with pytest.raises(BootjackError, match=message):
        build_design("chosen ~ price", data, response="choice", choice_set="trip", **options)


@pytest.fixture
def peak(wide):
    copied = wide.memory_usage().sum() if pd.__version__.startswith("2.") else 0
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] - copied
    tracemalloc.stop()


@pytest.fixture(scope="module")
def wide():
    rng, n = np.random.default_rng(3), 50_000
    columns = {f"x{i}": rng.normal(size=n) for i in range(30)}
    columns |= {f"g{i}": pd.Categorical(rng.integers(2, size=n)) for i in range(30)}
    return pd.DataFrame(columns | {"y": 0.0, "id": np.arange(n), "k": np.arange(n) % 1500})


def joined(letter, operator):
    return operator.join(f"{letter}{i}" for i in range(30))


@pytest.mark.parametrize(
    "right",
    [
        "C(id)",
        "C(k) * x0",
        "C(k):C(id % 1000)",
        f"({joined('x', '+')})**20",
        f"({joined('x', '+')})**99999999999",
        joined("x", "*"),
        joined("g", ":"),
        "poly(x0, 10**6)",
        "bs(x0, df=10**6)",
        "bs(x0, degree=1999)",
        "cr(x0, df=10**5)",
    ],
)
def test_explosions_are_refused_before_they_allocate(wide, right, peak):
    with pytest.raises(BootjackError, match=r"limit of|one for each row"):
        build_design(f"y ~ {right}", wide, response="number")
    assert peak() < 20e6


def test_a_design_beyond_memory_is_refused(wide, monkeypatch, peak):
    monkeypatch.setattr(limits, "machine_memory", lambda: 1e9)
    with pytest.raises(BootjackError, match=r"0\.6 GB for 50,000 rows by 1,500 columns"):
        build_design("y ~ C(k)", wide, response="number")
    assert peak() < 20e6


@pytest.mark.parametrize("right", [joined("x", "+"), "C(k % 40)"])
def test_the_matrix_is_the_only_large_allocation(wide, right, peak):
    _, matrix = build_design(f"y ~ {right}", wide, response="number")
    assert peak() < 1.3 * matrix.nbytes
