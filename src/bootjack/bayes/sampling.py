"""How far a bootstrap may differ from a correct model's likelihood, by chance and sample size."""

import math
from dataclasses import dataclass

from scipy.special import chdtri, ndtri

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
