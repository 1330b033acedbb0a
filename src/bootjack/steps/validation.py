"""How well a model would predict new data, from its replicates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from bootjack import stats
from bootjack.arrays import AnyArray, Array
from bootjack.engine import blas
from bootjack.engine.jobs import Job, replicate
from bootjack.errors import BootjackError, unknown, warn
from bootjack.lanes import LANES, from_rows
from bootjack.memo import cached_property
from bootjack.models.coefficients import Coefficients
from bootjack.models.separation import NEGLIGIBLE
from bootjack.run.replicates import Replicates
from bootjack.schemes.base import Batch
from bootjack.stats.declaration import Statistic
from bootjack.stats.evaluator import Evaluator
from bootjack.stats.own_columns import OwnColumns, pieces_of
from bootjack.stats.request import StatisticsRequest
from bootjack.stats.sample import read_sample
from bootjack.steps.chain import Chain
from bootjack.steps.fitted import link_of
from bootjack.steps.links import Fits, Refitted, Response, names_read, widths_of
from bootjack.steps.shared import SharedRows

_IN_BAG = 0.632  # the share of the units that a resample has: 1 − 1/e
_PAIRS = 2**18  # of a response and a prediction: more would move the .632+ by under 0.1%


def validate(boot: Replicates, metrics: Any) -> pd.DataFrame:
    """A row for each metric."""
    source = boot.live("validate").in_memory("validate() needs every row at once")
    if not isinstance(source, Coefficients):
        raise BootjackError("validate reads a model's coefficients. Call it on fit.bootstrap().")
    if source.run.sampler.kind != "case" or source.run.sampler.fractional:
        raise BootjackError(
            "validate needs resamples of the data's own size that leave some units out. Bootstrap "
            "with ⟦scheme='case'⟧."
        )
    with blas.one_thread():
        trials = _Trials(source, boot.raw, metrics)
        run, job = source.run, Job(trials.draw, trials)
        values = replicate(job, 0, boot.n_resamples, run.execution)
        apparent, chance = trials.evaluator.estimate(), trials.without_information()
    inside, whole, outside = np.split(values, 3, axis=1)
    defined = np.isfinite(inside + whole + outside)
    if not defined.all():
        warn(
            f"In {(~defined).any(axis=1).sum():,} of {len(defined):,} replicates a metric is "
            "undefined, as when a resample lacks an outcome or is separated. They are left out."
        )
    with np.errstate(all="ignore"):
        optimism, out_of_bag = (
            np.where(defined, each, 0).sum(axis=0) / defined.sum(axis=0)
            for each in (inside - whole, outside)
        )
        overfit = np.where(chance == apparent, 0, (out_of_bag - apparent) / (chance - apparent))
    overfit, out = overfit.clip(0, 1), 1 - _IN_BAG
    plus = out * apparent + _IN_BAG * out_of_bag
    plus += overfit * (chance - apparent) * out * _IN_BAG * overfit / (1 - out * overfit)
    columns = {"apparent": apparent, "optimism": optimism, "corrected": apparent - optimism}
    columns |= {"out_of_bag": out_of_bag, "632_plus": plus}
    return pd.DataFrame(columns, pd.Index(trials.evaluator.names, name="metric"))


def _metrics(given: Any, *, binary: bool) -> dict[str, Statistic]:
    """Each on the columns `truth` and `prediction`, or `call` if it takes a predicted class."""
    if given is None:
        given = ["auc", "brier"] if binary else ["r2", "rmse"]
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        given = {getattr(each, "name", str(each)): each for each in listed}
        if len(given) < max(len(listed), 1):
            raise BootjackError("Ask for one or more metrics, each once, or name them in a dict.")
    known = [name for name, each in stats.REGISTRY.items() if each.n_columns == 2]
    known = [name for name in known if stats.REGISTRY[name].make().compares_models]
    found = {}
    for name, each in given.items():
        kind = each.name if isinstance(each, Statistic) else each
        if kind not in known:
            raise unknown("metric", kind, known)
        each = each if isinstance(each, Statistic) else stats.REGISTRY[each].make()
        if each.event is not None or any(column is not None for column in each.columns):
            raise BootjackError(f"The model gives {kind} its columns and event. Leave them out.")
        if each.n_labels and not binary:
            raise BootjackError(f"{kind} needs a model of two outcomes. Use 'r2', 'rmse' or 'mae'.")
        found[name] = replace(
            each, columns=("truth", "call" if each.n_labels > 1 else "prediction")
        )
    return found


class _Trials:
    """Each replicate's fit, scored on its own resample, on the data, and on the rows left out."""

    blocks = 1

    def __init__(self, source: Coefficients, stored: Array, metrics: Any) -> None:
        self.link = link = link_of(source.fitting, "The model to validate")
        design, run = link.fitting.design, source.run
        read = [design.response, *filter(None, [design.rows.options.get("weights")])]
        if names_read(read) & link.parents.keys():
            raise BootjackError("A model whose response or weights are fitted cannot be validated.")
        self.chain = Chain([link], SharedRows(run.rows, run.units), exchangeable=True)
        self.units, self.unit = link.rows.units, self.chain.units_of(link.rows)
        self.response, self.sampler = Response(link, link.rows.read), run.sampler
        with np.errstate(invalid="ignore"):
            self.steps = (stored - link.model.coef) @ link.model.basis.coordinates.T
        self.metrics = _metrics(metrics, binary=design.categories is not None)
        self.truth, self.width = design.y, 3 * len(self.metrics)
        self.evaluator = self._evaluator(
            self.truth, self.response.estimate, self.units.weights, self.units.frequency
        )

    def _evaluator(
        self, truth: Array, prediction: Array, weights: Array | None, frequency: Array | None = None
    ) -> Evaluator:
        data = {"truth": truth, "prediction": prediction, "call": (prediction > 0.5) * 1.0}
        sizes: dict[str, Any] = {"weights": weights, "frequency": frequency}
        request = StatisticsRequest.of(self.metrics, None, "raise", None, **sizes)
        return Evaluator(read_sample(data, request, stratify=False))

    def without_information(self) -> Array:
        """The metrics if responses and predictions were paired at random."""
        n, mass = len(self.truth), self.link.model.problem.weights
        values, codes = np.unique(self.truth, return_inverse=True)
        if len(values) <= (count := max(_PAIRS // n, 2)):
            truth, weights = values.repeat(n), np.outer(np.bincount(codes, mass), mass)
        else:
            rng = np.random.default_rng(0)
            partners = np.array([rng.permutation(n) for _ in range(count)])
            truth, weights = self.truth[partners].ravel(), mass[partners] * mass
        predictions = np.tile(self.response.estimate, len(weights))
        return self._evaluator(truth, predictions, weights.ravel()).estimate()

    def draw(self, first: int, blocks: int) -> Batch:
        return replace(self.sampler.draw(first, blocks), first=first)

    def _refitted(self, batch: Batch, wanted: range) -> Iterator[tuple[Fits, AnyArray]]:
        """The stored coefficients serve if they are finite and there are no earlier fits."""
        assert batch.first is not None
        known = self.steps[batch.first * LANES :][: batch.blocks * LANES]
        if self.link.parents or not np.isfinite(known).all():
            yield from self.chain.refitted(batch, wanted)
            return
        for steps, counts in zip(from_rows(known), batch.weights(), strict=True):
            yield {self.link: Refitted(steps)}, counts

    def _weights(self, counts: AnyArray) -> Array:
        """By (set, replicate, row): the resample, the data, and the copies that it left out."""
        units, drawn = self.units, counts.T.copy()
        sets = np.empty((3, *drawn.shape))
        sets[0], sets[1], sets[2] = drawn, 1, drawn == 0
        if units.copies is not None:  # which copies were drawn is not known, so take the average
            sets[1], sets[2] = units.copies, units.copies * (1 - 1 / units.copies) ** sets[0]
        elif units.frequency is not None:
            sets *= units.frequency
        return sets

    def __call__(self, batch: Batch, wanted: range) -> Array:
        out, evaluator = np.empty((batch.blocks, LANES, 3, len(self.metrics))), self.evaluator
        for block, (fits, counts) in enumerate(self._refitted(batch, wanted)):
            for lanes in pieces_of(range(LANES), len(self.unit)):
                some, own = (
                    {k: it.among(lanes) for k, it in fits.items()},
                    slice(lanes.start, lanes.stop),
                )
                prediction = self.response(some, slice(None)).T.copy()
                self._fill_unseen(prediction, some)
                failed = ~np.isfinite(prediction.sum(axis=1))
                prediction[failed] = self.response.estimate
                columns = self._columns(prediction)
                with np.errstate(all="ignore"):
                    found = OwnColumns(columns, self._weights(counts[self.unit, own])).values(
                        evaluator
                    )
                out[block, own] = (
                    evaluator.arrange(found, []).reshape(3, len(lanes), -1).swapaxes(0, 1)
                )
                out[block, own][failed] = np.nan
        return out.reshape(-1, self.width)[wanted.start : wanted.stop]

    def _fill_unseen(self, prediction: Array, fits: Fits) -> None:
        """Predict the rows of a level that a resample lacks as if it had the average effect.

        Of the coefficients that fit the resample equally well, that takes those whose terms vary
        least over the data, which does not depend on the reference level.
        """
        limits, rows = fits[self.link].limits, slice(None)
        if not (gapped := [lane for lane in limits if np.isnan(prediction[lane]).any()]):
            return
        predictors = self.response.predictors
        moves = predictors.moves(self.response.inputs(fits, rows)[0], rows)
        for lane in gapped:
            (model, limit), gaps = limits[lane], np.flatnonzero(np.isnan(prediction[lane]))
            x, offset = (each[gaps, 0] for each in predictors.of_lane(lane, moves, rows))
            to_beta, aliases = model.basis.coefficients, model.basis.aliases
            free, beta = np.hstack([to_beta @ limit.free, aliases]), to_beta @ limit.theta
            pull = free.T @ self._variation
            beta -= free @ np.linalg.lstsq(pull @ free, pull @ beta)[0]
            # A row that lies between separated outcomes is not unseen, and keeps no prediction.
            unseen = np.hstack([to_beta @ limit.free @ linalg.null_space(limit.cone), aliases])
            new = np.abs(x @ unseen).sum(axis=1) > NEGLIGIBLE * np.linalg.norm(x @ to_beta, axis=1)
            prediction[lane, gaps[new]] = model.problem.family.mean(x @ beta + offset)[new]

    @cached_property
    def _variation(self) -> Array:
        """The covariances of the design's columns within each term."""
        widths, weights = widths_of(self.link), self.link.model.problem.weights
        term = np.repeat(np.arange(len(widths)), widths)
        covariance = np.cov(self.response.predictors.x.T, aweights=weights, ddof=0)
        return np.asarray(covariance * (term[:, None] == term))

    def _columns(self, prediction: Array) -> dict[int, Array]:
        """The table's columns that are made of the predictions. A call is coded as the truth is."""
        table, columns = self.evaluator.sample.table, {}
        for use in self.evaluator.sample.uses:
            truth, own = use.columns
            columns[own] = prediction
            if use.statistic.n_labels > 1:
                no, yes = table.columns[truth][[self.truth.argmin(), self.truth.argmax()]]
                columns[own] = np.where(prediction > 0.5, yes, no)
        return columns
