"""What is and is not clearly different from its null, in plain words."""

import math
from collections.abc import Sequence

import pandas as pd

from bootjack.display.text import View
from bootjack.reports.views import Intervals
from bootjack.run.terms import Term

_MOST = 12  # terms named under one verdict
_LINKS = {"difference": "minus", "ratio": "over", "lift": "against"}


def headline_terms(terms: Sequence[Term], nulls: Sequence[float]) -> list[int]:
    """The contrasts; or, if there are none, every term with a null but the intercepts."""
    tested = [j for j, null in enumerate(nulls) if not math.isnan(null)]
    contrasts = [j for j in tested if terms[j].facets.contrast]
    return contrasts or [j for j in tested if not is_intercept(terms[j].name)] or tested


def contrasts_first(terms: Sequence[Term]) -> list[int]:
    return sorted(range(len(terms)), key=lambda j: terms[j].facets.contrast is None)


def plain_names(terms: Sequence[Term]) -> list[str]:
    """“revenue: B against A (FR)” for a lift, if such words tell all the terms apart."""

    def plain(term: Term) -> str:
        of = term.facets
        if of.group is None or of.statistic is None:
            return term.name
        base = f" {_LINKS[of.contrast]} {of.base}" if of.contrast else ""
        return f"{of.statistic}: {of.group}{base}" + f" ({', '.join(of.segment)})" * bool(
            of.segment
        )

    names = list(map(plain, terms))
    return names if len(set(names)) == len(names) else [term.name for term in terms]


def is_intercept(name: str) -> bool:
    return name.split(":")[-1] == "Intercept"


def sides(table: pd.DataFrame, nulls: Sequence[float], level: float) -> list[int | None]:
    """By term: 1 if it is clearly above its null, −1 if below, 0 if neither, None if unknown.

    Where p-values were asked for they must agree, since they may be adjusted for their number.
    """
    p_values = table.get("p_adjusted", table.get("p_value", pd.Series(0.0, table.index)))
    found: list[int | None] = []
    for low, high, null, p in zip(
        table["conf_low"], table["conf_high"], nulls, p_values, strict=True
    ):
        side = 0 if p > 1 - level else int(low > null) - int(high < null)
        found.append(None if math.isnan(null) or (math.isnan(low) and math.isnan(high)) else side)
    return found


def verdicts(
    terms: Sequence[Term],
    tested: Sequence[int],
    view: View,
    nulls: Sequence[float],
    found: Sequence[int | None],
) -> list[tuple[str, list[str]]]:
    """Each verdict, with the terms that it concerns."""
    by_verdict: dict[tuple[int, str], list[str]] = {}
    names = plain_names(terms)
    for j in tested:
        term, side = terms[j], found[j]
        null = f"{100 * nulls[j]:g}%" if term.percent else f"{nulls[j]:g}"
        words = {1: "Clearly above", -1: "Clearly below", 0: "Not clearly different from"}
        verdict = "The data give no limits" if side is None else f"{words[side]} {null}"
        estimate, _, interval = view.rows[j][1:4]
        text = f"{names[j]} is {estimate}" + ("" if side is None else f", in the range {interval}")
        by_verdict.setdefault(([1, -1, 0, None].index(side), verdict), []).append(text)
    return [
        (verdict, texts[:_MOST] + [f"and {len(texts) - _MOST:,} more"] * (len(texts) > _MOST))
        for (_, verdict), texts in sorted(by_verdict.items())
    ]


def meaning(count: int, asked: Intervals, *, adjusted: bool) -> str:
    """What “clearly” means, and how often chance alone would give it among so many terms."""
    test = f", and the adjusted p-value is at most {1 - asked.level:.2g}" if adjusted else ""
    text = (
        f"“Clearly” means that the {100 * asked.level:.10g}% interval leaves that value out{test}. "
        "A term that is not clear may still differ from it, by as much as its range allows."
    )
    if count < 2:
        return text
    if asked.simultaneous or adjusted:
        return f"{text} These verdicts allow for there being {count:,} of them."
    return (
        f"{text} Each of the {count:,} is judged alone: if none truly differed, "
        f"{count * (1 - asked.level):.2g} on average would still look clear by chance."
    )
