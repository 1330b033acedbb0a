"""How far the bootstrap is from the posterior under a flat prior, and in what way."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

from bootjack.arrays import Array
from bootjack.bayes.densities.screening import Screened
from bootjack.bayes.numerics.quadrature import Normalised
from bootjack.bayes.numerics.weights import moments

# Each parameter inflates a resampled fit's variance by a share of order 1/n. This multiple of
# parameters/n covers logits, the worst of the families in benchmarks/bayes_calibration.py.
INFLATION = 3.0
# A small sample's likelihood has t tails, whose variance is df/(df − 2) times the usual one, and
# resampling divides by n. Together they lower the ratio by about this many parts in df.
DEFLATION = 3.0
# A few wild replicates, such as those near separation, inflate the variance as they raise the
# kurtosis. This power of kurtosis/3 covers small probits in the same study.
WILD = 0.2
# Skewness parts the two centres by a multiple of 1/√df standard errors: 2 for a normal variance
# and 1.4 for a rare event. This leaves room for their noise.
SKEW = 3.0


@dataclass(frozen=True)
class Sampling:
    """What is known of the noise in a bootstrap's variance. The defaults stand for none.

    Attributes:
        df: Satterthwaite's degrees of freedom for the variance ratio.
        crowding: The model's parameters per observation.
        shift: The largest shift, in standard errors, that the sample's size would explain.
    """

    df: float = math.inf
    crowding: float = 0.0
    shift: float = 0.0

    @classmethod
    def of(cls, df: float, crowding: float) -> "Sampling":
        return cls(df, crowding, min(SKEW / math.sqrt(df), 1.0))

    def ratio_range(
        self, mc_variance: float, kurtosis: float, tail: float = 0.025
    ) -> tuple[float, float]:
        """Limits for the variance ratio, given its relative Monte Carlo variance.

        The two sources of noise add, in a scaled χ² law. `kurtosis` is that of the replicates.
        """
        df = 2 / (2 / self.df + mc_variance)
        low, high = (float(chdtri(df, p) / df) for p in (1 - tail, tail))
        wild = max(kurtosis / 3, 1) ** WILD if self.crowding else 1.0
        return low / (1 + DEFLATION / self.df), high * wild * math.exp(INFLATION * self.crowding)

    def shift_reach(self, mc_error: float) -> float:
        """The largest shift that skewness and Monte Carlo error would explain together."""
        return self.shift + float(ndtri(0.975)) * mc_error


CELLS = 20  # equally likely ones, over which total variation is measured
UNSTABLE_KURTOSIS = 25  # past this a few replicates decide the variance
FLAT, CHANCE = "indistinguishable from flat", "within sampling error"
NEGLIGIBLE, MODERATE = 0.05, 0.15  # distances, by convention
# Between normal laws, the distance that a small log variance ratio, or a small shift, causes.
PER_LOG_RATIO, PER_SHIFT = 0.242, 0.399


@dataclass(frozen=True)
class Departure:
    """The bootstrap beside the normalised likelihood. The defaults stand for no comparison."""

    verdict: str = "none"
    shape: str = "unknown"
    variance_ratio: float = np.nan
    variance_ratio_mc_error: float = np.nan
    variance_ratio_low: float = np.nan
    variance_ratio_high: float = np.nan
    prior_sample_size: float = np.nan
    shift: float = np.nan
    shift_mc_error: float = np.nan
    distance: float = np.nan
    distance_floor: float = np.nan
    bootstrap_centre: float = np.nan
    bootstrap_sd: float = np.nan
    likelihood_centre: float = np.nan
    likelihood_sd: float = np.nan
    from_quantiles: bool = False

    @property
    def beyond_sampling(self) -> bool:
        """Whether the variance ratio is outside the range that a correct model would give it."""
        ratio = self.variance_ratio
        return bool(ratio < self.variance_ratio_low or ratio > self.variance_ratio_high)


def compare(sample: Screened, flat: Normalised, n: float | None, sampling: Sampling) -> Departure:
    """Compare by moments, or by the median and central 68% where tails make those unstable."""
    size = len(sample.finite)
    centre, sd, kurtosis = moments(sample.finite)
    flat_centre, flat_sd, flat_kurtosis = moments(flat.theta, flat.mass)
    ratio_noise, shift_noise = np.sqrt(max(kurtosis - 1, 0)), 1.0
    levels = ndtr(np.array([-1.0, 0.0, 1.0]))
    low, median, high = sample.finite[(levels * size).astype(np.intp)]
    stable = kurtosis < UNSTABLE_KURTOSIS and flat_kurtosis < UNSTABLE_KURTOSIS
    robust = not stable and high - low > sample.tolerance
    if robust:
        flat_low, flat_centre, flat_high = flat.quantile(levels)
        centre, sd, flat_sd = median, (high - low) / 2, (flat_high - flat_low) / 2
        ratio_noise, shift_noise = 1.92, 1.25  # of these quantiles, in a normal sample
    ratio, shift = (sd / flat_sd) ** 2, (centre - flat_centre) / flat_sd
    distance, floor = _distance(sample, flat)
    least, most = sampling.ratio_range(ratio_noise**2 / size, 3.0 if robust else kurtosis)
    found = Departure(
        shape="flat" if distance <= floor else _shape(ratio, shift, distance),
        variance_ratio=ratio,
        variance_ratio_mc_error=ratio * ratio_noise / np.sqrt(size),
        variance_ratio_low=least,
        variance_ratio_high=most,
        prior_sample_size=np.nan if n is None else n * (1 / ratio - 1),
        shift=shift,
        shift_mc_error=shift_noise * np.sqrt(ratio / size),
        distance=distance,
        distance_floor=floor,
        bootstrap_centre=centre,
        bootstrap_sd=sd,
        likelihood_centre=flat_centre,
        likelihood_sd=flat_sd,
        from_quantiles=bool(robust),
    )
    return replace(found, verdict=_verdict(found, sampling))


def distance_to(values: Array, edges: Array, below: Array) -> float:
    """Total variation between sorted values and a law with `below` of its mass under each edge."""
    observed = np.searchsorted(values, edges) / len(values)
    return float(np.abs(np.diff(observed - below, prepend=0, append=0)).sum() / 2)


def _distance(sample: Screened, flat: Normalised) -> tuple[float, float]:
    """Total variation over equally likely cells, and its 95th percentile under pure noise."""
    size, atoms = len(sample.finite), sample.atoms
    edges = flat.quantile(np.arange(1, CELLS) / CELLS)
    if sample.step:
        edges = atoms[0] + sample.step * (np.unique((edges - atoms[0]) // sample.step) + 0.5)
    elif sample.tied:
        after = np.searchsorted(atoms, edges).clip(1, len(atoms) - 1)
        between = (edges > atoms[0]) & (edges < atoms[-1])
        edges = np.unique(np.where(between, (atoms[after - 1] + atoms[after]) / 2, edges))
    below = flat.cdf(edges)
    floor = 2.25 / np.sqrt(size)
    if sample.step or sample.tied:
        cells = np.diff(below, prepend=0, append=1).clip(0)
        noise = np.random.default_rng(0).multinomial(size, cells, 1000) / size - cells
        floor = np.quantile(np.abs(noise).sum(axis=1) / 2, 0.95)
    return distance_to(sample.finite, edges, below), float(floor)


def _verdict(found: Departure, sampling: Sampling) -> str:
    if found.distance <= found.distance_floor:
        return FLAT
    if found.distance < NEGLIGIBLE:
        return "negligible"
    if _by_chance(found, sampling):
        return CHANCE
    return "moderate" if found.distance < MODERATE else "strong"


def _by_chance(found: Departure, sampling: Sampling) -> bool:
    """Whether a correct model would often give such a departure, in a sample of this size."""
    if found.beyond_sampling:
        return False
    if found.shape in ("U-shaped", "peaked"):
        return True
    reach = sampling.shift_reach(found.shift_mc_error)
    explained = PER_SHIFT * reach + PER_LOG_RATIO * abs(np.log(found.variance_ratio))
    return bool(abs(found.shift) <= reach and found.distance <= explained + found.distance_floor)


def _shape(ratio: float, shift: float, distance: float) -> str:
    """The shape of the log prior if both distributions were normal, when it is then a parabola."""
    if max(PER_LOG_RATIO * abs(np.log(ratio)), PER_SHIFT * abs(shift)) < 0.4 * distance:
        return "uneven"
    # The parabola turns this many bootstrap SDs from the centre: |shift|·√ratio / |ratio − 1|.
    if abs(shift) * np.sqrt(ratio) < 1.5 * abs(ratio - 1):
        return "U-shaped" if ratio > 1 else "peaked"
    return "rising" if shift > 0 else "falling"
