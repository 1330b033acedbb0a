"""How often 95% intervals cover the truth, on simulated data, as Markdown tables.

    python benchmarks/coverage_study.py [--runs 2000] [--resamples 1999] [--seed 1] [--only TEXT]

Every method reads the same replicates. An interval misses if a limit leaves the truth out, which an
infinite or absent limit does not; so the share of finite intervals is given too. A dash means that
the method is refused for the design.
"""

import argparse
import warnings
import zlib

import coverage_designs
import coverage_hard
import coverage_models
import numpy as np

import bootjack as bj

GROUPS = coverage_designs.GROUPS | {"hard": coverage_hard.hard} | coverage_models.GROUPS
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


def show(name, values):
    digits = [3] * 7 + [2]
    cells = [f"{x:.{d}f}" if np.isfinite(x) else "–" for x, d in zip(values, digits, strict=False)]
    print("|", " | ".join([name, *cells, *[""] * (8 - len(cells))]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000, help="data sets for each design")
    parser.add_argument("--resamples", type=int, default=1999)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="text in the name of a design or of its group")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bj.BootjackWarning)  # some data sets are separated
    for group, designs in GROUPS.items():
        chosen = [design for design in designs() if options.only in f"{group} {design.name}"]
        if not chosen:
            continue
        print(f"\n{designs.__doc__}\n\n| {' | '.join(HEADER)} |\n|---|{'--:|' * 8}")
        table = []
        for design in chosen:
            found = limits(design, options.runs, options.resamples, options.seed)
            table.append(measure(*found, design.truth))
            show(design.name, table[-1])
        if group == "core":
            show("**Mean distance from 0.95**", np.abs(np.array(table)[:, :3] - 0.95).mean(axis=0))


if __name__ == "__main__":
    main()
