"""What is and is not clearly different from its null, in plain words."""

import math
from collections.abc import Sequence

import pandas as pd

from bootjack.display.text import View
from bootjack.reports.views import Intervals
from bootjack.run.terms import Term

_MOST = 12  # terms named under one verdict


def headline_terms(terms: Sequence[Term], nulls: Sequence[float]) -> list[int]:
    """The contrasts; or, if there are none, every term with a null but the intercepts."""
    tested = [j for j, null in enumerate(nulls) if not math.isnan(null)]
    contrasts = [j for j in tested if terms[j].facets.contrast]
    return contrasts or [j for j in tested if not is_intercept(terms[j].name)] or tested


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
    for j in tested:
        term, side = terms[j], found[j]
        null = f"{100 * nulls[j]:g}%" if term.percent else f"{nulls[j]:g}"
        words = {1: "Clearly above", -1: "Clearly below", 0: "Not clearly different from"}
        verdict = "The data give no limits" if side is None else f"{words[side]} {null}"
        name, estimate, _, interval = view.rows[j][:4]
        text = f"{name}: {estimate}" + ("" if side is None else f", in the range {interval}")
        by_verdict.setdefault(([1, -1, 0, None].index(side), verdict), []).append(text)
    return [
        (verdict, texts[:_MOST] + [f"and {len(texts) - _MOST:,} more"] * (len(texts) > _MOST))
        for (_, verdict), texts in sorted(by_verdict.items())
    ]


def meaning(count: int, asked: Intervals, *, adjusted: bool) -> str:
    """What “clearly” means, and how often chance alone would give it among so many terms."""
    text = (
        f"“Clearly” means that the {100 * asked.level:.10g}% interval leaves that value out. The "
        "other terms may differ from it too, by as much as their ranges allow."
    )
    if count < 2:
        return text
    if asked.simultaneous or adjusted:
        return f"{text} These verdicts allow for there being {count:,} of them."
    return (
        f"{text} Each of the {count:,} is judged alone: if none truly differed, "
        f"{count * (1 - asked.level):.2g} on average would still look clear by chance."
    )
