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
from bootjack.display.curves import CURVE_SIZE
from bootjack.display.forest import panel
from bootjack.display.html import Section, as_page, picture
from bootjack.display.scales import scales
from bootjack.display.text import View, interval_name
from bootjack.errors import BootjackError, BootjackWarning
from bootjack.reports import findings, pictures
from bootjack.reports.readings import form_of
from bootjack.reports.sources import program
from bootjack.reports.tables import ResultTable
from bootjack.reports.views import MODELS_OWN, Intervals
from bootjack.run.replicates import Replicates
from bootjack.saving.files import FilePath, replacing, require_output
from bootjack.saving.runs import versions
from bootjack.saving.values import encode, keywords

MOST_ROWS, MOST_INTERVALS, MOST_HISTOGRAMS, MOST_PRIORS = 2000, 50, 36, 6
_READING = (4.6, 3.3)  # inches, for two abreast
_PANEL = (3.9, 2.9)  # inches, so that text keeps its size three abreast or on a phone


def report(
    tables: Sequence[ResultTable],
    path: FilePath | None,
    implied_prior: str | Sequence[str] | None,
    command: Sequence[str] | None = None,
    title: str | None = None,
) -> str:
    """One self-contained HTML page, which is also written, whole or not at all, to any `path`."""
    main, *others = tables
    boot, view, asked = main._stored, main.view(), main._intervals
    if boot is None or not isinstance(view, View):
        raise BootjackError("A page starts with a bootstrap. Put one first.")
    if path is not None and (target := require_output(path)).is_file() and is_zipfile(target):
        raise BootjackError(f"{str(path)!r} holds a saved run or data. Choose another name.")
    with warnings.catch_warnings(action="ignore", category=BootjackWarning):  # the page has them
        priors = _priors(boot, implied_prior)
    methods = [view.title, *view.lines, _reading(view, asked)]
    sections = [
        *_findings(main),
        replace(_results(main), heading="Results"),
        *map(_extra, others),
        Section("Methods", methods, parts=[_replicates(boot, asked)], folded=True),
        *priors,
        replace(_repeating(main, command), folded=True),
    ]
    page = as_page(title or view.title, view.lines[:1], sections)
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


def _judged(table: ResultTable) -> tuple[Replicates, View, list[float], list[int | None]]:
    """A table's bootstrap, its view, the nulls that it tests and the side of each that it finds."""
    boot, view, frame = table._stored, table.view(), table.summary()
    assert boot is not None
    assert isinstance(view, View)
    nulls = list(frame.get("null", boot.nulls))
    return boot, view, nulls, findings.sides(frame, nulls, table._intervals.level)


def _findings(table: ResultTable) -> list[Section]:
    boot, view, nulls, sides = _judged(table)
    if not (tested := findings.headline_terms(boot.terms, nulls)):
        return []
    adjusted = "p_adjusted" in table.summary()
    meaning = findings.meaning(len(tested), table._intervals, adjusted=adjusted)
    verdicts = findings.verdicts(boot.terms, tested, view, nulls, sides)
    return [Section("What the data show", [meaning], verdicts=verdicts)]


def _results(table: ResultTable) -> Section:
    """The intervals drawn and then tabled, with the contrasts first."""
    boot, view, nulls, sides = _judged(table)
    if pictures.is_curve(boot):
        asked = table._intervals
        draw = partial(pictures.draw_curve, boot, asked.rows(boot), asked.level)
        curve = picture("The predictions as a curve, with their intervals", CURVE_SIZE, draw)
        return Section(pictures=[curve], view=view)
    order = findings.contrasts_first(boot.terms)
    drawn = order[:MOST_INTERVALS]
    terms = [boot.terms[j] for j in drawn]
    values = table.summary()[["estimate", "conf_low", "conf_high"]].to_numpy(float)[drawn]
    names = findings.plain_names(boot.terms)
    texts = [[names[j], view.rows[j][1], view.rows[j][3]] for j in drawn]
    clear = [bool(sides[j]) for j in drawn]
    axes = scales(values, [nulls[j] for j in drawn], [term.unit for term in terms])
    key = (
        f"Each dot is an estimate, on its {interval_name(table._intervals.level)}. A dotted line "
        "marks no effect, and an interval that clearly misses it is blue."
    )
    return Section(
        paragraphs=[
            key,
            *_only_first(MOST_ROWS, len(order), "The table has"),
            *_only_first(MOST_INTERVALS, len(order), "The plot shows"),
        ],
        forest=[panel(each, values, texts, clear, terms[each.rows[0]].percent) for each in axes],
        view=replace(view, rows=[view.rows[j] for j in order[:MOST_ROWS]]),
    )


def _replicates(boot: Replicates, asked: Intervals) -> Section:
    rows, level = asked.rows(boot), asked.level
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
    return Section("", [meaning, *limit], pictures=drawings)


def prior_of(boot: Replicates, term: str) -> ImpliedPrior:
    return readings.implied_prior(boot, term, None, "spline", None, None)


def _priors(boot: Replicates, named: str | Sequence[str] | None) -> list[Section]:
    """A term that was asked for must have a prior. Of another, the page says why it has none."""
    remarks = []
    if named is not None:
        found = [prior_of(boot, term) for term in ([named] if isinstance(named, str) else named)]
    else:
        found = []
        terms = [t for t in boot.names if not findings.is_intercept(t)] or list(boot.names)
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
    parts = [_explained(each.view(), each) for each in found]
    return [Section("Implied priors", remarks, parts=parts, folded=named is None)]


def _extra(table: ResultTable) -> Section:
    view, boot = table.view(), table._stored
    if isinstance(view, Page):
        return replace(_explained(view, table._reading), heading=form_of(table._reading).heading)
    if boot is None:
        return Section(view.title, view.lines, view=view)
    return replace(_results(table), heading=view.title)


def _explained(page: Page, result: Any) -> Section:
    """A Bayes result in its own words and pictures."""
    drawings = [
        picture(description.format(result), _READING, partial(result.plot, **options))
        for description, options in form_of(result).pictures.items()
    ]
    return Section(body=Markup(page.html()), pictures=drawings)


def _repeating(table: ResultTable, command: Sequence[str] | None) -> Section:
    packages = " and ".join(f"{name} {version}" for name, version in versions().items())
    heading, made = "How to repeat it", f"This page was made with {packages}."
    if command is not None:
        return Section(heading, [made], code=[shlex.join(command)])
    assert table._stored is not None
    if (found := program(table._stored)) is None:
        return Section(heading, [f"The replicates came from another tool. {made}"])
    code, whole = found
    usual = Intervals()._asdict()
    changed = {k: encode(v) for k, v in table._intervals._asdict().items() if v != usual[k]}
    changed |= {"p_values": True} if "p_value" in table.summary() else {}
    changed |= {"adjust": table._fields["adjust"]} if "adjust" in table._fields else {}
    how = "Read the data into the variable “data”, and run this Python."
    if not whole:
        how += " Each “...” stands for a function or values that you must supply."
    code.append(f"print(boot.summary({', '.join(keywords(changed))}))")
    return Section(heading, [f"{how} {made}"], code=code)
