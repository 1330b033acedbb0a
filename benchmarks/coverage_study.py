"""How often 95% intervals cover the truth, on simulated data, as Markdown tables.

    python benchmarks/coverage_study.py [--runs 2000] [--resamples 1999] [--seed 1] [--only TEXT]

Every method reads the same replicates. An interval with a limit that is NaN counts as a miss; a
dash means that the method is refused for the design.
"""

import argparse
import warnings
import zlib

import numpy as np
from coverage_designs import GROUPS

import bootjack as bj

METHODS = ("percentile", "basic", "bca", "auto")
HEADER = ("Design", "Percentile", "Basic", "BCa", "`auto`", "Too high", "Too low", "Width")


def limits(design, runs, n_resamples, seed):
    """By method, the limits on each data set. A method that is ever refused is left out."""
    found = {method: np.empty((runs, 2)) for method in METHODS}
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
    return found


def measure(found, truth):
    """Each method's coverage, then auto's two kinds of miss and its median relative width."""
    coverage = [
        np.mean((found[m][:, 0] <= truth) & (truth <= found[m][:, 1])) if m in found else np.nan
        for m in METHODS
    ]
    low, high = found["auto"].T
    with np.errstate(all="ignore"):
        width = np.nanmedian((high - low) / np.diff(found["percentile"])[:, 0])
    return [*coverage, np.mean(low > truth), np.mean(high < truth), width]


def show(name, values):
    cells = ["–" if np.isnan(value) else f"{value:.3f}" for value in values[:6]]
    cells += [f"{value:.2f}" for value in values[6:]]
    print("|", " | ".join([name, *cells, *[""] * (7 - len(cells))]), "|", flush=True)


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
        print(f"\n{designs.__doc__}\n\n| {' | '.join(HEADER)} |\n|---|{'--:|' * 7}")
        table = []
        for design in chosen:
            found = limits(design, options.runs, options.resamples, options.seed)
            table.append(measure(found, design.truth))
            show(design.name, table[-1])
        show("**Mean distance from 0.95**", np.abs(np.array(table)[:, :4] - 0.95).mean(axis=0))


if __name__ == "__main__":
    main()
