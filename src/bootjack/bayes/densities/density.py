"""The density of the replicates, f*, with the Monte Carlo error of its logarithm."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy.special import ndtri

from bootjack.arrays import Array, Codes
from bootjack.bayes.densities.bins import Bins, count, occupied, require_enough
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.densities.smoothing import Smooth, averaged_spline, deviance, thin_plate_spline
from bootjack.bayes.numerics.functions import LogDensity
from bootjack.bayes.numerics.support import REAL, Support

# At some points: the standard errors, and their multiple that gives a simultaneous 95% band.
Noise: TypeAlias = Callable[[Array], tuple[Array, float]]

BINS, PLAIN_BINS = 100, 50  # a spline pools its neighbours, so its bins can be finer
FEWEST_ATOMS = 15  # distinct values, under which a curve would only join the dots
GRID = 201  # points of a curve that is shown
SPLINE_FEWEST, GAM_FEWEST = 4, 10  # bins: more than a parabola needs, and the GAM's rank
BLOCK = 1 << 14  # points whose spline basis is held at once


@dataclass(frozen=True, eq=False)
class Density:
    """An estimate of f*. For atoms, the logarithm is that of a probability."""

    name: str
    sample: Screened
    window: tuple[float, float]  # the estimate holds between these
    grid: Array  # where to show it: the central 99% of the replicates
    within: LogDensity
    noise: Noise
    discrete: bool = False
    outlying: int = 0  # replicates left out for lying far from the rest
    chosen_edges: Array | None = None  # the bins to draw, if not the plain ones

    def log(self, theta: Array) -> Array:
        """log f*; NaN where the replicates say nothing."""
        values = np.full(theta.shape, np.nan)
        for start in range(0, len(theta), BLOCK):
            block = theta[start : start + BLOCK]
            here = (block >= self.window[0]) & (block <= self.window[1])
            values[start : start + BLOCK][here] = self.within(block[here])
        return values

    @property
    def dropped(self) -> int:
        """The usable replicates that lie beyond the window."""
        values = self.sample.values
        kept = np.searchsorted(values, self.window[1], "right") - np.searchsorted(
            values, self.window[0]
        )
        return len(values) - int(kept)


def spline(sample: Screened, bins: Bins = None) -> Density:
    """The default: a smooth on the free scale, aligned to a lattice, or else atoms."""
    scale = REAL if sample.step else sample.support
    low, high, outlying = window(sample, scale)
    inner = sample.atoms[np.searchsorted(sample.atoms, low + sample.tolerance) :]
    inner = inner[: np.searchsorted(inner, high - sample.tolerance)]
    if bins is None and (len(inner) < FEWEST_ATOMS or (sample.tied and not sample.step)):
        return atoms(sample)
    if isinstance(bins, np.ndarray):
        edges, outlying = occupied(sample, bins), 0
        scale = scale if scale.inside(edges).all() else REAL
    elif sample.step:
        first, last = (inner if len(inner) >= FEWEST_ATOMS else sample.atoms)[[0, -1]]
        edges = lattice_edges(first, last, sample.step, bins or BINS)
    else:
        first, last = scale.free(np.array([low, high]) if low < high else sample.span)
        edges = scale.bound(np.linspace(first, last, (bins or BINS) + 1))
        edges[[0, -1]] = np.nextafter(edges[[0, -1]], edges[[-1, 0]])
    require_enough(edges, SPLINE_FEWEST, "spline")
    density, misfit = _smoothed("smoothing spline", averaged_spline, sample, edges, scale, outlying)
    if bins is not None:
        return _chosen(density, edges)
    # Quantiles of rounded data fall on a lattice, yet their probabilities follow no smooth curve.
    return atoms(sample) if sample.tied and misfit > 4 else density


def gam(sample: Screened, bins: Bins = None) -> Density:
    """Equal bins over the whole range, smoothed as R's gam(counts ~ s(mids)) would."""
    if isinstance(bins, np.ndarray):
        edges = occupied(sample, bins)
    else:
        edges = np.linspace(sample.values[0], sample.values[-1], (bins or PLAIN_BINS) + 1)
    require_enough(edges, GAM_FEWEST, "GAM")
    return _chosen(_smoothed("Poisson GAM", thin_plate_spline, sample, edges, REAL, 0)[0], edges)


def histogram(sample: Screened, bins: Bins = None) -> Density:
    """Raw counts: of each value if there are few, and otherwise of bins."""
    if bins is None and sample.tied and (not sample.step or len(sample.atoms) <= BINS):
        return atoms(sample)
    given = isinstance(bins, np.ndarray)
    edges, counts = plain_bins(sample, bins)
    heights = np.where(counts > 0, counts, np.nan) / np.diff(edges) / sample.total

    def bin_of(theta: Array) -> Codes:
        return np.searchsorted(edges[1:-1], theta)

    shown = np.arange(*bin_of(sample.quantile([0.005, 0.995])) + np.array([0, 1]))
    density = Density(
        "raw histogram",
        sample,
        (edges[0], edges[-1]),
        ((edges[:-1] + edges[1:]) / 2)[shown[counts[shown] > 0]],
        lambda theta: np.log(heights)[bin_of(theta)],
        lambda theta: _count_noise(counts[bin_of(theta)]),
        outlying=0 if given else window(sample, REAL)[2],
    )
    return _chosen(density, edges)


def _chosen(density: Density, edges: Array) -> Density:
    """The density, with its bins named and kept for the picture."""
    return replace(density, name=f"{density.name} on {len(edges) - 1:,} bins", chosen_edges=edges)


def atoms(sample: Screened) -> Density:
    """The share of the replicates at each distinct value."""
    points, slack = sample.atoms, sample.tolerance

    def log_mass(theta: Array) -> Array:
        index = nearest_atom(sample, theta)
        mass = np.log(sample.counts[index] / sample.total)
        return np.where(np.abs(theta - points[index]) <= 100 * slack, mass, np.nan)

    first, last = nearest_atom(sample, sample.quantile([0.005, 0.995]))
    return Density(
        "raw counts of each value",
        sample,
        (points[0] - slack, points[-1] + slack),
        points[first : last + 1] if last > first else points,
        log_mass,
        lambda theta: _count_noise(sample.counts[nearest_atom(sample, theta)]),
        discrete=True,
    )


def nearest_atom(sample: Screened, theta: Array) -> Codes:
    return np.searchsorted((sample.atoms[:-1] + sample.atoms[1:]) / 2, theta)


def window(sample: Screened, scale: Support) -> tuple[float, float, int]:
    """The range that leaves out the extreme 0.05% at each end and anything past four IQRs.

    Also returns the number of replicates past those fences.
    """
    values, k = sample.values, int(0.0005 * len(sample.values))
    lower, upper = scale.free(sample.quantile([0.25, 0.75]))
    fences = scale.bound(np.array([lower - 4 * (upper - lower), upper + 4 * (upper - lower)]))
    outlying = len(values) - int(np.ptp(np.searchsorted(values, fences)))
    return max(values[k], fences[0]), min(values[-1 - k], fences[1]), outlying


def central_grid(sample: Screened, low: float, high: float) -> Array:
    first, last = np.clip(sample.quantile([0.005, 0.995]), low, high)
    return np.linspace(first, last, GRID)


def lattice_edges(first: float, last: float, step: float, most: int) -> Array:
    """Edges halfway between lattice points, with a whole number of points in each bin."""
    points = round((last - first) / step) + 1
    return first + step * (np.append(np.arange(0, points, -(-points // most)), points) - 0.5)


def plain_bins(sample: Screened, bins: Bins = None) -> tuple[Array, Codes]:
    """Edges and counts of bins: those given, or equal ones over all but far outliers."""
    low, high, _ = window(sample, REAL)
    if high - low <= sample.tolerance:
        low, high = sample.span
    if isinstance(bins, np.ndarray):
        edges = occupied(sample, bins)
    elif sample.step:
        first, last = sample.atoms[nearest_atom(sample, np.array([low, high]))]
        edges = lattice_edges(first, last, sample.step, bins or PLAIN_BINS)
    else:
        edges = np.linspace(low, high, (bins or PLAIN_BINS) + 1)
    return edges, count(sample, edges)


def _count_noise(counts: Codes) -> tuple[Array, float]:
    """Counts are all but independent, so Šidák's multiple is simultaneous."""
    return 1 / np.sqrt(counts), float(ndtri((1 + 0.95 ** (1 / len(counts))) / 2))


def _smoothed(
    name: str,
    smoother: Callable[[Array, Array, Array], Smooth],
    sample: Screened,
    edges: Array,
    scale: Support,
    outlying: int,
) -> tuple[Density, float]:
    """A smooth of the counts, and its deviance per bin. Widths are in θ, so it is θ's density."""
    eta, counts = scale.free(edges), count(sample, edges).astype(float)
    length = edges[-1] - edges[0]
    offset = np.log(sample.total * np.maximum(np.diff(edges), np.spacing(edges[1:])) / length)
    centres = ((eta[:-1] + eta[1:]) / 2 - eta[0]) / (eta[-1] - eta[0])
    smooth = smoother(centres, counts, offset)

    def basis(theta: Array) -> Array:
        return smooth.basis((scale.free(theta) - eta[0]) / (eta[-1] - eta[0]))

    def noise(theta: Array) -> tuple[Array, float]:
        values, vectors = np.linalg.eigh(smooth.covariance)
        columns = basis(theta)
        root = (columns - columns.mean(axis=0)) @ (vectors * np.sqrt(np.maximum(values, 0)))
        error = np.linalg.norm(root, axis=1)
        draws = np.random.default_rng(0).standard_normal((2000, len(values)))
        return error, float(np.quantile(np.abs(draws @ (root.T / error)).max(axis=1), 0.95))

    density = Density(
        name,
        sample,
        (edges[0], edges[-1]),
        central_grid(sample, edges[0], edges[-1]),
        lambda theta: basis(theta) @ smooth.coef - np.log(length),
        noise,
        outlying=outlying,
    )
    fitted = np.exp(offset + smooth.basis(centres) @ smooth.coef)
    return density, deviance(counts, fitted) / len(counts)


ESTIMATORS = {"spline": spline, "gam": gam, "histogram": histogram}
