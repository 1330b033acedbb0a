"""What a reader is shown of a fit or a bootstrap."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from bootjack.display.text import (
    View,
    accuracy,
    interval,
    interval_name,
    number,
    p_value,
    percentage,
)
from bootjack.inference.row import Row
from bootjack.models.wald import wald_table, widened
from bootjack.run.provenance import ModelErrors
from bootjack.run.replicates import Replicates

MODELS_OWN = ("model's error", "model's interval")


class Intervals(NamedTuple):
    """The arguments of `Bootstrap.summary`, with its defaults."""

    level: float = 0.95
    method: str = "auto"
    alternative: str = "two-sided"
    simultaneous: bool = False

    def rows(self, boot: Replicates) -> list[Row]:
        return boot.rows(*self)


def _cells(
    estimate: float,
    std_error: float,
    low: float,
    high: float,
    percent: bool = False,
    whole: bool = False,
) -> list[str]:
    scale, show = accuracy(std_error, low, high), percentage if percent else number
    if whole:
        return [f"{estimate:.0f}", number(std_error, std_error), f"({low:.0f}, {high:.0f})"]
    return [show(estimate, scale), show(std_error, std_error), interval(low, high, scale, show)]


def fit_view(
    title: str,
    facts: Sequence[str],
    notes: Sequence[str],
    coef: pd.Series,
    loglik: float,
    errors: ModelErrors,
    level: float = 0.95,
) -> View:
    rows = [
        [term, *_cells(*values), p_value(p)]
        for term, *values, p in wald_table(coef, errors, level).itertuples()
    ]
    fitted = [] if pd.isna(loglik) else [f"log likelihood {loglik:.2f}"]
    facts = (*facts, *fitted, f"{errors.vcov} errors; p-values against 0")
    header = ["term", "estimate", "std error", interval_name(level), "p-value"]
    notes = [*notes, *widened(tuple(coef.index), errors)]
    return View(title, ["; ".join(facts)], header, rows, notes)


def cells_of(boot: Replicates, rows: Sequence[Row]) -> list[list[str]]:
    """By term, its name, estimate, standard error and interval as they are printed."""
    return [
        [t.name, *_cells(*row[:4], t.percent, t.whole)]
        for t, row in zip(boot.terms, rows, strict=True)
    ]


def view_of_rows(boot: Replicates, rows: Sequence[Row], asked: Intervals) -> View:
    """The view of a summary that is already computed."""
    level, _, alternative, simultaneous = asked
    about, methods = boot.provenance, list(dict.fromkeys(row.method for row in rows))
    header = ["term", "estimate", "std error", interval_name(level)]
    cells = cells_of(boot, rows)
    sides = "" if alternative == "two-sided" else "one-sided "
    kind = f"{'simultaneous ' * simultaneous}{sides}intervals: ".capitalize() + ", ".join(methods)
    if len(methods) > 1:
        header.append("method")
        for line, row in zip(cells, rows, strict=True):
            line.append(row.method)
    if boot.model_errors is not None and alternative == "two-sided" and not simultaneous:
        errors = boot.model_errors()
        header += MODELS_OWN
        kind += f"; the model's own are Wald intervals (vcov: {errors.vcov})"
        own = wald_table(pd.Series(boot.estimate), errors, level).itertuples(index=False)
        for line, row, (_, se, low, high, _) in zip(cells, rows, own, strict=True):
            scale = min(row.std_error, 10 * se) if row.std_error > 0 else se
            line += [number(se, scale), interval(low, high, scale)]
    seed = "" if about.seed is None else f"; seed {about.seed}"
    lines = ["; ".join(about.facts), f"{boot.n_resamples:,} replicates: {about.scheme}{seed}", kind]
    return View(about.title, [line for line in lines if line], header, cells, boot.notes(rows))


def header_facts(boot: Replicates) -> dict[str, object]:
    """What the printed heading says, as fields for JSON."""
    about = boot.provenance
    facts = {"title": about.title, "data": about.facts, "scheme": about.scheme}
    return {**facts, "n_resamples": boot.n_resamples, "seed": about.seed}
