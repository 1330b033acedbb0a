"""The report's verdicts, on an experiment whose truth is known."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import bootjack as bj


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame({"arm": ["A", "B"] * 2000})
    shifts = {"up": 1, "down": -1, "same": 0, "slight": 0.064}
    for name, shift in shifts.items():
        noise = np.repeat(rng.normal(size=2000), 2)  # so that each difference is exactly its shift
        frame[name] = 10 + noise + shift * (frame["arm"] == "B")
    return frame


@pytest.fixture(scope="module")
def boot(data):
    means = {name: bj.stats.mean(name) for name in data.columns[1:]}
    return bj.bootstrap(data, means, compare="arm", contrast="lift", n_resamples=1999, rng=1)


def verdicts(page):
    top = page[page.index("What the data show") : page.index("Results</h2>")]
    parts = re.split(r"(Clearly above 0%|Clearly below 0%|Not clearly different from 0%)", top)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return {verdict: re.findall(r"(\w+): B against A", text) for verdict, text in pairs}


def test_each_contrast_gets_the_verdict_of_its_interval(boot):
    assert verdicts(page := boot.report(title="<Checkout>")) == {
        "Clearly above 0%": ["up", "slight"],
        "Clearly below 0%": ["down"],
        "Not clearly different from 0%": ["same"],
    }
    assert "0.2 on average would still look clear" in page
    assert "<h1>&lt;Checkout&gt;</h1>" in page


@pytest.mark.parametrize("options", [{"simultaneous": True}, {"adjust": "holm"}])
def test_verdicts_allow_for_their_number_when_asked(boot, options):
    page = boot.report(**options)
    assert verdicts(page)["Not clearly different from 0%"] == ["same", "slight"]
    assert "allow for there being 4 of them" in page


def test_contrasts_are_drawn_first(boot):
    ax = boot.plot()
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:5] == [f"{name}: B against A" for name in ("up", "down", "same", "slight")] + [
        "up: A"
    ]


def test_the_code_for_an_adjusted_report_runs_as_printed(boot, data, capsys):
    page = boot.report(p_values=True, adjust="holm")
    code = re.search(r"<pre[^>]*>(?:<code>)?(.*?)(?:</code>)?</pre>", page, re.DOTALL).group(1)
    exec(html.unescape(code), {"data": data})
    assert capsys.readouterr().out == f"{boot.summary(p_values=True, adjust='holm')}\n"
