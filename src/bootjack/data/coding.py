"""Factors and terms to the columns of a design matrix.

formulaic supplies the contrasts, the bases, the names and the choice of which factors lose a
level. The matrix is filled here, a block of rows at a time, so that nothing else is as large.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import SimpleFormula
from formulaic.parser import types
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts

from bootjack.arrays import AnyArray, Array, Codes
from bootjack.data.columns import as_labels, as_numbers, is_numbers
from bootjack.data.expressions import Categories
from bootjack.data.formulas import Term
from bootjack.data.limits import MAX_COLUMNS, MAX_CROSSED, require_room
from bootjack.data.specs import as_rows, as_vector, basis_of, require_defined
from bootjack.data.text import FEW_LEVELS
from bootjack.errors import BootjackError, listing
from bootjack.memo import cached_property

_BLOCK = 2**16  # numbers of the matrix that are filled together, to stay in the cache
_WORKING_COPIES = 4  # the matrix, and the scores, their product and the deletions of the jackknife


@dataclass(frozen=True, eq=False)
class Numeric:
    """How a factor of one or more numeric columns is coded."""

    name: str
    fields: tuple[Any, ...] | None = None  # the names of a basis's columns
    spans_intercept: bool = False

    @property
    def width(self) -> int:
        return 1 if self.fields is None else len(self.fields)

    def names(self, reduced: bool) -> list[str]:
        if self.fields is None:
            return [self.name]
        return [f"{self.name}[{field}]" for field in self.fields[reduced:]]

    def prepare(self, result: Any, n_rows: int) -> AnyArray:
        """The values with a row for each row; whole numbers are converted only block by block."""
        if self.fields is not None:
            return as_rows(self.name, result, n_rows)
        values = as_vector(self.name, result, n_rows)
        return (values if is_numbers(values) else as_numbers(self.name, values))[:, None]

    def columns(self, values: AnyArray, reduced: bool) -> AnyArray:
        return values[:, 1:] if reduced else values


@dataclass(frozen=True, eq=False)
class Categorical:
    """How a factor of labels is coded."""

    name: str
    levels: list[Any]
    contrasts: Contrasts
    spans_intercept = True

    @property
    def width(self) -> int:
        return len(self.levels)

    @cached_property
    def matrices(self) -> dict[bool, Array]:
        """The row of each level, in full and in reduced coding."""
        try:
            frames = {r: self.contrasts.get_coding_matrix(self.levels, r) for r in (False, True)}
        except ValueError as error:
            reason = str(error).rstrip(".")
            raise BootjackError(
                f"Cannot code {self.name!r}: {reason}. Its levels are {self.levels[:12]}."
            ) from error
        return {r: np.ascontiguousarray(frame, dtype=float) for r, frame in frames.items()}

    def names(self, reduced: bool) -> list[str]:
        width = self.matrices[reduced].shape[1]
        form = self.contrasts.get_factor_format(self.levels, reduced)
        fields = self.contrasts.get_coding_column_names(self.levels, reduced)
        return [form.format(name=self.name, field=fields[i]) for i in range(width)]

    def prepare(self, result: Any, n_rows: int) -> Codes:
        codes, found = as_labels(self.name, as_vector(self.name, result, n_rows))
        known = {str(level): i for i, level in enumerate(self.levels)}
        known |= {level: i for i, level in enumerate(self.levels)}
        positions = [known.get(level, known.get(str(level))) for level in found]
        if None in positions or (codes < 0).any():
            unseen = [level for level, i in zip(found, positions, strict=True) if i is None]
            raise BootjackError(
                f"{self.name!r} has a level that the fit has not seen: {listing(unseen or [None])}."
                f" Use only {listing(self.levels)}."
            )
        return np.array(positions, dtype=np.intp)[codes]

    def columns(self, values: Codes, reduced: bool) -> Array:
        return self.matrices[reduced].take(values, axis=0)


Coding = Numeric | Categorical


def learn_coding(name: str, result: Any, index: pd.Index, n_obs: int) -> tuple[Coding, AnyArray]:
    """Decide a factor's coding from its value on the fitted rows, and prepare that value."""
    marked = isinstance(result, Categories)
    if (basis := basis_of(result)) is not None:
        metadata = getattr(result, "__formulaic_metadata__", None)
        coding = Numeric(name, tuple(basis), bool(metadata and metadata.spans_intercept))
        return coding, coding.prepare(result, len(index))
    values = as_vector(name, result, len(index))
    if not marked and (is_numbers(values) or values.dtype.kind in "mM"):
        return Numeric(name), Numeric(name).prepare(values, len(index))
    require_defined(name, values, index)
    codes, found = as_labels(name, values)
    _require_sensible_levels(name, found, n_obs)
    levels, options = found.tolist(), result if marked else Categories(None)
    contrasts = _contrasts(name, options.contrasts)
    if options.levels is None:
        return Categorical(name, levels, contrasts), codes
    factor = Categorical(name, options.ordered(name, levels), contrasts)
    return factor, factor.prepare(values, len(index))


def _require_sensible_levels(name: str, levels: pd.Index, n_obs: int) -> None:
    if len(levels) == 1:
        raise BootjackError(
            f"The factor {name!r} has only one level, {listing(levels)}, in the rows that are "
            "used. Remove it from the formula."
        )
    if len(levels) > MAX_COLUMNS or len(levels) == n_obs > FEW_LEVELS:
        why = "one for each row" if len(levels) == n_obs else f"over the limit of {MAX_COLUMNS:,}"
        raise BootjackError(
            f"The factor {name!r} has {len(levels):,} levels ({listing(levels[:3])}, ...), {why}. "
            "Remove it from the formula, merge levels, or pass it as ⟦cluster=⟧. A linear or "
            "Poisson model can absorb it, as in 'y ~ x | unit'."
        )


def _contrasts(name: str, given: Any) -> Contrasts:
    given = TreatmentContrasts if given is None else given
    given = given() if isinstance(given, type) and issubclass(given, Contrasts) else given
    if isinstance(given, Contrasts):
        return given
    if isinstance(given, dict) or np.ndim(given) == 2:
        return CustomContrasts(given)
    raise BootjackError(f"{name!r} has no valid contrasts. For a base, write Treatment('level').")


Product = tuple[float, tuple[tuple[int, bool], ...]]  # a scale, and (factor, reduced) pairs


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of the design matrix, as products of coded factors."""

    codings: tuple[Coding, ...]
    products: tuple[Product, ...]
    names: tuple[str, ...]

    def matrix(self, values: Sequence[AnyArray], n_rows: int) -> Array:
        """A new C-ordered matrix, from each factor's prepared values."""
        require_room(n_rows, len(self.names), "The design")
        out = np.empty((n_rows, len(self.names)))
        step = max(256, _BLOCK // len(self.names))
        with np.errstate(all="ignore"):
            for start in range(0, n_rows, step):
                rows, column = slice(start, start + step), 0
                for scale, factors in self.products:
                    parts = [self.codings[i].columns(values[i][rows], r) for i, r in factors]
                    block = functools.reduce(_interact, parts) if parts else np.ones((1, 1))
                    target = out[rows, column : column + block.shape[1]]
                    target[:] = block
                    if scale != 1:
                        target *= scale
                    column += block.shape[1]
        return out


def _interact(first: AnyArray, second: AnyArray) -> Array:
    """Every product of a column of each, the first varying fastest."""
    return np.multiply(second[:, :, None], first[:, None, :], dtype=float).reshape(len(first), -1)


def lay_out(
    terms: tuple[Term, ...], codings: Sequence[Coding], n_rows: int, *, absorb_intercept: bool
) -> Layout:
    """With `absorb_intercept`, factors are coded as if beside an intercept, which is left out."""
    if absorb_intercept and ("1",) not in terms:
        terms = (("1",), *terms)
    _require_room_for(terms, codings, n_rows)
    products = _products(terms, tuple(coding.spans_intercept for coding in codings))
    products = tuple(each for each in products if each[1] or not absorb_intercept)
    names: list[str] = []
    for _, factors in products:
        parts = [codings[i].names(reduced) for i, reduced in reversed(factors)]
        names += [":".join(reversed(p)) if p else "Intercept" for p in itertools.product(*parts)]
    if not names:
        raise BootjackError("The formula has no terms to estimate. Add one on the right of ~.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise BootjackError(f"Two terms would be named {twice!r}. Rename the column.")
    return Layout(tuple(codings), products, tuple(names))


def _require_room_for(terms: tuple[Term, ...], codings: Sequence[Coding], n_rows: int) -> None:
    """Count the columns: a term spans its factors' contrasts with each subset of them left out."""
    spanned: dict[frozenset[int], int] = {}
    for term in terms:
        factors = [i for i in term if isinstance(i, int)]
        optional = [i for i in factors if codings[i].spans_intercept]
        if len(optional) > MAX_CROSSED:
            raise BootjackError(
                f"A term crosses {len(optional)} factors, over the limit of {MAX_CROSSED}. "
                "Use interactions of a lower order, as in (a + b + c)**2."
            )
        for size in range(len(optional) + 1):
            for left_out in itertools.combinations(optional, size):
                rest = frozenset(factors).difference(left_out)
                spanned[rest] = math.prod(codings[i].width - (i in optional) for i in rest)
        if len(spanned) > MAX_COLUMNS:
            break
    require_room(n_rows, sum(spanned.values()), "The design", copies=_WORKING_COPIES)


@functools.lru_cache(maxsize=256)
def _products(terms: tuple[Term, ...], spans: tuple[bool, ...]) -> tuple[Product, ...]:
    """Ask formulaic which factors lose a level in which terms, on a stand-in of two rows."""

    def factor(each: int | str) -> types.Factor:
        if isinstance(each, str):
            return types.Factor(each, eval_method="literal")
        return types.Factor(f"f{each}", eval_method="lookup")

    stand_in = {f"f{i}": ["a", "b"] if span else [0.0, 1.0] for i, span in enumerate(spans)}
    formula = SimpleFormula([types.Term(map(factor, term)) for term in terms])
    spec = formula.get_model_matrix(pd.DataFrame(stand_in, index=range(2))).model_spec
    return tuple(
        (scoped.scale, tuple((int(f.factor.expr[1:]), f.reduced) for f in scoped.factors))
        for structure in spec.structure or ()
        for scoped in structure.scoped_terms
    )
