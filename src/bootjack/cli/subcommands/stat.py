"""`stat`, whose words name built-in statistics of columns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import bootjack as bj
from bootjack.cli.options import levels_in
from bootjack.cli.request import FILE, Analysis, Request, Subcommand, flag
from bootjack.errors import BootjackError, listing, unknown

_PERCENTILE = re.compile(r"p(100|\d\d?(?:\.\d+)?)", re.ASCII)
_ROWS = (
    "cluster",
    "strata",
    "weights",
    "frequency",
    "missing",
    "compare",
    "base",
    "contrast",
    "by",
)
_HELP = f"""{FILE}

STATISTIC is mean, sum, proportion, var, sd, median, trimmed-mean, winsorized-mean, quantile (with
--q) or a percentile such as p90, of each COLUMN; or ratio, covariance, correlation or auc, of each
pair of them. A COLUMN may be an expression, such as 'log(y + 1)'.

Several statistics share their resamples. Join those of the same columns with commas, and start
others after a lone +."""


def _prepare(request: Request) -> Analysis:
    statistics, data = _statistics(request), request.read(request.file)
    return Analysis(data, partial(bj.bootstrap, data, statistics, **request.given(_ROWS)))


def _statistics(request: Request) -> list[bj.stats.Statistic]:
    """Such as `mean,p90 a b + ratio a b`: each statistic of each column, or of each pair."""
    words = [request.statistic, *request.columns]
    groups = [list(group) for plus, group in groupby(words, "+".__eq__) if not plus]
    if "+" in (words[0], words[-1]):
        raise BootjackError("A lone + goes between statistics, as in: mean a + ratio b c.")
    asked = [
        (name.strip().replace("-", "_"), columns)
        for names, *columns in groups
        for name in names.split(",")
    ]
    made = [each for name, columns in asked for each in _of_columns(name, columns, request)]
    known = bj.stats.REGISTRY
    for option in request.given(option for each in known.values() for option in each.options):
        owners = [name for name, each in known.items() if option in each.options]
        if not any(name in owners for name, _ in asked):
            named = " or ".join(owners).replace("_", "-")
            raise BootjackError(f"{flag(option)} is for the statistic {named}. Leave it out.")
    return made


def _of_columns(name: str, columns: Sequence[str], request: Request) -> list[bj.stats.Statistic]:
    known, percentile = bj.stats.REGISTRY, _PERCENTILE.fullmatch(name)
    if (maker := known.get("quantile" if percentile else name)) is None:
        raise unknown("statistic", name, [each.replace("_", "-") for each in known])
    if not columns or len(columns) % (width := maker.n_columns):
        wanted = {1: "a column", 2: "columns in pairs"}.get(maker.n_columns, "more columns")
        found = f"has {listing(columns)}" if columns else "has none"
        raise BootjackError(f"The statistic {name} needs {wanted} after it, and {found}.")
    choices = [request.given(maker.options)]
    if "q" in maker.options:  # each level makes a statistic of its own
        levels = [float(f"{percentile[1]}e-2")] if percentile else levels_in(request.q)
        choices = [choices[0] | {"q": q} for q in levels]
    starts = range(0, len(columns), width)
    return [maker.make(*columns[i : i + width], **each) for i in starts for each in choices]


STAT = Subcommand(
    "stat",
    "Means, quantiles, ratios and other statistics of columns.",
    _HELP,
    ("file", "statistic", "columns"),
    {"runs", "stat", "event"},
    [
        "engel.csv mean foodexp --implied-prior --save run.bj",
        "randhie.csv mean,median,p90 mdvis --compare idp",
        "engel.csv ratio foodexp income + sd income",
        "randhie.csv mean 'log(mdvis + 1)' --prior 'normal(1.0, 0.05)'",
    ],
    _prepare,
)
