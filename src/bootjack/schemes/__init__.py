"""Resampling schemes. Pass one as `scheme=` to set its options; a name alone takes the defaults."""

from bootjack.errors import unknown
from bootjack.schemes.base import Scheme
from bootjack.schemes.blocks import Block
from bootjack.schemes.exchangeable import Bayesian, Case, Weights
from bootjack.schemes.responses import Parametric, Residual, Wild
from bootjack.schemes.smoothed import Smoothed
from bootjack.schemes.subsets import Jackknife, Subsample
from bootjack.schemes.survey import Survey

__all__ = [
    "Bayesian",
    "Block",
    "Case",
    "Jackknife",
    "Parametric",
    "Residual",
    "Scheme",
    "Smoothed",
    "Subsample",
    "Survey",
    "Weights",
    "Wild",
]

_BY_NAME: dict[str, Scheme] = {
    each.name: each
    for each in (
        Case(),
        Bayesian(),
        Residual(),
        Wild(),
        Parametric(),
        Block(),
        Subsample(),
        Smoothed(),
        Jackknife(),
    )
}


def resolve(scheme: str | Scheme) -> Scheme:
    """The scheme that a name or an object stands for."""
    if isinstance(scheme, Scheme):
        return scheme
    if not isinstance(scheme, str) or scheme not in _BY_NAME:
        raise unknown("scheme", scheme, _BY_NAME)
    return _BY_NAME[scheme]
