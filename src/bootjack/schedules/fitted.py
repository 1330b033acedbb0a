"""A fitted model as a source of new data, and as a response schedule."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootjack.arrays import Array, Codes, Seed
from bootjack.data.copies import snapshot
from bootjack.data.frames import as_source
from bootjack.data.limits import MAX_COLUMNS, require_room
from bootjack.data.specs import Quantity, as_vector, resolve
from bootjack.errors import BootjackError
from bootjack.models.choice import arrange
from bootjack.models.fitting import Fitting
from bootjack.models.prediction import choice_sets
from bootjack.probability import checks, dist
from bootjack.run.resamples import repeated_rows, rows_of
from bootjack.schedules import Schedule, mechanisms
from bootjack.schedules.fitted_columns import Columns
from bootjack.schedules.variables import Mechanism, Values, uniforms
from bootjack.schemes.streams import choose_seed, generator


def simulate(fitting: Fitting, n: int | None = None, *, rng: Seed = None) -> pd.DataFrame:
    """The data with new responses or, given n, that many random rows or choice sets."""
    return Simulator(fitting).sample(generator(choose_seed(rng)), n)


def schedule(fitting: Fitting, *, resample: bool = True) -> Schedule:
    """The columns that the fit uses: covariates drawn as rows of the data, and the response."""
    simulator = Simulator(fitting)
    response = Response(simulator)
    covariates, name = response.table.drop(columns=response.name), response.name
    definitions: dict[Any, Any] = {}
    if len(covariates.columns):
        definitions[tuple(covariates.columns)] = _covariates(simulator, covariates, resample)
    return Schedule({**definitions, name: response.mechanism})


class Simulator:
    """Draws data sets from a fit. Its units are the model's rows: in a choice model, the sets."""

    def __init__(self, fitting: Fitting) -> None:
        if fitting.design.has_parts:
            raise BootjackError(
                "A fit with absorbed effects or instruments is no schedule to draw data from. "
                "Write the factors as C(group), or state the schedule with bj.Schedule."
            )
        fitting.require_law()
        self.fitting, self.columns = fitting, Columns.of(fitting)

    def sample(self, rng: np.random.Generator, n: int | None) -> pd.DataFrame:
        """New responses for the fit's own units, or for n units drawn from them."""
        fitting, columns, sets = self.fitting, self.columns, self.fitting.sets
        rows = drawn = self.units(rng, None if n is None else checks.count("n", n))
        y, new = fitting.solution.draw(fitting.units, drawn, rng, 1)[:, 0], {}
        in_place = n is None and fitting.units.frequency is None
        if sets is not None:
            rows, copy = rows_of(drawn, sets.codes)
            if in_place:
                rows, copy = np.arange(len(rows)), sets.codes
            else:
                new[columns.options["choice_set"]] = copy
            y = sets.places[rows] == y[copy]
        y = y.astype(np.int64) if fitting.spec.response == "count" else y
        new[columns.response] = columns.values(y, columns.table[columns.response].array)
        table = columns.table
        frame = snapshot(table) if in_place else table.take(rows).reset_index(drop=True)
        for name, values in new.items():
            frame[name] = values
        return frame

    def units(self, rng: np.random.Generator, n: int | None) -> Codes:
        """Each unit as often as its frequency says, or n of those at random."""
        units, width = self.fitting.units, min(len(self.columns.table.columns), MAX_COLUMNS)
        size = len(self.columns.table) / units.n_rows
        require_room(math.ceil((n or units.n_obs) * size), width, "The simulated data")
        if n is None:
            return repeated_rows(units)
        chances = None if units.frequency is None else units.frequency / units.n_obs
        return rng.choice(units.n_rows, n, p=chances)


class Response:
    """The fitted model as a mechanism: it codes its parents by the formula, then draws."""

    def __init__(self, simulator: Simulator) -> None:
        self.fitting, self.columns = simulator.fitting, simulator.columns
        design, table, options = self.fitting.design, self.columns.table, self.columns.options
        self.name = self.columns.response
        named = [
            options[key] for key in ("weights", "cluster", "choice_set", "trials") if key in options
        ]
        named += [options[key] for key in design.offsets]
        parsed = {
            c.name: c.at(design.rows.kept) for c in design.rows.used if design.rows.source.owns(c)
        }
        if "frequency" in options:
            parsed[options["frequency"]] = table[options["frequency"]].array
        used = [name for name in table if name in parsed or name in named]
        self.table = pd.DataFrame({name: parsed.get(name, table[name].array) for name in used})
        self.offsets = {key: options[key] for key, each in design.offsets.items() if each.given}
        causes = [*design.factors, *(each for each in design.offsets.values() if not each.given)]
        self.weights = None
        if self.fitting.spec.normal_errors and "weights" in options:
            self.weights = resolve(options["weights"], as_source(self.table), "number")
            self.weights.evaluate(None)  # learns any summary that the expression holds
            causes.append(self.weights)
        self.trials = None
        if "trials" in options:
            self.trials = resolve(options["trials"], as_source(self.table), "number")
            self.trials.evaluate(None)
            causes.append(self.trials)
        names = [column.name for each in causes for column in each.columns]
        names += self.offsets.values()
        if self.fitting.sets is not None:
            names.append(options["choice_set"])
        self.parents = tuple(dict.fromkeys(names))

    @property
    def mechanism(self) -> Mechanism:
        dtype = self.table[self.name].dtype
        labels: Any = {None: dtype} if isinstance(dtype, pd.CategoricalDtype) else {}
        return Mechanism(self.parents, self, categories=labels)

    def __call__(self, values: Values, rng: np.random.Generator, n: int) -> Any:
        frame = pd.DataFrame(dict(values), pd.RangeIndex(n), copy=False)
        x, offset = self.fitting.design.encode(frame, **self.offsets)
        spec, draw = self.fitting.spec, self._by_density
        if spec.law is not None:
            draw = self._chosen if spec.family.outcome == "category" else self._drawn
        return self.columns.values(draw(frame, x, offset, rng), self.table[self.name].array)

    def _by_density(
        self, frame: pd.DataFrame, x: Array, offset: Array | None, rng: np.random.Generator
    ) -> Any:
        columns = np.empty((len(x), 0))
        if self.trials is not None:
            columns = checks.non_negative("trials", _replayed(self.trials, frame))[:, None]
        y = self.fitting.solution.draw_at(x, offset, columns, _Inverting(rng))
        self._require_known(y)
        return y if self.fitting.spec.response == "number" else y.astype(np.int64)

    def _drawn(
        self, frame: pd.DataFrame, x: Array, offset: Array | None, rng: np.random.Generator
    ) -> Any:
        model, spec = self.fitting.model, self.fitting.spec
        eta = model.limit.judge(model.basis.functionals(x)) + (0 if offset is None else offset)
        self._require_known(eta)
        if spec.mechanism is not None:
            return getattr(mechanisms, spec.mechanism)("eta").function({"eta": eta}, rng, len(eta))
        y = spec.family.draw(eta, rng, np.sqrt(model.dispersion / self._precision(frame)))
        return y if spec.response == "number" else y.astype(np.int64)

    def _precision(self, frame: pd.DataFrame) -> Array | float:
        """The rows' weights, on the scale at which the fit's have a mean of 1."""
        units = self.fitting.units
        if self.weights is None or units.weights is None:
            return 1.0
        values = checks.positive(
            f"The weight {self.weights.name!r}", _replayed(self.weights, frame)
        )
        return values / np.average(units.weights, weights=units.frequency)

    def _chosen(
        self, frame: pd.DataFrame, x: Array, offset: Array | None, rng: np.random.Generator
    ) -> Any:
        fitting, sets = self.fitting, None
        if self.fitting.sets is not None:
            ids = frame[self.columns.options["choice_set"]].rename(self.fitting.units.index.name)
            sets = choice_sets(self.fitting, ids)
        shares = fitting.solution.means(*arrange(fitting.spec, fitting.design, x, offset, sets))
        self._require_known(shares.sum(axis=1))
        best = mechanisms.best_utility(shares, rng)
        return best if sets is None else sets.places == best[sets.codes]

    def _require_known(self, values: Array) -> None:
        if unknown := np.isnan(values).sum():
            raise BootjackError(
                f"The fit cannot predict {self.name!r} for {unknown:,} of {len(values):,} units: "
                "a term is undefined at their values, as log(0) is, or rests on a coefficient "
                "that the data leave open. Set values that are like those of the data."
            )


def _replayed(quantity: Quantity, frame: pd.DataFrame) -> Any:
    inputs = [frame[column.name].values for column in quantity.columns]
    return quantity.replay(inputs, None, partial(as_vector, quantity.name))


class _Inverting:
    """A generator that draws counts by inversion, so that each unit keeps its noise."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rng, name)

    def poisson(self, mean: Array) -> Any:
        return dist.poisson(mean).ppf(uniforms(self.rng, len(mean)))

    def binomial(self, trials: Codes, chance: Array) -> Any:
        return dist.binomial(trials, chance).ppf(uniforms(self.rng, len(chance)))


def _covariates(simulator: Simulator, table: pd.DataFrame, resample: bool) -> Mechanism:
    sets, units = simulator.fitting.sets, simulator.fitting.units
    if sets is None and resample:
        return mechanisms.rows(table, weights=units.frequency)
    in_order = None if resample else simulator.units(generator(0), None)
    if sets is None:
        return mechanisms.rows(table.take(in_order), resample=False)
    name = simulator.columns.options["choice_set"]
    smallest, codes = np.bincount(sets.codes).min(), sets.codes

    def whole_sets(values: Values, rng: np.random.Generator, n: int) -> pd.DataFrame:
        if n < 2:
            raise BootjackError("A choice needs at least two rows. Ask for more than one.")
        count = math.ceil(n / smallest)
        drawn = simulator.units(rng, count) if in_order is None else np.resize(in_order, count)
        rows, copy = (each[:n] for each in rows_of(drawn, codes))
        copy[-1] = copy[-2]  # the last set is cut short, and a lone row joins the set before it
        frame = table.take(rows)
        frame[name] = copy
        return frame

    return replace(mechanisms.rows(table.drop(columns=name)), function=whole_sets)
