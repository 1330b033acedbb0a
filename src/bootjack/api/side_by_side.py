"""Five kinds of interval for one fit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bootjack.api.results import Bootstrap
from bootjack.display.shown import Shown
from bootjack.display.text import View, number
from bootjack.errors import BootjackError, Message
from bootjack.models.fitting import Fitting

_COLUMNS = ["estimate", "std_error", "conf_low", "conf_high"]


@dataclass(frozen=True, eq=False, repr=False)
class SideBySide(Shown):
    """Model, robust, parametric, case and jackknife intervals. Make one with `Fit.side_by_side`.

    Attributes:
        level: The confidence level.
        seed: The `rng` that repeats the two bootstraps.

    Examples:
        >>> fit = bj.linear("foodexp ~ income", pd.read_csv("examples/data/engel.csv"))
        >>> fit.side_by_side(199, rng=1).summary().loc["income"].index.tolist()
        ['model', 'robust', 'parametric', 'case', 'jackknife']
    """

    level: float
    seed: int
    _title: str
    _lines: tuple[str, ...]
    _tables: dict[str, pd.DataFrame]
    _notes: tuple[str, ...]

    def summary(self) -> pd.DataFrame:
        """The estimate, standard error and limits, indexed by term and method."""
        stacked = pd.concat(self._tables, names=["method"]).swaplevel()
        return stacked.loc[self._tables["model"].index]

    def notes(self) -> list[str]:
        """What a reader should know, including any method that is left out and why."""
        return list(self._notes)

    def view(self) -> View:
        """The table as it is printed."""
        rows = []
        for term, estimate in self._tables["model"]["estimate"].items():
            _, errors, lows, highs = np.array([t.loc[term] for t in self._tables.values()]).T
            scale = min((error for error in errors if error > 0), default=np.nan)
            limits = zip(lows, highs, strict=True)
            intervals = [f"({number(low, scale)}, {number(high, scale)})" for low, high in limits]
            rows.append([term, number(estimate, scale), *intervals])
            rows.append(["  std error", "", *(number(error, scale) for error in errors)])
        return View(
            self._title, self._lines, ["term", "estimate", *self._tables], rows, self._notes
        )


def side_by_side(
    fitting: Fitting,
    summary: Callable[[str], pd.DataFrame],
    bootstrap: Callable[[str], Bootstrap],
    level: float,
    seed: int,
) -> SideBySide:
    """Every method that applies to a fit, given its tables by vcov and its bootstraps by scheme."""
    clustered = fitting.design.clustered
    vcov = "cluster" if clustered else "hc1"
    tables, case = {"model": summary("model"), "robust": summary(vcov)}, bootstrap("case")
    notes, boots = list(fitting.notes), {}
    if clustered:
        notes.append("The model's own interval ignores the clusters; the others respect them.")
    try:
        boots["parametric"] = bootstrap("parametric")
    except BootjackError as error:  # the options passed above, so it is the fit that does not suit
        notes.append(Message(f"The parametric interval is left out. {Message(error).marked}"))
    rules = []
    for name, boot in (boots | {"case": case}).items():
        tables[name] = boot.summary(level)
        rules.append(f"{name}: {', '.join(tables[name]['method'].unique())}")
        own = boot._stored.notes(boot._stored.rows(level, "auto", "two-sided", False))
        notes += [f"{name.title()} bootstrap: {note}" for note in own if note not in notes]
    try:
        jackknife = case.summary(level, "jackknife")
    except BootjackError as error:
        notes.append(Message(f"The jackknife is left out. {Message(error).marked}"))
    else:
        known = case._stored.calibrations("jackknife")
        errors = [None if each.rests_on else each.jackknife_se for each in known]
        tables["jackknife"] = jackknife.assign(std_error=np.array(errors, float))
    lines = (
        "; ".join(fitting.facts),
        f"{case.n_resamples:,} replicates in each bootstrap; seed {seed}",
        f"{100 * level:g}% intervals (robust: {vcov}; {'; '.join(rules)})",
    )
    tables = {name: table[_COLUMNS] for name, table in tables.items()}
    return SideBySide(level, seed, fitting.title, lines, tables, tuple(notes))
