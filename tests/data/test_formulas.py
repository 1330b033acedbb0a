"""Formulas against formulaic itself, and each place where formulaic alone would mislead."""

import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bootjack.data.design import Variable, build_design
from bootjack.errors import BootjackError


@pytest.fixture
def frame():
    rng, n = np.random.default_rng(1), 60
    columns = {name: rng.normal(size=n) for name in ("y", "x", "z", "my var")}
    columns |= {"p": rng.uniform(1, 9, n), "k": rng.integers(1, 4, n), "b": rng.random(n) < 0.5}
    return pd.DataFrame(columns | {"g": rng.choice(list("abc"), n), "h": rng.choice(["u", "v"], n)})


def build(formula, data, **options):
    return build_design(formula, data, response="number", **options)


@pytest.mark.parametrize(
    "right",
    [
        "1",
        "x + z + k + b",
        "x*g + h",
        "g*h*x",
        "g:h",
        "0 + g + h",
        "g:x - 1",
        "g/x",
        "x %in% g",
        "(x + z + g + h)**3",
        "(g + x + z)^2 - x:z",
        "C(k) * b",
        "C(b) + C(k // 2)",
        "C(g, Treatment('b')) + C(k, contr.sum)",
        "C(g, contr.helmert):x + C(k, contr.poly)",
        "C(g, levels=['c', 'a', 'b'])",
        "C(g, {'one': [1, 0, -1], 'two': [0, 1, -1]})",
        "np.log(p) + I(x**2) + {z*2} + I(x > 0)",
        "bs(x, df=5) + poly(z, 3):h",
        "bs(x, df=5, include_intercept=True) + poly(z, 2, raw=True)",
        "cr(x, df=4) + scale(z) + center(p):g",
        "`my var` + exp(`my var`) + Q('p')",
        "2.5:x + z",
        ". - `my var` - k",
    ],
)
def test_names_and_values_are_formulaics(frame, right):
    expected = formulaic.model_matrix(f"y ~ {right}", frame).rhs
    design, matrix = build(f"y ~ {right}", frame)
    assert design.terms == tuple(expected.columns)
    assert_allclose(matrix, expected.to_numpy(float), atol=1e-14)
    assert matrix.flags.c_contiguous
    assert matrix.flags.writeable
    again = pickle.loads(pickle.dumps(design)).encode(frame.iloc[[7, 3]])[0]
    assert_allclose(again, matrix[[7, 3]], atol=1e-14)


def test_blocks_of_rows_join_up():
    rng, n = np.random.default_rng(2), 30_001
    data = pd.DataFrame({"y": 0.0, "x": rng.normal(size=n), "g": rng.integers(5, size=n)})
    expected = formulaic.model_matrix("x * C(g)", data)
    assert_array_equal(build("y ~ x * C(g)", data)[1], expected)


@pytest.mark.parametrize("name", ["C", "I", "log", "np", "scale", "center", "Q", "contr", "µg"])
def test_a_column_may_share_a_functions_name(frame, name):
    data = frame.rename(columns={"p": name})
    data.loc[0, name] = np.nan
    formula = f"y ~ {name} + log({name}) + np.sqrt({name}) + I(scale({name})) + C(h)"
    design, matrix = build(formula, data)
    p = frame.p[1:]
    assert design.rows.n_dropped == 1
    assert_allclose(matrix[:, 1:5].T, [p, np.log(p), np.sqrt(p), (p - p.mean()) / p.std()])


@pytest.mark.parametrize(
    "name", ["class", "mother's age", "a.b", "a.1", "1", "x + z", "{x}", "a~b"]
)
def test_odd_names_in_backticks(frame, name):
    data = frame.rename(columns={"p": name})
    design, matrix = build(f"y ~ `{name}` + sqrt(`{name}`)", data)
    assert design.terms[1] == name
    assert_allclose(matrix[:, 1:].T, [frame.p, np.sqrt(frame.p)])
    assert name not in build(f"y ~ . - `{name}`", data)[0].terms


def test_names_and_labels_are_never_evaluated(frame, tmp_path):
    target = tmp_path / "made"
    code = f"np.save({str(target)!r}, x)"
    data = frame[["y", "x"]].assign(**{code: frame.p, f"`+{code}+`": frame.z})
    data["g"] = np.where(frame.b, code, "a")
    design, matrix = build("y ~ .", data)
    assert design.terms[2:] == (code, f"`+{code}+`", f"g[T.{code}]")
    assert_array_equal(design.encode(data)[0], matrix)
    assert_array_equal(build("y ~ x", data, weights=code)[0].rows.units.weights, frame.p)
    assert not list(tmp_path.iterdir())


def test_dot_leaves_out_the_columns_of_options(frame):
    design, _ = build("log(p) ~ .", frame[["p", "x", "k", "g"]], cluster="g", frequency="k")
    assert design.terms == ("Intercept", "x")


def test_a_name_in_another_case_finds_its_column(frame):
    data = frame[["y", "x", "p", "g"]].rename(columns=str.upper)
    design, matrix = build("y ~ . - p + log(p)", data, cluster="g")
    assert design.terms == ("Intercept", "X", "log(p)")
    assert design.rows.units.labels.name == "G"
    assert_array_equal(design.encode(frame)[0], matrix)


def test_unseen_level_is_an_error(frame):
    design, _ = build("y ~ g", frame)
    with pytest.raises(BootjackError, match=r"not seen: 'd'.*'a', 'b', 'c'"):
        design.encode({"g": ["a", "d"]})


def test_new_rows_with_gaps_are_kept_as_nan(frame):
    design, _ = build("y ~ center(x) + g + log(p)", frame)
    new = {"x": [1.0, np.nan, 1.0, 1.0], "g": ["b", "a", None, "a"], "p": [1, 1, 1, -1]}
    matrix, offset = design.encode(new)
    assert_allclose(matrix[0], [1, 1 - frame.x.mean(), 1, 0, 0])
    assert np.isnan(matrix[1:]).all()
    assert offset is None
    assert np.isnan(design.encode({"x": [None], "g": ["a"], "p": [1]})[0]).all()
    assert design.encode(frame[:0])[0].shape == (0, 5)


def test_summaries_in_an_expression_are_those_of_the_fit(frame):
    design, matrix = build("y ~ I((x - x.mean()) / np.std(x)) + I(z > z.median())", frame)
    assert_array_equal(design.encode(frame[:3])[0], matrix[:3])


def test_a_spline_continues_past_its_range(frame):
    design, matrix = build("y ~ bs(x, df=4)", frame)
    coef = np.linalg.lstsq(matrix, frame.x**3)[0]
    assert_allclose(design.encode({"x": [-5.0, 5.0]})[0] @ coef, [-125, 125])


@pytest.mark.parametrize(("value", "shown"), [(-1, "nan"), (0, "-inf")])
def test_log_of_a_bad_value_is_an_error(frame, value, shown):
    frame.loc[4, "p"] = value
    for formula in ("y ~ log(p)", "log(p) ~ x"):
        with pytest.raises(BootjackError, match=rf"'log\(p\)' is infinite.*{shown} in row 4"):
            build(formula, frame)


def test_a_gap_under_center_drops_one_row_despite_a_repeated_index(frame):
    frame.loc[2, "x"] = np.nan
    frame.index = [0, 1, 2] * 20
    design, matrix = build("y ~ center(x) + C(g)", frame)
    assert_allclose(matrix[:, 1], (frame.x - frame.x.mean()).dropna())
    assert design.rows.notes == ("Dropped 1 of 60 rows with missing values in 'x' (1).",)


def test_unused_levels_are_dropped(frame):
    frame["g"] = pd.Categorical(frame.g, ["never", "c", "b", "a"])
    frame.loc[frame.g == "b", "x"] = np.nan
    assert build("y ~ x + g", frame)[0].terms == ("Intercept", "x", "g[T.a]")


@pytest.mark.parametrize("kind", ["nullable", "object", "arrow"])
def test_other_dtypes_give_the_same_design(frame, kind):
    backend = "pyarrow" if kind == "arrow" else "numpy_nullable"
    other = (
        frame.astype(object) if kind == "object" else frame.convert_dtypes(dtype_backend=backend)
    )
    formula = "y ~ x + b + g + C(k) + log(p)"
    other.loc[0, ["b", "k", "g", "x"]] = None
    (one, first), (two, second) = build(formula, frame[1:]), build(formula, other)
    assert one.terms == two.terms
    assert_array_equal(first, second)
    assert one.rows.fingerprint() == two.rows.fingerprint()


def test_small_integers_do_not_overflow():
    x = np.array([5, 12, 30, 100, 7, 9], dtype=np.int8)
    _, matrix = build("y ~ 0 + I(x**2) + log(x) + I(x**12) + x:y2", {"y": x, "x": x, "y2": x})
    assert_allclose(matrix.T, [x**2.0, np.log(x * 1.0), x**12.0, x**2.0], rtol=1e-15)


def test_truth_values_add_up(frame):
    _, matrix = build("y ~ 0 + I((x > 0) + (z > 0)) + I(b + b) + I(~b & (x > 0))", frame)
    x, z, b = frame.x > 0, frame.z > 0, frame.b
    assert_array_equal(matrix.T, [1 * x + z, 2 * b, ~b & x])


def test_the_left_side_is_an_expression(frame):
    assert_array_equal(build("y - z ~ x", frame)[0].y, frame.y - frame.z)
    assert_array_equal(build("my var ~ x", frame)[0].y, frame["my var"])


def test_variables_say_how_columns_are_treated(frame):
    frame["d"] = 1 * frame.b
    design, _ = build("y ~ log(p) + C(k) + b + d:x + I(h == 'u') + C(z > 0) + g", frame)
    assert design.variables == (
        Variable("p", "number", None),
        Variable("k", "factor", (1, 2, 3)),
        Variable("b", "binary", (False, True)),
        Variable("h", "factor", ("u", "v")),
        Variable("z", "number", None),
        Variable("g", "factor", ("a", "b", "c")),
        Variable("d", "binary", (0, 1)),
        Variable("x", "number", None),
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"write I\(x\*\*2\)"),
        ("y ~ x**2", r"write I\(x\*\*2\)"),
        ("y ~ x**0.5", "whole number"),
        ("y ~ I(x^2)", r"Write \*\* instead"),
        ("y ~ xx", "Unknown column 'xx'. Did you mean 'x'"),
        ("y ~ x - X", "are one column"),
        ("y ~ Y + x", "both sides"),
        ("y ~ log(pp)", "Did you mean 'p'"),
        ("y ~ . - zz", "Did you mean 'z'"),
        ("yy ~ x", "Did you mean 'y'"),
        ("y ~ lg(p)", "Unknown function 'lg'. Did you mean 'log'"),
        ("y ~ pd.qcut(x, 3)", "as a column"),
        ("y ~ my var", "'my var' in backticks"),
        ("y ~ log(my var)", "'my var' in backticks"),
        ("y ~ x +", "Cannot read the formula"),
        ("y ~ (x", "Cannot read the formula"),
        ("y ~ x + 2", "Cannot read the formula"),
        ("y ~ x | g", "cluster="),
        ("y ~ x + (1 | g)", "formula"),
        ("y ~ x ~ z", "formula"),
        ("x + z", "two sides"),
        ("y ~", "two sides"),
        ("y + z ~ x", "one response"),
        ("y ~ y + x", "both sides"),
        ("y ~ 0", "no terms"),
        ("y ~ log(g)", "'g' does not hold numbers"),
        ("g ~ x", "'g' has a value that is not a number"),
        ("y ~ I(x.mean())", "one value for each row"),
        ("y ~ offset(x)", "offset="),
        ("y ~ C(g, Treatment('q'))", "Its levels are"),
        ("y ~ C(g, 'b')", "Treatment"),
        ("y ~ C(g, levels=['a', 'b'])", "leaves out 'c'"),
        ("y ~ C(g, levels=3)", "takes a list"),
        ("y ~ C(p > 0)", "only one level"),
        ("y ~ C(x)", "one for each row"),
        ("y ~ poly(k, 3)", "more distinct values"),
        ("y ~ bs(x, df=40) + bs(z, df=40)", r"fewer rows \(60\) than terms to estimate \(81\)"),
    ],
)
def test_bad_formulas_name_cause_and_remedy(frame, formula, message):
    with pytest.raises(BootjackError, match=message):
        build(formula, frame)
