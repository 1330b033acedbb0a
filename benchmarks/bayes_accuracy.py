"""Error of the implied prior against the truth, beside that of a Poisson GAM on 50 bins.

The likelihood is exact in every case, so the error of the log prior is that of the log density.
It is centred over 41 points that span the central 95% or 99% of the true density. All replicates
are simulated.
"""

import argparse
import re
from functools import partial

import numpy as np
import pandas as pd
import publish
from scipy import stats
from scipy.interpolate import BSpline

from bootjack.bayes.densities.density import gam, spline
from bootjack.bayes.densities.screening import screen
from bootjack.bayes.numerics.support import POSITIVE, REAL, UNIT

SIZES, REPEATS = (1_000, 10_000, 100_000), 50
TABLE = publish.Table(
    publish.DOCS / "bayes-accuracy.md",
    "The implied prior's error",
    f"Each law is drawn from {REPEATS} times. Errors are geometric means over the laws, and "
    "coverages are means.",
    (
        "Replicates",
        "Default",
        '`"gam"`',
        "Lower by",
        "Laws where the GAM is ahead",
        "Pointwise coverage",
        "Simultaneous coverage (worst law)",
    ),
)


def exponential_quantiles(n):
    return stats.expon.ppf((np.arange(n) + 0.5) / n)


class OnGrid:
    """A law known by its masses on a fine grid."""

    def __init__(self, x, mass, *, lattice=False):
        self.x, self.mass, self.lattice = x, mass / mass.sum(), lattice

    def logpdf(self, theta):
        return np.log(np.interp(theta, self.x, self.mass))

    def ppf(self, p):
        return np.interp(p, np.cumsum(self.mass) - self.mass / 2, self.x)

    def rvs(self, size, random_state):
        if self.lattice:
            return random_state.choice(self.x, size, p=self.mass)
        return self.ppf(random_state.random(size))


def dirichlet_mean(y):
    """Its density is the B-spline with knots at the data."""
    x = np.linspace(y.min(), y.max(), 40_001)
    return OnGrid(x, BSpline.basis_element(np.sort(y))(x))


def resampled_mean(y):
    """The exact law for data in thousandths, by convolution."""
    n, whole = len(y), np.rint(1000 * y).astype(int)
    size = n * whole.max() + 1
    mass = np.fft.irfft(np.fft.rfft(np.bincount(whole) / n, size) ** n, size)
    return OnGrid(np.arange(size) / (1000 * n), mass.clip(0), lattice=True)


def two_modes():
    x = np.linspace(-8, 9, 40_001)
    return OnGrid(x, 0.6 * stats.norm.pdf(x, -1.5) + 0.4 * stats.norm.pdf(x, 1.5, 0.8))


CASES = {
    "normal mean": (stats.norm(), REAL),
    "Bayesian proportion": (stats.beta(6, 14), UNIT),
    "weighted count": (stats.gamma(10, scale=0.1), POSITIVE),
    "Dirichlet-weighted mean": (dirichlet_mean(exponential_quantiles(15)), POSITIVE),
    "exponential mean": (stats.gamma(20, scale=0.05), POSITIVE),
    "resampled mean": (resampled_mean(exponential_quantiles(30)), REAL),
    "over-dispersed": (stats.norm(0, 2), REAL),
    "two modes": (two_modes(), REAL),
    "heavy tails": (stats.t(8), REAL),
}


def errors(density, law, share):
    """The centred error at the points inside the window, and whether the bands cover it."""
    theta = np.linspace(*law.ppf([(1 - share) / 2, (1 + share) / 2]), 41)
    error = density.log(theta) - law.logpdf(theta)
    theta, error = theta[~np.isnan(error)], error[~np.isnan(error)]
    error -= error.mean()
    std_error, multiple = density.noise(theta)
    z = np.abs(error) / std_error
    return (error**2).mean(), (z < 1.96).mean(), z.max() < multiple


def measure(name, size, repeats):
    law, support = CASES[name]
    rng, rows = np.random.default_rng([size, list(CASES).index(name)]), []
    for _ in range(repeats):
        sample = screen(law.rvs(size=size, random_state=rng), support)
        ours, theirs = spline(sample), gam(sample)
        wide, pointwise, simultaneous = errors(ours, law, 0.99)
        rows.append(
            {
                "default 95%": errors(ours, law, 0.95)[0],
                "GAM 95%": errors(theirs, law, 0.95)[0],
                "default 99%": wide,
                "GAM 99%": errors(theirs, law, 0.99)[0],
                "pointwise": pointwise,
                "simultaneous": simultaneous,
            }
        )
    means = pd.DataFrame(rows).astype(float).mean()
    means.iloc[:4] **= 0.5
    return means


def row(size, laws):
    ours, theirs = np.exp(np.log(laws[["default 95%", "GAM 95%"]]).mean())
    ahead = (laws["GAM 95%"] < laws["default 95%"]).sum()
    errors = [
        f"{ours:#.2g}",
        f"{theirs:#.2g}",
        f"{1 - ours / theirs:.0%}",
        f"{ahead} of {len(laws)}",
    ]
    joint = f"{laws['simultaneous'].mean():.2f} ({laws['simultaneous'].min():.2f})"
    return [f"{size:,}", *errors, f"{laws['pointwise'].mean():.2f}", joint]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=REPEATS)
    options, rows = publish.study_options(parser), []
    for size in SIZES:
        if re.search(options.only, f"{size:,}"):
            job = partial(measure, size=size, repeats=options.repeats)
            laws = pd.DataFrame(publish.in_parallel(job, CASES, options.jobs), list(CASES))
            print(f"\nB = {size:,}\n{laws.round(4).to_string()}", flush=True)
            rows.append(row(size, laws))
    TABLE.report(rows, whole=not options.only, write=options.write)


if __name__ == "__main__":
    main()
