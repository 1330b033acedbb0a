"""The result of a coverage check."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array
from bootjack.checks.runs import FIELDS, Outcome, Study
from bootjack.display.shown import Shown
from bootjack.display.text import View, number
from bootjack.errors import Message, listing
from bootjack.schemes.base import require_whole

_SHOWN = 3  # kinds of error, or of warning, that the notes spell out


class Coverage(Shown):
    """How an analysis did on data sets whose truth is known. Make one with `bj.coverage`.

    Attributes:
        runs: The number of data sets.
        level: The confidence level.
        seed: The `rng` that repeats the check.
        methods: The labels of the methods compared.

    Examples:
        >>> fit = bj.linear("foodexp ~ income", pd.read_csv("examples/data/engel.csv"))
        >>> bj.coverage(fit, methods=["model", "hc3"], runs=5, rng=1).intervals.shape
        (20, 3)
    """

    def __init__(
        self,
        study: Study,
        outcomes: Sequence[Outcome],
        truth: dict[str, float],
        nulls: dict[str, float],
        facts: str,
        notes: Sequence[str],
    ) -> None:
        self.runs, self.level, self.seed = len(outcomes), study.level, study.seed
        self.methods = tuple(dict.fromkeys(label for each in outcomes for label in each.intervals))
        self._study, self._truth, self._facts, self._notes = study, truth, facts, tuple(notes)
        self._errors = {i: each.error for i, each in enumerate(outcomes) if each.error is not None}
        self._warnings = [(i, text) for i, each in enumerate(outcomes) for text in each.warnings]
        found: dict[tuple[str, str], Array] = {}
        for i, outcome in enumerate(outcomes):
            for method, (terms, values) in outcome.intervals.items():
                for term, row in zip(terms, values, strict=True):
                    if term not in truth:
                        continue
                    if (term, method) not in found:
                        found[term, method] = np.full((self.runs, len(FIELDS)), np.nan)
                    found[term, method][i] = *row[:-1], nulls.get(term, row[-1])
        keys = [(term, method) for term in truth for method in self.methods]
        self._values = {key: found[key] for key in keys if key in found}

    def summary(self) -> pd.DataFrame:
        """A row for each term or, with several methods, for each term and method.

        `coverage`, `power` and the median `width` are among the `n_intervals` runs that gave an
        interval, and `bias` among those with a finite estimate. Each has a Monte Carlo standard
        error, such as `coverage_error`. `too_low` and `too_high` are the shares of intervals wholly
        below and above the `truth`. The other runs are counted in `n_failed` and `n_no_interval`,
        and infinite estimates in `n_infinite`.
        """
        index = pd.MultiIndex.from_tuples(self._values, names=["term", "method"])
        rows = [
            _performance(values, self._truth[term], len(self._errors))
            for (term, _), values in self._values.items()
        ]
        return pd.DataFrame(rows, index if len(self.methods) > 1 else index.droplevel("method"))

    @property
    def intervals(self) -> pd.DataFrame:
        """Every estimate and interval, indexed by term, method and run; NaN where there is none."""
        frames = {k: pd.DataFrame(v[:, :-1], columns=FIELDS[:-1]) for k, v in self._values.items()}
        return pd.concat(frames, names=["term", "method", "run"])

    @property
    def failures(self) -> pd.Series:
        """The error of each run that failed, by its number."""
        return pd.Series(self._errors, dtype=str, name="error").rename_axis("run")

    def data(self, i: int) -> Any:
        """The simulated data of run i."""
        return self._study.data(require_whole("The run", i, 0, self.runs - 1))

    def result(self, i: int) -> Any:
        """Repeat run i: what the analysis returns, with any warnings, or else its error raised."""
        return self._study.result(require_whole("The run", i, 0, self.runs - 1))

    def notes(self) -> list[str]:
        """What a reader should know: the runs that failed, warned or gave no interval."""
        notes = [*self._notes, *_by_kind(self._errors.items(), self.runs, "failed")]
        gaps: dict[tuple[int, ...], list[str]] = {}
        for (term, method), values in self._values.items():
            missing = np.flatnonzero(~_has_interval(values)).tolist()
            if runs := tuple(i for i in missing if i not in self._errors):
                gaps.setdefault(runs, []).append(
                    f"{term} ({method})" if len(self.methods) > 1 else term
                )
        for runs, names in gaps.items():
            notes.append(f"{_counted(runs, self.runs)} gave no interval for {listing(names)}.")
        if gaps or self._errors:
            notes.append("Coverage, width and power are among the runs that gave an interval.")
        infinite = [term for (term, _), v in self._values.items() if np.isinf(v[:, 0]).any()]
        if infinite:
            notes.append(
                Message(
                    f"Some estimates of {listing(dict.fromkeys(infinite))} are infinite⟦ (see "
                    "n_infinite)|⟧. Their intervals count, but the bias is that of the finite "
                    "ones."
                )
            )
        return notes + _by_kind(self._warnings, self.runs, "warned")

    def view(self) -> View:
        """The table as it is printed."""
        several = len(self.methods) > 1
        rows = [
            [
                term,
                *[method] * several,
                f"{row.truth:.4g}",
                f"{row.coverage:.3f} ± {row.coverage_error:.3f}",
                _with_error(row.bias, row.bias_error),
                _with_error(row.width, row.width_error),
                f"{row.power:.3f} ± {row.power_error:.3f}",
                f"{row.n_intervals:,}",
            ]
            for (term, method), row in zip(self._values, self.summary().itertuples(), strict=True)
        ]
        measures = ["truth", "coverage", "bias", "median width", "power", "intervals"]
        title = f"Coverage of {100 * self.level:g}% intervals"
        lines = [
            f"{self.runs:,} simulated data sets {self._facts}; seed {self.seed}",
            "After ± is one Monte Carlo standard error",
        ]
        title += "" if several else f" ({self.methods[0]})"
        return View(title, lines, ["term", *["method"] * several, *measures], rows, self.notes())


def _has_interval(values: Array) -> Any:
    return ~np.isnan(values[:, 1:3]).any(axis=1)


def _performance(values: Array, truth: float, n_failed: int) -> dict[str, float]:
    """One term under one method, from its values by (run, FIELDS)."""
    estimates = values[:, 0]
    _, low, high, null = values[_has_interval(values)].T
    with np.errstate(invalid="ignore"):
        widths = np.where(low == high, 0, high - low)
    measures = {
        "coverage": _mean((low <= truth) & (truth <= high)),
        "bias": _mean(estimates[np.isfinite(estimates)] - truth),
        "width": _median(widths),
        "power": _mean(((null < low) | (high < null))[~np.isnan(null)]),
    }
    row = {"truth": truth}
    for name, (value, error) in measures.items():
        row |= {name: value, f"{name}_error": error}
    return row | {
        "too_low": _mean(high < truth)[0],
        "too_high": _mean(low > truth)[0],
        "n_intervals": len(low),
        "n_failed": n_failed,
        "n_no_interval": len(values) - len(low) - n_failed,
        "n_infinite": int(np.isinf(estimates).sum()),
    }


def _mean(values: Array) -> tuple[float, float]:
    """The mean, and its standard error; for a share p, that is √(p(1 − p) / runs)."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else math.nan), math.nan
    return float(values.mean()), float(values.std() / math.sqrt(len(values)))


def _median(values: Array) -> tuple[float, float]:
    """The median, and its standard error from the order statistics that bracket it."""
    if len(values) < 2:
        return _mean(values)
    # The share of values under the true median has a standard error of 1 / (2√runs).
    shares = 0.5 + np.array([-1, 1]) / math.sqrt(max(len(values), 4))
    low, high = np.quantile(values, shares, method="nearest").tolist()
    return float(np.median(values)), (high - low) / 4


def _with_error(value: float, error: float) -> str:
    return f"{number(value, 10 * error)} ± {number(error, 10 * error)}"


def _counted(runs: Sequence[int], total: int) -> str:
    first = ", ".join(map(str, runs[:5])) + (", ..." if len(runs) > 5 else "")
    return f"{len(runs):,} of {total:,} runs (numbered {first})"


def _by_kind(messages: Iterable[tuple[int, str]], total: int, verb: str) -> list[str]:
    """A sentence for each of the commonest messages; those that differ in numbers are one."""
    kinds: dict[str, dict[int, str]] = {}
    for i, text in messages:
        kinds.setdefault(re.sub(r"[-+]?(\d[\d,.]*|inf)", "", text), {}).setdefault(i, text)
    ranked = sorted(kinds.values(), key=len, reverse=True)
    notes = [
        f"{_counted(list(kind), total)} {verb}, the first with: {next(iter(kind.values()))}"
        for kind in ranked[:_SHOWN]
    ]
    if rest := sorted({i for kind in ranked[_SHOWN:] for i in kind}):
        notes.append(f"{_counted(rest, total)} {verb} in other ways.")
    return notes
