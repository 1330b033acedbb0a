"""The bootstrap read as Bayes: --implied-prior, --prior and --sceptical-prior."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import bootjack as bj
from bootjack.cli.request import Request, parsed
from bootjack.cli.tables import term_of


def term_and_law(text: str) -> tuple[str | None, str]:
    """The parts of 'age=gamma(2, rate=1)'. A term may hold = and brackets too."""
    found = re.fullmatch(r"(.+)=(\s*[A-Za-z_]+\s*\(.*)", text, re.DOTALL)
    return (found[1].strip(), found[2]) if found else (None, text)


def _asked(boot: bj.Bootstrap, request: Request) -> Iterator[tuple[str, Any]]:
    """Each term to read, with its prior, or with None for the implied one."""
    implied = [term_of(boot, name, "--implied-prior") for name in request.implied_prior or ()]
    yield from ((term, None) for term in implied)
    usual = implied[0] if len(implied) == 1 else None
    for term, law in map(term_and_law, request.prior or ()):
        prior = parsed(bj.priors.parse, law, "--prior")
        yield term_of(boot, term or usual, "--prior TERM=LAW"), prior


def check(boot: bj.Bootstrap, request: Request) -> None:
    """Refuse what no number of replicates would allow, and find the likelihoods for --save."""
    options = request.given(["density", "bins"]) | {"log_likelihood": request.likelihood}
    for term, prior in _asked(boot, request):
        bj.check_reading(boot, term, prior=prior, **options)
    for name in request.sceptical_prior or ():
        term = term_of(boot, name, "--sceptical-prior")
        bj.check_reading(boot, term, prior=bj.priors.flat(), log_likelihood=request.likelihood)


def tables(boot: bj.Bootstrap, request: Request) -> Iterator[tuple[str, bj.ResultTable]]:
    """Each implied prior, and then each prior's implied likelihood and posterior."""
    density, level = request.given(["density", "bins"]), request.level or 0.95
    for term, prior in _asked(boot, request):
        if prior is None:
            implied = bj.implied_prior(boot, term, log_likelihood=request.likelihood, **density)
            yield "implied_prior", bj.table(implied)
        else:
            likelihood = bj.implied_likelihood(boot, term, prior=prior, **density)
            yield "implied_likelihood", bj.table(likelihood)
            posterior = bj.posterior(boot, term, prior=prior, log_likelihood=request.likelihood)
            yield "posterior", bj.table(posterior, level=level).replace(level=level)
    for name in request.sceptical_prior or ():
        term = term_of(boot, name, "--sceptical-prior")
        null = request.nulls.get(term, request.nulls.get(None))
        found = bj.sceptical_prior(
            boot, term, null=null, level=level, log_likelihood=request.likelihood
        )
        yield "sceptical_prior", bj.table(found)
