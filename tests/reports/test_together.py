"""Several results together, from Python."""

import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import bootjack as bj


@pytest.fixture(scope="module")
def boot():
    return bj.bootstrap(np.arange(30.0), rng=1, n_resamples=999)


def test_a_table_holds_the_summary_and_prints_its_p_values(boot):
    table = boot.table(0.9, "basic", null=14)
    tests = boot.p_value(14, method="basic")
    assert_frame_equal(table.summary(), boot.summary(0.9, "basic").assign(null=14, p_value=tests))
    assert f"{tests.iloc[0]:#.3g}" in repr(table)
    assert repr(boot.table()) == repr(boot)


def test_json_has_the_first_result_at_the_top_and_keeps_lists(boot):
    twice = boot.derive(twice=lambda c: 2 * c["mean"])
    found = json.loads(bj.Report(summary=boot, one=twice, some=[twice]).to_json())
    assert (found["seed"], found["results"][0]["estimate"]) == (1, 14.5)
    assert found["some"] == [found["one"]]
    assert found["one"]["results"][0]["estimate"] == 29


def test_mistakes_are_named_and_leave_no_file(boot, tmp_path):
    report, reading = bj.Report(summary=boot), bj.Report(prior=bj.implied_prior(boot))
    for call, message in [
        (bj.Report, "Give a result"),
        (lambda: report.to_csv("sumary"), "Did you mean 'summary'"),
        (lambda: report.plot(tmp_path / "a.xyz"), "Unknown ending"),
        (lambda: report.plot(tmp_path / "a.png", "z"), "Unknown term 'z'"),
        (lambda: reading.to_html(tmp_path / "a.html"), "starts with a bootstrap"),
    ]:
        with pytest.raises(bj.BootjackError, match=message):
            call()
    assert not list(tmp_path.iterdir())
