"""The command gives what the library gives."""

import io
import json
import pickle
import re
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bootjack as bj
from bootjack.cli.main import run
from bootjack.cli.options import OPTIONS, spelt
from bootjack.cli.readings import term_and_law
from bootjack.cli.subcommands import SUBCOMMANDS
from bootjack.engine.execution import Execution
from bootjack.errors import Message

ROOT = Path(__file__).parents[2]
SEEDED, SAME = "-B 300 --seed 1", {"n_resamples": 300, "rng": 1}
LOGIT, LINEAR, MEAN = "logit d.csv 'b ~ x + g'", "linear d.csv 'y ~ x'", "stat d.csv mean y"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, n = np.random.default_rng(1), 120
    x = rng.normal(size=n).round(3)
    frame = pd.DataFrame({"x": x, "y": (1 + x + rng.normal(size=n)).round(3)}).assign(
        b=np.where(rng.random(n) < 1 / (1 + np.exp(-x)), "yes", "no"),
        k=rng.poisson(3, n),
        g=rng.choice(["p", "q", "r"], n),
        site=np.arange(n) // 10,
        half=np.arange(n) // 60,
        w=rng.integers(1, 4, n),
        trip=np.arange(n) // 3,
        chosen=np.tile([1, 0, 0], n // 3),
        **{f"rep{i}": rng.integers(0, 3, n) for i in range(4)},
    )
    frame.to_csv("d.csv", index=False)
    return bj.read_table("d.csv")


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, line, status=0):
        found = run(shlex.split(line))
        out, err = self.capsys.readouterr()
        self.err = "".join(each for each in err.splitlines(True) if "is compiling" not in each)
        assert found == status, err
        return out

    def csv(self, line):
        out = self(f"{line} --format csv")
        assert out.startswith("term,")
        return pd.read_csv(io.StringIO(out), index_col="term")

    def json(self, line):
        return json.loads(self(f"{line} --format json"), parse_constant=pytest.fail)

    def refusal(self, line):
        assert self(line, 2) == ""
        assert self.err.startswith("Error: ")
        assert self.err.count("\n") == 1
        return self.err


@pytest.fixture
def command(capsys):
    return Command(capsys)


def same(found, wanted):
    assert_frame_equal(found, wanted, check_dtype=False, check_index_type=False, rtol=1e-10)


def frame_of(part):
    return pd.DataFrame(part["results"]).set_index("term")


@pytest.mark.parametrize(
    ("model", "formula", "options"),
    [
        ("linear", "y ~ x", {"weights": "w", "offset": "k"}),
        ("linear-probability", "b ~ x", {"event": "no"}),
        ("linear_probability", "b ~ x", {"frequency": "w"}),
        ("logit", "b ~ x + g", {"cluster": "site"}),
        ("probit", "b ~ x", {"missing": "raise"}),
        ("multinomial", "g ~ x", {"base": "p"}),
        ("poisson", "k ~ x", {"exposure": "w"}),
        ("choice", "chosen ~ x + y", {"choice_set": "trip"}),
    ],
)
def test_models(command, data, model, formula, options):
    words = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    fit = getattr(bj, model.replace("-", "_"))(formula, data, **options)
    found = command.csv(f"{model} d.csv '{formula}' {words} --strata half {SEEDED}")
    same(found, fit.bootstrap(strata="half", **SAME).summary())


S = bj.stats


@pytest.mark.parametrize(
    ("words", "statistics"),
    [
        ("mean,sd x y", [S.mean("x"), S.mean("y"), S.sd("x"), S.sd("y")]),
        ("sum,var,median 'log(k + 1)'", [f("log(k + 1)") for f in (S.sum, S.var, S.median)]),
        ("quantile,p99.9 y --q 0.1,0.5", [S.quantile("y", q=q) for q in (0.1, 0.5, 0.999)]),
        ("trimmed-mean y --trim 0.2", [S.trimmed_mean("y", trim=0.2)]),
        ("ratio k w y w + p90 y", [S.ratio("k", "w"), S.ratio("y", "w"), S.quantile("y", q=0.9)]),
        ("covariance,correlation x y", [S.covariance("x", "y"), S.correlation("x", "y")]),
        (
            "proportion b + auc b x --event no",
            [S.proportion("b", event="no"), S.auc("b", "x", event="no")],
        ),
    ],
)
def test_statistics(command, data, words, statistics):
    wanted = bj.bootstrap(data, statistics, compare="half", cluster="site", **SAME).summary()
    same(command.csv(f"stat d.csv {words} --compare half --cluster site {SEEDED}"), wanted)


@pytest.mark.parametrize(
    ("words", "scheme"),
    [
        ("bayesian", "bayesian"),
        ("residual --leverage", bj.schemes.Residual(leverage=True)),
        ("wild --multipliers webb", bj.schemes.Wild("webb")),
        ("parametric --sampler 'normal(1, 2)'", bj.schemes.Parametric(bj.dist.normal(1, 2))),
        ("block --block-length 5 --block-kind moving", bj.schemes.Block(5, "moving")),
        ("subsample --subsample-size 9 --replace --rate 1", bj.schemes.Subsample(9, True, 1)),
        ("smoothed --bandwidth 0.3", bj.schemes.Smoothed(0.3)),
        ("weights --law 'poisson(1)'", bj.schemes.Weights(bj.dist.poisson(1))),
        ("jackknife", "jackknife"),
        (
            "survey --replicate-weights 'rep*' --survey-design brr --fay 0.3",
            bj.schemes.Survey(["rep0", "rep1", "rep2", "rep3"], "brr", 0.3),
        ),
    ],
)
def test_schemes(command, data, words, scheme):
    wanted = bj.bootstrap(data, S.mean("y"), scheme=scheme, rng=1).summary(method="normal")
    same(command.csv(f"{MEAN} --seed 1 --method normal --scheme {words}"), wanted)


def test_intervals_and_tests(command, data):
    boot = bj.linear("y ~ x", data).bootstrap(**SAME)
    options = "--level 0.8 --method bca --alternative greater --simultaneous --null x=0.9"
    tests = boot.p_value({"x": 0.9}, method="bca", alternative="greater")
    wanted = boot.summary(0.8, "bca", alternative="greater", simultaneous=True)
    found = command.csv(f"{LINEAR} {SEEDED} {options}")
    same(found, wanted.assign(null=[0, 0.9], p_value=tests))


def test_a_null_is_for_the_ratios_if_there_are_any(command):
    found = command.json(f"{LOGIT} {SEEDED} --ratios --null x=2")
    assert frame_of(found)["null"].tolist() == [0, 0, 0, 0]
    assert frame_of(found["ratios"])["null"].tolist() == [1, 2, 1, 1]


def test_precision(command):
    found = command.json(f"{MEAN} {SEEDED} --precision 0.03")
    (row,) = found["results"]
    assert found["n_resamples"] > 300
    assert row["mc_error"] <= 0.03 * row["std_error"]


def test_json_holds_everything(command, data):
    found = command.json(
        f"{LINEAR} --cluster site {SEEDED} --effect x --influence x --vcov hc3 --wild-test x "
        "--multipliers mammen --side-by-side --coverage --runs 5 --implied-prior x "
        "--prior 'normal(1, 0.5)' --level 0.9"
    )
    fit, prior = bj.linear("y ~ x", data, cluster="site"), bj.dist.normal(1, 0.5)
    boot = fit.bootstrap(**SAME)
    posterior = bj.posterior(boot, "x", prior=prior)
    test = fit.wild_test("x", multipliers="mammen", level=0.9, **SAME)
    check = bj.coverage(fit, runs=5, methods=["hc3", "auto"], level=0.9, **SAME)
    same(frame_of(found), boot.summary(0.9))
    same(frame_of(found["effect"][0]), boot.effect("x").summary(0.9))
    same(frame_of(found["wald"]), fit.summary("hc3", level=0.9))
    same(frame_of(found["wild_test"][0]), test.summary().assign(null=0))
    for part, wanted, column in [
        (found["influence"], boot.influence("x"), "change"),
        (found["coverage"], check.summary(), "width"),
        (found["side_by_side"], fit.side_by_side(level=0.9, **SAME).summary(), "conf_low"),
        (found["implied_prior"][0], bj.implied_prior(boot, "x").summary(), "verdict"),
        (found["posterior"][0], posterior.summary(level=0.9), "conf_high"),
    ]:
        assert frame_of(part)[column].tolist() == wanted[column].tolist()
    curve = bj.implied_likelihood(boot, "x", prior=prior).curve
    same(pd.DataFrame(found["implied_likelihood"][0]["curve"]), curve)
    assert command.err == ""


def test_csv_holds_the_one_table_that_was_asked_for(command, data):
    boot = bj.logit("b ~ x + g", data).bootstrap(**SAME)
    effects = pd.concat([boot.effect(name, scale="ratio").summary() for name in "gx"])
    same(command.csv(f"{LOGIT} {SEEDED} --effect g --effect x --scale ratio"), effects)
    same(command.csv(f"{LOGIT} {SEEDED} --ratios"), boot.ratios().summary())
    same(command.csv(f"{LOGIT} --wald"), bj.logit("b ~ x + g", data).summary())
    same(command.csv(f"{LOGIT} {SEEDED} --implied-prior x"), boot.summary())
    assert "Implied prior for x" in command.err
    assert "event: b = yes" in command.err
    choices = bj.choice("chosen ~ x + y", data, choice_set="trip").bootstrap(**SAME)
    line = f"choice d.csv 'chosen ~ x + y' --choice-set trip {SEEDED} --willingness-to-pay y"
    same(command.csv(line), choices.willingness_to_pay("y").summary())


def test_a_drawn_seed_repeats_the_run(command):
    first = command.csv(f"{MEAN} --report r.html")
    seed = command.err.split("--seed ")[1].strip()
    assert f"bootjack stat --seed {seed} d.csv mean y" in Path("r.html").read_text("utf-8")
    same(command.csv(f"{MEAN} --seed {seed}"), first)


def test_the_vcov_is_that_of_the_models_own_columns(command):
    assert "(vcov: hc3)" in command(f"{LINEAR} {SEEDED} --vcov hc3")


@pytest.mark.parametrize("likelihood", ["normal", "bootstrap"])
def test_a_vague_prior_leaves_a_ratio_where_it_was(command, likelihood):
    line = f"stat d.csv ratio k w --seed 1 --prior 'normal(0, 100)' --likelihood {likelihood}"
    found = command.json(line)
    boot, posterior = found["results"][0], found["posterior"][0]["results"][0]
    assert posterior["estimate"] == pytest.approx(boot["estimate"], abs=0.1 * boot["std_error"])
    wider = 1.05 if likelihood == "bootstrap" else 1  # as the default interval is
    assert posterior["std_error"] == pytest.approx(wider * boot["std_error"], rel=0.05)


def test_show(command):
    first = command(f"{LOGIT} {SEEDED} --implied-prior x --save run.bj")
    assert command("show run.bj --implied-prior x") == first
    effects = command.csv(f"{LOGIT} {SEEDED} --effect")
    same(command.csv("show run.bj --data d.csv --effect"), effects)
    assert "overwrite the input" in command.refusal("show run.bj --report run.bj")


def test_a_checkpoint_resumes_with_its_own_seed(command):
    seed = command.json(f"{LINEAR} -B 200 --checkpoint c")["seed"]
    same(command.csv(f"{LINEAR} --checkpoint c"), command.csv(f"{LINEAR} --seed {seed}"))


def test_reading_options_and_odd_names(command, data, monkeypatch):
    wanted = command.csv(f"{MEAN} {SEEDED}")
    text = "Étude\n" + data.to_csv(index=False, sep=";", decimal=",")
    options = f"mean y {SEEDED} --sep ';' --decimal , --skip 1 --encoding cp1252"
    Path("d[1].csv").write_bytes(text.encode("cp1252"))
    Path("d1.csv").write_text("y\n1\n2\n")
    same(command.csv(f"stat d[1].csv {options}"), wanted)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode("cp1252"))))
    same(command.csv(f"stat - {options}"), wanted)
    with pd.ExcelWriter("d.xlsx") as book:
        data[:9].to_excel(book, sheet_name="few", index=False)
        data.to_excel(book, sheet_name="all", index=False)
    same(command.csv(f"stat d.xlsx mean y {SEEDED} --sheet all"), wanted)
    command(f"stat d.xlsx mean y {SEEDED} --p-values")
    assert command.err.count("Warning: Read the first of the sheets") == 1


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_a_warning_is_given_once(command, form):
    out = command(f"logit d.csv 'b ~ x + I(2 * x)' {SEEDED} --format {form} --ratios")
    said = (out + command.err).count("Collinear terms")
    assert said == (3 if form == "json" else 1)  # in JSON each table has its own notes
    assert "Warning" not in command.err


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_labels_cannot_drive_the_terminal(command, data, form):
    data.assign(g="\x1b[2J" + data["g"]).to_csv("d.csv", index=False)
    out = command(f"multinomial d.csv 'g ~ x' {SEEDED} --format {form}")
    assert "[2Jp" in out
    assert "\x1b" not in out + command.err + command.refusal(f"{MEAN} '--\x1b[2J'")


def test_missing_listwise(command, data):
    data.assign(x=data.x.mask(data.y > 1)).to_csv("d.csv", index=False)
    for option, y in (("", data.y), ("--missing listwise", data.y[data.y <= 1])):
        found = command.csv(f"{MEAN} x {SEEDED} {option}")
        assert found.estimate["mean(y)"] == pytest.approx(y.mean())
    assert command(f"{LINEAR} {SEEDED} --missing listwise") == command(f"{LINEAR} {SEEDED}")


def test_a_p_value_comes_with_its_null(command):
    assert re.search(r"null +p-value", command(f"{LINEAR} {SEEDED} --p-values"))
    line = f"{MEAN} --compare half {SEEDED} --p-values"
    assert "--null TERM=VALUE" in command(line)
    found = command.csv(f"{line} --null 'mean(y)[1]=1'")
    assert found.null.fillna(9).tolist() == [9, 1, 0]
    assert found.p_value.notna().tolist() == [False, True, True]


@pytest.mark.parametrize(("text", "bins"), [("12", 12), ("0,0.9,1,1.1,2", [0, 0.9, 1, 1.1, 2])])
def test_bins(command, data, text, bins):
    found = command.json(f"{MEAN} {SEEDED} --implied-prior --density histogram --bins {text}")
    boot = bj.bootstrap(data, bj.stats.mean("y"), **SAME)
    curve = bj.implied_prior(boot, density="histogram", bins=bins).curve
    assert found["implied_prior"][0]["curve"][curve.columns[0]] == curve.iloc[:, 0].tolist()
    assert "--bins must" in command.refusal(f"{MEAN} --implied-prior --bins 1")
    assert "--bins takes" in command.refusal(f"{MEAN} --implied-prior --bins many")


@pytest.mark.parametrize("choice", [None, "model", "bootstrap"])
def test_the_posteriors_likelihood(command, data, choice):
    option = f"--likelihood {choice}" if choice else ""
    found = command.json(f"{MEAN} --cluster site {SEEDED} --prior 'normal(1, 2)' {option}")
    boot = bj.bootstrap(data, bj.stats.mean("y"), cluster="site", **SAME)
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):
        posterior = bj.posterior(boot, prior=bj.dist.normal(1, 2), log_likelihood=choice)
    same(frame_of(found["posterior"][0]), posterior.summary())


def test_a_posterior_needs_no_model(command):
    assert "bootstrap" in command(f"stat d.csv median y {SEEDED} --prior 'normal(1, 2)'")


def test_plots(command):
    command(f"{LOGIT} {SEEDED} --ratios --plot a.SVG")
    assert "Odds ratios" in Path("a.SVG").read_text("utf-8")
    command(f"{LOGIT} {SEEDED} --implied-prior x --plot a.svg")
    assert "Log implied prior" in Path("a.svg").read_text("utf-8")
    command(f"{LOGIT} {SEEDED} --plot-term x --plot a.svg")
    assert "share of replicates" in Path("a.svg").read_text("utf-8")


def test_the_report_has_every_table(command):
    command(f"linear d.csv 'y ~ 0 + x' {SEEDED} --wild-test x --influence --p-values --report r")
    page = Path("r").read_text("utf-8")
    assert all(text in page for text in ("Wild bootstrap test", "Influence on x", "p-value"))
    assert page.count(">model&#39;s interval<") == 1


def test_influence_speaks_of_rows_only_if_it_lists_them(command):
    assert "Rows have their numbers" in command(f"{LINEAR} {SEEDED} --influence x")
    assert "Rows have" not in command(f"{LINEAR} --cluster site {SEEDED} --influence x")


def test_a_posterior_has_the_level_and_the_prior_as_they_were_given(command):
    text = command(f"{MEAN} --seed 1 --prior 'gamma(4, rate=2)' --level 0.8 --report r")
    for output in (text, Path("r").read_text("utf-8")):
        assert all(each in output for each in ("gamma(4, rate=2)", "80% probability", "90%"))
        assert "97.5%" not in output


def test_a_dot_leaves_out_the_strata(command, data):
    data[["y", "x", "half"]].to_csv("few.csv", index=False)
    line = "linear few.csv 'y ~ .{}' --strata half " + SEEDED
    assert list(command.csv(line.format("")).index) == ["Intercept", "x"]
    assert list(command.csv(line.format(" + I(half * .5)")).index)[2:] == ["I(half * 0.5)"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("logt d.csv y", "Did you mean 'logit'"),
        ("logit absent.csv 'b ~ x'", "no such file"),
        ("logit d.csv 'g ~ x'", "must have two values"),
        ("choice d.csv 'chosen ~ x'", "Give --choice-set"),
        (f"{LOGIT} --exposure w", "--exposure does not apply to logit"),
        (f"{LOGIT} --level 95", "between 0 and 1"),
        (f"{LOGIT} --level nan", "between 0 and 1"),
        (f"{LOGIT} --cluster site --cluster half", "--cluster is given 2 times"),
        (f"{LOGIT} --implied-prior", "--implied-prior needs a term"),
        (f"{LOGIT} --implied-prior xx", "Did you mean 'x'"),
        (f"{LOGIT} --prior 'normal(0, 1)'", "needs a term"),
        (f"{LOGIT} --prior 'x=normal(0, -1)'", "In --prior: sd must be"),
        (f"{LOGIT} --prior 'x=poisson(1)'", "continuous law"),
        (f"{LOGIT} --implied-prior x --density saddlepoint", "Leave --density"),
        (f"{LOGIT} --effect z", "Unknown variable 'z'"),
        (f"{LOGIT} --effect --method studentized", "Use --method auto"),
        (f"{LOGIT} --scale ratio", "no use without --effect"),
        (f"{LOGIT} --null z=1", "Unknown term for --null"),
        (f"{LOGIT} --null x=a", "--null takes a number"),
        (f"{LOGIT} --null 1 --null 2", "second value"),
        (f"{LOGIT} --influence z", "Unknown term 'z'"),
        (f"{LOGIT} --block-length 3", "belongs to --scheme block"),
        (f"{LOGIT} --scheme parametric --cluster site", "cannot honour --cluster"),
        (f"{LOGIT} --scheme block --method bca", "not valid under the block scheme"),
        (f"{LOGIT} --scheme jackknife --method bca", "not valid under the jackknife scheme"),
        (f"{LOGIT} --scheme jackknife --save r", "Cannot save the jackknife"),
        (f"{LOGIT} --scheme jackknife -B 9", "cannot honour -B"),
        (f"{LOGIT} --scheme survey", "needs --replicate-weights"),
        (f"{LOGIT} --vcov cluster", "--vcov cluster needs clusters"),
        (f"{LOGIT} --vcov hc3 --format csv", "--wald"),
        (f"{LOGIT} --side-by-side --strata half", "cannot honour --strata"),
        (f"{LOGIT} --ratios --effect --format csv", "CSV holds one table"),
        (f"{LOGIT} --side-by-side --method bca --format csv", "--method has no part"),
        (f"{LOGIT} --sheet 1", "--sheet does not apply"),
        (f"{LOGIT} --plot a.xyz", "Unknown ending for --plot"),
        (f"{LOGIT} --plot a.png --plot-term z", "Unknown term for --plot-term"),
        (f"{LOGIT} --report absent/r.html", "does not exist"),
        (f"{LOGIT} --save .", "is a folder"),
        (f"{LOGIT} --save -", "name of a file"),
        (f"{LOGIT} --save d.csv", "overwrite the input"),
        (f"{LOGIT} --save r --checkpoint ./r", "overwrite the file of --checkpoint"),
        (f"{LINEAR} --wild-test z", "Unknown term for --wild-test"),
        (f"{MEAN} --q 0.5", "--q is for the statistic quantile"),
        (f"{MEAN} --compare g --implied-prior 'mean(y)'", "Unknown term"),
        (f"{MEAN} +", "goes between statistics"),
        ("stat d.csv men y", "Did you mean 'mean'"),
        ("stat d.csv ratio y", "columns in pairs"),
        ("stat d.csv quantile y --q 90", "from 0 to 1"),
        ("stat d.csv mean,mean y", "each statistic once"),
        ("stat d.csv median y --implied-prior", "--likelihood normal"),
        ("stat d.csv median y --method jackknife", "quantile"),
        ("show d.csv", "not a saved run"),
        ("show d.csv --effect", "Add --data"),
    ],
)
def test_a_mistake_is_refused_before_the_run(command, monkeypatch, line, message):
    pieces = Execution.pieces

    def rehearsal_only(self, work, start, stop, step, **options):
        assert stop < 1000, "the run began"
        return pieces(self, work, start, stop, step, **options)

    monkeypatch.setattr(Execution, "pieces", rehearsal_only)
    assert message in command.refusal(line)
    assert [path.name for path in Path().iterdir()] == ["d.csv"]


def test_links_do_not_hide_a_clash(command):
    Path("soft").symlink_to("d.csv")
    Path("hard").hardlink_to("d.csv")
    Path("dangling").symlink_to("run")
    for name in ("soft", "hard"):
        assert "overwrite the input" in command.refusal(f"{MEAN} --report {name}")
    assert "the file of --save" in command.refusal(f"{MEAN} --save run --report dangling")


@pytest.mark.parametrize(
    ("marked", "python", "flags"),
    [
        (
            "⟦cluster=⟧ or ⟦scheme='case'⟧",
            "cluster= or scheme='case'",
            "--cluster or --scheme case",
        ),
        (
            "'a cluster= b' has ⟦weights=⟧",
            "'a cluster= b' has weights=",
            "'a cluster= b' has --weights",
        ),
        ("Use ⟦boot.save()|--save⟧⟦ or this|⟧.", "Use boot.save() or this.", "Use --save."),
        ("⟦levels=⟧, ⟦n_resamples=9999⟧", "levels=, n_resamples=9999", "levels=, -B 9999"),
    ],
)
def test_wording(marked, python, flags):
    for message in (Message(marked), bj.BootjackError(marked)):
        for each in (message, pickle.loads(pickle.dumps(message))):
            assert (str(each), spelt(each)) == (python, flags)


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("gamma(2, rate=1)", (None, "gamma(2, rate=1)")),
        ("I(x >= log(2))=gamma(2, rate=1)", ("I(x >= log(2))", "gamma(2, rate=1)")),
    ],
)
def test_a_priors_term(text, parts):
    assert term_and_law(text) == parts


def test_the_examples_in_the_help_run(command):
    for path in (ROOT / "examples" / "data").iterdir():
        shutil.copy(path, ".")
    for name, declared in SUBCOMMANDS.items():
        text = command(f"{name} --help")
        for rest in declared.examples:
            assert f"bootjack {name} {rest}\n" in text
            assert "estimate" in command(f"{name} {rest}" + " -B 500" * (name != "show"))


def test_every_option_is_documented():
    page = "".join((ROOT / "docs" / name).read_text("utf-8") for name in ("command.md", "data.md"))
    assert [each.flag for each in OPTIONS.values() if each.flag not in page] == []


def test_a_dask_cluster_gives_the_local_replicates(command):
    distributed = pytest.importorskip("distributed")
    line = f"{LINEAR} {SEEDED} --coverage --runs 4"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        assert command(f"{line} --scheduler {address}") == command(line)
        assert cluster.scheduler.n_tasks > 0
        assert "--workers" in command.refusal(f"{line} --scheduler {address} --workers 1")
