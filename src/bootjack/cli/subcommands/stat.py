"""`stat`, whose words name built-in statistics of columns."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Collection, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import bootjack as bj
from bootjack.cli.options import levels_in
from bootjack.cli.request import FILE, READING, Analysis, Request, Subcommand, flag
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
_CODE = re.compile(r"[(\[`'\"]")  # within an expression, a comma may separate arguments
_LISTED = "\n".join(
    textwrap.fill(
        f"  {' '.join([name.replace('_', '-'), *map(str.upper, each.columns)]):<35} {each.about}",
        76,
        subsequent_indent=" " * 38,
    )
    for name, each in bj.STATISTICS.items()
)
_HELP = f"""{FILE}

\b
STATISTIC is a percentile such as p90, or one of these, of each COLUMN or each pair of them:
{_LISTED}

A COLUMN may be an expression, such as 'log(y + 1)'. With none, all the file's are used. Columns
joined by commas are models to compare (f1 y old,new) or a matrix (correlation a,b,c); give each
class's probabilities as cat=p_cat,dog=p_dog,fox=p_fox.

Several statistics share their resamples. Join those of the same columns with commas, and start
others after a lone +."""


def _prepare(request: Request) -> Analysis:
    asked = _asked(request)
    if all(columns for _, columns in asked):
        parts = (part for word in request.columns for part in re.split("[,=]", word))
        data = request.read(request.file, *parts)
    else:
        data = bj.open_table(request.file, **request.given(READING))
    statistics = [
        each
        for name, columns in asked
        for each in _of_columns(name, [_spec(word, data.columns) for word in columns], request)
    ]
    return Analysis(data, partial(bj.bootstrap, data, statistics, **request.given(_ROWS)))


def _spec(word: str, names: Collection[str]) -> Any:
    """A column; a list of them, as in a,b; or one for each class, as in cat=a,dog=b."""
    if word in names or "," not in word or _CODE.search(word):
        return word
    parts = [each.strip() for each in word.split(",")]
    pairs = [re.split("(?<![<>=!])=(?!=)", each, maxsplit=1) for each in parts]
    if len({each[0] for each in pairs}) < len(parts):
        raise BootjackError(f"{word!r} names something twice. Name each once.")
    return dict(pairs) if all(len(each) == 2 for each in pairs) else parts


def _asked(request: Request) -> list[tuple[str, list[str]]]:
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
    known = bj.STATISTICS
    for name, _ in asked:
        if name not in known and not _PERCENTILE.fullmatch(name):
            raise unknown("statistic", name, [each.replace("_", "-") for each in known])
    for option in request.given(option for each in known.values() for option in each.options):
        owners = [name for name, each in known.items() if option in each.options]
        if not any(name in owners for name, _ in asked):
            named = " or ".join(owners).replace("_", "-")
            raise BootjackError(f"{flag(option)} is for the statistic {named}. Leave it out.")
    return asked


def _of_columns(name: str, columns: Sequence[Any], request: Request) -> list[bj.stats.Statistic]:
    percentile = _PERCENTILE.fullmatch(name)
    maker = bj.stats.REGISTRY["quantile" if percentile else name]
    width, whole = maker.n_columns, len(columns) <= 1 and all(type(c) is list for c in columns)
    if len(columns) % width and not whole:
        wanted = "columns in pairs" if width == 2 else "more columns"
        raise BootjackError(
            f"The statistic {name} needs {wanted} after it, and has {listing(columns)}."
        )
    choices = [request.given(maker.options)]
    if "q" in maker.options:  # each level makes a statistic of its own
        levels = [float(f"{percentile[1]}e-2")] if percentile else levels_in(request.q)
        choices = [choices[0] | {"q": q} for q in levels]
    starts = range(0, len(columns) or 1, width)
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
