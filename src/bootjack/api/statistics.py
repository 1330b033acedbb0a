"""The bootstrap of statistics."""

import inspect
import os
from collections.abc import Mapping
from typing import Any

from bootjack.api.fit import Fit, fittings_of
from bootjack.api.launch import launch, seed_for
from bootjack.api.results import Bootstrap
from bootjack.arrays import Seed
from bootjack.data.rows import Missing
from bootjack.data.statsmodels import is_result
from bootjack.data.stored import opened, stored, stream_of, stream_of_frame
from bootjack.engine import blas
from bootjack.engine.execution import Execution
from bootjack.errors import BootjackError
from bootjack.interrupt import uninterrupted
from bootjack.schemes import Scheme
from bootjack.stats.estimator import Statistics
from bootjack.stats.request import StatisticsRequest


def bootstrap(
    data: Any,
    statistic: Any = "mean",
    *,
    scheme: str | Scheme = "case",
    n_resamples: int | None = None,
    rng: Seed = None,
    compare: Any = None,
    base: Any = None,
    contrast: str | None = None,
    by: Any = None,
    paired: bool | None = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    frequency: Any = None,
    fitted: Mapping[str, Fit] | None = None,
    missing: Missing = "drop",
    std_error: Any = None,
    precision: float | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Bootstrap:
    """Compute one or more statistics on many resamples.

    Wherever a column is asked for, give its name, an expression, or a value for each row.

    Args:
        data: A list, an array or a Series; a pandas, polars or Arrow frame, or a dict of arrays;
            a tuple of samples; or the path of a file or folder, or a lazy query. Given a fitted
            statsmodels result, this bootstraps the coefficients of `from_statsmodels(result)`.
        statistic: A name such as "mean" or "median"; one from `bj.stats`; a function of the data
            that returns a number, an array, a dict or a Series; or a dict or list of any of these,
            which share each resample.
        scheme: "case", "bayesian", "block", "subsample", "smoothed", "parametric", "jackknife",
            for a mean also "residual" or "wild", or an object from `bj.schemes`.
        n_resamples: The number of replicates; 9,999 by default.
        rng: A seed or a NumPy generator. By default a seed is drawn, and printed.
        compare: A column of groups. Each gets its own terms, and a contrast with the base.
        base: The label of the group that the others are compared with; by default the first.
        contrast: "difference", the default; "ratio"; or "lift", which is the ratio minus 1 and
            prints as a percentage.
        by: A column of segments or survey domains, or a list of columns. Every term is given
            for each segment, on shared resamples.
        paired: Whether the samples of a tuple are resampled row by row together. By default they
            are if a statistic's value changes when a sample is shuffled.
        cluster: A column whose rows are resampled together.
        strata: A column within whose levels to resample.
        weights: A column of sampling weights. A function then needs a `weights` parameter.
        frequency: A column that says how many rows each row stands for.
        fitted: Fits to the same data, by name. Each name is then a column of that fit's expected
            responses, and every replicate refits it.
        missing: With "drop" each built-in statistic leaves out its own incomplete rows, and a
            function gets a frame whole; "listwise" leaves out every row with a gap in any column
            in use; "raise" refuses gaps.
        std_error: A function, called as the statistic would be, that gives its standard error
            for `method="studentized"`.
        precision: Go on until the Monte Carlo error of every default limit is under this share
            of its standard error.
        workers: The number of threads; by default one for each core, or one in all if any
            statistic is your own function.
        executor: A Dask client or a `concurrent.futures` executor to run on.
        progress: Whether to show a progress bar; by default, on a terminal or in a notebook.
        checkpoint: A file that keeps the replicates so far, from which a killed run resumes.

    Returns:
        The replicates of each term, with their standard errors and confidence intervals.

    Examples:
        >>> bj.bootstrap([2, 3, 5, 7, 13], ["mean", "median"], rng=1).estimate.tolist()
        [6.0, 5.0]
    """
    if is_result(data):
        return _of_result(**locals())
    options = {"cluster": cluster, "strata": strata, "weights": weights, "frequency": frequency}
    request = StatisticsRequest.of(statistic, compare, missing, std_error, paired, **options)
    request = request.arranged(by, base, contrast)
    data = stored(data)
    with blas.one_thread():
        execution = Execution(workers, executor, progress)
        seed = seed_for(rng, checkpoint)
        source: Any
        if fitted is None or not (earlier := fittings_of(fitted, "fitted")):
            source = _statistics(data, request, scheme, seed, execution)
        else:
            with uninterrupted():
                from bootjack.steps.scores import FittedStatistics

            data = opened(data, request.mentions, "⟦fitted=⟧ needs every row at once")
            source = FittedStatistics(data, request, earlier, scheme, seed, execution)
        counts: dict[str, Any] = {
            "n_resamples": n_resamples,
            "precision": precision,
            "checkpoint": checkpoint,
        }
        return launch(source, source.provenance, **counts)


def _statistics(
    data: Any, request: StatisticsRequest, scheme: str | Scheme, seed: int, execution: Execution
) -> Statistics:
    """Long tables are read in pieces: those that are stored and, with clusters, those in memory."""
    mentions = request.mentions
    stream = stream_of(data, mentions, execution.executor)
    if stream is None and "cluster" in request.options:
        stream = stream_of_frame(data, mentions)
    if stream is None:
        return Statistics(opened(data, mentions), request, scheme, seed, execution)
    with uninterrupted():
        from bootjack.streaming.statistics import statistics_of

    return statistics_of(stream, request, scheme, seed, execution)


def _of_result(data: Any, cluster: Any, **given: Any) -> Bootstrap:
    """The bootstrap of a statsmodels result, given every argument of `bootstrap`."""
    with uninterrupted():
        from bootjack.api.fit import Fit
        from bootjack.api.from_others import from_statsmodels

    defaults = inspect.signature(bootstrap).parameters
    for name in sorted(given.keys() - inspect.signature(Fit.bootstrap).parameters.keys()):
        value, default = given.pop(name), defaults[name].default
        if type(value) is not type(default) or value != default:
            raise BootjackError(
                f"A statsmodels result has its own rows and coefficients, so it cannot honour "
                f"{name}=. Leave that out. For functions of the coefficients, use derive()."
            )
    return from_statsmodels(data, cluster=cluster).bootstrap(**given)
