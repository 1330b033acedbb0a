"""How often 95% intervals cover the truth, on simulated data, for docs/accuracy.md.

Every method reads the same replicates. An interval misses if a limit leaves the truth out, which an
infinite or absent limit does not; so the share of finite intervals is given too.
"""

import argparse
import re
import warnings
import zlib
from functools import partial

import coverage_designs
import coverage_families
import coverage_hard
import coverage_metrics
import coverage_models
import coverage_quantiles
import numpy as np
import publish

import bootjack as bj

# A group is a function that gives Designs, and its docstring is its table's caption.
GROUPS = coverage_designs.GROUPS | {"hard": coverage_hard.hard} | coverage_models.GROUPS
GROUPS["metrics"] = coverage_metrics.metrics
GROUPS["quantile regression"] = coverage_quantiles.quantile_regression
GROUPS |= coverage_families.GROUPS
# By group, the data sets for each design and the replicates for each of those. The slower groups
# have fewer, so that a whole run takes under ten minutes on two cores.
SIZES = {
    "core": (2000, 1999),
    "further": (2000, 1999),
    "schemes": (1000, 1999),
    "hard": (500, 999),
    "few units": (500, 999),
    "few events": (300, 999),
    "metrics": (1000, 999),
    "quantile regression": (1000, 999),
    "families": (300, 999),
}
METHODS = ("percentile", "bca", "auto")
HEADER = ("Design", "Percentile", "BCa", "`auto`", "Too high", "Too low", "Finite", "Size", "Width")


def limits(design, runs, n_resamples, seed):
    """By method, the limits on each data set; and the default p-values at the truth."""
    found, p_values = {method: np.empty((runs, 2)) for method in METHODS}, np.empty(runs)
    for run in range(runs):
        rng = np.random.default_rng([seed, zlib.crc32(design.name.encode()), run])
        boot = design.simulate(rng)(
            scheme=design.scheme, n_resamples=n_resamples, rng=rng, workers=1, progress=False
        )
        for method in list(found):
            try:
                row = boot.summary(method=method).iloc[-1]
                found[method][run] = row.conf_low, row.conf_high
            except bj.BootjackError:
                if run or method == "auto":
                    raise
                del found[method]
        p_values[run] = boot.p_value(design.truth).iloc[-1]
    return found, p_values


def measure(found, p_values, truth):
    """Each method's coverage; then auto's misses, finite share, test size and relative width."""
    coverage = [
        1 - np.mean((found[m][:, 0] > truth) | (found[m][:, 1] < truth)) if m in found else np.nan
        for m in METHODS
    ]
    low, high = found["auto"].T
    with np.errstate(all="ignore"):
        widths = (high - low) / np.diff(found["percentile"])[:, 0]
    finite = np.isfinite(low) & np.isfinite(high)
    width = np.median(widths[finite & ~np.isnan(widths)]) if finite.any() else np.nan
    misses = np.mean(low > truth), np.mean(high < truth)
    return [*coverage, *misses, finite.mean(), np.mean(p_values < 0.05), width]


def size_of(group, options):
    """The data sets for each design, and the replicates for each of those."""
    runs, resamples = SIZES[group]
    return options.runs or runs, options.resamples or resamples


def study(group, options, name):
    """A design's figures. It is found by name, since its functions cannot be sent to a process."""
    design = next(design for design in GROUPS[group]() if design.name == name)
    with warnings.catch_warnings(action="ignore", category=bj.BootjackWarning):  # of separation
        return measure(*limits(design, *size_of(group, options), options.seed), design.truth)


def row(name, values):
    digits = [3] * 7 + [2]
    cells = [f"{x:.{d}f}" if np.isfinite(x) else "–" for x, d in zip(values, digits, strict=False)]
    return [name, *cells, *[""] * (len(digits) - len(cells))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, help="data sets for each design")
    parser.add_argument("--resamples", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = publish.study_options(parser)
    for group, designs in GROUPS.items():
        names = [each.name for each in designs() if re.search(options.only, f"{group} {each.name}")]
        figures = publish.in_parallel(partial(study, group, options), names, options.jobs)
        rows, whole = list(map(row, names, figures)), len(names) == len(designs())
        if whole and group == "core":
            distance = np.abs(np.array(figures)[:, : len(METHODS)] - 0.95).mean(axis=0)
            rows.append(row("**Mean distance from 0.95**", distance))
        title, (runs, resamples) = f"Coverage: {group}", size_of(group, options)
        caption = f"{designs.__doc__} {publish.size(runs, resamples)}"
        table = publish.Table(publish.DOCS / "accuracy.md", title, caption, HEADER)
        table.report(rows, whole=whole, write=options.write)


if __name__ == "__main__":
    main()
