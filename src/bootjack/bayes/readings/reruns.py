"""How much an implied prior changes with a new seed, or on a data set that the scheme draws."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bootjack.arrays import Codes
from bootjack.bayes.readings.directions import Quotient
from bootjack.data.units import Units
from bootjack.engine import blas
from bootjack.errors import BootjackError
from bootjack.models.coefficients import Coefficients
from bootjack.models.fitting import Fitting
from bootjack.models.model import estimate
from bootjack.run import drawing
from bootjack.run.derived import Derived
from bootjack.run.estimator import Estimator
from bootjack.run.replicates import Replicates
from bootjack.run.resamples import drawn_units, repeated_rows, rows_of
from bootjack.run.run import Run
from bootjack.schemes.streams import choose_seed
from bootjack.stats.calls import Selector
from bootjack.stats.estimator import Statistics

POINTS = 41


def median_difference(original: Quotient, others: Iterable[Quotient]) -> tuple[float, int]:
    """The median RMS difference between centred log priors, and how many could be compared."""
    differences = np.array([_difference(original, other) for other in others])
    known = differences[~np.isnan(differences)]
    return (float(np.median(known)) if len(known) else np.nan), len(known)


def _difference(original: Quotient, other: Quotient) -> float:
    """Over the overlap of the central 95% ranges, unless that is under a quarter of the first."""
    first, second = original.density.sample.span, other.density.sample.span
    low, high = max(first[0], second[0]), min(first[1], second[1])
    if high - low < np.ptp(first) / 4:
        return np.nan
    theta = np.linspace(low, high, POINTS)
    discrete = [each.grid for each in (original, other) if each.density.discrete]
    if discrete:
        theta = discrete[0][(discrete[0] >= low) & (discrete[0] <= high)]
    gap = original.log(theta) - other.log(theta)
    gap = gap[~np.isnan(gap)]
    return float(gap.std()) if len(gap) >= 3 else np.nan


Data: TypeAlias = Callable[[], Any]  # gives the data set, in the user's own type


def require_repeatable(boot: Replicates) -> None:
    source = boot.live("The check of data dependence")
    while isinstance(source, Derived):
        source = source.parent
    own_sampler = getattr(source.run.scheme, "sampler", None) is not None
    if isinstance(source, Statistics):
        request, names = source.request, source.run.rows.source.names
        columns = [spec for each in request.built_in for spec in each.columns]
        options = [
            spec for spec in (request.compare, *request.options.values()) if spec is not None
        ]
        if not all(isinstance(spec, str | None) for spec in columns) or not all(
            isinstance(spec, str) and spec in names for spec in options
        ):
            raise BootjackError(
                "Separate arrays cannot follow the rows into a new data set. Put them in the "
                "frame, and give bj.bootstrap their names."
            )
    elif not isinstance(source, Coefficients) or own_sampler:
        raise BootjackError(
            "The check of data dependence is for statistics, a model's coefficients under a "
            "built-in scheme, and quantities derived from those. Run it on one of them."
        )


def again(boot: Replicates, rng: np.random.Generator, new_data: bool) -> tuple[Replicates, Data]:
    """A run of the same size, and its data."""
    with blas.one_thread():
        source, data = _source(boot.live("The check of data dependence"), rng, new_data)
        draws = drawing.draw(source, 0, drawing.count_for(source, boot.n_resamples))
        return Replicates.of(source, draws, boot.provenance), data


def _source(source: Estimator, rng: np.random.Generator, new_data: bool) -> tuple[Estimator, Data]:
    if isinstance(source, Derived):
        parent, data = _source(source.parent, rng, new_data)
        return Derived(parent, source.derivation, source.terms, source.known), data
    if isinstance(source, Statistics):
        return _statistics(source, rng, new_data)
    assert isinstance(source, Coefficients)
    return _coefficients(source, rng, new_data)


def _drawing_scheme(run: Run) -> Any:
    """The scheme that draws new data. Weights and subsamples are no data set, so rows are drawn."""
    return "case" if run.sampler.fractional or run.sampler.spread != 1 else run.scheme


def _statistics(
    source: Statistics, rng: np.random.Generator, new_data: bool
) -> tuple[Estimator, Data]:
    run, request = source.run, source.request
    execution = replace(run.execution, progress=False)
    data = run.rows.native(*Selector(source.sample, False).whole()[:2])
    if new_data:
        drawing = Statistics(data, request, _drawing_scheme(run), choose_seed(rng), execution)
        data = drawing.resample(0)
    fresh = Statistics(data, request, run.scheme, choose_seed(rng), execution)
    if [term.name for term in fresh.terms] != [term.name for term in source.terms]:
        raise BootjackError("The new data set lacks some of the terms.")
    return fresh, lambda: data


def _coefficients(
    source: Coefficients, rng: np.random.Generator, new_data: bool
) -> tuple[Estimator, Data]:
    run, fitting = source.run, source.original
    execution = replace(run.execution, progress=False)
    if not new_data:
        same = Coefficients(fitting, run.scheme, choose_seed(rng), execution)
        return same, lambda: run.rows.native(repeated_rows(run.rows.units))
    drawing = Coefficients(fitting, _drawing_scheme(run), choose_seed(rng), execution)
    return Coefficients(
        _refit(drawing), run.scheme, choose_seed(rng), execution
    ), lambda: drawing.resample(0)


def _refit(source: Coefficients) -> Fitting:
    """The fit to the first replicate's data, on the same design."""
    run, fitting, model = source.run, source.fitting, source.model
    problem, units = model.problem, fitting.units
    if run.scheme.draws_responses:
        responses = run.batch_of(0)[0].responses
        assert responses is not None
        problem = replace(problem, y=responses[0, :, 0].copy())
    else:
        rows, units = _drawn(run)
        weights = problem.weights[rows]
        if run.units.copies is not None:
            weights = weights / run.units.copies[rows]
        problem = replace(problem.rows(rows), weights=weights * units.n_obs / weights.sum())
    rank, columns = np.array(model.basis.coordinates.shape) // problem.parts
    x = problem.z @ model.basis.coordinates[:rank, :columns]
    x[np.abs(x) < 100 * model.basis.rounding * np.abs(x).max(axis=(0, 1))] = 0
    refitted = estimate(problem.family, x, problem.y, problem.offset, problem.weights, units.n_obs)
    return fitting.with_model(refitted, units)


def _drawn(run: Run) -> tuple[Codes, Units]:
    """The rows of the first replicate, as a data set: a cluster drawn twice is two clusters."""
    units, drawn = run.units, drawn_units(run, 0)
    rows, cluster = (drawn, None) if units.cluster is None else rows_of(drawn, units.cluster)
    return rows, replace(
        units,
        index=pd.RangeIndex(len(rows)),
        cluster=cluster,
        cluster_labels=None if cluster is None else pd.RangeIndex(len(drawn)),
        strata=None if units.strata is None else units.strata[drawn],
        weights=None if units.weights is None else units.weights[rows],
        frequency=None if cluster is None or units.frequency is None else units.frequency[rows],
    )
