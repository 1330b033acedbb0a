"""Time bootjack beside its peers, one thread on each side, and print Markdown tables."""

import argparse
import importlib
import os
import re
import sys

SUITES = {
    "sizes": "models",
    "shapes": "models",
    "statistics": "simple",
    "features": "features",
    "command": "command",
}


def race(suites, wanted):
    from benchmarks import timing

    by_suite = {}
    for suite in suites:
        races = getattr(importlib.import_module(f"benchmarks.{SUITES[suite]}"), suite)
        for each in races(wanted):
            by_suite.setdefault(suite, []).append(timing.run(each))
            print(timing.line(by_suite[suite][-1]), file=sys.stderr, flush=True)
    if sizes := by_suite.get("sizes"):
        print("\n| Model | Geometric mean | Lowest | Against the NumPy loop |\n|---|--:|--:|--:|")
        groups = {name: [r for r in sizes if r.group == name] for name in [r.group for r in sizes]}
        for name, results in (groups | {"all": sizes}).items():
            ratios = [result.ratio for result in results]
            by_hand = (result.baselines["NumPy loop"] / result.seconds for result in results)
            figures = timing.geometric_mean(ratios), min(ratios), timing.geometric_mean(by_hand)
            print(f"| {name} | {' | '.join(map(timing.times, figures))} |")
    print(f"\n{timing.table([result for results in by_suite.values() for result in results])}")


def scale(wanted):
    from benchmarks.scaling import PARTS

    print("\n| Measure | Result | Target |\n|---|---|---|")
    for part in PARTS:
        for row in part() if wanted(part.__name__) else ():
            print(f"| {' | '.join(row)} |", flush=True)


def main():
    names = [*SUITES, "scaling"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--only", default="", help="a pattern that a job's name must contain")
    options = parser.parse_args()
    if set(options.suites) - set(names):
        parser.error(f"the suites are {', '.join(names)}")
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):  # before any of them is loaded
        os.environ[f"{library}_NUM_THREADS"] = "1"
    suites, wanted = options.suites or names, re.compile(options.only).search
    if raced := [suite for suite in suites if suite in SUITES]:
        race(raced, wanted)
    if "scaling" in suites:
        scale(wanted)


if __name__ == "__main__":
    main()
