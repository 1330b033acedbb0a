import base64
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import bootjack as bj
from bootjack.reports import report as reporting

HOSTILE = "<script>$\\x$\"'&{{1}}\x1b体"


class Page(HTMLParser):
    """A report's tags, its text by tag, and its pictures' text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.pictures = [], {}, []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not any(name == "href" or name.startswith("on") for name, _ in attrs)
        if address := dict(attrs).get("src"):
            kind, content = address.split(",")
            assert kind == "data:image/svg+xml;base64"
            self.pictures.append(list(ElementTree.fromstring(base64.b64decode(content)).itertext()))

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data)


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(80, 2)), columns=["x", "y"]).assign(g=[*range(20)] * 4)
    frame.loc[0, "y"] = np.nan
    return frame


@pytest.fixture(scope="module")
def boot(data):
    return bj.linear("y ~ x", data).bootstrap(n_resamples=2000, rng=1)


def test_the_page_has_the_table_notes_pictures_and_prior(boot, tmp_path):
    html = boot.report(tmp_path / "report.html", level=0.9)
    assert (tmp_path / "report.html").read_bytes() == html.encode()
    page, view = Page(html), boot.table(0.9).view()
    folded = ["Methods", "Implied priors", "How to repeat it"]
    assert page.texts["h2"] == ["What the data show", "Results", *folded]
    assert page.tags.count("details") == len(folded)
    cells = [cell for row in view.rows for cell in row[1:]]
    assert len(cells) >= 10
    assert page.texts["td"][: len(cells)] == cells
    assert view.notes[0] in page.texts["li"]
    assert page.texts["h4"] == ["Implied prior for x"]
    assert len(page.pictures) == 2 + 2
    assert "http" not in html.replace("http-equiv", "")
    boot.save(tmp_path / "run")
    assert bj.load(tmp_path / "run").report(level=0.9) == html


def half_range(frame):
    values = frame["x"]
    return np.ptp(values) / 2


@pytest.mark.parametrize(
    "make",
    [
        lambda d: bj.linear("y ~ x", d, cluster="g").bootstrap(bj.schemes.Wild("webb"), 50),
        lambda d: bj.bootstrap(d, {"q": bj.stats.quantile("y", q=0.9)}, strata="g").extend(7),
        lambda d: bj.bootstrap(d, {"a": lambda f: np.ptp(f.x), "b": half_range}, n_resamples=50),
        lambda d: bj.bootstrap(d, np.nanstd, n_resamples=50),
        lambda d: bj.linear("y ~ x", d).bootstrap().derive(e=lambda c: np.exp(c["x"])),
    ],
)
def test_the_code_on_the_page_repeats_the_run(make, data):
    boot, namespace = make(data), {"data": data}
    (code,) = Page(boot.report(method="percentile", implied_prior=[])).texts["code"]
    exec(code, namespace)
    assert namespace["boot"].replicates.equals(boot.replicates)
    assert code.endswith("print(boot.summary(method='percentile'))\n")


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_everywhere(data):
    frame = data.assign(f=np.where(data["x"] > 0, HOSTILE, "(none)"))
    boot = bj.linear("y ~ f", frame).bootstrap(n_resamples=2000, rng=1)
    words = ["bootjack", "linear", "a b.csv", "y ~ `$(x)<i>`"]
    html = bj.Report(summary=boot).to_html(command=words)
    page, shown = Page(html), "f[T." + HOSTILE.replace("\x1b", r"\x1b") + "]"
    assert not {"script", "i"} & set(page.tags)
    assert "\x1b" not in html
    assert shown in page.texts["th"]
    assert all(shown in picture for picture in page.pictures[1:])
    assert shlex.split(page.texts["code"][0]) == words


def test_the_users_matplotlib_is_neither_used_nor_changed():
    boot = bj.Bootstrap.from_replicates(np.arange(99.0), estimate=50)
    plain, figures = boot.report(), pyplot.get_fignums()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert boot.report() == plain
        assert matplotlib.rcParams["text.usetex"]
    assert pyplot.get_fignums() == figures
    assert "Implied prior" not in plain


def test_more_results_get_sections(boot):
    prior = bj.dist.normal(0, 1)
    effect = boot.effect("x")
    readings = [bj.posterior(boot, "x", prior=prior), bj.implied_likelihood(boot, "x", prior=prior)]
    main, other = (each.table(alternative="less", simultaneous=True) for each in (boot, effect))
    page = Page(bj.Report(main=main, effect=other, readings=readings).to_html(implied_prior=[]))
    assert page.texts["h2"][2].startswith("Average effects")
    assert page.texts["h4"] == ["Posterior for x", "Implied likelihood for x"]
    assert sum(cell.startswith("(-inf, ") for cell in page.texts["td"]) == 3


def test_many_terms_make_a_page_of_bounded_size(monkeypatch):
    monkeypatch.setattr(reporting, "MOST_HISTOGRAMS", 2)
    monkeypatch.setattr(reporting, "MOST_INTERVALS", 5)
    draws = np.random.default_rng(0).normal(size=(20, 2100))
    page = Page(bj.Bootstrap.from_replicates(draws, estimate=draws[0]).report())
    assert (page.tags.count("tr"), len(page.pictures)) == (2001, 2)
    assert "The table has the first 2,000 of the 2,100 terms." in page.texts["p"]


def test_a_prior_that_cannot_be_had_is_explained_or_if_asked_for_refused(data, tmp_path):
    boot = bj.linear("y ~ x", data).bootstrap(n_resamples=5, rng=1)
    assert any(text.startswith("x: ") for text in Page(boot.report()).texts["p"])
    with pytest.raises(bj.BootjackError):
        boot.report(tmp_path / "report.html", implied_prior="x")
    assert not list(tmp_path.iterdir())
