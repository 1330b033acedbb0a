"""The words after `stat FILE`, as built-in statistics."""

import re
from collections.abc import Sequence
from itertools import groupby

from bootjack import stats
from bootjack.cli.request import Request, flag
from bootjack.errors import BootjackError, listing, unknown
from bootjack.stats.statistic import BY_NAME

_PERCENTILE = re.compile(r"p(100|\d\d?(?:\.\d+)?)", re.ASCII)
_OPTIONS = {"q": ("quantile",), "trim": ("trimmed_mean",), "event": ("proportion", "auc")}


def statistics_of(request: Request) -> list[stats.Statistic]:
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
    for option in request.given(_OPTIONS):
        if not any(name in _OPTIONS[option] for name, _ in asked):
            owners = " or ".join(_OPTIONS[option]).replace("_", "-")
            raise BootjackError(f"{flag(option)} is for the statistic {owners}. Leave it out.")
    return made


def _of_columns(name: str, columns: Sequence[str], request: Request) -> list[stats.Statistic]:
    percentile = _PERCENTILE.fullmatch(name)
    if not (percentile or name == "quantile" or name in BY_NAME):
        known = [each.replace("_", "-") for each in (*BY_NAME, "quantile")]
        raise unknown("statistic", name, known)
    width = len(BY_NAME[name].columns) if name in BY_NAME else 1
    if not columns or len(columns) % width:
        wanted = "a column" if width == 1 else "columns in pairs"
        found = f"has {listing(columns)}" if columns else "has none"
        raise BootjackError(f"The statistic {name} needs {wanted} after it, and {found}.")
    if name not in BY_NAME:
        levels = [float(f"{percentile[1]}e-2")] if percentile else _levels(request.q)
        return [stats.quantile(column, q=q) for column in columns for q in levels]
    options = request.given(option for option, owners in _OPTIONS.items() if name in owners)
    make = getattr(stats, name)
    return [make(*columns[i : i + width], **options) for i in range(0, len(columns), width)]


def _levels(texts: Sequence[str] | None) -> list[float]:
    try:
        levels = [float(each) for text in texts or () for each in text.split(",")]
    except ValueError:
        levels = []
    if not levels or not all(0 <= level <= 1 for level in levels):
        raise BootjackError("A quantile needs levels from 0 to 1, as in --q 0.9 or --q 0.1,0.9.")
    return levels
