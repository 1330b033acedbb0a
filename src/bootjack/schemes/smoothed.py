"""Case resampling with a little noise added, for statistics of continuous data."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from bootjack import lanes
from bootjack.arrays import AnyArray, Array, Codes
from bootjack.compiled.jit import kernel
from bootjack.compiled.packs import item
from bootjack.errors import BootjackError
from bootjack.lanes import LANES
from bootjack.schemes import sfc
from bootjack.schemes.base import Sampler, Scheme, Setting, describe, members
from bootjack.schemes.normals import normal
from bootjack.schemes.responses import responses_by_block

_ROWS = 1024  # drawn at a time, to stay in cache


@dataclass(frozen=True)
class Smoothed(Scheme):
    """Draw rows with replacement, add normal noise, and shrink back to the data's variance.

    The noise has h² times the covariance of the columns, within any strata or groups, so their
    means, variances and correlations are kept.

    Args:
        bandwidth: h, in standard deviations. The default is Silverman's rule of thumb.

    Examples:
        >>> len(set(bj.bootstrap([1, 2, 2, 7], scheme=bj.schemes.Smoothed(0.3)).resample(0)))
        4
    """

    bandwidth: float | None = None
    name = "smoothed"
    draws_responses = True
    stratifies = True

    def bind(self, setting: Setting) -> Sampler:
        units = setting.units
        columns = None if setting.fitted is None else setting.fitted().columns
        if columns is None:
            raise BootjackError(
                "The smoothed scheme is for statistics: noise in a model's columns would bias its "
                "coefficients. Use ⟦scheme='case'⟧ or 'parametric'."
            )
        self.refuse(units, cluster="noise is added row by row; use ⟦scheme='case'⟧")
        h = self.bandwidth
        if h is not None and not (isinstance(h, Real) and 0 < h < math.inf):
            raise BootjackError(f"The bandwidth must be a positive number, not {h!r}.")
        strata = members(units)
        widths = [h or rule_of_thumb(columns[:, rows]) for rows in strata]
        laws = [_Stratum.of(columns, *each) for each in zip(strata, widths, strict=True)]
        shown = " to ".join(dict.fromkeys(f"{width:.2g}" for width in (min(widths), max(widths))))
        text = f"smoothed resampling of {describe(units)}, bandwidth {shown} SD"
        draw = partial(responses_by_block, partial(_block, columns.shape, laws), setting.seed)
        return Sampler(draw, text, "case", units.size)


def rule_of_thumb(columns: Array) -> float:
    """0.9 min(SD, IQR / 1.34) n^(−1/(d + 4)) for d columns, in SDs: the least over the columns."""
    d, n = columns.shape
    ranges = np.ptp(np.quantile(columns, [0.25, 0.75], axis=1), axis=0)
    shares = [iqr / 1.34 / sd for iqr, sd in zip(ranges, columns.std(axis=1), strict=True) if iqr]
    return float(0.9 * min([1, *shares]) * n ** (-1 / (d + 4)))


def normal_law(columns: Array, ddof: int) -> tuple[Array, Array]:
    """The means of data by (column, row), and the symmetric root of their correlations, scaled."""
    mean = columns[:, 0] + (columns - columns[:, :1]).mean(axis=1)
    centred = columns - mean[:, None]
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    axes, sizes, _ = np.linalg.svd(centred / np.where(lengths, lengths, 1), full_matrices=False)
    return mean, lengths * (axes * sizes) @ axes.T / math.sqrt(max(columns.shape[1] - ddof, 1))


def normal_rows(mean: Array, root: Array, rows: int, count: int, rng: np.random.Generator) -> Array:
    """Draws by (column, row, replicate) with covariance root · rootᵀ."""
    if len(root) == 1:
        return normal(rng, rows * count, mean.item(), root.item()).reshape(1, rows, count)
    drawn = root @ normal(rng, len(root) * rows * count).reshape(len(root), -1)
    drawn += mean[:, None]
    return drawn.reshape(len(root), rows, count)


class _Stratum(NamedTuple):
    """A new row is one of the `offsets`, plus normal noise about the mean."""

    rows: Codes
    offsets: Array  # by (column, row)
    mean: Array
    root: Array

    @classmethod
    def of(cls, columns: Array, rows: Codes, h: float) -> "_Stratum":
        (mean, root), shrink = normal_law(columns[:, rows], ddof=0), 1 / math.sqrt(1 + h * h)
        offsets = np.ascontiguousarray(shrink * (columns[:, rows] - mean[:, None]))
        return cls(rows, offsets, mean, shrink * h * root)


def _block(shape: tuple[int, ...], strata: list[_Stratum], rng: np.random.Generator) -> Array:
    out = lanes.empty((*shape, LANES))
    for rows, offsets, mean, root in strata:
        for start in range(0, len(rows), _ROWS):
            some = rows[start : start + _ROWS]
            picks = sfc.integers(rng, len(rows), (len(some), LANES))
            _add_picks(offsets, picks, normal_rows(mean, root, len(some), LANES, rng), some, out)
    return out.reshape(-1, LANES)


@kernel
def _add_picks(offsets: Array, picks: AnyArray, noise: Array, rows: Codes, out: Array) -> None:
    for column in range(out.shape[0]):
        for i in range(rows.size):
            row = np.uintp(rows[i])
            for lane in range(LANES):
                offset = item(offsets, (column, picks[i, lane]))
                out[column, row, lane] = offset + noise[column, i, lane]
