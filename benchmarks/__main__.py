"""Time bootjack beside its peers, one thread on each side, and write docs/benchmarks.md."""

import argparse
import importlib
import os
import re
import sys
from functools import partial

from benchmarks import publish, timing

PAGE = publish.DOCS / "benchmarks.md"

# A suite is a function `(wanted)` that yields Races, and its docstring is its table's caption.
# By the function's name: its module, and the table's title.
SUITES = {
    "sizes": ("models", "Models by size"),
    "shapes": ("models", "Models on other data"),
    "families": ("families", "More families"),
    "statistics": ("simple", "Statistics"),
    "features": ("features", "Other features"),
    "summaries": ("summaries", "Summaries"),
    "experiments": ("experiments", "Experiments"),
    "panels": ("panels", "Panels and instruments"),
    "metrics": ("metrics", "Metrics"),
    "wide": ("metrics", "Wide data"),
    "quantiles": ("quantiles", "Quantile regression"),
    "mediation": ("interventions", "Mediation"),
    "steps": ("steps", "Estimates in several steps"),
    "command": ("command", "The command"),
}
AVERAGES = publish.Table(
    PAGE,
    "Models on average",
    "Ratios to the fastest library loop, over the [five sizes](#models-by-size).",
    ("Model", "Geometric mean", "Lowest", "Against the NumPy loop", "Target"),
)


def averages(results):
    """A row for each model that ran at every size, and one for all if all did."""
    from benchmarks.models import GOALS, MODELS, SIZES

    for name, models in ({model: [model] for model in MODELS} | {"all": MODELS}).items():
        own = [result for result in results if result.group in models]
        if len(own) == len(models) * len(SIZES):
            ratios = [result.ratio for result in own]
            by_hand = (result.baselines["NumPy loop"] / result.seconds for result in own)
            figures = timing.geometric_mean(ratios), min(ratios), timing.geometric_mean(by_hand)
            goal = GOALS.get(name, 0)
            target = f"{goal}×{' **missed**' * (figures[0] < goal)}" if goal else ""
            yield [name, *map(timing.times, figures), target]


def race(suite, wanted, **how):
    module, title = SUITES[suite]
    races, results = getattr(importlib.import_module(f"benchmarks.{module}"), suite), []
    for each in races(wanted):
        results.append(timing.run(each))
        print(publish.line(timing.cells(results[-1])), file=sys.stderr, flush=True)
    rows = [timing.cells(result) for result in sorted(results, key=lambda result: result.ratio)]
    publish.Table(PAGE, title, races.__doc__, timing.COLUMNS).report(rows, **how)
    if suite == "sizes":
        AVERAGES.report(list(averages(results)), **how)


def scale(wanted, **how):
    from benchmarks import scaling

    rows = [row for part in scaling.PARTS if wanted(part.__name__) for row in part()]
    table = publish.Table(PAGE, "Scaling", scaling.__doc__, ("Measure", "Result", "Target"))
    table.report(rows, **how)


def main():
    names = [*SUITES, "scaling"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(names)}; by default all")
    publish.add_options(parser)
    options = parser.parse_args()
    if set(options.suites) - set(names):
        parser.error(f"the suites are {', '.join(names)}")
    for pool in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "RAYON_NUM", "POLARS_MAX"):
        os.environ[f"{pool}_THREADS"] = "1"  # before any of them is loaded
    wanted = re.compile(options.only).search
    how = {"whole": not options.only, "write": not options.no_write}
    for suite in options.suites or names:
        call = partial(race, suite) if suite in SUITES else scale
        seconds = timing.once(partial(call, wanted, **how))
        print(f"{suite} took {timing.duration(seconds)}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
