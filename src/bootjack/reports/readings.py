"""How each kind of Bayes result appears in JSON, in a figure and on a page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from bootjack.bayes.readings.implied import ImpliedLikelihood, ImpliedPrior
from bootjack.display.bayes_text import Page


class Form(NamedTuple):
    heading: str
    fields: Callable[[Any, Page], dict[str, Any]]
    panels: Sequence[Mapping[str, str]]  # in a figure: the options of its `plot` for each
    pictures: Mapping[str, Mapping[str, str]]  # on a page: the same, by description


def _curve(result: Any, page: Page) -> dict[str, Any]:
    return {"reading": page.paragraphs, "curve": result.curve.to_dict("list")}


def _choices(_: Any, page: Page) -> dict[str, Any]:
    names = [name for name in ("Prior", "Likelihood", "Spread") if name in page.facts]
    return {name.lower(): page.facts[name] for name in names}


_PANELS = [{"kind": kind} for kind in ("replicates", "scaled", "log")]
_PICTURES = {
    "Bootstrap, likelihood and prior for {.term}": {"kind": "scaled"},
    "The logarithm of what is implied for {.term}": {"kind": "log"},
}
_FORMS: dict[type, Form] = {
    ImpliedPrior: Form("Implied prior", _curve, _PANELS, _PICTURES),
    ImpliedLikelihood: Form("With a prior", _curve, _PANELS, _PICTURES),
}
_OTHER = Form("", _choices, [{}], {"A plot of the result above": {}})


def form_of(result: object) -> Form:
    return _FORMS.get(type(result), _OTHER)
