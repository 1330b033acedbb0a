"""The report: one page for a reader who has neither the data nor Python."""

import shlex
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from zipfile import is_zipfile

from markupsafe import Markup

from bootjack.bayes import readings
from bootjack.bayes.defaults import default_likelihood
from bootjack.bayes.readings.implied import ImpliedPrior
from bootjack.display.bayes_text import Page
from bootjack.display.html import Section, as_page, picture
from bootjack.display.intervals import intervals_size
from bootjack.display.text import View, interval_name
from bootjack.errors import BootjackError, BootjackWarning
from bootjack.inference.row import Row
from bootjack.reports import pictures
from bootjack.reports.readings import form_of
from bootjack.reports.tables import ResultTable
from bootjack.reports.views import MODELS_OWN, Intervals
from bootjack.run.replicates import Replicates
from bootjack.saving.files import FilePath, replacing, require_output
from bootjack.saving.recipes import python_lines, recipe_of
from bootjack.saving.runs import versions
from bootjack.saving.values import encode, keywords, omits

MOST_ROWS, MOST_INTERVALS, MOST_HISTOGRAMS, MOST_PRIORS = 2000, 50, 36, 6
_READING = (4.6, 3.3)  # inches, for two abreast
_PANEL = (3.9, 2.9)  # inches, so that text keeps its size three abreast or on a phone


def report(
    tables: Sequence[ResultTable],
    path: FilePath | None,
    implied_prior: str | Sequence[str] | None,
    command: Sequence[str] | None = None,
) -> str:
    """One self-contained HTML page, which is also written, whole or not at all, to any `path`."""
    main, *others = tables
    boot, view, asked = main._stored, main.view(), main._intervals
    if boot is None or not isinstance(view, View):
        raise BootjackError("A page starts with a bootstrap. Put one first.")
    if path is not None and (target := require_output(path)).is_file() and is_zipfile(target):
        raise BootjackError(f"{str(path)!r} holds a saved run or data. Choose another name.")
    rows, level = asked.rows(boot), asked.level
    results = _results(boot, view, rows, level)
    reading = [_reading(view, asked), *results.paragraphs]
    with warnings.catch_warnings(action="ignore", category=BootjackWarning):  # the page has them
        priors = _priors(boot, implied_prior)
    sections = [
        replace(results, heading="Results", paragraphs=reading),
        *map(_extra, others),
        _replicates(boot, rows, level),
        *priors,
        _repeating(boot, asked, command),
    ]
    page = as_page(view.title, view.lines, sections)
    if path is not None:
        with replacing(path) as file:
            file.write(page.encode())
    return page


def _reading(view: View, asked: Intervals) -> str:
    covered = "every true value at once" if asked.simultaneous else "the true value"
    beside = (
        " The model's own figures come from a formula, with no resampling. Where they differ much "
        "from the bootstrap's, the formula's assumptions are in doubt."
    )
    return (
        "The estimate comes from the data as they are. The standard error is how far it would "
        "typically move with a new sample. Intervals like these are meant to contain "
        f"{covered} in {100 * asked.level:.10g}% of samples."
    ) + (beside if MODELS_OWN[0] in view.header else "")


def _only_first(most: int, count: int, what: str) -> list[str]:
    return [f"{what} the first {most:,} of the {count:,} terms."] if count > most else []


def _results(boot: Replicates, view: View, rows: list[Row], level: float) -> Section:
    drawn = rows[:MOST_INTERVALS]
    draw = partial(pictures.draw_intervals, boot, drawn, level)
    description = f"Each estimate with its {interval_name(level)}"
    return Section(
        paragraphs=_only_first(MOST_ROWS, len(rows), "The table has")
        + _only_first(MOST_INTERVALS, len(rows), "The plot shows"),
        view=replace(view, rows=view.rows[:MOST_ROWS]),
        pictures=[picture(description, intervals_size(len(drawn)), draw)],
    )


def _replicates(boot: Replicates, rows: list[Row], level: float) -> Section:
    meaning = (
        "A replicate is the estimate computed again from a resample of the data. Their spread "
        "gives the standard error and the interval."
    )
    drawings = [
        picture(
            f"The replicates of {boot.names[j]}",
            _PANEL,
            partial(pictures.draw_replicates, boot, j, row, level),
        )
        for j, row in enumerate(rows[:MOST_HISTOGRAMS])
    ]
    limit = _only_first(MOST_HISTOGRAMS, len(rows), "These are")
    return Section("Replicates", [meaning, *limit], pictures=drawings)


def prior_of(boot: Replicates, term: str) -> ImpliedPrior:
    return readings.implied_prior(boot, term, None, "spline", None, None)


def _priors(boot: Replicates, named: str | Sequence[str] | None) -> list[Section]:
    """A term that was asked for must have a prior. Of another, the page says why it has none."""
    remarks = []
    if named is not None:
        found = [prior_of(boot, term) for term in ([named] if isinstance(named, str) else named)]
    else:
        found = []
        terms = [t for t in boot.names if t.split(":")[-1] != "Intercept"] or list(boot.names)
        for term in terms[:MOST_PRIORS]:
            try:
                if default_likelihood(boot, term) is not None:
                    found.append(prior_of(boot, term))
            except BootjackError as error:
                remarks.append(f"{term}: {error}")
        if found and len(terms) > MOST_PRIORS:
            remarks.append(f"These are for the first {MOST_PRIORS} of {len(terms):,} terms.")
    if not (found or remarks):
        return []
    return [Section("Implied priors", remarks), *(_explained(p.view(), p) for p in found)]


def _extra(table: ResultTable) -> Section:
    view, boot, asked = table.view(), table._stored, table._intervals
    if isinstance(view, Page):
        return replace(_explained(view, table._reading), heading=form_of(table._reading).heading)
    if boot is None:
        return Section(view.title, view.lines, view=view)
    return replace(_results(boot, view, asked.rows(boot), asked.level), heading=view.title)


def _explained(page: Page, result: Any) -> Section:
    """A Bayes result in its own words and pictures."""
    drawings = [
        picture(description.format(result), _READING, partial(result.plot, **options))
        for description, options in form_of(result).pictures.items()
    ]
    return Section(body=Markup(page.html()), pictures=drawings)


def _repeating(boot: Replicates, asked: Intervals, command: Sequence[str] | None) -> Section:
    packages = " and ".join(f"{name} {version}" for name, version in versions().items())
    heading, made = "How to repeat it", f"This page was made with {packages}."
    if command is not None:
        return Section(heading, [made], code=[shlex.join(command)])
    if (recipe := recipe_of(boot)) is None:
        return Section(heading, [f"The replicates came from another tool. {made}"])
    usual = Intervals()._asdict()
    changed = {k: encode(each) for k, each in asked._asdict().items() if each != usual[k]}
    code = python_lines(recipe, boot.n_resamples, boot.provenance.seed)
    code.append(f"boot.summary({', '.join(keywords(changed))})")
    how = "Read the data into the variable “data”, and run this Python."
    if any(omits({"dict": call.arguments}) for call in recipe.calls):
        how += " Each “...” stands for a function or values that you must supply."
    return Section(heading, [f"{how} {made}"], code=code)
