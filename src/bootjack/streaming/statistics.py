"""Which statistics are streamed, and how."""

from functools import partial
from typing import Any

import pandas as pd

from bootjack import schemes
from bootjack.data.columns import find_column
from bootjack.data.expressions import parse_spec
from bootjack.data.stream import Stream
from bootjack.engine.execution import Execution
from bootjack.stats.estimator import Statistics
from bootjack.stats.request import StatisticsRequest
from bootjack.streaming.by_cluster import ByCluster
from bootjack.streaming.by_row import ByRow
from bootjack.streaming.passes import Unstreamable
from bootjack.streaming.reading import Reading
from bootjack.streaming.witnesses import witnessed


def statistics_of(
    stream: Stream,
    request: StatisticsRequest,
    scheme: str | schemes.Scheme,
    seed: int,
    execution: Execution,
) -> Statistics:
    """Streamed if they can be, and otherwise loaded if they fit."""
    scheme = schemes.resolve(scheme)
    try:
        return _streamed(stream, request, scheme, seed, execution)
    except Unstreamable as reason:
        data = stream.load(str(reason))
    return Statistics(data, request, scheme, seed, execution)


def _streamed(
    stream: Stream,
    request: StatisticsRequest,
    scheme: schemes.Scheme,
    seed: int,
    execution: Execution,
) -> Statistics:
    cluster = _cluster_if_streamable(stream, request, scheme)
    grouping = (request.compare, *request.by, request.options.get("strata"))
    labels: list[list[Any]] = [[spec for spec in grouping if spec is not None]]
    for each in request.written_out(stream.names, truth_first=False).built_in:
        labels += [[spec] for spec in request.specs(each, stream.names)[: each.n_labels]]
    labels = [[find_column(spec, stream.names) or spec for spec in own] for own in labels]
    sizes = [request.options["weights"]] if "weights" in request.options else []
    estimator = partial(ByCluster if cluster else ByRow, stream=stream, request=request)

    def attempt(witnesses: pd.DataFrame) -> Statistics:
        reading = Reading(witnesses, request, scheme, cluster)
        return estimator(reading, scheme=scheme, seed=seed, execution=execution)

    ids = [cluster] if cluster else []
    return witnessed(stream, labels, execution, attempt, ids=ids, positive=sizes)


def _cluster_if_streamable(
    stream: Stream, request: StatisticsRequest, scheme: schemes.Scheme
) -> str | None:
    """The column of clusters, if there is one. Whatever else can be seen at once is refused."""
    if request.has_functions:
        raise Unstreamable("A function of yours needs every row at once")
    given = request.options.get("cluster")
    if scheme.draws_responses or scheme.serial or scheme.columns_read:
        raise Unstreamable(f"The {scheme.name} scheme needs every row at once")
    if given is None and not scheme.weight_law:
        raise Unstreamable(f"Without clusters, the {scheme.name} scheme needs every row at once")
    if "frequency" in request.options:
        raise Unstreamable("⟦frequency=⟧ needs every row at once")
    cluster = find_column(given, stream.names) if isinstance(given, str) else None
    written = request.written_out(stream.names, truth_first=False).built_in
    specs = [spec for each in written for spec in (*each.columns, *each.adjust) if spec is not None]
    for spec in (*specs, *(spec for spec in request.labels if spec is not given)):
        if not isinstance(spec, str):
            raise Unstreamable("Values that are given apart from the data need every row at once")
        parse_spec(find_column(spec, stream.names) or spec, (*stream.store.columns,), "either")
    if given is not None and cluster is None:
        raise Unstreamable("Clusters that are not one column need every row at once")
    return cluster
