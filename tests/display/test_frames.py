import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from bootjack.display.frames import frame_of, labels


@pytest.mark.parametrize("count", [1, 3, 100])
def test_a_frame_is_what_pandas_builds_and_shares_nothing_with_the_next(count):
    rows = [(k / 2, f"m{k % 2}", k, k / 3 if k else 0, "spare") for k in range(count)]
    names, terms = tuple("abcd"), tuple(f"t{k}" for k in range(count))
    expected = pd.DataFrame([row[:4] for row in rows], pd.Index(terms, name="term"), names)
    for _ in range(2):
        frame = frame_of(names, rows, labels(terms, "term"))
        assert_frame_equal(frame, expected)
        frame.loc["t0"] = [9.0, "edited", 9, 9]
        frame.index.name = frame.columns.name = "edited"
