"""A model that reads other fits' expected responses: its fit, its errors and its replicates."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bootjack.arrays import Array, Codes, Mask
from bootjack.data.columns import find_column
from bootjack.data.design import Design
from bootjack.data.extended import Extended
from bootjack.data.frames import Source, as_source
from bootjack.data.rows import Rows, keep_rows
from bootjack.data.units import Units
from bootjack.errors import BootjackError, listing, unknown
from bootjack.inference.boundary import Boundary, Profile, Student
from bootjack.memo import cached_property
from bootjack.models import influence
from bootjack.models.fitting import Fitting
from bootjack.models.glm import Glm
from bootjack.models.model import Model
from bootjack.models.solution import CoefficientFloors, Solution
from bootjack.run.jackknife import EXACT_JACKKNIFE, Shortcut
from bootjack.run.provenance import Public
from bootjack.schemes.base import Batch
from bootjack.steps import chain
from bootjack.steps.chain import Chain
from bootjack.steps.links import Link, in_order, names_read, with_expected
from bootjack.steps.shared import SharedRows

_SAMPLING = ("cluster", "strata", "frequency")  # these say what is resampled, so they cannot move
_ORDINARY = {*_SAMPLING, "weights", "offset", "exposure", "event", "missing"}
_LARGE = 0.5  # a deletion's effect in standard errors, past which the chain is refitted without it


def link_of(fitting: Fitting, role: str) -> Link:
    """A fit as a link. `role` is what a message calls it."""
    if isinstance(fitting.solution, Chained):
        return fitting.solution.link
    if type(fitting.solution) is not Glm or fitting.model.problem.family.outcome == "category":
        raise BootjackError(
            f"{role} must be a linear, linear probability, logit, probit or Poisson model, with "
            "no absorbed effects or instruments."
        )
    return Link(fitting, fitting.design.rows)


def extended(data: Any, fitted: Mapping[str, Fitting]) -> tuple[Extended, dict[str, Link]]:
    """The data with each fit's expected response, and those fits as links."""
    source, links = as_source(data), {k: link_of(it, f"fitted[{k!r}]") for k, it in fitted.items()}
    for name, link in links.items():
        if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name):
            raise BootjackError(f"A fitted column needs a plain name such as 'p', not {name!r}.")
        if name in source:
            raise BootjackError(f"The data have a column {name!r}. Rename the fitted one.")
        own = (c.name for c in link.rows.used if link.rows.source.owns(c))
        lacking = [each for each in own if find_column(each, source.names) is None]
        if lacking or len(link.rows.source.index) != len(source.index):
            raise BootjackError(
                f"fitted[{name!r}] was fitted to other data, so it cannot be refitted to resamples "
                "of these. Give both one frame; to fit it to part, give the other rows no weight, "
                'as in weights="treated == 0".'
            )
    return Extended(source, {k: it.expected(source.table) for k, it in links.items()}), links


def parents_of(rows: Rows, source: Extended, links: Mapping[str, Link]) -> dict[str, Link]:
    """Those of the links whose columns are in use."""
    for option in _SAMPLING:
        if option in rows.options and names_read([rows.options[option]]) & links.keys():
            raise BootjackError(f"⟦{option}=⟧ says what is resampled, so it cannot be fitted.")
    used = {column.name for column in rows.used if source.owns(column)}
    if not (parents := {name: link for name, link in links.items() if name in used}):
        raise BootjackError(f"Nothing uses the fitted {listing(links)}. Use it, or leave it out.")
    return parents


def own_rows(rows: Rows, source: Extended) -> Rows:
    """The same rows, as rows of the user's data without the fitted columns."""
    used = tuple(c for c in rows.used if not (c.name in source.added and source.owns(c)))
    return replace(rows, source=source.base, used=used)


def named_rows(links: Mapping[str, Link]) -> dict[str, Rows]:
    """The rows of some links and of all before them, under names for messages."""
    found = {}
    for name, link in links.items():
        found[name] = link.rows
        found |= {f"{name}.{key}": rows for key, rows in named_rows(link.parents).items()}
    return found


def described(links: Mapping[str, Link]) -> list[str]:
    """What each fitted column is, and anything amiss with its fit."""
    notes = []
    for name, link in links.items():
        fitting = link.fitting
        model = f"{fitting.spec.name}({fitting.design.formula})"
        notes.append(f"{name!r} is the expected response of {model}, refitted in every replicate.")
        notes += [*(f"In that fit: {it}" for it in fitting.problems), *described(link.parents)]
    return list(dict.fromkeys(notes))


def calls_of(fitted: Mapping[str, Fitting]) -> Public:
    """The option `fitted=`, as a saved run records it."""
    return Public({name: each.call for name, each in fitted.items()})


def fit_chained(
    fit: Callable[[Source], Fitting],
    data: Any,
    fitted: Mapping[str, Fitting],
    options: Mapping[str, Any],
) -> Fitting:
    """Fit a model to the data and the expected responses of some earlier fits."""
    for option in options.keys() - _ORDINARY:
        raise BootjackError(f"⟦{option}=⟧ cannot be combined with fitted=.")
    source, links = extended(data, fitted)
    last = link_of(fit(source), "A model with fitted=").fitting
    spec, design = last.spec, last.design
    if names_read([design.response]) & links.keys() and spec.response != "number":
        raise BootjackError("A fitted response is a number, so fit it with bj.linear.")
    parents = parents_of(design.rows, source, links)
    link = Link(last, own_rows(_possible_rows(design, source), source), parents)
    shared = SharedRows.of({design.response_name + " ~": link.rows} | named_rows(parents))
    solution = Chained(link, shared.rows, Chain([link], shared).slopes())
    recorded = {**last.options, "fitted": calls_of({name: fitted[name] for name in parents})}
    return ChainedFitting(spec, design, solution, shared.units, None, recorded)


def _possible_rows(design: Design, source: Extended) -> Rows:
    """A row whose fitted weight is 0 may have weight in a replicate, as under trimming."""
    rows, weights = design.rows, design.rows.options.get("weights")
    if weights is None or not names_read([weights]) & source.added.keys():
        return rows
    read = [design.response, *design.factors]
    return keep_rows(source, read, rows.options, "drop", weightless=True)


@dataclass(frozen=True)
class _Refits:
    """The last link's coefficients, with the whole chain refitted."""

    chain: Chain

    @property
    def width(self) -> int:
        return len(self.chain.links[-1].model.coef)

    @property
    def blocks(self) -> int:
        return self.chain.blocks

    def __call__(self, batch: Batch, wanted: range) -> Array:
        last = self.chain.links[-1]
        found = [f[last].coefficients(last.model) for f, _ in self.chain.refitted(batch, wanted)]
        return np.concatenate(found)[wanted.start : wanted.stop]


@dataclass(frozen=True)
class _Rescaled:
    """The last fit's floors, with their errors changed as the earlier fits change the sandwich."""

    floors: CoefficientFloors
    chained: Callable[[], Array]
    held: Callable[[], Array]

    def of_coefficients(self, unstable: Mask | None = None) -> list[Boundary | None]:
        floors = self.floors.of_coefficients(unstable)
        if not any(isinstance(each, Student) for each in floors):
            return floors
        with np.errstate(all="ignore"):
            ratios = np.sqrt(self.chained().diagonal() / self.held().diagonal()).tolist()
        return [
            replace(each, std_error=each.std_error * ratio)
            if isinstance(each, Student) and 0 < ratio < np.inf
            else each
            for each, ratio in zip(floors, ratios, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Chained(Solution):
    """The last link of a chain. Its units are those of `rows`, which any of the links uses."""

    link: Link
    rows: Rows
    slopes: dict[tuple[Link, Link], Array]

    @property
    def _last(self) -> Solution:
        return self.link.fitting.solution

    @property
    def coef(self) -> Array:
        return self._last.coef

    @property
    def rank(self) -> int:
        return self._last.rank

    @property
    def df(self) -> float | None:
        return self._last.df

    @property
    def dispersion(self) -> float:
        return self._last.dispersion

    def problems(self, terms: tuple[str, ...]) -> tuple[str, ...]:
        return self._last.problems(terms)

    def refits(self, units: Units, *, exchangeable: bool = False) -> _Refits:
        return _Refits(Chain([self.link], SharedRows(self.rows, units), exchangeable=exchangeable))

    def _changes(self, units: Units, *, leverage: bool) -> Array:
        """By (unit, coefficient), the change without it; NaN if the coefficient is not finite."""
        shared, known = SharedRows(self.rows, units), np.isfinite(self.coef)
        steps = chain.deletions(self.link, shared, self.slopes, leverage=leverage)
        return steps @ np.where(known[:, None], self.link.model.functionals, np.nan).T

    def covariance(self, units: Units, vcov: str) -> Array:
        if vcov not in influence.COVARIANCES:
            raise unknown("covariance", vcov, influence.COVARIANCES)
        if vcov == "model":
            raise BootjackError(
                "The errors of ⟦vcov='model'⟧ would treat the fitted columns as data. Use 'hc1', "
                "which allows for the earlier fits."
            )
        n, df = self.link.model.n_obs, self.link.model.residual_df or np.nan
        if vcov != "cluster":
            changes = self._changes(rows := influence.rows_alone(units), leverage=vcov == "hc3")
            return influence.sandwich(changes, rows.copies) * (n / df if vcov == "hc1" else 1.0)
        if units.cluster is None:
            raise BootjackError("⟦vcov='cluster'⟧ needs clusters. Fit the model with ⟦cluster=⟧.")
        return influence.clustered(self._changes(units, leverage=False), units) * (n - 1) / df

    def influences(self, units: Units) -> Array:
        return -self._changes(units, leverage=False)[:, np.isfinite(self.coef)]

    def lone_units(self, units: Units) -> Codes:
        return chain.lone_units(self.link, SharedRows(self.rows, units))

    def deletions(self, units: Units) -> Shortcut | None:
        return partial(self._stepped, units) if units.count > EXACT_JACKKNIFE else None

    def _stepped(self, units: Units) -> tuple[Array, Codes]:
        changes = np.nan_to_num(self._changes(units, leverage=True))
        errors = np.sqrt(influence.sandwich(changes, units.copies).diagonal())
        large = np.flatnonzero((np.abs(changes) > _LARGE * errors).any(axis=1))
        return self.coef + changes, np.union1d(large, self.lone_units(units))

    def floors(
        self, units: Units, model_based: bool = False, together: float = 1.0
    ) -> CoefficientFloors | None:
        own_units, kind = self.link.fitting.units, "hc0" if units.cluster is None else "cluster"
        if (own := self._last.floors(own_units, model_based, together)) is None:
            return None
        held = partial(
            self._last.covariance, own_units, "hc0" if own_units.cluster is None else kind
        )
        return _Rescaled(own, partial(self.covariance, units, kind), held)

    def profiles(self, indices: list[int], units: Units, together: float) -> list[Profile | None]:
        return self._last.profiles(indices, self.link.fitting.units, together)

    def means(self, x: Array, offset: Array) -> Array:
        return self._last.means(x, offset)

    def loglik(self, units: Units) -> float:
        return self._last.loglik(self.link.fitting.units)

    def linear_predictors(self) -> Model:
        raise BootjackError(
            "That would treat this model's fitted columns as data, and so misstate its errors. "
            "Resample its rows or clusters, and use its coefficients or derive() from them."
        )


class ChainedFitting(Fitting):
    """The record behind a fit that has `fitted=`."""

    solution: Chained

    @property
    def rows(self) -> Rows:
        return self.solution.rows

    @property
    def facts(self) -> tuple[str, ...]:
        count = len(in_order([self.solution.link])) - 1
        own = self.solution.link.fitting.facts
        return (*own, f"after {count} earlier fit{'s' * (count > 1)}")

    @cached_property
    def n_outside(self) -> int:
        return self.solution.link.fitting.n_outside

    @property
    def notes(self) -> tuple[str, ...]:
        return (*super().notes, *described(self.solution.link.parents))

    def require_law(self) -> None:
        self.solution.linear_predictors()  # refuses: no one law covers the earlier responses too

    def default_vcov(self) -> str:
        return "hc1" if self.units.cluster is None else "cluster"

    def completed(self, data: Any) -> Any:
        source: Source = as_source(data)
        lacking = {k: link for k, link in self.solution.link.inputs.items() if k not in source}
        return with_expected(source.table, lacking) if lacking else data
