"""The tables that options ask for."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import bootjack as bj
from bootjack.api.fit import Fit
from bootjack.api.results import Bootstrap
from bootjack.cli.options import UNNAMED
from bootjack.cli.parts import Part
from bootjack.cli.request import Request
from bootjack.display.text import View, number, p_value
from bootjack.errors import BootjackError, listing, unknown
from bootjack.reports.views import fit_view, header_facts, view_of_rows
from bootjack.run.replicates import as_frame


def term_of(boot: Bootstrap, name: str | None, option: str) -> str:
    """The term that an option names, or the only one."""
    if not name and len(boot.terms) > 1:
        raise BootjackError(f"{option} needs a term. Choose from {listing(boot.terms, 12)}.")
    return boot.terms[boot._stored.position(name or None)]


def require_terms(names: Sequence[str | None], boots: Sequence[Bootstrap], option: str) -> None:
    """Refuse a name that is a term of none of the results."""
    terms = dict.fromkeys(term for boot in boots for term in boot.terms)
    for name in names:
        if name is not None and name not in terms:
            raise unknown(f"term for {option}", name, terms)


def derived(boot: Bootstrap, request: Request) -> list[tuple[str, Bootstrap]]:
    """The ratios and effects that were asked for, each with its option."""
    found = [("ratios", boot.ratios())] if request.ratios else []
    variables = request.effect or ()
    if UNNAMED in variables and len(variables) > 1:
        raise BootjackError("--effect alone gives every variable's. Leave out the other --effect.")
    if request.simultaneous and len(variables) > 1:
        raise BootjackError(
            "--simultaneous holds within one table, and each --effect makes its own. Give --effect "
            "alone, for one table of every variable."
        )
    for variable in variables:
        found.append(("effect", boot.effect(variable or None, **request.given(["scale"]))))
    if request.willingness_to_pay is not None:
        found.append(("willingness_to_pay", boot.willingness_to_pay(request.willingness_to_pay)))
    return found


def summary(key: str, boot: Bootstrap, request: Request, *, tested: bool) -> Part:
    """A bootstrap's intervals and any p-values. --null is for the tables that are `tested`."""
    level, method = request.level or 0.95, request.method or "auto"
    alternative, simultaneous = request.alternative or "two-sided", bool(request.simultaneous)
    rows = boot._stored.rows(level, method, alternative, simultaneous)
    frame = as_frame(rows, boot.estimate.index)
    view = view_of_rows(boot._stored, rows, level, alternative, simultaneous)
    if request.p_values or request.nulls:
        given = request.nulls if tested else {}
        usual = zip(boot.terms, boot._stored.nulls, strict=True)
        nulls = {term: given.get(term, given.get(None, null)) for term, null in usual}
        known = {term: null for term, null in nulls.items() if not math.isnan(null)}
        values = boot.p_value(known, method=method, alternative=alternative)
        frame = frame.assign(null=list(nulls.values()), p_value=values)
        view = _with_tests(view, list(nulls.values()), values.tolist(), simultaneous)
    facts = {"level": level, "alternative": alternative, "simultaneous": simultaneous}
    return Part(key, frame, view, boot, header_facts(boot._stored) | facts)


def _with_tests(view: View, nulls: list[float], values: list[float], simultaneous: bool) -> View:
    """The view with p-values just after the bootstrap's interval."""
    cells = [
        ["", ""] if math.isnan(null) else [f"{null:.10g}", p_value(p)]
        for null, p in zip(nulls, values, strict=True)
    ]
    header, *rows = (
        [*row[:4], *more, *row[4:]]
        for row, more in zip([view.header, *view.rows], [["null", "p-value"], *cells], strict=True)
    )
    notes = list(view.notes)
    if simultaneous:
        notes.append("Each p-value is for its term alone; only the intervals are simultaneous.")
    if any(map(math.isnan, nulls)):
        notes.append("A term with no natural null has no p-value. Give one with --null TERM=VALUE.")
    return replace(view, header=header, rows=rows, notes=notes)


def influence(boot: Bootstrap, name: str) -> Part:
    """The units whose deletion would move a term most."""
    term = term_of(boot, name, "--influence")
    frame = boot.influence(term).rename_axis("unit")
    scale = float(frame["change"].abs().max())
    rows = [
        [str(unit), number(without, scale), number(change, scale), number(errors, 1)]
        for unit, without, change, errors in frame.itertuples()
    ]
    line = "The units whose deletion would move it most. Rows have their numbers in the file."
    header = ["unit", "estimate without it", "change", "in std errors"]
    frame = frame.assign(term=term).set_index("term", append=True).swaplevel()
    return Part("influence", frame, View(f"Influence on {term}", [line], header, rows, ()))


def wald(fit: Fit, request: Request) -> Part:
    """The model's own table."""
    options = request.given(["vcov", "level"])
    facts = {"vcov": fit.model_errors(request.vcov).vcov, "log_likelihood": fit.loglik}
    view = fit_view(fit, **options)
    view = replace(
        view, title=f"Wald intervals and tests against 0, with no resampling. {view.title}"
    )
    return Part("wald", fit.summary(**options), view, facts=facts)


def of_the_fit(fit: Fit, request: Request, running: dict[str, Any]) -> Iterator[Part]:
    """The tables that draw replicates of their own. `running` is as for `Fit.bootstrap`."""
    shared = request.given(["level", "n_resamples"]) | {"rng": running["rng"]}
    for term in request.wild_test or ():
        null = request.nulls.get(term, request.nulls.get(None, 0.0))
        test = fit.wild_test(term, null, **shared, **request.given(["alternative", "multipliers"]))
        facts = {name: getattr(test, name) for name in ("scheme", "n_resamples", "enumerated")}
        yield Part("wild_test", test.summary().assign(null=null), test.view(), facts=facts)
    if request.coverage:
        methods = [fit.model_errors(request.vcov).vcov, request.method or "auto"]
        options = running | shared | request.given(["runs"])
        with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):  # in the notes
            check = bj.coverage(fit, n=request.sample_size, methods=methods, **options)
        yield Part("coverage", check.summary(), check.view(), facts={"runs": check.runs})
    if request.side_by_side:
        table = fit.side_by_side(workers=request.workers, **shared)
        yield Part("side_by_side", table.summary(), table.view())
