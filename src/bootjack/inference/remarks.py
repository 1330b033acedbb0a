"""The sentences under a summary, each about all the terms that it concerns."""

import math
from collections.abc import Callable, Container, Sequence

from bootjack.errors import Message, listing
from bootjack.inference.boundary import ANDERSON_RUBIN
from bootjack.inference.calibration import Calibration
from bootjack.inference.distribution import is_rounding
from bootjack.inference.row import Row

_MOST = 6  # terms or units named in one sentence

_BY_METHOD = {
    "clopper-pearson": "A share of 0 or 1 does not vary in resamples, so {} has "
    "Clopper–Pearson limits.",
    "jeffreys": "With so few events or non-events, {} has Jeffreys' limits for a proportion.",
    "newcombe": "With so few events or non-events in a group, {} has Newcombe's limits.",
    "poisson": "With so few events, {} has the limits of a Poisson count.",
    "propagated": "A term with few events or none enters {}, so the limits carry that term's own.",
    "profile": "The estimate is infinite, so {} has a profile-likelihood limit.",
    "edge": Message(
        "No replicate passes the estimate on one side, as with a maximum, so {} has no limit "
        "there. ⟦scheme='subsample'⟧ can give one, if you know the rate of convergence."
    ),
}


def notes(
    terms: Sequence[str],
    rows: Sequence[Row],
    calibrations: Sequence[Calibration],
    n_resamples: int,
) -> list[str]:
    """What a reader of these rows needs to be told."""
    by_term = dict(zip(terms, rows, strict=True))
    resting = {
        term: calibration.rests_on
        for term, calibration in zip(terms, calibrations, strict=True)
        if calibration.rests_on is not None
    }
    explained = {*resting} | {  # whoever rules out a term's limits says why
        term
        for term, calibration in zip(terms, calibrations, strict=True)
        if calibration.boundary is not None and calibration.boundary.method == "none"
    }
    quantiles = {t for t, each in zip(terms, calibrations, strict=True) if each.kind == "quantile"}
    ordered = (t for t, each in zip(terms, calibrations, strict=True) if each.kind == "ordered")
    disordered = [t for t in ordered if t in explained and by_term[t].method == "none"]

    def sentence(
        text: str, concerns: Callable[[Row], bool], among: Container[str] = by_term
    ) -> str | None:
        names = [t for t in terms if t in among and t not in explained and concerns(by_term[t])]
        return text.format(_subject(names)) if names else None

    infinite = _shares({term: row.n_infinite for term, row in by_term.items()}, n_resamples)
    undefined = _shares({term: row.n_undefined for term, row in by_term.items()}, n_resamples)
    found = [
        infinite
        and f"Infinite replicates: {infinite}. They count in the limits, and the standard error "
        "is half the central 68% range.",
        undefined and f"Undefined replicates: {undefined}. They are left out.",
        sentence(
            "The replicates of {} are undefined past one end of its range, so the default interval "
            "counts them at that end.",
            lambda row: row.n_undefined > 0,
            {term for term, each in zip(terms, calibrations, strict=True) if any(each.lost)},
        ),
        *on_one_unit(resting),
        disordered
        and Message(
            f"No limits: {_subject(disordered)} depends on the order of the rows, which these "
            "resamples do not keep. For a series, use ⟦scheme='block'⟧."
        ),
        *(
            sentence(text, lambda row, name=name: row.method == name)  # type: ignore[misc]
            for name, text in _BY_METHOD.items()
        ),
        sentence(
            "Few units carry {}, so a limit comes from theory, which gives a wider one than the "
            "replicates do.",
            lambda row: " or " in row.method and ANDERSON_RUBIN not in row.method,
        ),
        sentence(
            "The limits of {} allow for weak instruments, by Anderson and Rubin's test.",
            lambda row: ANDERSON_RUBIN in row.method,
        ),
        sentence(
            "Too few units lie beyond the quantile for the data to bound {} at this level.",
            lambda row: row.method == "unbounded",
            quantiles,
        ),
        sentence(
            "At this level {} may lie at the end of its range: it rests on a quantity that may be "
            "0, such as a denominator, or on a term with no limit.",
            lambda row: row.method == "unbounded",
            by_term.keys() - quantiles,
        ),
        sentence(
            "No variation: {} has the same value in every replicate, which says nothing of values "
            "that the sample missed. So the default is to give no limits.",
            _constant,
            by_term.keys() - quantiles,
        ),
        sentence(
            "No variation: {} stays within a run of tied values in every replicate. The interval "
            "is that one value, which can still be wrong, and it hides any shift smaller than the "
            "gaps between values. A mean, or the share above a cut-off, would show one.",
            lambda row: _constant(row) and row.method != "pairwise",  # a rank may well be certain
            quantiles,
        ),
        sentence(
            "The estimate is infinite, so the replicates give {} no finite limit.",
            lambda row: row.method == "none" and math.isinf(row.estimate),
        ),
        sentence(
            "Too few replicates or jackknife values are finite, so {} has no limits.",
            lambda row: row.method == "none" and math.isfinite(row.estimate) and not _constant(row),
        ),
        sentence(
            "A limit of {} lies at or past the most extreme replicate, so it is rough. "
            "More replicates help, unless the units are very few.",
            lambda row: row.at_extreme and not _constant(row),
        ),
    ]
    return [note for note in found if note]


def _constant(row: Row) -> bool:
    equal = is_rounding(row.std_error, row.estimate) and not row.n_infinite
    return equal and row.method not in (*_BY_METHOD, "unbounded")


def _subject(names: Sequence[str]) -> str:
    return ("each of " if len(names) > 1 else "") + listing(names, _MOST)


def _shares(counts: dict[str, int], n_resamples: int) -> str:
    """Such as "12 of 999 (1.2%) for 'a', 'b'", largest first."""
    by_count: dict[int, list[str]] = {}
    for term, count in counts.items():
        if count:
            by_count.setdefault(count, []).append(term)
    ordered = sorted(by_count.items(), reverse=True)
    parts = [
        f"{count:,} of {n_resamples:,} ({100 * count / n_resamples:.3g}%) "
        f"for {listing(names, _MOST)}"
        for count, names in ordered[:_MOST]
    ]
    if rest := sum(len(names) for _, names in ordered[_MOST:]):
        parts.append(f"fewer for {rest:,} more")
    return "; ".join(parts)


def on_one_unit(units: dict[str, str]) -> list[str]:
    """Notes on terms that have no standard error, given the unit on which each rests."""
    by_unit: dict[str, list[str]] = {}
    for term, unit in units.items():
        by_unit.setdefault(unit, []).append(term)
    groups = [([unit], terms) for unit, terms in by_unit.items()]
    if len(groups) > 3:
        groups = [(list(by_unit), list(units))]
    return [
        f"No standard error or limits: {_subject(terms)} rests on one unit "
        f"({listing(labels, _MOST)}), and is undefined without it."
        for labels, terms in groups
    ]
