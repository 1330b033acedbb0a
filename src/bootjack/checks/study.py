"""Checks an analysis on data simulated from a known truth."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

from bootjack import schemes
from bootjack.api.fit import Fit, fitting_of
from bootjack.api.models import fit_model
from bootjack.arrays import Seed
from bootjack.checks.quiet import collected
from bootjack.checks.results import Coverage
from bootjack.checks.runs import Analysis, Outcome, Study
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError, listing, unknown, warn
from bootjack.inference.intervals import METHODS, require_level
from bootjack.models.fitting import Fitting
from bootjack.models.influence import COVARIANCES
from bootjack.probability import checks
from bootjack.schedules import Schedule
from bootjack.schedules.fitted import Simulator
from bootjack.schemes.base import require_whole
from bootjack.schemes.streams import choose_seed

MOST_RUNS = 10**6
_RESAMPLES = 999
_HOPELESS = 100  # first runs that, if all fail, end the check

ByTerm: TypeAlias = Mapping[str, float] | pd.Series | float | None


def coverage(
    world: Any,
    analysis: Analysis | None = None,
    *,
    truth: ByTerm = None,
    n: int | None = None,
    runs: int = 1000,
    level: float = 0.95,
    methods: str | Sequence[str] | None = None,
    null: ByTerm = None,
    scheme: str | schemes.Scheme | None = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
) -> Coverage:
    """Simulate many data sets, analyse each, and report coverage, bias, width and power.

    Args:
        world: A `Schedule`, a `Fit`, a distribution or `Box`, or a function `(rng, n)` giving data.
        analysis: A function `(data, rng)` that returns a `Bootstrap`, a `Fit`, a frame by term with
            `conf_low` and `conf_high`, or a dict of those. For a `Fit`, the default refits and
            bootstraps it.
        truth: The true value of each term to check, or one number if the analysis has one term.
            For a `Fit`, the default is its coefficients.
        n: The size of a data set. For a `Fit`, the default keeps its own rows.
        runs: The number of data sets.
        level: The confidence level.
        methods: Interval methods to compare on the same replicates, such as "percentile" and "bca",
            and covariances for a `Fit`, such as "model" and "hc3".
        null: What an interval must exclude to count towards power: one value, or some by term. The
            default is 0, or 1 for a ratio.
        scheme: The scheme of the default analysis; "case" by default.
        n_resamples: The replicates of the default analysis; 999 by default.
        rng: A seed or a NumPy generator. Run i depends only on the seed and i.
        workers: The threads that share the runs. By default there is one for each core under the
            default analysis, and your own analysis is called in one thread.
        executor: A Dask client or a `concurrent.futures` executor to share the runs.
        progress: Whether to show a progress bar; by default, on a terminal or in a notebook.

    Returns:
        Each term's performance with its Monte Carlo error, and every run's intervals.

    Examples:
        >>> mean = lambda y, rng: bj.bootstrap(y, "mean", n_resamples=199, rng=rng)
        >>> check = bj.coverage(bj.dist.normal(), mean, truth=0, n=30, runs=50, rng=1)
        >>> bool(check.summary()["coverage"].item() > 0.85)
        True
    """
    require_level(level)
    runs = require_whole("runs", runs, 2, MOST_RUNS)
    n, chosen = None if n is None else checks.count("n", n), _methods(methods)
    simulator = Simulator(fitting_of(world)) if isinstance(world, Fit) else None
    draw = simulator.sample if simulator else _drawing(world, n)
    if analysis is None and simulator:
        analysis = _Refit.of(simulator, chosen, scheme, n_resamples)
    else:
        _require_analysis(analysis, scheme, n_resamples)
        workers = 1 if workers is None and executor is None else workers
    assert analysis is not None
    notes = _caveats(simulator.fitting) if simulator else []
    stated = truth is not None
    known = _numbers("truth", truth if stated else _coefficients(world, n, notes))
    nulls: Any = {} if null is None else _numbers("null", null)
    study = Study(draw, n, analysis, chosen, level, choose_seed(rng), not stated)
    outcomes = _outcomes(study, runs, Execution(workers, executor, progress), known, stated)
    terms = _terms(outcomes)
    known = _matched(known, terms, stated)
    nulls = dict.fromkeys(known, nulls) if isinstance(nulls, float) else nulls
    for term in nulls.keys() - known.keys():
        raise unknown("term in ⟦null=⟧", term, known)
    facts = f"of size {n:,}" if n else "on the fit's own rows"
    facts += f", from {simulator.fitting.title}" if simulator else ""
    result = Coverage(study, outcomes, known, nulls, facts, notes)
    if len(failures := result.failures):
        warn(
            f"{len(failures):,} of {runs:,} runs failed, and coverage is among the others. See "
            f".failures; the first is run {failures.index[0]}: {failures.iloc[0]}"
        )
    return result


def _methods(methods: str | Sequence[str] | None) -> tuple[str, ...]:
    chosen = () if methods is None else (methods,) if isinstance(methods, str) else tuple(methods)
    for method in chosen:
        if method not in METHODS + COVARIANCES:
            raise unknown("method", method, METHODS + COVARIANCES)
    return tuple(dict.fromkeys(chosen))


def _drawing(world: Any, n: int | None) -> Callable[[np.random.Generator, Any], Any]:
    if not (isinstance(world, Schedule) or hasattr(world, "rvs") or callable(world)):
        raise BootjackError(
            "The world must be a Schedule, a Fit, a distribution, or a function (rng, n) that "
            f"returns data, not a {type(world).__name__}."
        )
    if n is None:
        raise BootjackError("Give ⟦n=⟧, the size of each simulated data set.")
    return partial(_sample, world)


def _sample(world: Any, rng: np.random.Generator, n: int) -> Any:
    if isinstance(world, Schedule):
        return world.sample(n, rng)
    return world.rvs(size=n, random_state=rng) if hasattr(world, "rvs") else world(rng, n)


def _require_analysis(analysis: Any, scheme: Any, n_resamples: int | None) -> None:
    if not callable(analysis):
        raise BootjackError(
            "Give the analysis as a function (data, rng), such as "
            "lambda d, rng: bj.linear('y ~ x', d).bootstrap(rng=rng)."
        )
    if scheme is not None or n_resamples is not None:
        raise BootjackError(
            "⟦scheme=⟧ and ⟦n_resamples=⟧ set up the default analysis. With your own, pass them "
            "to its bootstrap."
        )


@dataclass(frozen=True)
class _Refit:
    """The default analysis: the same model, bootstrapped in the run's own thread."""

    fit: Callable[[Any], Fit]
    terms: tuple[str, ...]
    bootstrap: dict[str, Any] | None  # its options, or None if no method reads replicates
    with_fit: bool

    @classmethod
    def of(
        cls, simulator: Simulator, methods: tuple[str, ...], scheme: Any, n_resamples: int | None
    ) -> "_Refit":
        fitting, covariances = simulator.fitting, set(methods) & set(COVARIANCES)
        name, formula = fitting.spec.name, fitting.design.formula
        fit = partial(fit_model, name, formula, **simulator.columns.options)
        if methods and len(covariances) == len(methods):
            if scheme is not None or n_resamples is not None:
                raise BootjackError("No method reads replicates. Add one, such as 'auto'.")
            return cls(fit, fitting.terms, None, True)
        resolved = schemes.resolve("case" if scheme is None else scheme)
        if n_resamples is None and not resolved.fixed_count:
            n_resamples = _RESAMPLES
        options = {"scheme": resolved, "n_resamples": n_resamples, "workers": 1, "progress": False}
        return cls(fit, fitting.terms, options, bool(covariances))

    def __call__(self, data: Any, rng: np.random.Generator) -> Any:
        fit = self.fit(data)
        if fit.terms != self.terms:
            raise BootjackError(
                "A level or an outcome was not drawn, so the refit's terms are not the fit's. "
                "Use a larger n."
            )
        if self.bootstrap is None:
            return fit
        boot = fit.bootstrap(rng=rng, **self.bootstrap)
        return (fit, boot) if self.with_fit else boot


def _caveats(fitting: Fitting) -> list[str]:
    notes = ["The data come from the fitted model, so this checks the intervals and not the model."]
    if fitting.design.clustered:
        notes.append(
            "The fitted model draws rows independently, with no dependence inside a cluster. To "
            "check that, simulate from a schedule that has it."
        )
    return notes


def _coefficients(world: Any, n: int | None, notes: list[str]) -> pd.Series:
    """A fit's finite coefficients, if a refit to simulated data estimates the same things."""
    if not isinstance(world, Fit):
        raise BootjackError("Give truth=, the true value of each term, such as {'x': -0.5}.")
    fitting = fitting_of(world)
    learnt = [factor.name for factor in fitting.design.factors if factor.state]
    if learnt and (n is not None or fitting.units.frequency is not None):
        raise BootjackError(
            f"{listing(learnt)} takes its centre, scale or knots from the rows, so on other rows "
            "the coefficients would mean something else. Compute it as columns of the data first, "
            "or keep the fit's own rows, with no ⟦n=⟧ or ⟦frequency=⟧."
        )
    finite = np.isfinite(world.coef)
    if not finite.any():
        raise BootjackError("No coefficient is finite, so there is no truth. Use fewer terms.")
    if not finite.all():
        notes.append(f"{listing(world.coef.index[~finite])}: no finite truth, so not checked.")
    return world.coef[finite]


def _numbers(name: str, values: Any) -> Any:
    """One float, or a dict of them by term."""
    if isinstance(values, Mapping | pd.Series) and len(values):
        return {str(k): _numbers(f"The {name} of {k!r}", v) for k, v in values.items()}
    if not np.isscalar(values):
        raise BootjackError(f"{name} must be one number, or a dict with one for some terms.")
    return float(checks.finite(name, values))


def _outcomes(
    study: Study, runs: int, execution: Execution, truth: Any, stated: bool
) -> list[Outcome]:
    """Every run; but a check that is set up wrongly is refused after the first few."""
    outcomes: list[Outcome] = []
    pieces: Any = execution.pieces(study, 0, runs, 1, unit="runs")
    with collected(), contextlib.closing(pieces):
        for piece in pieces:
            outcomes += piece
            if len(outcomes) == min(runs, _HOPELESS):
                if all(each.error for each in outcomes):
                    _raise_first(study, outcomes)
                _matched(truth, _terms(outcomes), stated)
    return outcomes


def _raise_first(study: Study, outcomes: Sequence[Outcome]) -> NoReturn:
    """Repeats run 0 here, so that the traceback reaches into the user's function."""
    refusal = BootjackError(
        f"Each of the first {len(outcomes):,} runs failed. Correct the world (rng, n) or the "
        f"analysis (data, rng). The first error was {outcomes[0].error}"
    )
    try:
        study.intervals(0)
    except Exception as error:
        raise refusal from error
    raise refusal


def _terms(outcomes: Sequence[Outcome]) -> list[str]:
    found = (term for run in outcomes for each in run.intervals.values() for term in each.terms)
    return list(dict.fromkeys(found))


def _matched(truth: dict[str, float] | float, terms: list[str], stated: bool) -> dict[str, float]:
    """The truth by term. Terms that the user stated must all be among the analysis's."""
    if isinstance(truth, float):
        if len(terms) != 1:
            raise BootjackError(
                f"The analysis gives the terms {listing(terms)}, so truth= must be a dict by term."
            )
        return {terms[0]: truth}
    matched = {term: value for term, value in truth.items() if term in terms}
    if not matched or (stated and len(matched) < len(truth)):
        raise unknown("term in truth=", next(t for t in truth if t not in matched), terms)
    return matched
