"""The tables that options ask for, each under its option's name."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bootjack as bj
from bootjack.cli.options import UNNAMED
from bootjack.cli.request import INTERVALS, Request
from bootjack.errors import BootjackError, listing, unknown


def term_of(boot: bj.Bootstrap, name: str | None, option: str) -> str:
    """The term that an option names, or the only one."""
    if not name and len(boot.terms) > 1:
        raise BootjackError(f"{option} needs a term. Choose from {listing(boot.terms, 12)}.")
    if name and name not in boot.terms:
        raise unknown("term", name, boot.terms)
    return name or boot.terms[0]


def require_terms(names: Sequence[str | None], boots: Sequence[bj.Bootstrap], option: str) -> None:
    """Refuse a name that is a term of none of the results."""
    terms = dict.fromkeys(term for boot in boots for term in boot.terms)
    for name in names:
        if name is not None and name not in terms:
            raise unknown(f"term for {option}", name, terms)


def named(terms: Sequence[str], texts: Sequence[str], option: str) -> list[str]:
    """The terms that some names, patterns or sums such as 'a + b' stand for."""
    patterns = [part for text in texts for part in ([text] if text in terms else text.split(" + "))]
    return bj.matching_terms(terms, patterns, kind=f"term for {option}")


def selected(boot: bj.Bootstrap, request: Request) -> bj.Bootstrap:
    return boot.select(named(boot.terms, request.select, "--select")) if request.select else boot


def _nulls(terms: Sequence[str], given: Mapping[str | None, float]) -> dict[str, float]:
    return {term: null for term in terms if (null := given.get(term, given.get(None))) is not None}


def joint_test(boot: bj.Bootstrap, request: Request) -> bj.ResultTable:
    terms = named(boot.terms, request.test, "--test")
    test = boot.test(terms, _nulls(terms, request.nulls))
    return bj.table(test).replace(terms=test.terms, null=test.null)


def derived(boot: bj.Bootstrap, request: Request) -> Iterator[tuple[str, bj.Bootstrap]]:
    """The ratios, effects and ranks that were asked for."""
    if request.ratios:
        yield "ratios", boot.ratios()
    variables = request.effect or ()
    if UNNAMED in variables and len(variables) > 1:
        raise BootjackError("--effect alone gives every variable's. Leave out the other --effect.")
    if request.simultaneous and len(variables) > 1:
        raise BootjackError(
            "--simultaneous holds within one table, and each --effect makes its own. Give --effect "
            "alone, for one table of every variable."
        )
    for variable in variables:
        yield "effect", boot.effect(variable or None, **request.given(["scale"]))
    if request.willingness_to_pay is not None:
        yield "willingness_to_pay", boot.willingness_to_pay(request.willingness_to_pay)
    if request.ranks is not None:
        yield "ranks", boot.ranks(request.ranks or None, ascending=bool(request.ascending))


def summary(boot: bj.Bootstrap, request: Request, *, tested: bool) -> bj.ResultTable:
    """A bootstrap's intervals and any p-values. --null is for the tables that are `tested`."""
    given = request.nulls if tested else {}
    nulls = _nulls(boot.terms, given)
    shown = bool(request.p_values or request.nulls)
    own = (nulls or None) if any(given) else given.get(None)  # a named term joins the family
    options = request.given(INTERVALS)
    return boot.table(**options, p_values=shown, null=own, adjust=request.p_adjust)


def of_the_fit(fit: bj.Fit, request: Request, running: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The tables that read no stored replicates. `running` is as for `Fit.bootstrap`."""
    vcov, shared = request.vcov or fit.vcov, request.given(["level", "n_resamples"])
    shared["rng"] = running["rng"]
    if request.wald or request.format == "json":
        wald = bj.table(fit, **request.given(["vcov", "level"]))
        title = f"Wald intervals and tests against 0, with no resampling. {wald.view().title}"
        yield "wald", wald.replace(title=title, vcov=vcov, log_likelihood=fit.loglik)
    for text in request.wild_test or ():
        terms = named(fit.terms, [text], "--wild-test")
        null = _nulls(terms, request.nulls)
        test = fit.wild_test(terms, null, **shared, **request.given(["alternative", "multipliers"]))
        fields = {name: getattr(test, name) for name in ("scheme", "n_resamples", "enumerated")}
        yield "wild_test", bj.table(test).replace(columns={"null": test.null}, **fields)
    if request.coverage:
        options = running | shared | request.given(["runs"])
        methods = [vcov, request.method or "auto"]
        with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):  # in the notes
            check = bj.coverage(fit, n=request.sample_size, methods=methods, **options)
        yield "coverage", bj.table(check).replace(runs=check.runs)
    if request.side_by_side:
        yield "side_by_side", bj.table(fit.side_by_side(workers=request.workers, **shared))
