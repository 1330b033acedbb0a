"""One command from start to end: check, read, rehearse, run, and give the output."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import bootjack as bj
from bootjack.cli import output, paper, readings, tables, terminal
from bootjack.cli.files import check_outputs
from bootjack.cli.request import DERIVED, OF_THE_FIT, Analysis, Request
from bootjack.cli.resampling import connected, scheme_of

_REHEARSED = (  # the options that can prove wrong only when there are replicates to read
    *(*DERIVED, "influence", "method", "null", "plot_term", "implied_prior", "prior"),
    *("sceptical_prior", "wild_test", "side_by_side", "coverage", "select", "test", "table"),
)


def carry_out(request: Request, session: terminal.Session) -> None:
    """Do all that the command line asks."""
    check_outputs(request)
    if request.command.prepare is not None:
        _run(request.command.prepare(request), request, session)
        return
    boot = bj.load(request.run, None if request.data is None else request.read(request.data))
    _check(boot, request)
    output.give(_tables(boot, request, []), request, session.shown, ["bootjack", *session.words])
    _say_outcome(boot.facts, request)


def _run(analysis: Analysis, request: Request, session: terminal.Session) -> None:
    (data, bootstrap, fit, shown), words = analysis, ["bootjack", *session.words]
    scheme = scheme_of(request, [str(name) for name in data.columns])
    seed = bj.seed_for(request.seed, request.checkpoint)
    if request.seed is None:
        words[2:2] = ["--seed", str(seed)]
    running = {"scheme": scheme, "rng": seed, "workers": request.workers}
    if request.given(_REHEARSED) and request.only_table not in OF_THE_FIT:
        _rehearse(partial(bootstrap, **running), scheme, request)
    with connected(request.scheduler) as running["executor"]:
        found: Any = [*shown, *([] if fit is None else tables.of_the_fit(fit, request, running))]
        if request.only_table not in OF_THE_FIT:
            boot = bootstrap(**running, **request.given(["n_resamples", "precision", "checkpoint"]))
            if request.save is not None:
                readings.check(tables.selected(boot, request), request)
                with terminal.tidy_on_interrupt():
                    boot.save(request.save)
            found = _tables(boot, request, found)
        output.give(found, request, session.shown, words)
    _say_outcome((fit or boot).facts, request)
    if request.format == "csv" and request.seed is None and request.only_table != "wald":
        terminal.say(f"Note: repeat this run with --seed {seed}")


def _rehearse(bootstrap: Callable[..., bj.Bootstrap], scheme: Any, request: Request) -> None:
    """Try the options on two replicates, so that a mistake does not cost a long run."""
    with warnings.catch_warnings(action="ignore"):  # the run itself gives those that hold
        stand_in = "case" if scheme.fixed_count else scheme
        _check(bootstrap(n_resamples=2, progress=False, scheme=stand_in), request)


def _check(boot: bj.Bootstrap, request: Request) -> None:
    """Refuse a name that is no term or variable, and what cannot be done for a term."""
    boot.check_method(request.method or "auto")
    derived = [each for _, each in tables.derived(boot, request)]
    subjects = derived or [tables.selected(boot, request)]
    tested = [boot] if request.test or request.wild_test else []
    tables.require_terms(list(request.nulls), subjects + tested, "--null")
    tables.require_terms([request.plot_term], subjects, "--plot-term")
    for text in request.wild_test or ():
        tables.named(boot.terms, [text], "--wild-test")
    if request.test:
        tables.joint_test(boot, request)
    boot = tables.selected(boot, request)
    if request.table:
        paper.table(boot, request)
    if request.method in ("studentized", "jackknife"):  # some quantities have no such error
        for each in subjects:
            each.summary(method=request.method)
    if request.influence is not None:
        boot.influence(tables.term_of(boot, request.influence, "--influence"))
    readings.check(boot, request)


def _tables(boot: bj.Bootstrap, request: Request, own: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    whole, boot = boot, tables.selected(boot, request)
    yield "summary", tables.summary(boot, request, tested=not request.given(DERIVED))
    for name, each in tables.derived(whole, request):
        yield name, tables.summary(each, request, tested=True)
    if request.test:
        yield "test", tables.joint_test(whole, request)
    if request.table:
        paper.write(boot, request)
    if request.influence is not None:
        yield "influence", boot.influence_table(request.influence or None)
    yield from own
    yield from readings.tables(boot, request)


def _say_outcome(facts: Sequence[str], request: Request) -> None:
    """What CSV has no place for, and its reader cannot do without."""
    if request.format == "csv":
        terminal.say(*(f"Note: {fact}" for fact in facts if fact.startswith(("event", "base"))))
