"""The bootstrap read as Bayes: --implied-prior and --prior."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bootjack as bj
from bootjack.api.results import Bootstrap
from bootjack.bayes.defaults import default_likelihood
from bootjack.bayes.densities.bins import Bins, as_bins
from bootjack.bayes.priors import Prior, as_prior
from bootjack.cli.parts import Part
from bootjack.cli.request import Request, term_and_law
from bootjack.cli.resampling import law_of
from bootjack.cli.tables import term_of
from bootjack.errors import BootjackError


class Readings:
    """What was asked. Making one checks the priors' text, which needs no data."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.laws = [(term, _prior(law)) for term, law in map(term_and_law, request.prior or ())]
        self.density: dict[str, Any] = request.given(["density"]) | {"bins": _bins(request.bins)}

    def terms(self, boot: Bootstrap) -> list[str]:
        """Every term that is to be read."""
        return [*self._implied(boot), *(term for term, _ in self._priors(boot))]

    def _implied(self, boot: Bootstrap) -> list[str]:
        return [term_of(boot, name, "--implied-prior") for name in self.request.implied_prior or ()]

    def _priors(self, boot: Bootstrap) -> list[tuple[str, Any]]:
        implied = self._implied(boot)
        usual = implied[0] if len(implied) == 1 else None
        option = "--prior TERM=LAW"
        return [(term_of(boot, term or usual, option), law) for term, law in self.laws]

    def check(self, boot: Bootstrap) -> None:
        """Refuse, from a few replicates, an unknown term or one that has no likelihood."""
        for term in self.terms(boot):
            prior = None if term in self._implied(boot) else bj.priors.flat()
            given = self.request.likelihood
            bj.check_reading(boot, term, prior=prior, log_likelihood=given, **self.density)

    def keep_likelihoods(self, boot: Bootstrap) -> None:
        """Compute the terms' likelihoods now, so that a saved run is sure to hold them."""
        for term in self.terms(boot):
            default_likelihood(boot._stored, term)

    def parts(self, boot: Bootstrap) -> Iterator[Part]:
        """Each implied prior, and then each prior's implied likelihood and posterior."""
        for term in self._implied(boot):
            likelihood = self._likelihood(boot, term)
            implied = bj.implied_prior(boot, term, log_likelihood=likelihood, **self.density)
            yield _curve("implied_prior", implied)
        for term, law in self._priors(boot):
            implied_likelihood = bj.implied_likelihood(boot, term, prior=law, **self.density)
            yield _curve("implied_likelihood", implied_likelihood)
            likelihood = self._likelihood(boot, term)
            posterior = bj.posterior(boot, term, prior=law, log_likelihood=likelihood)
            yield _posterior(posterior, self.request.level or 0.95)

    def _likelihood(self, boot: Bootstrap, term: str) -> Any:
        if self.request.likelihood == "normal":
            row = boot.summary(method="normal").loc[term]
            normal = bj.likelihoods.normal(row["estimate"], row["std_error"])
            return replace(normal, name="normal, with the bootstrap's standard error")
        return self.request.likelihood


def _bins(text: str | None) -> Bins:
    if text is None:
        return None
    try:
        bins = [float(edge) for edge in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise BootjackError(
            f"--bins takes a whole number, or edges such as 0,0.5,1,2, not {text!r}."
        ) from None
    return as_bins(bins)


def _prior(text: str) -> Prior:
    law = law_of(text, "--prior")
    if not hasattr(law, "logpdf") or np.ndim(law.mean()):
        raise BootjackError(
            f"--prior takes a continuous law of one number, such as 'normal(0, 1)', not {text!r}."
        )
    return replace(as_prior(law), name=text.strip())


def _curve(key: str, result: Any) -> Part:
    page = result.view()
    facts = {"reading": page.paragraphs, "curve": result.curve.to_dict("list")}
    return Part(key, result.summary(), page, result, facts)


def _posterior(result: Any, level: float) -> Part:
    page, frame = result.view(level), result.summary(level)
    facts = {
        name.lower(): page.facts[name]
        for name in ("Prior", "Likelihood", "Spread")
        if name in page.facts
    }
    return Part("posterior", frame, page, result, facts | {"level": level})
