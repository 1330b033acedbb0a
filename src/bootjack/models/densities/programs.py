"""Traced formulas as functions of arrays, and as the kernel that sums them across the lanes.

They are held as the source that `symbols.source` wrote, which has none of the user's text in it and
can be pickled. A function is named for a digest of its source, and so is its kernel on disk.
"""

import functools
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from bootjack.arrays import AnyArray, Array, Codes, Mask
from bootjack.compiled.jit import inlined, kernel
from bootjack.compiled.packs import item, load, store, store_sum, width, zero_for
from bootjack.compiled.products import product
from bootjack.lanes import LANES
from bootjack.models.densities.elementary import FUNCTIONS, choose
from bootjack.models.solver.kernels import by_lane

Sums: TypeAlias = Literal["gradients", "hessians", "all"]  # the last has the values too

# A kernel's digest covers the files of the functions imported here, for which `choose` stands.
_NAMES: dict[str, Any] = {**FUNCTIONS, "infinity": math.inf, "nan": math.nan, "LANES": LANES}
_NAMES |= {"choose": choose, "by_lane": by_lane, "item": item, "load": load, "store": store}
_NAMES |= {"store_sum": store_sum, "width": width, "zero_for": zero_for}

# What rests only on constant predictors is the same in each row, and LLVM lifts it out of the loop.
_TILE = """(y, columns, offset, prior, unit, weights, block, start, rows, tiles, total):
    zero = zero_for(tiles)
    for lane in range(0, LANES, width(zero)):
        value = zero
        {constants}
        for i in range(rows):
            at = start + i
            w = by_lane(weights, (block, item(unit, (at,)), lane), zero) * item(prior, (at,))
            results = {row}(zero, by_lane(y, (block, at, lane), zero), {arguments})
            {stores}
        store_sum(total, (block, lane), value, True)
"""


@functools.cache
def _defined(source: str) -> Callable[..., Any]:
    """The function with these parameters and body."""
    name = f"traced_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    _NAMES.setdefault("__name__", __name__)
    exec(compile(f"def {name}{source}", __file__, "exec"), _NAMES)
    globals()[name] = _NAMES[name]  # numba keys its cache by a pickle, which then holds the name
    return inlined(_NAMES[name])


def _once(values: Array) -> Array:
    """Values that are the same along the last axis, as a shape's are, need one evaluation."""
    return values[..., :1] if np.ndim(values) and (values == values[..., :1]).all() else values


def _evaluated(source: str, arguments: Sequence[Any]) -> Array:
    """A function's results at some arrays, along a new last axis."""
    shape = np.broadcast_shapes(*map(np.shape, arguments))
    with np.errstate(all="ignore"):
        results = _defined(source)(np.float64(0), *map(_once, arguments))
    out = np.empty((*shape, len(results)))
    for k, result in enumerate(results):
        out[..., k] = result
    return out


@dataclass(frozen=True)
class Mean:
    """Expected responses, given predictors along a last axis, and their slopes along changes."""

    outcomes: int
    _values: str
    _slopes: str

    def values(self, eta: Array) -> Array:
        return _evaluated(self._values, [*np.moveaxis(eta, -1, 0)])

    def slopes(self, eta: Array, change: Array) -> Array:
        return _evaluated(self._slopes, [*np.moveaxis(eta, -1, 0), *np.moveaxis(change, -1, 0)])


@dataclass(frozen=True)
class Density:
    """A row's log density in m predictors, with its scores and the lower half of its curvature.

    The first of its columns is the response, y. The others are by (row, column).
    """

    n_columns: int
    m: int
    walled: bool  # whether it may be −inf or NaN where its slopes give no sign of that
    _value: str
    _scores: str
    _slopes: str
    _all: str

    def log_density(self, columns: Array, y: Array, eta: Array) -> Array:
        return _evaluated(self._value, [y, *columns.T, *np.moveaxis(eta, -1, 0)])[..., 0]

    def scores(self, columns: Array, y: Array, predictors: Sequence[Array]) -> Array:
        return _evaluated(self._scores, [y, *columns.T, *predictors])

    def slopes(self, columns: Array, y: Array, eta: Array) -> tuple[Array, Array]:
        found = _evaluated(self._slopes, [y, *columns.T, *np.moveaxis(eta, -1, 0)])
        high, low = (f.outer(range(self.m), range(self.m)) for f in (np.maximum, np.minimum))
        return found[..., : self.m], found[..., self.m + high * (high + 1) // 2 + low]

    def sweep(self, constant: tuple[bool, ...], sums: Sums) -> Callable[..., None]:
        """The kernel for gradients, with whatever else `sums` names."""
        return _sweep_of(self, constant, sums)


@functools.cache
def _sweep_of(density: Density, constant: tuple[bool, ...], sums: Sums) -> Callable[..., None]:
    def predictor(k: int, i: str) -> str:
        return f"load(tiles, ({k}, {i}, lane), zero) + item(offset, (start + {i}, {k}))"

    m, curved, valued = density.m, sums != "gradients", sums == "all"
    arguments = [f"zero + item(columns, (at, {k}))" for k in range(density.n_columns - 1)]
    arguments += [f"e{k}" if same else predictor(k, "i") for k, same in enumerate(constant)]
    # A row that was not drawn may be impossible at a replicate's maximum.
    weighed = [f"choose(w, w * results[{k}], zero)" for k in range(1 + m + m * (m + 1) // 2)]
    kept = weighed[valued:][: len(weighed) - 1 if curved else m]
    stores = [f"store(tiles, ({k}, i, lane), {each})" for k, each in enumerate(kept)]
    source = _TILE.format(
        constants="; ".join(f"e{k} = {predictor(k, '0')}" for k in range(m) if constant[k]),
        row=_defined(
            density._all if valued else density._slopes if curved else density._scores
        ).__name__,
        arguments=", ".join(arguments),
        stores="; ".join(stores + [f"value += {weighed[0]}"] * valued),
    )
    return _sweep(_defined(source), _add_hessian if curved else _no_hessian)


@inlined
def _add_hessian(z: Array, ends: Codes, tiles: Array, hessians: Array, block: int) -> None:
    """Add a tile's share to the lower triangle. The last of the tiles is scratch."""
    m, zero, scaled = len(ends) - 1, zero_for(tiles), tiles[tiles.shape[0] - 1]
    for k in range(m):
        for h in range(k + 1):
            for j in range(ends[k], ends[k + 1]):
                for i in range(z.shape[0]):
                    for lane in range(0, LANES, width(zero)):
                        curvature = load(tiles, (m + k * (k + 1) // 2 + h, i, lane), zero)
                        store(scaled, (i, lane), curvature * item(z, (i, j)))
                others = z[:, ends[h] : min(ends[h + 1], j + 1)]
                product(others.T, scaled, hessians[block, j, ends[h] :], True)


@inlined
def _no_hessian(z: Array, ends: Codes, tiles: Array, hessians: Array, block: int) -> None:
    pass


def _sweep(tile: Callable[..., None], add_hessian: Callable[..., None]) -> Callable[..., None]:
    @kernel
    def sweep(
        z: Array,
        y: Array,
        columns: Array,
        offset: Array,
        prior: Array,
        unit: Codes,
        weights: AnyArray | None,
        ends: Codes,
        theta: Array,
        moved: bool,
        active: Mask,
        value: Array,
        gradient: Array,
        hessian: Array,
        tiles: Array,
    ) -> None:
        """Predictor k has the columns of z, and the places in theta, from `ends[k]` to the next."""
        for start in range(0, z.shape[0], tiles.shape[1]):
            own = z[start : start + tiles.shape[1]]
            for block in range(theta.shape[0]):
                if not active[block]:
                    continue
                for k in range(len(ends) - 1):
                    part = own[:, ends[k] : ends[k + moved]]  # at theta = 0 there is no sum
                    product(part, theta[block, ends[k] :], tiles[k], False)
                tile(y, columns, offset, prior, unit, weights, block, start, len(own), tiles, value)
                for k in range(len(ends) - 1):
                    part = own[:, ends[k] : ends[k + 1]]
                    product(part.T, tiles[k], gradient[block, ends[k] :], True)
                add_hessian(own, ends, tiles, hessian, block)

    return sweep
